//! The source files that a manifest names.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::checkout::Checkout;
use super::manifest::Manifest;
use crate::patch::is_inside;
use crate::python::{Module, Parameter};
use crate::text::file_stem;
use crate::{
    Code, Convention, Helpers, Initializer, Language, PYTHON, Program, Result, Sizes, read_code,
};

/// A few references take two type names from this module, which would load the whole harness.
pub(super) const TYPE_MODULE: &str = "hpcagent_bench.frameworks.framework";
const GENERATOR: (&str, &str) = ("hpcagent_bench.support.counter_generator", "CounterGenerator");
const PERTURBATION: (&str, &str) =
    ("hpcagent_bench.support.distributions.perturbation", "Perturbation");
const DEFAULT_INITIALIZER: &str = "initialize";

pub(super) struct Sources<'a> {
    checkout: &'a Checkout,
    manifest: &'a Manifest,
    folder: PathBuf,
    stem: String,
}

impl<'a> Sources<'a> {
    pub(super) fn locate(checkout: &'a Checkout, manifest: &'a Manifest) -> Result<Self> {
        let baseline = manifest.baseline.as_ref().and_then(|it| it.source.as_ref());
        let paths = [
            ("relative_path", manifest.relative_path.as_ref()),
            ("module_name", manifest.module_name.as_ref()),
            ("baseline", baseline),
        ];
        let leads_out = |path: Option<&String>| path.is_some_and(|it| !is_inside(it.as_ref()));
        if let Some((key, _)) = paths.iter().find(|it| leads_out(it.1)) {
            return Err(manifest.error(key, format!("`{key}` leads out of the checkout")));
        }
        let folder = match &manifest.relative_path {
            Some(path) => checkout.benchmarks().join(path),
            None => manifest.path.parent().map(Path::to_path_buf).unwrap_or_default(),
        };
        let stem = manifest.module_name.clone().unwrap_or_else(|| file_stem(&manifest.path));
        Ok(Self { checkout, manifest, folder, stem })
    }

    fn python_file(&self, suffix: &str) -> PathBuf {
        self.folder.join(format!("{}{suffix}.py", self.stem))
    }

    fn python_program(&self, path: PathBuf, text: Code, entry: &str) -> Program {
        let module = self.checkout.module_name(&path);
        Program { path, language: &PYTHON, text, entry: entry.into(), module }
    }

    /// With the parameters that it is called with.
    pub(super) fn reference(&self, sizes: &Sizes) -> Result<(Program, Vec<String>)> {
        let path = self.python_file("_numpy");
        let text = read_code(&path)?;
        let module = Module::parse(&text, &path)?;
        let entry = match (&self.manifest.func_name, module.functions.as_slice()) {
            (Some(name), _) => name,
            (None, [only]) => &only.name,
            (None, _) => &self.stem,
        };
        let function = module.require(entry, &path)?;
        let manifest = self.manifest;
        // In a current manifest, a parameter that nothing names keeps its default.
        let is_passed = |parameter: &&Parameter| {
            let name = &parameter.name;
            let is_named = manifest.args.contains_key(name) || is_symbol(sizes, name);
            !manifest.is_current() || parameter.default.is_none() || is_named
        };
        let implied =
            || function.parameters.iter().filter(is_passed).map(|it| it.name.clone()).collect();
        let parameters = manifest.input_args.clone().unwrap_or_else(implied);
        Ok((self.python_program(path, text, entry), parameters))
    }

    /// Whether each GPU makes its own part of the inputs. That takes PyTorch and most of the
    /// harness, so the declared arrays are drawn instead.
    pub(super) fn is_sharded(&self) -> bool {
        self.manifest.is_current()
            && self.manifest.mpi.is_some()
            && self.python_file("_torch").is_file()
    }

