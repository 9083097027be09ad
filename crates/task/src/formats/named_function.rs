//! A task that is only the name of a Python function of the user's.

use std::path::Path;

use indexmap::IndexMap;

use crate::python::Module;
use crate::python_function::{hash_of, import_line};
use crate::text::{absolute, file_name, file_stem, is_identifier};
use crate::{
    Code, Error, Language, Pinned, Place, PythonFunction, RECORDED_FILE, REFERENCE_FILE, Result,
    Sizes, Task, Work, read_code,
};

/// `FILE.py:FUNCTION` or `PACKAGE.MODULE:FUNCTION`.
#[derive(Clone, Debug)]
pub struct NamedFunction {
    pub place: Place,
    pub symbol: String,
}

impl NamedFunction {
    /// `None` where the text has another form.
    pub fn parse(text: &str) -> Option<Result<Self>> {
        let (module, symbol) = text.rsplit_once(':').filter(|_| !Path::new(text).exists())?;
        let is_file = module.ends_with(".py");
        if !is_file && Path::new(module).is_file() && Language::of_file(module.as_ref()).is_some() {
            let remedy = format!(
                "make a task first, with `fairlap new DIR --from {module} --symbol {symbol}`, and \
                 then run `fairlap judge DIR CANDIDATE`"
            );
            return Some(Err(Error::new("FILE:FUNCTION is only for Python functions", remedy)));
        } else if !is_file && !module.split('.').all(is_identifier) {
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

    /// Fails if its module's source never names it. A module can also define names as it runs, so
    /// this only explains a function that did not load.
    pub fn check_name(&self) -> Result<()> {
        let (Some(file), Some(source)) = (self.place.file(), self.place.source()?) else {
            return Ok(());
        };
        let text = source.to_string();
        let mut words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
        if words.any(|word| word == self.symbol) || text.contains("import *") {
            return Ok(());
        }
        Module::parse(&text, &file)?.require(&self.symbol, &file).map(drop)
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
