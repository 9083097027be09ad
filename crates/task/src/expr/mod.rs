//! Arithmetic in Python's syntax and with its meaning, for shapes, ranges and constraints.

mod eval;
mod tree;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Bindings, Number};
use tree::Node;

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Expr {
    text: String,
    root: Arc<Node>,
}

impl Expr {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        Ok(Self { text: text.into(), root: Arc::new(tree::parse(text)?) })
    }

    /// The items of a tuple such as `(n, m + 1)`. Anything else is a single item.
    pub(crate) fn parse_tuple(text: &str) -> Result<Vec<Self>, String> {
        tree::tuple_items(text.trim())?.into_iter().map(Self::parse).collect()
    }

    pub fn eval(&self, bindings: &Bindings) -> Result<Number, String> {
        eval::number(&self.root, bindings).map_err(|cause| format!("{cause} in `{self}`"))
    }

    /// The symbols that it uses, once each, in order.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.root.collect_names(&mut names);
        names
    }

    pub fn as_name(&self) -> Option<&str> {
        match &*self.root {
            Node::Name(name) => Some(name),
            _ => None,
        }
    }
}

impl From<Number> for Expr {
    fn from(number: Number) -> Self {
        Self { text: number.to_string(), root: Arc::new(Node::Number(number)) }
    }
}

impl TryFrom<String> for Expr {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

impl From<Expr> for String {
    fn from(expr: Expr) -> Self {
        expr.text
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "`{self}`")
    }
}