    /// Earlier manifests name their initializer. Later ones have one if its file exists.
    pub(super) fn initializer(
        &self,
        sizes: &Sizes,
        scenarios: Vec<String>,
    ) -> Result<Option<Initializer>> {
        let init = &self.manifest.init;
        let named = init.func_name.as_deref().filter(|it| !it.is_empty());
        let own_file = Some(self.python_file("")).filter(|it| it.is_file());
        if (named.is_none() && own_file.is_none()) || self.is_sharded() {
            return Ok(None);
        }
        let path = own_file.unwrap_or_else(|| self.python_file("_numpy"));
        let text = read_code(&path)?;
        let module = Module::parse(&text, &path)?;
        let entry = named.unwrap_or(DEFAULT_INITIALIZER);
        // A named one may be imported rather than defined.
        let function = module.function(entry);
        if named.is_none() && function.is_none() {
            return Ok(None);
        }
        let has_value = |name: &String| is_symbol(sizes, name) || init.scalars.contains_key(name);
        let implied_parameters = || {
            function.into_iter().flat_map(|it| it.parameter_names()).take_while(has_value).collect()
        };
        let implied_results = || init.arrays.keys().chain(init.scalars.keys()).cloned().collect();
        let class = |(module, name)| self.helper_file(module).map(|_| format!("{module}:{name}"));
        let variant = self.manifest.variants.values().next();
        let convention = Convention::Tuple {
            parameters: init.input_args.clone().unwrap_or_else(implied_parameters),
            defaults: init.scalars.clone(),
            keywords: variant.map(|it| ("variant_spec".into(), it.clone())).into_iter().collect(),
            results: init.output_args.clone().unwrap_or_else(implied_results),
            helpers: Box::new(Helpers {
                generator: class(GENERATOR),
                perturbation: class(PERTURBATION),
                scenarios,
            }),
        };
        Ok(Some(Initializer { program: self.python_program(path, text, entry), convention }))
    }

    fn helper_file(&self, module: &str) -> Option<PathBuf> {
        self.checkout.imported_file(module, &self.manifest.path)
    }

    pub(super) fn baseline(&self, symbol: &str) -> Result<Option<Program>> {
        let Some(source) = self.manifest.baseline.as_ref().and_then(|it| it.source.as_ref()) else {
            return Ok(None);
        };
        let path = self.folder.join(source);
        let language = Language::of_kernel_file(&path).ok_or_else(|| {
            self.manifest.error("baseline", format!("the language of `{source}` is not supported"))
        })?;
        let text = read_code(&path)?;
        Ok(Some(Program { path, language, text, entry: symbol.into(), module: None }))
    }

    /// The texts of the programs, and of every module of the checkout that they import.
    pub(super) fn with_imports<'p>(
        &self,
        programs: impl Iterator<Item = &'p Program>,
        has_initializer: bool,
    ) -> Result<IndexMap<PathBuf, Code>> {
        let mut files: IndexMap<_, _> =
            programs.map(|it| (it.path.clone(), it.text.clone())).collect();
        let helpers = [GENERATOR, PERTURBATION].into_iter().filter(|_| has_initializer);
        for file in helpers.filter_map(|(module, _)| self.helper_file(module)) {
            files.insert(file.clone(), read_code(&file)?);
        }
        let mut next = 0;
        while let Some((path, text)) = files.get_index(next) {
            next += 1;
            if Language::of_kernel_file(path) != Some(&PYTHON) {
                continue;
            }
            let imports =
                Module::parse(text, path)?.imports.into_iter().filter(|it| it != TYPE_MODULE);
            let imported = imports.filter_map(|it| self.checkout.imported_file(&it, path));
            for file in imported.collect::<Vec<_>>() {
                if !files.contains_key(&file) {
                    let text = read_code(&file)?;
                    files.insert(file, text);
                }
            }
        }
        Ok(files)
    }
}

fn is_symbol(sizes: &Sizes, name: &String) -> bool {
    sizes.presets.values().any(|it| it.contains_key(name))
        || sizes.configurations.iter().any(|it| it.contains_key(name))
}
