//! The least and greatest value of an index expression.

use std::collections::HashMap;

use fairlap_task::prototype::tokens::{
    Token, enclosed, find, from, outside_brackets, split, text_at,
};
use indexmap::IndexMap;

use super::polynomial::Polynomial;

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

    pub(super) fn constant(value: i64) -> Self {
        Self::exactly(Polynomial::constant(value))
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

/// An expression that a test keeps at or below `high`.
#[derive(Clone)]
pub(super) struct Guard {
    pub tested: Vec<Token>,
    pub high: Polynomial,
}

/// What is known at one point of a function.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub constants: &'a IndexMap<String, Vec<Token>>,
    pub values: HashMap<String, Interval>,
    pub views: HashMap<String, View>,
    pub guards: Vec<Guard>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(constants: &'a IndexMap<String, Vec<Token>>) -> Self {
        Self { constants, values: HashMap::new(), views: HashMap::new(), guards: Vec::new() }
    }

    pub(super) fn evaluate(&self, tokens: &[Token]) -> Option<Interval> {
        self.within(tokens, 0)
    }

    /// The bounds by a size that follow if `condition` comes out as `holds`.
    pub(super) fn guards_from(&self, condition: &[Token], holds: bool) -> Vec<Guard> {
        let (joint, other) = if holds { ("&&", "||") } else { ("||", "&&") };
        if text_at(condition, 0) == "(" && enclosed(condition, 0).1 == condition.len() {
            return self.guards_from(enclosed(condition, 0).0, holds);
        } else if find(condition, &[other]).is_some() {
            return Vec::new();
        } else if find(condition, &[joint]).is_some() {
            let parts = split(condition, joint).into_iter();
            return parts.flat_map(|it| self.guards_from(it, holds)).collect();
        }
        let guard = find(condition, &["<", "<=", ">", ">="]).and_then(|at| {
            let (operator, left, right) =
                (text_at(condition, at), &condition[..at], &condition[at + 1..]);
            let (tested, limit) =
                if operator.starts_with('<') == holds { (left, right) } else { (right, left) };
            let limit =
                self.evaluate(limit).filter(|it| it.low == it.high && it.high.degree() > 0)?;
            let high = limit.high.shifted(-i64::from(operator.ends_with('=') != holds));
            let is_news =
                self.evaluate(tested).is_none_or(|it| it.low != it.high && !high.covers(&it.high));
            (is_news && !tested.is_empty()).then(|| Guard { tested: tested.to_vec(), high })
        });
        guard.into_iter().collect()
    }

    /// `condition ? a : b`, which is how an index is often clamped.
    fn choice(&self, tokens: &[Token], question: usize, depth: usize) -> Option<Interval> {
        let (condition, rest) = (&tokens[..question], &tokens[question + 1..]);
        let colon = find(rest, &[":"])?;
        let [a, b] =
            [(true, &rest[..colon]), (false, &rest[colon + 1..])].map(|(holds, branch)| {
                let mut inner = self.clone();
                inner.guards.extend(self.guards_from(condition, holds));
                inner.within(branch, depth)
            });
        larger(a?, b?)
    }

    /// `depth` counts the constants being expanded, which may refer to each other.
    fn within(&self, tokens: &[Token], depth: usize) -> Option<Interval> {
        if tokens.len() > LONGEST_EXPRESSION || depth > 3 {
            return None;
        }
        if let Some(at) = find(tokens, &["?", ":"]) {
            return (text_at(tokens, at) == "?").then(|| self.choice(tokens, at, depth))?;
        }
        for Guard { tested, high } in self.guards.iter().rev() {
            let Some(start) = tokens.len().checked_sub(tested.len()) else { continue };
            if tokens[start..].iter().zip(tested).all(|(a, b)| a.text == b.text) {
                let bound = Interval::up_to(high.clone());
                if start == 0 {
                    return Some(bound);
                } else if text_at(tokens, start - 1) == "+" {
                    return Some(self.within(&tokens[..start - 1], depth)?.plus(&bound));
                }
            }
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
        let arguments = || split(enclosed(tokens, 1).0, ",");
        match (first, text_at(tokens, 1)) {
            ("-", _) => Some(Interval::default().minus(&evaluate(&tokens[1..])?)),
            ("std", "::") => evaluate(&tokens[2..]),
            // Byte counts are read as counts of elements.
            ("sizeof", _) => Some(Interval::constant(1)),
            ("(", _) => match enclosed(tokens, 0) {
                (inside, end) if end == tokens.len() => evaluate(inside),
                (_cast, end) => evaluate(from(tokens, end)),
            },
            (_, "") => match (self.values.get(first), self.constants.get(first)) {
                (Some(value), _) => Some(value.clone()),
                (None, Some(definition)) => self.within(definition, depth + 1),
                (None, None) => integer(first).map(Interval::constant),
            },
            (_, "[" | "(") if let Some(view) = self.views.get(first) => view.element.clone(),
            ("min" | "MIN", "(") => {
                // Any argument bounds it; the simplest is usually the array's own length.
                let cost =
                    |it: &Interval| (it.high.symbols().count().abs_diff(1), it.high.typical());
                let simplest = arguments().into_iter().filter_map(evaluate).min_by_key(cost)?;
                Some(Interval::up_to(simplest.high))
            }
            ("max" | "MAX", "(") => match arguments()[..] {
                [a, b] => larger(evaluate(a)?, evaluate(b)?),
                _ => None,
            },
            (_, "(") if first.to_lowercase().starts_with("clamp") => match arguments()[..] {
                [_, _, last] => Some(Interval::up_to(evaluate(last)?.high)),
                _ => None,
            },
            _ if CASTS.contains(&first) => evaluate(enclosed(tokens, find(tokens, &["(", "{"])?).0),
            _ => None,
        }
    }
}

fn larger(a: Interval, b: Interval) -> Option<Interval> {
    let covering = [(&a, &b), (&b, &a)].into_iter().find(|(it, other)| it.high.covers(&other.high));
    covering.map(|(it, _)| Interval::up_to(it.high.clone()))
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
        "<<" => left?.times(&Interval::constant(power_of_two()?)),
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
