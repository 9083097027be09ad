//! A Python function that takes and gives any values.

use std::path::PathBuf;

use indexmap::IndexMap;
use ruff_python_ast::Stmt;
use ruff_text_size::Ranged;
use walkdir::WalkDir;

use crate::hash::hash_texts;
use crate::text::is_identifier;
use crate::{Code, Pinned, Result, Sizes, Tolerance, python, read_code};

pub const REFERENCE_FILE: &str = "reference.py";
/// Each call is a pickle that follows its length.
pub const RECORDED_FILE: &str = "calls.recorded";

#[derive(Clone, Debug)]
pub struct PythonFunction {
    pub symbol: String,
    /// By name: the reference, and the modules and data beside it.
    pub files: IndexMap<String, Code>,
    /// For a function that stays in the user's own code.
    pub place: Option<Place>,
    /// What an agent may see of the code that defines it.
    pub source: Code,
    pub sizes: Sizes,
    /// The sizes that are tried at 0, since the task states no minimum for them.
    pub may_be_empty: Vec<String>,
    pub tolerance: Option<Tolerance>,
    pub expert: Option<Code>,
    /// For one of AlgoTune's tasks, the versions that the suite asks for, such as `numpy==1.26.4`.
    pub algotune_pins: Option<Vec<String>>,
    pub pinned: Pinned,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub module: String,
    /// Searched before the user's Python environment.
    pub import_paths: Vec<PathBuf>,
}

impl PythonFunction {
    pub fn is_algotune(&self) -> bool {
        self.algotune_pins.is_some()
    }

    /// The candidate that changes nothing.
    pub fn unchanged(&self) -> Code {
        if self.is_algotune() {
            return self.source.clone();
        }
        let module = self.place.as_ref().map_or("reference", |place| &place.module);
        definition(&self.source, &self.symbol).unwrap_or_else(|| import_line(module, &self.symbol))
    }
}

impl Place {
    /// `None` for a module of the environment's.
    pub fn file(&self) -> Option<PathBuf> {
        let stem = self.module.replace('.', "/");
        let names = [format!("{stem}/__init__.py"), format!("{stem}.py")];
        let files = self.import_paths.iter().flat_map(|it| names.iter().map(|name| it.join(name)));
        files.into_iter().find(|file| file.is_file())
    }

    pub(crate) fn source(&self) -> Result<Option<Code>> {
        self.file().map(|file| read_code(&file)).transpose()
    }

    /// The Python files of the whole package, which the function may use.
    fn package_files(&self) -> Vec<PathBuf> {
        let Some(file) = self.file() else { return Vec::new() };
        let top = self.module.split('.').next().unwrap_or_default();
        let mut packages = self.import_paths.iter().map(|root| root.join(top));
        let package = packages.find(|it| file.starts_with(it)).unwrap_or(file);
        let files = WalkDir::new(package).sort_by_file_name().into_iter().flatten();
        let files = files.map(walkdir::DirEntry::into_path);
        files.filter(|it| it.extension().is_some_and(|ending| ending == "py")).collect()
    }
}

pub(crate) fn hash_of(function: &PythonFunction, manifest: &str) -> Result<String> {
    let of_package = function.place.iter().flat_map(Place::package_files);
    let of_package = of_package.map(|file| read_code(&file)).collect::<Result<Vec<_>>>()?;
    let files = function.files.iter().flat_map(|(name, text)| [name.as_bytes(), text.bytes()]);
    let settings = [function.symbol.as_bytes(), manifest.as_bytes()];
    Ok(hash_texts(files.chain(of_package.iter().map(Code::bytes)).chain(settings)))
}

pub(crate) fn import_line(module: &str, symbol: &str) -> Code {
    match module.split('.').all(is_identifier) {
        true => format!("from {module} import {symbol}\n").into(),
        false => format!("{symbol} = __import__({module:?}, fromlist=[\"_\"]).{symbol}\n").into(),
    }
}

/// The function's own lines, with its decorators.
fn definition(source: &Code, symbol: &str) -> Option<Code> {
    let parsed = python::parse(source, "".as_ref()).ok()?;
    let mut functions = parsed.suite().iter().filter_map(Stmt::as_function_def_stmt);
    let range: std::ops::Range<usize> =
        functions.rfind(|it| it.name.as_str() == symbol)?.range().into();
    Some(Code::from(&source.bytes()[range]).between("", "\n"))
}
