//! The arguments of the suite's C ABI: pointers, then scalars, each sorted by name.

use blake2::Blake2sVar;
use blake2::digest::{Update, VariableOutput};
use indexmap::IndexMap;
use itertools::Itertools;

use super::manifest::Manifest;
use super::sizes::points;
use super::values::{drawn, in_network};
use crate::text::{file_stem, is_identifier};
use crate::{
    Arg, Convention, DType, Expr, Initializer, Matrix, Number, Passing, Receiver, Result, Role,
    Sizes, SparseFormat, Values,
};

/// Parameters that hand a reference its array library, and are no data.
const LIBRARIES: [&str; 2] = ["np", "numpy"];
const MATRIX_FORMATS: [&str; 3] = ["csr", "csc", "coo"];

/// Fortran's limit. A longer symbol ends in a digest.
const LONGEST_SYMBOL: usize = 63;
const DIGEST_DIGITS: usize = 8;

#[derive(Default)]
pub(super) struct Abi {
    pub args: Vec<Arg>,
    pub matrices: Vec<Matrix>,
    pub passing: Passing,
    /// The reference's, by the names of `args`.
    pub parameters: Vec<String>,
}

pub(super) fn symbol(manifest: &Manifest, format: Option<&SparseFormat>) -> Result<String> {
    // The earliest manifests, which have a `taxonomy`, are not named after their module.
    let module = manifest.module_name.as_ref().filter(|_| manifest.taxonomy.track.is_none());
    let base = manifest.short_name.as_ref().or(module).cloned();
    let base = base.unwrap_or_else(|| file_stem(&manifest.path));
    let configuration = manifest.configurations.keys().next().filter(|it| *it != "dense");
    let infix = format.map(|format| &format.name).or(configuration);
    let infix = infix.map(|it| format!("_{it}")).unwrap_or_default();
    let symbol = format!("{base}{infix}_fp64").to_lowercase();
    if !is_identifier(&symbol) {
        return Err(manifest.error("short_name", format!("`{symbol}` is not a valid C name")));
    }
    Ok(if manifest.is_current() && symbol.len() > LONGEST_SYMBOL {
        shortened(&symbol)
    } else {
        symbol
    })
}

fn shortened(symbol: &str) -> String {
    let mut digest = [0; DIGEST_DIGITS];
    let hasher = Blake2sVar::new(digest.len()).expect("BLAKE2s gives up to 32 bytes");
    hasher.chain(symbol).finalize_variable(&mut digest).expect("the lengths are equal");
    let start: String = symbol.chars().take(LONGEST_SYMBOL - DIGEST_DIGITS - 1).collect();
    format!("{start}_{:02x}", digest[..DIGEST_DIGITS / 2].iter().format(""))
}

pub(super) struct Reader<'a> {
    pub manifest: &'a Manifest,
    /// The reference's.
    pub parameters: &'a [String],
    pub initializer: Option<&'a Initializer>,
    pub sizes: &'a Sizes,
    /// Of arrays that declare none.
    pub float: DType,
    pub is_machine_learning: bool,
    /// That of the matrices in `layouts`, for a candidate.
    pub format: Option<&'a SparseFormat>,
}

