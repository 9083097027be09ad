//! Seeds one small fault at a time in a source file.

use std::ops::Range;

use fairlap_engine::Rng;
use fairlap_task::{Code, FORTRAN, Language};
use rand::seq::SliceRandom;
use tree_sitter::Node;

use crate::syntax::{Function, Source, ancestors, children, descendants};

const OPERATORS: [(&str, &str); 21] = [
    ("+", "-"),
    ("-", "+"),
    ("*", "+"),
    ("/", "*"),
    ("//", "%"),
    ("%", "*"),
    ("**", "*"),
    ("+=", "-="),
    ("-=", "+="),
    ("*=", "+="),
    ("/=", "*="),
    ("^=", "|="),
    ("&", "|"),
    ("|", "&"),
    ("^", "|"),
    ("<<", ">>"),
    (">>", "<<"),
    ("==", "!="),
    ("!=", "=="),
    ("and", "or"),
    ("&&", "||"),
];
const BOUNDS: [(&str, &str); 4] = [("<", "<="), ("<=", "<"), (">", ">="), (">=", ">")];
const OPPOSITES: [[&str; 2]; 5] = [
    ["min", "max"],
    ["minimum", "maximum"],
    ["argmin", "argmax"],
    ["fmin", "fmax"],
    ["sin", "cos"],
];
const REDUCTIONS: [&str; 6] = ["sum", "mean", "max", "min", "prod", "amax"];
const OPERATIONS: [&str; 8] = [
    "binary_operator",
    "boolean_operator",
    "comparison_operator",
    "augmented_assignment",
    "binary_expression",
    "assignment_expression",
    "compound_assignment_expr",
    "assignment_statement",
];
const NUMBERS: [&str; 8] = [
    "integer",
    "float",
    "number_literal",
    "integer_literal",
    "float_literal",
    "int_literal",
    "decimal_integer_literal",
    "decimal_floating_point_literal",
];
/// Code in these decides no result.
const IDLE: [&str; 3] = ["assert_statement", "raise_statement", "default_parameter"];
/// The lanes of a vector, and the side of a tile.
const BLOCKS: (u32, u32) = (8, 64);
const LONGEST_QUOTE: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Bound,
    Operator,
    Constant,
    Term,
    Tail,
    /// A blocked loop that forgets its remainder, or mistakes a full last block for an empty one.
    Block,
}

#[derive(Debug)]
pub(crate) struct Fault {
    kind: Kind,
    place: Range<usize>,
    instead: String,
}

impl Fault {
    pub(crate) fn applied_to(&self, text: &Code) -> Code {
        text.edited([(self.place.clone(), &self.instead)])
    }

    pub(crate) fn describe(&self, text: &str) -> String {
        let line = 1 + text[..self.place.start].matches('\n').count();
        let quote = |code: &str| {
            let words = Vec::from_iter(code.split_whitespace()).join(" ");
            let more = if words.chars().count() > LONGEST_QUOTE { "…" } else { "" };
            format!("`{}{more}`", String::from_iter(words.chars().take(LONGEST_QUOTE)))
        };
        format!("line {line}, {} for {}", quote(&self.instead), quote(&text[self.place.clone()]))
    }
}

/// In what `entry` reaches, or without one in all functions. The kinds take turns.
pub(crate) fn faults_in(
    text: &str,
    language: &'static Language,
    entry: Option<&str>,
    rng: &mut Rng,
) -> Vec<Fault> {
    // We have no grammar for it.
    if *language == FORTRAN {
        return Vec::new();
    }
    let (source, mut all) = (Source::parse(text, language), Vec::new());
    for function in reached(&source, entry) {
        for node in descendants(function.body) {
            if OPERATIONS.contains(&node.kind()) {
                all.extend(in_operation(&source, node).into_iter().flatten());
            } else if NUMBERS.contains(&node.kind()) {
                all.extend(other_number(source.of(node)).map(|it| fault(Kind::Constant, node, it)));
            }
        }
        all.extend(in_calls(&source, function.body));
    }
    let is_idle = |it: &Fault| {
        let node = source.root().descendant_for_byte_range(it.place.start, it.place.end);
        node.into_iter().flat_map(ancestors).any(|it| IDLE.contains(&it.kind()))
    };
    all.retain(|it| !is_idle(it));
    // A nested function is met twice.
    all.sort_by_key(|it| (it.place.start, it.instead.clone()));
    all.dedup_by(|one, other| (&one.place, &one.instead) == (&other.place, &other.instead));
    all.shuffle(rng);
    let mut turns = [0; Kind::Block as usize + 1];
    let with_turn = |fault: Fault| {
        turns[fault.kind as usize] += 1;
        (turns[fault.kind as usize], fault)
    };
    let mut dealt: Vec<_> = all.into_iter().map(with_turn).collect();
    dealt.sort_by_key(|it| it.0);
    dealt.into_iter().map(|it| it.1).collect()
}

