//! The source files beside `task.toml`.

use std::path::Path;

use indexmap::IndexMap;

use super::args::Args;
use super::{Folder, MANIFEST};
use crate::error::listed;
use crate::prototype::Outline;
use crate::python::{Function, Module};
use crate::text::{file_stem, words};
use crate::{CUDA, Code, Error, FORTRAN, HIP, Language, PYTHON, Program, PythonCall, Result, Role};

pub(super) const DEFAULT_ENTRY: &str = "kernel";
pub const HOOKS_FILE: &str = "reference.py";
const HEADER_ENDINGS: [&str; 5] = ["h", "hh", "hpp", "hxx", "inc"];

pub(super) struct Programs {
    pub reference: Program,
    pub baseline: Option<Program>,
    pub gpu_baseline: Option<Program>,
    pub expert: Option<Program>,
    pub mpi_expert: Option<Program>,
    pub inputs: Option<Program>,
    pub check: Option<Program>,
    pub headers: IndexMap<String, Code>,
}

pub fn is_header(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, ending)| HEADER_ENDINGS.contains(&ending))
}

impl Programs {
    pub(super) fn read(folder: &Folder, symbol: &str) -> Result<Self> {
        let names = folder.file_names()?;
        let in_languages = |stem: &str,
                            language_of: fn(&Path) -> Option<&'static Language>|
         -> Result<Vec<Program>> {
            let matching = names.iter().filter(|name| file_stem(Path::new(name)) == stem);
            let sources = matching.filter_map(|name| Some((name, language_of(Path::new(name))?)));
            let program = |(name, language): (&String, _)| {
                let (path, text) = (folder.path(name), folder.code(name)?);
                Ok(Program { path, language, text, entry: symbol.into(), module: None })
            };
            sources.map(program).collect()
        };
        let named = |stem: &str| in_languages(stem, Language::of_kernel_file);
        let for_gpus =
            |path: &Path| Language::of_file(path).filter(|it| [&CUDA, &HIP].contains(it));
        let mut references = named("reference")?;
        let (mut inputs, mut check) = (None, None);
        if let Some(at) = references.iter().position(|it| *it.language == PYTHON) {
            let python = &references[at];
            let module = Module::parse(&python.text, &python.path)?;
            let hook = |name| {
                let function = module.function(name).filter(|_| name != symbol)?;
                Some(Program { entry: function.name.clone(), ..python.clone() })
            };
            (inputs, check) = (hook("inputs"), hook("check"));
            let has_entry = module.function(symbol).or(module.function(DEFAULT_ENTRY)).is_some();
            if references.len() > 1 && !has_entry {
                references.remove(at);
            }
        }
        let Some(reference) = only(references)? else {
            let remedy = "add reference.py beside it, or reference.c, .cpp, .f90 or .rs";
            let stem = |name: &str| file_stem(Path::new(name)).to_lowercase();
            let is_near = |name: &&String| strsim::osa_distance(&stem(name), "reference") <= 2;
            let cause = match names.iter().find(is_near) {
                Some(near) => format!("the task has no reference (is `{near}` misnamed?)"),
                None => "the task has no reference".into(),
            };
            return Err(Error::new(cause, remedy).at(folder.path(MANIFEST), 1));
        };
        let headers = names.iter().filter(|name| is_header(name));
        let headers = headers.map(|name| Ok((name.clone(), folder.code(name)?)));
        Ok(Self {
            reference,
            baseline: only(named("baseline")?)?,
            gpu_baseline: only(in_languages("baseline_gpu", for_gpus)?)?,
            expert: only(named("expert")?)?,
            mpi_expert: named("expert_mpi")?.pop(),
            inputs,
            check,
            headers: headers.collect::<Result<_>>()?,
        })
    }

    /// Names and texts of all that decides a verdict: not the expert, nor stray candidates.
    pub(super) fn decisive_files(&self, folder: &Folder) -> Result<IndexMap<String, Code>> {
        let mut files = self.headers.clone();
        let hooks = self.inputs.iter().chain(&self.check);
        for program in
            self.baseline.iter().chain(&self.gpu_baseline).chain(hooks).chain([&self.reference])
        {
            files.insert(crate::text::file_name(&program.path), program.text.clone());
        }
        with_imported_siblings(folder, files)
    }
}

