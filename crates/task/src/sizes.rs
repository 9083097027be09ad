//! The sizes at which a task can be called.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Bindings, Expr, Number};

/// How to draw each symbol, in order: a formula may use the symbols before it.
pub type SizeSpace = IndexMap<String, Draw>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Draw {
    Fixed(Number),
    /// `low`, `low + step`, and so on up to `high`.
    Range {
        low: i64,
        high: i64,
        step: i64,
    },
    OneOf(Vec<Number>),
    /// `locals` are drawn first, and only the formula sees them.
    Formula {
        formula: Expr,
        locals: SizeSpace,
    },
}

#[derive(Clone, Debug)]
pub struct Sizes {
    /// What `--size` can name. `full` is always there.
    pub presets: IndexMap<String, SizeSpace>,
    pub domain: Domain,
    /// Settings that do not scale, merged into every draw. The first is timed; never empty.
    pub configurations: Vec<Bindings>,
    /// All must hold for a draw.
    pub constraints: Vec<Expr>,
}

impl Sizes {
    /// `full` is timed, and each of its ranges is valid from its minimum up.
    pub fn declared(full: SizeSpace, minimums: IndexMap<String, i64>) -> Self {
        Self {
            presets: IndexMap::from([("full".into(), full)]),
            domain: Domain::Declared(minimums),
            configurations: vec![Bindings::new()],
            constraints: Vec::new(),
        }
    }
}

/// Which sizes are known to be valid.
#[derive(Clone, Debug)]
pub enum Domain {
    /// `full` is timed, and each of its ranges is valid from this minimum up.
    Declared(IndexMap<String, i64>),
    /// Only these points are known, smallest first. The judge fits a size between them, and
    /// learns from the reference which others are valid.
    Ladder(Vec<Bindings>),
}

/// What a stored verdict was timed on. It takes the place of what preparing would choose.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pinned {
    pub sizes: Option<SizeSpace>,
    /// Its name, and that of its parallelizer.
    pub baseline: Option<(String, Option<String>)>,
}
