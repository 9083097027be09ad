//! A Python function that takes and gives any values, and the name by which a user gives one.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use ruff_python_ast::Stmt;
use ruff_text_size::Ranged;
use walkdir::WalkDir;

use crate::hash::hash_texts;
use crate::text::{absolute, file_name, file_stem, is_identifier};
use crate::{Code, Error, Pinned, Result, Sizes, Task, Tolerance, Work, python, read_code};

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

/// `FILE.py:FUNCTION` or `PACKAGE.MODULE:FUNCTION`.
#[derive(Clone, Debug)]
pub struct NamedFunction {
    pub place: Place,
    pub symbol: String,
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

impl NamedFunction {
    /// `None` where the text has another form.
    pub fn parse(text: &str) -> Option<Result<Self>> {
        let (module, symbol) = text.rsplit_once(':').filter(|_| !Path::new(text).exists())?;
        let is_file = module.ends_with(".py");
        if !is_file && !module.split('.').all(is_identifier) {
            return None;
        } else if !is_identifier(symbol) {
            let remedy =
                "name a function at the top level of its module; a method needs one that calls it";
            return Some(Err(Error::new(format!("`{symbol}` is not a function's name"), remedy)));
        }
        Some(if is_file {
            Self::in_file(module.as_ref(), symbol)
        } else {
            Self::in_module(module, symbol)
        })
    }

    /// A file in a package is imported as a part of that.
    pub fn in_file(file: &Path, symbol: &str) -> Result<Self> {
        read_code(file)?;
        let file = absolute(file)?;
        let mut parts = Vec::from_iter(Some(file_stem(&file)).filter(|stem| stem != "__init__"));
        let mut root = file.parent().unwrap_or(&file);
        while let Some(parent) = root.parent().filter(|_| root.join("__init__.py").is_file()) {
            parts.insert(0, file_name(root));
            root = parent;
        }
        let place = Place { module: parts.join("."), import_paths: vec![root.to_owned()] };
        Ok(Self { place, symbol: symbol.to_owned() })
    }

    fn in_module(module: &str, symbol: &str) -> Result<Self> {
        let here = absolute(".".as_ref())?;
        let import_paths = [here.clone(), here.join("src")].into_iter().filter(|it| it.is_dir());
        let place = Place { module: module.to_owned(), import_paths: import_paths.collect() };
        Ok(Self { place, symbol: symbol.to_owned() })
    }

    pub fn reference(&self) -> Code {
        import_line(&self.place.module, &self.symbol)
    }

    /// `recorded` are calls to take its inputs from.
    pub fn task(&self, id: &str, recorded: Option<Vec<u8>>) -> Result<Task> {
        let mut files = IndexMap::from([(REFERENCE_FILE.to_owned(), self.reference())]);
        files.extend(recorded.map(|calls| (RECORDED_FILE.to_owned(), calls.into())));
        let function = PythonFunction {
            symbol: self.symbol.clone(),
            source: self.place.source()?.unwrap_or_else(|| self.reference()),
            files,
            place: Some(self.place.clone()),
            sizes: Sizes::declared(IndexMap::new(), IndexMap::new()),
            may_be_empty: Vec::new(),
            tolerance: None,
            expert: None,
            algotune_pins: None,
            pinned: Pinned::default(),
        };
        Ok(Task {
            id: id.to_owned(),
            title: self.symbol.clone(),
            description: String::new(),
            hint: None,
            tags: Vec::new(),
            family: None,
            hash: hash_of(&function, "")?,
            work: Work::Python(function.into()),
        })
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

fn import_line(module: &str, symbol: &str) -> Code {
    match module.split('.').all(is_identifier) {
        true => format!("from {module} import {symbol}\n").into(),
        false => format!("{symbol} = __import__({module:?}, fromlist=[\"_\"]).{symbol}\n").into(),
    }
}

/// The function's own lines, with its decorators.
pub fn definition(source: &Code, symbol: &str) -> Option<Code> {
    let parsed = python::parse(source, "".as_ref()).ok()?;
    let mut functions = parsed.suite().iter().filter_map(Stmt::as_function_def_stmt);
    let range: std::ops::Range<usize> =
        functions.rfind(|it| it.name.as_str() == symbol)?.range().into();
    Some(Code::from(&source.bytes()[range]).between("", "\n"))
}
