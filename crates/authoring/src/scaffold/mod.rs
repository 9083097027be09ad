//! `fairlap new`: a working task to edit, around the user's own function.

mod draft;
mod entry;
mod guess;
mod interval;
mod library;
mod measured;
mod native;
mod polynomial;
mod python_task;
mod shapes;
mod untyped;
mod usage;
mod writing;

use std::path::Path;

use fairlap_task::formats::own::{self, HOOKS_FILE, MANIFEST, is_header};
use fairlap_task::prototype::Outline;
use fairlap_task::python::Module;
use fairlap_task::text::{file_name, file_stem, is_identifier, words};
use fairlap_task::{
    C, CPP, Code, DType, Error, KERNEL_LANGUAGES, Language, NamedFunction, PYTHON, Result,
    is_python_keyword, listed, read_code,
};
use indexmap::IndexMap;

use draft::{Care, Draft, DraftArg, Plan};
pub use library::{candidate_in_folder, check_files_beside};
pub use python_task::scaffold_python;
use writing::write_new;
pub use writing::{Scaffold, Version};

/// Writes a task into `dir`, around a function of `from` or else an example. It never overwrites.
pub fn scaffold(dir: &Path, from: Option<&Path>, symbol: Option<&str>) -> Result<Scaffold> {
    if dir.is_file() {
        let remedy =
            format!("to make a task around it, run `fairlap new DIR --from {}`", dir.display());
        return Err(Error::new("this is a file, not a folder for the task", remedy).at(dir, None));
    }
    let mut plans = match from {
        Some(path) => around_file(path, symbol)?,
        None => vec![example(symbol.unwrap_or("kernel"))?],
    };
    let Version { files, mut notes } = written(plans.remove(0));
    let cautious = plans.pop().map(written).map(|mut it| {
        it.files.retain(|name, text| files.get(name) != Some(text));
        it
    });
    let files = write_new(dir, &files)?;
    if let Err(error) = own::load_folder(dir, "new") {
        notes.push(format!("the task needs an edit before it works: {error}"));
    }
    Ok(Scaffold { files, notes, cautious: cautious.filter(|it| !it.files.is_empty()) })
}

fn written(Plan { draft, mut files, mut notes }: Plan) -> Version {
    if let Some(hook) = draft.inputs_hook() {
        let entry = files.entry(HOOKS_FILE.into());
        entry.and_modify(|it| *it = it.between("", &format!("\n\n{hook}"))).or_insert(hook.into());
    }
    files.shift_insert(0, MANIFEST.into(), draft.manifest().into());
    notes.extend(draft.notes());
    Version { files, notes }
}

/// The function of a Python file that a Python task suits, and a kernel task does not.
pub fn python_function_in(
    file: &Path,
    symbol: Option<&str>,
    is_recorded: bool,
) -> Result<Option<NamedFunction>> {
    if Language::of_kernel_file(file) != Some(&PYTHON) {
        return Ok(None);
    }
    let module = Module::parse(&read_code(file)?, file)?;
    let declared =
        Vec::from_iter(module.functions.iter().map(|it| untyped::declare(it, Care::Bold)));
    let name = &entry::choose(&Vec::from_iter(&declared), symbol, file)?.0.name;
    let is_suited = is_recorded || python_task::takes_other_values(module.require(name, file)?);
    is_suited.then(|| NamedFunction::in_file(file, name)).transpose()
}

fn example(symbol: &str) -> Result<Plan> {
    if !is_identifier(symbol) || is_python_keyword(symbol) {
        let remedy = "use letters, digits and `_`";
        return Err(Error::new(format!("`{symbol}` cannot name a function"), remedy));
    }
    let array = |name, role| DraftArg {
        shape: vec!["n".into()],
        role,
        ..DraftArg::scalar(name, DType::F64)
    };
    let decay = DraftArg {
        range: Some(["0.1".into(), "0.9".into()]),
        ..DraftArg::scalar("decay", DType::F64)
    };
    let draft = Draft {
        title: "Decaying running sum".into(),
        symbol: symbol.into(),
        args: vec![array("x", "in"), array("y", "out"), decay],
        sizes: IndexMap::from([("n".into(), [60_000, 80_000])]),
        ..Draft::default()
    };
    let reference = format!(
        "def {symbol}(x, y, decay):
    total = 0.0
    for i in range(x.shape[0]):
        total = decay * total + x[i]
        y[i] = total
"
    );
    let files = IndexMap::from([(HOOKS_FILE.into(), reference.into())]);
    Ok(Plan { draft, files, notes: Vec::new() })
}

/// The boldest comes first.
fn around_file(path: &Path, symbol: Option<&str>) -> Result<Vec<Plan>> {
    let text = read_code(path)?;
    let language =
        Language::of_kernel_file(path).or(header_language(path, &text)).ok_or_else(|| {
            let endings = listed(KERNEL_LANGUAGES.map(|it| format!(".{}", it.ending())));
            let remedy = format!("end its name in one of {endings}");
            Error::new("the language of this file is unknown", remedy).at(path, None)
        })?;
    let mut plans = if *language == PYTHON {
        let plan = |care| around_python(&text, path, symbol, care);
        vec![plan(Care::Bold)?, plan(Care::Cautious)?]
    } else {
        native::around(&text, language, path, symbol)?.into()
    };
    for plan in &mut plans {
        plan.draft.is_users = true;
        plan.files.shift_insert(0, format!("reference.{}", language.ending()), text.clone());
    }
    Ok(plans)
}

/// A `.h` file may be in either language.
fn header_language(path: &Path, text: &str) -> Option<&'static Language> {
    let has_cpp =
        words(text).any(|it| ["namespace", "template"].contains(&it)) || text.contains("std::");
    let is_c = path.extension()? == "h" && !has_cpp;
    is_header(&file_name(path)).then_some(if is_c { &C } else { &CPP })
}

fn around_python(text: &str, path: &Path, symbol: Option<&str>, care: Care) -> Result<Plan> {
    let module = Module::parse(text, path)?;
    let functions = module.functions.iter().map(|it| untyped::declare(it, care)).collect();
    let outline = Outline { functions, ..Outline::default() };
    let (function, choice) =
        entry::choose(&outline.functions.iter().collect::<Vec<_>>(), symbol, path)?;
    let mut draft = guess::draft(function, &outline, &PYTHON);
    untyped::add_outputs(&mut draft, module.require(&function.name, path)?, &function.body);
    guess::settle_sizes(&mut draft, function, &PYTHON);
    let imported = |text: &str| {
        let imports = Module::parse(text, path).map(|it| it.imports).unwrap_or_default();
        imports.into_iter().map(|name| name + ".py").collect()
    };
    let types = "Python declares no types, so check each `type`".into();
    let notes = choice.into_iter().chain([types]).collect();
    Ok(Plan { draft, files: siblings(text, path, imported)?, notes })
}

/// The files beside `path` that `text` needs, directly or not.
fn siblings(
    text: &str,
    path: &Path,
    needed_by: impl Fn(&str) -> Vec<String>,
) -> Result<IndexMap<String, Code>> {
    let (mut files, mut wanted) = (IndexMap::new(), needed_by(text));
    while let Some(name) = wanted.pop() {
        let sibling = path.with_file_name(&name);
        let is_reserved =
            ["reference", "baseline", "expert"].contains(&file_stem(&sibling).as_str());
        if !name.contains('/') && !is_reserved && !files.contains_key(&name) && sibling.is_file() {
            let text = read_code(&sibling)?;
            wanted.extend(needed_by(&text));
            files.insert(name, text);
        }
    }
    Ok(files)
}
