//! The entries of `args` and `layouts` in a current manifest.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::Number;

/// An unknown key is refused, since it would change what the argument holds.
#[derive(Clone, Default, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
pub(super) struct Entry {
    pub shape: Option<String>,
    pub value: Option<Number>,
    pub dtype: Option<String>,
    pub dist: Option<String>,
    pub domain: Value,
    pub index_array: bool,
    pub out: bool,
    pub returned: Option<bool>,
    pub partitioned: bool,
    pub weight_init: Option<WeightInit>,
    /// Those of a weight's outputs and inputs.
    pub fan_axes: Option<[usize; 2]>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum WeightInit {
    He,
    Xavier,
}

/// A text is a shape, and a number is a value.
impl<'a> Deserialize<'a> for Entry {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        let map = match Value::deserialize(from)? {
            shape @ Value::String(_) => json!({ "shape": shape }),
            value @ Value::Number(_) => json!({ "value": value }),
            map => map,
        };
        Self::deserialize(map).map_err(D::Error::custom)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MatrixEntry {
    pub logical_shape: [String; 2],
    /// A size, or an expression over sizes.
    pub nnz: String,
    pub offered: Option<Vec<String>>,
    pub default: Option<String>,
    pub dtype: Option<String>,
    /// Whether it has no values.
    #[serde(default)]
    pub pattern: bool,
}
