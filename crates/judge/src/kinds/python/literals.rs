//! The numbers and short texts in a candidate. Its branches turn on them, so the checks use them.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::{Value as Json, json};

const MOST: usize = 100;
static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""([^"\\\n]{1,20})"|'([^'\\\n]{1,20})'|\b(\d[\d_]{0,17})\b"#).expect("it is valid")
});

#[derive(Clone, Default)]
pub(super) struct Literals {
    texts: Vec<String>,
    pub(super) numbers: Vec<i64>,
}

impl Literals {
    pub(super) fn of(source: &str) -> Self {
        let found = || LITERAL.captures_iter(source);
        let texts = found().filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str().to_owned()));
        let numbers = found().filter_map(|it| it.get(3)?.as_str().replace('_', "").parse().ok());
        Self {
            texts: texts.unique().take(MOST).collect(),
            numbers: numbers.unique().take(MOST).collect(),
        }
    }

    pub(super) fn listed(&self) -> Json {
        self.texts
            .iter()
            .map(|it| json!(it))
            .chain(self.numbers.iter().map(|it| json!(it)))
            .collect()
    }
}
