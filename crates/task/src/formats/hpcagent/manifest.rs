//! A kernel's YAML manifest. Unknown keys at the top are ignored, since upstream keeps adding them.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::entries::{Entry, MatrixEntry};
use super::mpi::Block as Ranks;
use crate::text::words;
use crate::{Bindings, DType, Error, Expr, Result, read_text};

const REMEDY: &str = "unless you changed this file, the suite is newer than this fairlap: upgrade \
                      fairlap, or add the suite at an earlier commit with `suite add --rev`";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Manifest {
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(skip)]
    pub text: String,
    pub name: Option<String>,
    pub short_name: Option<String>,
    pub level: Option<i64>,
    pub tags: Vec<String>,
    pub taxonomy: Taxonomy,
    pub loop_level_reasoning: IndexMap<String, Value>,
    pub relative_path: Option<String>,
    pub module_name: Option<String>,
    pub func_name: Option<String>,
    pub input_args: Option<Vec<String>>,
    pub array_args: Option<Vec<String>>,
    pub output_args: Vec<String>,
    #[serde(alias = "dimensions")]
    pub parameters: IndexMap<String, IndexMap<String, Value>>,
    pub config: Value,
    pub constraints: Vec<Expr>,
    pub fuzz: Fuzz,
    pub init: Init,
    #[serde(alias = "allowed_precisions")]
    pub precisions: Option<Vec<String>>,
    pub configurations: IndexMap<String, IndexMap<String, Value>>,
    pub sparse_layouts: IndexMap<String, Layout>,
    pub variants: IndexMap<String, Value>,
    pub baseline: Option<Baseline>,
    pub mpi: Option<Ranks>,
    /// Stands for most of `init`, and for `output_args`. `read` fills those in from it.
    pub args: IndexMap<String, Entry>,
    pub layouts: IndexMap<String, MatrixEntry>,
    pub output_extent: IndexMap<String, String>,
    pub data_dims: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Taxonomy {
    pub track: Option<String>,
    pub subtrack: Option<String>,
    pub dwarf: Option<String>,
    pub domain: Option<String>,
    pub tags: Vec<String>,
    pub min_precision: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fuzz {
    pub constraints: Vec<Expr>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Init {
    pub func_name: Option<String>,
    pub input_args: Option<Vec<String>>,
    pub output_args: Option<Vec<String>>,
    pub arrays: IndexMap<String, Array>,
    pub scalars: Bindings,
    pub constants: Bindings,
    pub dtypes: IndexMap<String, String>,
    pub scenarios: IndexMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(from = "WrittenArray")]
pub(super) struct Array {
    pub shape: Value,
    pub dtype: Option<String>,
    pub dist: Option<String>,
    pub domain: Value,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "an array is a shape, or a map with `shape`")]
enum WrittenArray {
    Shape(String),
    Full {
        shape: Value,
        dtype: Option<String>,
        dist: Option<String>,
        #[serde(default)]
        domain: Value,
    },
}

impl From<WrittenArray> for Array {
    fn from(written: WrittenArray) -> Self {
        match written {
            WrittenArray::Shape(shape) => Self { shape: shape.into(), ..Self::default() },
            WrittenArray::Full { shape, dtype, dist, domain } => {
                Self { shape, dtype, dist, domain }
            }
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Layout {
    pub logical_shape: Value,
    pub variants: IndexMap<String, Variant>,
}

#[derive(Deserialize)]
pub(super) struct Variant {
    pub buffers: Vec<Buffer>,
}

#[derive(Deserialize)]
pub(super) struct Buffer {
    pub role: String,
    pub name: String,
    pub shape: Value,
    pub dtype: String,
}

#[derive(Deserialize)]
pub(super) struct Baseline {
    pub source: Option<String>,
}

impl Manifest {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        // `N` and `y` are names here, not YAML 1.1's booleans.
        let options = serde_saphyr::options! {
            strict_booleans: true,
            with_snippet: false,
            duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        };
        let manifest: Self =
            serde_saphyr::from_str_with_options(&text, options).map_err(|error| {
                let line = error.location().map_or(1, |it| it.line() as usize);
                Error::new(error.to_string(), REMEDY).at(path, line)
            })?;
        let mut manifest = Self { path: path.into(), text, ..manifest };
        manifest.expand_args();
        Ok(manifest)
    }

    /// Whether it declares each argument once, under `args`.
    pub(super) fn is_current(&self) -> bool {
        !self.args.is_empty()
    }

    fn expand_args(&mut self) {
        for (name, entry) in &self.args {
            let Entry { dtype, dist, domain, .. } = entry.clone();
            if let Some(shape) = &entry.shape {
                self.init.arrays.insert(
                    name.clone(),
                    Array { shape: shape.as_str().into(), dtype, dist, domain },
                );
            } else {
                self.init.scalars.extend(entry.value.map(|value| (name.clone(), value)));
                self.init.dtypes.extend(dtype.map(|dtype| (name.clone(), dtype)));
            }
            if entry.returned != Some(false) {
                self.init.output_args.get_or_insert_default().push(name.clone());
            }
            if entry.out {
                self.output_args.push(name.clone());
            }
        }
    }

    /// Placed at the first line that has `key`.
    pub(super) fn error(&self, key: &str, cause: impl Into<String>) -> Error {
        let has_key = |line: &str| words(line).any(|it| it == key);
        let mut lines = self.text.lines().map(|line| line.split('#').next().unwrap_or(line));
        Error::new(cause, REMEDY).at(&self.path, lines.position(has_key).unwrap_or(0) + 1)
    }

    /// A shape is a Python tuple in a string, or a list.
    pub(super) fn shape(&self, name: &str, written: &Value) -> Result<Vec<Expr>> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let shape = match written {
            Value::Array(extents) => extents.iter().map(|it| Expr::parse(&text(it))).collect(),
            tuple => Expr::parse_tuple(&text(tuple)),
        };
        shape.map_err(|cause| self.error(name, format!("the shape of `{name}`: {cause}")))
    }

    pub(super) fn dtype(&self, written: &str) -> Result<DType> {
        let stored = match written {
            // Four-bit values are stored one to a byte.
            "int4" => "int8",
            "bf16" => "bfloat16",
            "fp16" => "float16",
            "fp32" => "float32",
            "fp64" => "float64",
            other => other,
        };
        DType::from_numpy_name(stored)
            .ok_or_else(|| self.error(written, format!("the type `{written}` is not supported")))
    }

    pub(super) fn declared_dtype(&self, name: &str) -> Result<Option<DType>> {
        let of_array = self.init.arrays.get(name).and_then(|it| it.dtype.as_ref());
        of_array.or(self.init.dtypes.get(name)).map(|it| self.dtype(it)).transpose()
    }
}
