//! The least and greatest value of an index expression.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::polynomial::Polynomial;
use crate::prototype::tokens::{Token, enclosed, find, from, outside_brackets, split, text_at};

pub(super) const LONGEST_EXPRESSION: usize = 200;
/// Loosest first.
const OPERATORS: [&[&str]; 4] = [&["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "//", "%"]];
const CASTS: [&str; 6] = ["int", "long", "size_t", "int64_t", "static_cast", "unsafe"];

#[derive(Clone, Debug, Default)]
pub(super) struct Interval {
    pub low: Polynomial,
    pub high: Polynomial,
}

impl Interval {
    pub(super) fn exactly(value: Polynomial) -> Self {
        Self { low: value.clone(), high: value }
    }

    pub(super) fn up_to(high: Polynomial) -> Self {
        Self { low: Polynomial::default(), high }
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        Self { low: self.low.plus(&other.low), high: self.high.plus(&other.high) }
    }

    fn minus(&self, other: &Self) -> Self {
        Self { low: self.low.minus(&other.high), high: self.high.minus(&other.low) }
    }

    /// Factors of an index are taken not to be negative.
    fn times(&self, other: &Self) -> Self {
        Self { low: self.low.times(&other.low), high: self.high.times(&other.high) }
    }

    fn divided(self, by: Option<i64>) -> Self {
        Self::up_to(by.and_then(|by| self.high.divided(by)).unwrap_or(self.high))
    }
}

/// A pointer into one of the entry's arrays.
#[derive(Clone)]
pub(super) struct View {
    pub array: String,
    pub offset: Option<Interval>,
    /// The names in the offset's expression.
    pub in_offset: Vec<String>,
    /// What an element may be, if it is an integer.
    pub element: Option<Interval>,
}

/// What is known at one point of a function.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub constants: &'a IndexMap<String, Vec<Token>>,
    pub values: HashMap<String, Interval>,
    pub views: HashMap<String, View>,
}

impl Scope<'_> {
    pub(super) fn evaluate(&self, tokens: &[Token]) -> Option<Interval> {
        self.within(tokens, 0)
    }

    /// `depth` counts the constants being expanded, which may refer to each other.
    fn within(&self, tokens: &[Token], depth: usize) -> Option<Interval> {
        if tokens.len() > LONGEST_EXPRESSION || depth > 3 || find(tokens, &["?", ":"]).is_some() {
            return None;
        }
        let follows_operand = |at: usize| {
            let before = text_at(tokens, at.wrapping_sub(1));
            before != "sizeof"
                && before.ends_with(|it: char| it.is_alphanumeric() || "_)]".contains(it))
        };
        for level in OPERATORS {
            let operators =
                outside_brackets(tokens).filter(|at| level.contains(&text_at(tokens, *at)));
            if let Some(at) = operators.filter(|at| follows_operand(*at)).last() {
                let (left, right) =
                    (self.within(&tokens[..at], depth), self.within(&tokens[at + 1..], depth)?);
                return combine(left, text_at(tokens, at), right)
                    .filter(|it| it.low.is_manageable() && it.high.is_manageable());
            }
        }
        self.operand(tokens, depth)
    }

    fn operand(&self, tokens: &[Token], depth: usize) -> Option<Interval> {
        let evaluate = |tokens| self.within(tokens, depth);
        if let Some(at) = find(tokens, &["as"]) {
            return evaluate(&tokens[..at]);
        }
        let first = tokens.first()?.text.as_str();
        match (first, text_at(tokens, 1)) {
            ("-", _) => Some(Interval::default().minus(&evaluate(&tokens[1..])?)),
            ("std", "::") => evaluate(&tokens[2..]),
            // Byte counts are read as counts of elements.
            ("sizeof", _) => Some(Interval::exactly(Polynomial::constant(1))),
            ("(", _) => match enclosed(tokens, 0) {
                (inside, end) if end == tokens.len() => evaluate(inside),
                (_cast, end) => evaluate(from(tokens, end)),
            },
            (_, "") => match (self.values.get(first), self.constants.get(first)) {
                (Some(value), _) => Some(value.clone()),
                (None, Some(definition)) => self.within(definition, depth + 1),
                (None, None) => {
                    integer(first).map(|it| Interval::exactly(Polynomial::constant(it)))
                }
            },
            (_, "[" | "(") if self.views.contains_key(first) => {
                self.views.get(first)?.element.clone()
            }
            ("min" | "MIN", "(") => {
                let known = split(enclosed(tokens, 1).0, ",").into_iter().filter_map(evaluate);
                // Any argument bounds it; the simplest is usually the array's own length.
                known
                    .min_by_key(|it| (it.high.symbols().count().abs_diff(1), it.high.typical()))
                    .map(|it| Interval::up_to(it.high))
            }
            _ if CASTS.contains(&first) => evaluate(enclosed(tokens, find(tokens, &["(", "{"])?).0),
            _ => None,
        }
    }
}

fn combine(left: Option<Interval>, operator: &str, right: Interval) -> Option<Interval> {
    let constant = right.high.as_constant();
    let power_of_two = || constant.filter(|it| (0..32).contains(it)).map(|it| 1 << it);
    Some(match operator {
        "%" => Interval::up_to(right.high.shifted(-1)),
        "&" => Interval::up_to(right.high),
        "+" => left?.plus(&right),
        "-" => left?.minus(&right),
        "*" => left?.times(&right),
        "<<" => left?.times(&Interval::exactly(Polynomial::constant(power_of_two()?))),
        ">>" => left?.divided(power_of_two()),
        _ => left?.divided(constant),
    })
}

fn integer(literal: &str) -> Option<i64> {
    let digits =
        literal.trim_end_matches("usize").trim_end_matches(['u', 'U', 'l', 'L']).replace('_', "");
    match digits.strip_prefix("0x") {
        Some(hex) => i64::from_str_radix(hex, 16).ok(),
        None => digits.parse().ok(),
    }
}