/// Adds the modules of the folder that these import, directly or not.
pub(super) fn with_imported_siblings(
    folder: &Folder,
    mut files: IndexMap<String, Code>,
) -> Result<IndexMap<String, Code>> {
    let mut next = 0;
    while let Some((name, text)) = files.get_index(next) {
        next += 1;
        if !name.ends_with(".py") {
            continue;
        }
        let package =
            name.rsplit_once('/').map_or(String::new(), |(package, _)| format!("{package}/"));
        for import in Module::parse(text, &folder.path(name))?.imports {
            let base = if import.starts_with('.') { package.as_str() } else { "" };
            let stem = format!("{base}{}", import.trim_start_matches('.').replace('.', "/"));
            for sibling in [format!("{stem}.py"), format!("{stem}/__init__.py")] {
                if !stem.is_empty() && !files.contains_key(&sibling) && folder.has(&sibling) {
                    let text = folder.code(&sibling)?;
                    files.insert(sibling, text);
                }
            }
        }
    }
    files.sort_keys();
    Ok(files)
}

/// The one program of its kind, with its entry settled.
fn only(mut programs: Vec<Program>) -> Result<Option<Program>> {
    if let [first, second, ..] = programs.as_slice() {
        let other = crate::text::file_name(&first.path);
        let cause = format!("the task has two {}s, this and `{other}`", file_stem(&first.path));
        return Err(Error::new(cause, "keep one").at(&second.path, 1));
    }
    let Some(mut program) = programs.pop() else { return Ok(None) };
    let mut has_errors = false;
    let defined: Vec<String> = if *program.language == PYTHON {
        let module = Module::parse(&program.text, &program.path)?;
        module.functions.into_iter().map(|it| it.name).collect()
    } else {
        let outline = Outline::of(&program.text, program.language);
        has_errors = outline.has_errors;
        outline.functions.into_iter().filter_map(|it| it.symbol).collect()
    };
    let is_defined = |name: &str| defined.iter().any(|it| it == name);
    if !is_defined(&program.entry) && is_defined(DEFAULT_ENTRY) {
        program.entry = DEFAULT_ENTRY.into();
    }
    // A macro, a header or an assignment may define what the outline does not show.
    let may_be_defined = *program.language != FORTRAN
        && words(&program.text).any(|it| it == program.entry)
        || *program.language == FORTRAN && has_errors
        || defined.is_empty() && program.text.contains("#include \"");
    if !is_defined(&program.entry) && !may_be_defined {
        let exports = listed(&defined);
        let remedy =
            format!("define it, or set `symbol` in {MANIFEST}; the file exports {exports}");
        let error = Error::new(format!("no function `{}`", program.entry), remedy);
        return Err(error.suggest(&program.entry, &defined).at(&program.path, 1));
    }
    Ok(Some(program))
}

pub(super) fn python_call(
    reference: &Program,
    args: &Args,
    symbol: &str,
    folder: &Folder,
) -> Result<PythonCall> {
    let written = &args.all[..args.written];
    let passed = written.iter().enumerate().filter(|(at, _)| args.returns != Some(*at));
    let mut parameters: Vec<_> = passed.map(|(_, arg)| arg.name.clone()).collect();
    if *reference.language == PYTHON {
        let module = Module::parse(&reference.text, &reference.path)?;
        let function = module.require(&reference.entry, &reference.path)?;
        parameters = own_parameters(function, args).ok_or_else(|| {
            let (name, taken) = (&function.name, function.parameter_names().join(", "));
            let remedy = format!("write `def {name}({})`; sizes may follow", parameters.join(", "));
            Error::new(format!("`{name}({taken})` disagrees with `args` in {MANIFEST}"), remedy)
                .at(&reference.path, function.line)
        })?;
    }
    let returned = written.iter().map(|arg| &arg.name).filter(|name| !parameters.contains(name));
    let folders: Vec<_> = folder.on_disk().map(Path::to_path_buf).into_iter().collect();
    Ok(PythonCall {
        function: symbol.into(),
        returns: returned.cloned().collect(),
        parameters,
        import_paths: folders.clone(),
        readable: folders,
        ..PythonCall::default()
    })
}

/// The function's parameters, if they are the arguments in order and then any sizes. It may leave
/// out the pure outputs that it returns.
fn own_parameters(function: &Function, args: &Args) -> Option<Vec<String>> {
    let (written, sizes) = args.all.split_at(args.written);
    let mut taken = function.parameters.iter().peekable();
    let mut names = Vec::new();
    for (at, arg) in written.iter().enumerate() {
        match taken.next_if(|it| it.name == arg.name && args.returns != Some(at)) {
            Some(parameter) => names.push(parameter.name.clone()),
            None if arg.role == Role::Out && !function.returned.is_empty() => {}
            None => return None,
        }
    }
    while let Some(parameter) = taken.next_if(|it| sizes.iter().any(|size| size.name == it.name)) {
        names.push(parameter.name.clone());
    }
    let keeps_default = |it: &crate::python::Parameter| {
        it.default.is_some() && args.all.iter().all(|arg| arg.name != it.name)
    };
    taken.all(keeps_default).then_some(names)
}
