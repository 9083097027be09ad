//! The arguments of the suite's C ABI: pointers, then scalars, each sorted by name.

use indexmap::IndexMap;
use itertools::Itertools;

use super::manifest::{Array, Manifest};
use super::sizes::{number, points};
use crate::text::{file_stem, is_identifier};
use crate::{
    Arg, Convention, DType, Expr, Initializer, Matrix, Number, Result, Role, Sizes, Values,
};

/// Parameters that hand a reference its array library, and are no data.
const LIBRARIES: [&str; 2] = ["np", "numpy"];
const MATRIX_FORMATS: [&str; 3] = ["csr", "csc", "coo"];

pub(super) struct Abi {
    pub args: Vec<Arg>,
    pub matrices: Vec<Matrix>,
}

pub(super) fn symbol(manifest: &Manifest) -> Result<String> {
    let base = manifest.short_name.clone().unwrap_or_else(|| file_stem(&manifest.path));
    let configuration = manifest.configurations.keys().next().filter(|it| *it != "dense");
    let infix = configuration.map(|it| format!("_{it}")).unwrap_or_default();
    let symbol = format!("{base}{infix}_fp64").to_lowercase();
    if !is_identifier(&symbol) {
        return Err(manifest
            .error("short_name", format!("`{symbol}` is not a valid C name; set `short_name`")));
    }
    Ok(symbol)
}

pub(super) fn read(
    manifest: &Manifest,
    parameters: &[String],
    sizes: &Sizes,
    initializer: Option<&Initializer>,
) -> Result<Abi> {
    let results = match initializer.map(|it| &it.convention) {
        Some(Convention::Tuple { results, .. }) => results.as_slice(),
        _ => &[],
    };
    let reader = Reader { manifest, parameters, results };
    let mut abi = reader.pointers()?;
    let mut scalars = reader.scalars(sizes, &abi)?;
    abi.args.sort_by(|left, right| left.name.cmp(&right.name));
    scalars.sort_by(|left, right| left.name.cmp(&right.name));
    abi.args.extend(scalars);
    Ok(abi)
}

struct Reader<'a> {
    manifest: &'a Manifest,
    /// The reference's.
    parameters: &'a [String],
    /// What a custom initializer gives.
    results: &'a [String],
}

impl Reader<'_> {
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
        let mut abi = Abi { args: Vec::new(), matrices: Vec::new() };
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
        if self.parameters.contains(name) || self.results.contains(name) {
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
            });
        }
        Ok(true)
    }

    fn dense(&self, name: &String) -> Result<Arg> {
        let manifest = self.manifest;
        let dtype = manifest.declared_dtype(name)?.unwrap_or(DType::F64);
        let array = manifest.init.arrays.get(name);
        let shape =
            array.map(|it| manifest.shape(name, &it.shape)).transpose()?.unwrap_or_default();
        let values = match array {
            _ if self.results.contains(name) => Ok(Values::Initialized),
            Some(array) => drawn(array, dtype, &shape),
            None => Err(format!("the array `{name}` is not in `init.arrays`")),
        };
        let values = values.map_err(|cause| manifest.error(name, cause))?;
        Ok(Arg { name: name.clone(), dtype, shape: Some(shape), role: self.role(name), values })
    }

    /// Each symbol that the reference takes or a shape uses, with the type of its values.
    fn symbols(&self, sizes: &Sizes) -> IndexMap<String, DType> {
        let manifest = self.manifest;
        let layouts = manifest.sparse_layouts.values();
        let buffers =
            layouts.clone().flat_map(|it| it.variants.values()).flat_map(|it| &it.buffers);
        let dense = manifest.init.arrays.values().map(|it| &it.shape);
        let shapes =
            dense.chain(layouts.map(|it| &it.logical_shape)).chain(buffers.map(|it| &it.shape));
        let extents: Vec<_> =
            shapes.filter_map(|it| manifest.shape("", it).ok()).flatten().collect();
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
        symbols
    }

    fn scalars(&self, sizes: &Sizes, pointers: &Abi) -> Result<Vec<Arg>> {
        let manifest = self.manifest;
        let symbols = self.symbols(sizes).into_iter();
        let mut scalars: IndexMap<_, _> =
            symbols.map(|(name, dtype)| (name, (dtype, Values::Symbol))).collect();
        for name in self.parameters {
            let is_pointer = pointers.args.iter().any(|it| it.name == *name)
                || pointers.matrices.iter().any(|it| it.name == *name);
            if is_pointer || scalars.contains_key(name) || LIBRARIES.contains(&name.as_str()) {
                continue;
            }
            let constant = manifest.init.scalars.get(name).or(manifest.init.constants.get(name));
            // Results that are only implied may be more than the initializer returns.
            let is_named_result =
                manifest.init.output_args.is_some() && self.results.contains(name);
            let values = match constant {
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

/// What the suite's generator would put in a declared array.
fn drawn(array: &Array, dtype: DType, shape: &[Expr]) -> Result<Values, String> {
    let between = |low, high| Values::Range(Expr::from(low), Expr::from(high));
    if dtype.integer_limits().is_some() && dtype != DType::Bool {
        if shape.len() == 1 {
            return Ok(Values::Permutation);
        }
        let high = Expr::parse(&format!("max(2, min({})) - 1", shape.iter().join(", ")))?;
        return Ok(Values::Range(Number::Int(0).into(), high));
    }
    if let Some((low, high)) = number(&array.domain[0]).zip(number(&array.domain[1])) {
        return Ok(between(low, high));
    }
    Ok(match (array.domain.as_str(), array.dist.as_deref()) {
        (Some("negative" | "nonpos"), _) => Values::Negative,
        (Some("positive" | "nonneg"), _) | (_, Some("lognormal" | "exponential" | "gamma")) => {
            Values::Positive
        }
        (_, Some("beta")) => between(Number::Float(0.0), Number::Float(1.0)),
        _ => Values::Any,
    })
}