impl Reader<'_> {
    pub(super) fn read(&self) -> Result<Abi> {
        let mut abi = self.pointers()?;
        let scalars = self.scalars(&abi)?;
        abi.args.extend(scalars);
        self.add_matrices(&mut abi)?;
        abi.args.sort_by_key(|arg| (arg.shape.is_none(), arg.name.clone()));
        if self.manifest.is_current() {
            let knobs = self.manifest.config.as_object().into_iter().flatten();
            let pinned = knobs.filter(|(_, knob)| knob["domain"].is_null());
            abi.passing.only_to.extend(pinned.map(|(name, _)| (name.clone(), Receiver::Nobody)));
            let indexes = self.manifest.args.iter().filter(|(_, entry)| entry.index_array);
            abi.passing.indexes = indexes.map(|(name, _)| name.clone()).collect();
        }
        abi.passing.lengths.clone_from(&self.manifest.output_extent);
        Ok(abi)
    }

    /// What a custom initializer gives.
    fn results(&self) -> &[String] {
        match self.initializer.map(|it| &it.convention) {
            Some(Convention::Tuple { results, .. }) => results,
            _ => &[],
        }
    }

    /// Those of `layouts`. The task's own code always gets their default format.
    fn add_matrices(&self, abi: &mut Abi) -> Result<()> {
        let (manifest, Some(format)) = (self.manifest, self.format) else { return Ok(()) };
        for (name, entry) in &manifest.layouts {
            let default = entry.default_format();
            let (mut own, _) = entry.args(manifest, name, default)?;
            let converted_to = (format.name != default).then(|| format.clone());
            if converted_to.is_some() {
                for (role, arg) in &mut own {
                    let usual =
                        std::mem::replace(&mut arg.name, format!("{name}_{default}_{role}"));
                    abi.parameters
                        .iter_mut()
                        .filter(|it| **it == usual)
                        .for_each(|it| it.clone_from(&arg.name));
                    abi.passing.only_to.insert(arg.name.clone(), Receiver::Task);
                }
                let (buffers, scalars) = entry.args(manifest, name, &format.name)?;
                for arg in buffers.into_values().chain(scalars) {
                    abi.passing.only_to.insert(arg.name.clone(), Receiver::Candidate);
                    abi.args.push(arg);
                }
            }
            abi.matrices.push(Matrix {
                name: name.clone(),
                format: default.to_owned(),
                shape: manifest.shape(name, &serde_json::json!(entry.logical_shape))?,
                buffers: own.iter().map(|(role, arg)| (role.clone(), arg.name.clone())).collect(),
                converted_to,
            });
            abi.args.extend(own.into_values());
        }
        let of_candidates = self.symbols(Some(&format.name))?;
        let unused =
            self.symbols(None)?.into_keys().filter(|name| !of_candidates.contains_key(name));
        abi.passing.only_to.extend(unused.map(|name| (name, Receiver::Task)));
        Ok(())
    }

    /// Of the matrices in `layouts`; by default in their default format.
    fn buffers(&self, format: Option<&str>) -> Result<Vec<Arg>> {
        let mut all = Vec::new();
        for (name, entry) in &self.manifest.layouts {
            let format = format.unwrap_or(entry.default_format());
            all.extend(entry.args(self.manifest, name, format)?.0.into_values());
        }
        Ok(all)
    }

    fn role(&self, name: &String) -> Role {
        // The suite compares untouched elements too, so no output is a pure one.
        if self.manifest.output_args.contains(name) { Role::InOut } else { Role::In }
    }

    fn pointers(&self) -> Result<Abi> {
        let manifest = self.manifest;
        let is_array = |name: &&String| {
            manifest.init.arrays.contains_key(*name) || manifest.sparse_layouts.contains_key(*name)
        };
        let implied = || self.parameters.iter().filter(is_array).cloned().collect();
        let mut names: Vec<String> = manifest.array_args.clone().unwrap_or_else(implied);
        let others = manifest.output_args.iter().unique().filter(|it| !names.contains(it));
        names.extend(others.cloned().collect_vec());
        let buffers = self.buffers(None)?;
        names.retain(|name| {
            !manifest.layouts.contains_key(name) && buffers.iter().all(|it| it.name != *name)
        });
        let mut abi = Abi { parameters: self.parameters.to_vec(), ..Abi::default() };
        for name in names.iter().filter(|name| !LIBRARIES.contains(&name.as_str())) {
            if !self.expand_sparse(name, &mut abi)? {
                abi.args.push(self.dense(name)?);
            }
        }
        Ok(abi)
    }

    /// Adds the buffers of the first configuration's format, if the array is sparse.
    fn expand_sparse(&self, name: &String, abi: &mut Abi) -> Result<bool> {
        let manifest = self.manifest;
        let format = manifest.configurations.values().next().and_then(|it| it.get(name)?.as_str());
        let Some((format, layout)) = format.zip(manifest.sparse_layouts.get(name)) else {
            return Ok(false);
        };
        let Some(variant) = layout.variants.get(format) else { return Ok(false) };
        for buffer in &variant.buffers {
            abi.args.push(Arg {
                name: buffer.name.clone(),
                dtype: manifest.dtype(&buffer.dtype)?,
                shape: Some(manifest.shape(&buffer.name, &buffer.shape)?),
                role: self.role(&buffer.name),
                values: Values::Initialized,
            });
        }
        if self.parameters.contains(name) || self.results().contains(name) {
            if !MATRIX_FORMATS.contains(&format) {
                let cause = format!("a matrix object in the format `{format}` is not supported");
                return Err(manifest.error("configurations", cause));
            }
            let buffers = variant.buffers.iter().map(|it| (it.role.clone(), it.name.clone()));
            abi.matrices.push(Matrix {
                name: name.clone(),
                format: format.into(),
                shape: manifest.shape(name, &layout.logical_shape)?,
                buffers: buffers.collect(),
                converted_to: None,
            });
        }
        Ok(true)
    }

    fn dense(&self, name: &String) -> Result<Arg> {
        let manifest = self.manifest;
        let dtype = manifest.declared_dtype(name)?.unwrap_or(self.float);
        let array = manifest.init.arrays.get(name);
        let shape =
            array.map(|it| manifest.shape(name, &it.shape)).transpose()?.unwrap_or_default();
        let values = match array {
            _ if self.results().contains(name) => Ok(Values::Initialized),
            Some(_) if manifest.is_current() && self.initializer.is_some() => {
                Ok(Values::Constant(Number::Int(0)))
            }
            Some(array) => match manifest.args.get(name).filter(|_| array.domain.is_null()) {
                Some(entry) if self.is_machine_learning && dtype.float_part().is_some() => {
                    in_network(entry, &shape, self.first_float_array() == Some(name))
                }
                _ => drawn(array, dtype, &shape),
            },
            None => Err(format!("the array `{name}` is not in `init.arrays`")),
        };
        let values = values.map_err(|cause| manifest.error(name, cause))?;
        Ok(Arg { name: name.clone(), dtype, shape: Some(shape), role: self.role(name), values })
    }

    fn first_float_array(&self) -> Option<&String> {
        let is_whole = |name| {
            self.manifest
                .declared_dtype(name)
                .is_ok_and(|it| it.is_some_and(|it| it.float_part().is_none()))
        };
        self.manifest.init.arrays.keys().find(|name| !is_whole(name))
    }

    /// Each symbol that the reference takes or a shape uses, with the type of its values.
    fn symbols(&self, format: Option<&str>) -> Result<IndexMap<String, DType>> {
        let (manifest, sizes) = (self.manifest, self.sizes);
        let layouts = manifest.sparse_layouts.values();
        let buffers =
            layouts.clone().flat_map(|it| it.variants.values()).flat_map(|it| &it.buffers);
        let dense = manifest.init.arrays.values().map(|it| &it.shape);
        let shapes =
            dense.chain(layouts.map(|it| &it.logical_shape)).chain(buffers.map(|it| &it.shape));
        let mut extents: Vec<_> =
            shapes.filter_map(|it| manifest.shape("", it).ok()).flatten().collect();
        extents.extend(self.buffers(format)?.into_iter().filter_map(|arg| arg.shape).flatten());
        let logical = manifest.layouts.values().flat_map(|entry| &entry.logical_shape);
        extents.extend(logical.filter_map(|text| Expr::parse(text).ok()));
        let in_shapes: Vec<_> = extents.iter().flat_map(Expr::names).collect();
        let is_used = |name: &String| {
            in_shapes.is_empty()
                || in_shapes.contains(&name.as_str())
                || self.parameters.contains(name)
        };

        let points = points(manifest);
        let settings = sizes.configurations.iter().take(1).flatten();
        let settings = settings.filter(|(name, _)| !manifest.init.constants.contains_key(*name));
        let mut symbols = IndexMap::new();
        for (name, value) in points.values().flatten().chain(settings).filter(|it| is_used(it.0)) {
            let dtype = symbols.entry(name.clone()).or_insert(DType::I64);
            match value {
                Number::Bool(_) if *dtype == DType::I64 => *dtype = DType::Bool,
                Number::Float(_) if *dtype == DType::I64 => *dtype = DType::F64,
                _ => {}
            }
        }
        Ok(symbols)
    }

    fn scalars(&self, pointers: &Abi) -> Result<Vec<Arg>> {
        let (manifest, buffers) = (self.manifest, self.buffers(None)?);
        let symbols = self.symbols(None)?.into_iter();
        let mut scalars: IndexMap<_, _> =
            symbols.map(|(name, dtype)| (name, (dtype, Values::Symbol))).collect();
        for name in self.parameters {
            let is_pointer = pointers.args.iter().chain(&buffers).any(|it| it.name == *name)
                || manifest.layouts.contains_key(name)
                || pointers.matrices.iter().any(|it| it.name == *name);
            if is_pointer || scalars.contains_key(name) || LIBRARIES.contains(&name.as_str()) {
                continue;
            }
            let constant = manifest.init.scalars.get(name).or(manifest.init.constants.get(name));
            // Results that are only implied may be more than the initializer returns.
            let is_named_result =
                manifest.init.output_args.is_some() && self.results().contains(name);
            let values = match constant {
                Some(value) if manifest.is_current() => Values::Constant(*value),
                _ if is_named_result => Values::Initialized,
                Some(value) => Values::Constant(*value),
                None => {
                    return Err(manifest
                        .error("init", format!("nothing gives the parameter `{name}` a value")));
                }
            };
            let is_integer = matches!(constant, Some(Number::Int(_) | Number::Bool(_)));
            scalars
                .insert(name.clone(), (if is_integer { DType::I64 } else { DType::F64 }, values));
        }
        let arg = |(name, (implied, values)): (String, _)| {
            let dtype = manifest.declared_dtype(&name)?.unwrap_or(implied);
            Ok(Arg { name, dtype, shape: None, role: Role::In, values })
        };
        scalars.into_iter().map(arg).collect()
    }
}