fn reached<'a>(source: &'a Source, entry: Option<&str>) -> Vec<Function<'a>> {
    let is_start = |it: &Function| entry.is_none_or(|entry| it.name == entry);
    let (mut found, mut others): (Vec<_>, Vec<_>) =
        source.functions().into_iter().partition(is_start);
    let mut next = 0;
    while let Some(function) = found.get(next) {
        let names: Vec<_> = source.names(function.body).collect();
        found.extend(others.extract_if(.., |it| names.contains(&it.name)));
        next += 1;
    }
    found
}

fn fault(kind: Kind, node: Node, instead: String) -> Fault {
    Fault { kind, place: node.byte_range(), instead }
}

fn in_operation(source: &Source, node: Node) -> Option<Vec<Fault>> {
    let [left, right] = children(node)[..] else { return None };
    let operator = source.text[left.end_byte()..right.start_byte()].trim();
    let (left, right) = (source.of(left), source.of(right));
    let swapped = |kind, table: &[(&str, &str)]| {
        let (_, other) = table.iter().find(|it| it.0 == operator)?;
        Some(fault(kind, node, format!("{left} {other} {right}")))
    };
    let ends_a_loop = node.parent().is_some_and(|it| it.kind().starts_with("for_"));
    let dropped = match operator {
        "+" | "-" | "*" | "/" => Some(fault(Kind::Term, node, left.to_owned())),
        "@" => Some(fault(Kind::Tail, node, format!("({left})[..., :-1] @ ({right})[:-1]"))),
        "+=" => Some(fault(Kind::Term, node, format!("{left} = {right}"))),
        "<" | "<=" if ends_a_loop => {
            Some(fault(Kind::Tail, node, format!("{left} + 1 {operator} {right}")))
        }
        _ => None,
    };
    let faults = [swapped(Kind::Operator, &OPERATORS), swapped(Kind::Bound, &BOUNDS), dropped];
    let ends = blocked_ends(right, "/").into_iter().filter(|_| ends_a_loop && operator == "<");
    let blocked = ends.map(|end| fault(Kind::Block, node, format!("{left} < {end}")));
    Some(faults.into_iter().flatten().chain(blocked).collect())
}

/// Where a loop to `end` stops if it has no remainder loop, and if it drops a last block that is full.
/// `division` is the operator for whole numbers.
fn blocked_ends(end: &str, division: &str) -> [String; 2] {
    let (lanes, tile) = BLOCKS;
    [
        format!("({end}) - ({end}) % {lanes}"),
        format!("({end}) - {tile} + (({end}) % {tile} + {tile} - 1) {division} {tile} * {tile}"),
    ]
}

/// A whole number grows by one, and another by a hundredth.
fn other_number(literal: &str) -> Option<String> {
    if let Ok(whole) = literal.parse::<u64>() {
        return Some(whole.checked_add(1)?.to_string());
    }
    let digits = literal.strip_suffix('f').filter(|it| !it.starts_with("0x")).unwrap_or(literal);
    let number: f64 = digits.parse().ok()?;
    let other = if number == 0.0 { 0.01 } else { number * 1.01 };
    Some(format!("{other:?}{}", &literal[digits.len()..]))
}

