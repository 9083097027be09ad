//! `fairlap new`: a working task to edit, around the user's own function.

mod draft;
mod entry;
mod guess;
mod interval;
mod measured;
mod polynomial;
mod python_task;
mod shapes;
mod strings;
mod untyped;
mod usage;
mod writing;

use std::path::Path;

use fairlap_task::formats::own::{self, HOOKS_FILE, MANIFEST, is_header};
use fairlap_task::prototype::Outline;
use fairlap_task::python::Module;
use fairlap_task::text::{file_stem, is_identifier};
use fairlap_task::{
    Code, DType, Error, KERNEL_LANGUAGES, Language, NamedFunction, PYTHON, Result,
    is_python_keyword, listed, read_code,
};
use indexmap::IndexMap;

use draft::{Draft, DraftArg};
pub use python_task::scaffold_python;
pub use writing::Scaffold;
use writing::write_new;

/// A task in memory: texts by file name, beside the manifest.
struct Plan {
    draft: Draft,
    files: IndexMap<String, Code>,
    notes: Vec<String>,
}

/// Writes a task into `dir`, around a function of `from` or else an example. It never overwrites.
pub fn scaffold(dir: &Path, from: Option<&Path>, symbol: Option<&str>) -> Result<Scaffold> {
    if dir.is_file() {
        let remedy =
            format!("to make a task around it, run `fairlap new DIR --from {}`", dir.display());
        return Err(Error::new("this is a file, not a folder for the task", remedy).at(dir, None));
    }
    let Plan { draft, mut files, mut notes } = match from {
        Some(path) => around_file(path, symbol)?,
        None => example(symbol.unwrap_or("kernel"))?,
    };
    if let Some(hook) = draft.inputs_hook() {
        let entry = files.entry(HOOKS_FILE.into());
        entry.and_modify(|it| *it = it.between("", &format!("\n\n{hook}"))).or_insert(hook.into());
    }
    files.shift_insert(0, MANIFEST.into(), draft.manifest().into());
    notes.extend(draft.notes());
    let files = write_new(dir, &files)?;
    if let Err(error) = own::load_folder(dir, &draft.title) {
        notes.push(format!("the task needs an edit before it works: {error}"));
    }
    Ok(Scaffold { files, notes })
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
    let declared = Vec::from_iter(module.functions.iter().map(untyped::declare));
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

fn around_file(path: &Path, symbol: Option<&str>) -> Result<Plan> {
    let text = read_code(path)?;
    let language = Language::of_kernel_file(path).ok_or_else(|| {
        let endings = listed(KERNEL_LANGUAGES.map(|it| format!(".{}", it.ending())));
        let remedy = format!("end its name in one of {endings}");
        Error::new("the language of this file is unknown", remedy).at(path, None)
    })?;
    let mut plan = if *language == PYTHON {
        around_python(&text, path, symbol)?
    } else {
        around_native(&text, language, path, symbol)?
    };
    plan.draft.is_users = true;
    plan.files.shift_insert(0, format!("reference.{}", language.ending()), text);
    Ok(plan)
}

fn around_python(text: &str, path: &Path, symbol: Option<&str>) -> Result<Plan> {
    let module = Module::parse(text, path)?;
    let functions = module.functions.iter().map(untyped::declare).collect();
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

fn around_native(
    text: &str,
    language: &'static Language,
    path: &Path,
    symbol: Option<&str>,
) -> Result<Plan> {
    let included = |text: &str| -> Vec<String> {
        let is_include = |it: &&str| it.trim_start().starts_with('#') && it.contains("include");
        let names = text.lines().filter(is_include).filter_map(|line| line.split('"').nth(1));
        names.filter(|it| is_header(it)).map(String::from).collect()
    };
    let headers = siblings(text, path, included)?;
    // Headers go first, for their typedefs, constants and helpers.
    let prelude: String = headers.values().rev().flat_map(|it| [&**it, "\n"]).collect();
    let prelude_lines = prelude.matches('\n').count();
    let outline = Outline::of(&(prelude + text), language);
    let own: Vec<_> = outline.functions.iter().filter(|it| it.line > prelude_lines).collect();
    let (function, choice) = entry::choose(&own, symbol, path)?;
    let located = |error: Error| error.at(path, function.line - prelude_lines);
    entry::check_callable(function, language).map_err(located)?;
    let mut notes: Vec<_> = choice.into_iter().collect();
    for missing in included(text).into_iter().filter(|it| !headers.contains_key(it)) {
        notes.push(format!(
            "`{missing}` was not copied: only headers beside the reference can be included"
        ));
    }
    let mut draft = guess::draft(function, &outline, language);
    guess::settle_sizes(&mut draft, function, language);
    strings::terminate(&mut draft, function).map_err(located)?;
    Ok(Plan { draft, files: headers, notes })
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
        let is_reserved = ["reference", "baseline", "expert"]
            .contains(&file_stem(&sibling).as_str())
            && !is_header(&name);
        if !name.contains('/') && !is_reserved && !files.contains_key(&name) && sibling.is_file() {
            let text = read_code(&sibling)?;
            wanted.extend(needed_by(&text));
            files.insert(name, text);
        }
    }
    Ok(files)
}
