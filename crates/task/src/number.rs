//! The value of a size, a setting or a scalar.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub type Bindings = IndexMap<String, Number>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "expected a number, true or false")]
pub enum Number {
    Bool(bool),
    Int(i64),
    Float(f64),
}

impl Number {
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Bool(value) => f64::from(value),
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// Also for a `bool`, and for a whole float that fits.
    pub fn as_int(self) -> Option<i64> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            Self::Float(value) => {
                let fits = (i64::MIN as f64..i64::MAX as f64).contains(&value);
                (fits && value.fract() == 0.0).then_some(value as i64)
            }
        }
    }

    pub fn is_true(self) -> bool {
        self.as_f64() != 0.0
    }
}

/// As Python writes it, so that it parses back to the same kind of number.
impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool(value) => formatter.write_str(if *value { "True" } else { "False" }),
            Self::Int(value) => write!(formatter, "{value}"),
            Self::Float(value) => write!(formatter, "{value:?}"),
        }
    }
}