fn in_calls(source: &Source, body: Node) -> Vec<Fault> {
    let mut found = Vec::new();
    for call in source.calls(body) {
        let changed = |kind, part: Range<usize>, instead: &str| {
            let (text, whole) = (source.text, call.node.byte_range());
            let pieces = [&text[whole.start..part.start], instead, &text[part.end..whole.end]];
            fault(kind, call.node, pieces.concat())
        };
        let wrapped = |kind, node: Node, after: &str| {
            changed(kind, node.byte_range(), &format!("({}){after}", source.of(node)))
        };
        let is_python_reduction = call.node.kind() == "call" && REDUCTIONS.contains(&call.name);
        if let ("range", &[stop] | &[_, stop]) = (call.name, &call.arguments[..]) {
            let ends = blocked_ends(source.of(stop), "//");
            found.extend(ends.map(|end| changed(Kind::Block, stop.byte_range(), &end)));
        }
        if let (true, &[first, ..]) = (is_python_reduction, &call.arguments[..])
            && first.kind() != "keyword_argument"
        {
            let ends = blocked_ends(&format!("({}).shape[-1]", source.of(first)), "//");
            found.extend(ends.map(|end| wrapped(Kind::Block, first, &format!("[..., :{end}]"))));
        }
        match (call.name, &call.arguments[..]) {
            ("range", &[stop]) => found.extend([
                changed(Kind::Bound, stop.byte_range(), &format!("1, {}", source.of(stop))),
                wrapped(Kind::Tail, stop, " - 1"),
            ]),
            ("range", &[start, stop, ref step @ ..]) => {
                let is_falling = step.iter().any(|it| source.of(*it).starts_with('-'));
                let (later, sooner) = if is_falling { (" - 1", " + 1") } else { (" + 1", " - 1") };
                found.extend([
                    wrapped(Kind::Bound, start, later),
                    wrapped(Kind::Tail, stop, sooner),
                ]);
            }
            (_, &[first, ..]) if is_python_reduction && first.kind() != "keyword_argument" => {
                found.push(wrapped(Kind::Tail, first, "[..., :-1]"));
            }
            _ => {}
        }
        let callee = call.node.child_by_field_name("function");
        let callee = callee.filter(|it| source.of(*it).ends_with(call.name));
        let pair = OPPOSITES.iter().find(|it| it.contains(&call.name));
        if let (Some(callee), Some(pair)) = (callee, pair) {
            let name = callee.end_byte() - call.name.len()..callee.end_byte();
            found.push(changed(Kind::Operator, name, pair[usize::from(pair[0] == call.name)]));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use fairlap_task::{C, PYTHON, RUST};

    use super::*;
    use fairlap_engine::Seeds;

    fn seeded(text: &str, language: &'static Language) -> Vec<Fault> {
        faults_in(text, language, Some("kernel"), &mut Seeds::new(1).rng())
    }

    fn replacements(text: &str, language: &'static Language) -> Vec<String> {
        let mut all: Vec<_> = seeded(text, language)
            .into_iter()
            .filter(|it| it.kind != Kind::Block)
            .map(|it| it.instead)
            .collect();
        all.sort();
        all
    }

    #[test]
    fn only_what_the_entry_reaches_gets_faults_and_each_kind_comes_early() {
        let text = "def inputs(n):\n    return n + 1\ndef half(x):\n    return 0.5 * x\n\
                    def kernel(x, n):\n    assert n > 0\n    for i in range(n):\n        x[i] = max(half(i), n)\n";
        let wanted = [
            "0.5",
            "0.5 + x",
            "0.505",
            "max((half(i))[..., :-1], n)",
            "min(half(i), n)",
            "range((n) - 1)",
            "range(1, n)",
        ];
        assert_eq!(replacements(text, &PYTHON), wanted);
        let first: Vec<_> = seeded(text, &PYTHON).iter().map(|it| it.kind).take(6).collect();
        assert!((1..6).all(|at| !first[..at].contains(&first[at])));
    }

    #[test]
    fn compiled_languages_get_them_too() {
        let in_c = "void kernel(float *x, long n) { for (long i = 0; i < n; i++) x[i] += 2.0f; }";
        let wanted = ["1", "2.02f", "i + 1 < n", "i <= n", "x[i] -= 2.0f", "x[i] = 2.0f"];
        assert_eq!(replacements(in_c, &C), wanted);
        let in_rust = "pub extern \"C\" fn kernel(x: i64) -> i64 {\n x - 3 }";
        assert_eq!(replacements(in_rust, &RUST), ["4", "x", "x + 3"]);
        let fault = seeded(in_rust, &RUST).into_iter().find(|it| it.kind == Kind::Term).unwrap();
        assert_eq!(fault.describe(in_rust), "line 2, `x` for `x - 3`");
        assert!(fault.applied_to(&in_rust.into()).ends_with("\n x }"));
    }

    #[test]
    fn a_blocked_loop_goes_wrong_only_at_its_edge() {
        let ends = blocked_ends("n", "//").map(|it| fairlap_task::Expr::parse(&it).unwrap());
        let at = |n| {
            let sizes = [("n".to_owned(), fairlap_task::Number::Int(n))].into_iter().collect();
            ends.each_ref().map(|it| it.eval(&sizes).unwrap().as_int().unwrap())
        };
        assert_eq!([at(127), at(128), at(136)], [[120, 127], [128, 64], [136, 136]]);
    }

    #[test]
    fn fuzzing_the_sources_of_faults() {
        let sample = "def kernel(x, n):\n    for i in range(n - 1, 0, -1):\n        x[i] += np.max(x @ x) < 0.5\n";
        fairlap_fuzz::fuzz(&[sample], 100, |text| {
            let text = &text[..text.floor_char_boundary(1000)];
            let faults = seeded(text, &PYTHON);
            faults.iter().for_each(|it| drop((it.applied_to(&text.into()), it.describe(text))));
            !faults.is_empty()
        });
    }
}
