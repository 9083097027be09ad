//! Function definitions in C and C++.

use indexmap::IndexMap;

use super::outline::{Function, Outline, Parameter, Passing};
use super::tokens::{
    Token, enclosed, find, from, has, spell, split, split_parameters, text_at, tokenize, until,
};
use crate::{C, DType};

/// Words that change neither a type's layout nor how it is passed.
const NOISE: [&str; 16] = [
    "const",
    "volatile",
    "restrict",
    "__restrict",
    "__restrict__",
    "register",
    "static",
    "inline",
    "__inline",
    "__inline__",
    "extern",
    "constexpr",
    "std",
    "::",
    "noexcept",
    "__forceinline",
];
const TYPE_WORDS: [&str; 12] = [
    "void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "bool",
    "_Bool", "_Complex",
];

/// Macros and typedefs by name; `None` where two definitions make the meaning uncertain.
type Aliases = IndexMap<String, Option<Vec<Token>>>;

pub(super) fn outline(tokens: &[Token]) -> Outline {
    let mut aliases = Aliases::new();
    let mut functions = Vec::new();
    let (mut start, mut at) = (0, 0);
    while at < tokens.len() {
        let head = &tokens[start..at];
        let mut next = at + 1;
        match text_at(tokens, at) {
            ";" => declare(head, &mut aliases),
            "}" => {}
            "{" if has(head, "namespace") || head.last().is_some_and(|it| it.text == "\"C\"") => {}
            "{" => {
                let body;
                (body, next) = enclosed(tokens, at);
                if has(head, "enum") {
                    assignments(body, &mut aliases);
                }
                functions.extend(function(head, body, &aliases));
            }
            "(" => {
                at = enclosed(tokens, at).1;
                continue;
            }
            directive if directive.starts_with('#') => {
                define(&tokenize(&directive[1..], &C), &mut aliases)
            }
            _ => {
                at = next;
                continue;
            }
        }
        (start, at) = (next, next);
    }
    let constants = aliases.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    Outline { functions, constants }
}

fn remember(name: &Token, value: &[Token], aliases: &mut Aliases) {
    aliases.entry(name.text.clone()).and_modify(|it| *it = None).or_insert(Some(value.to_vec()));
}

fn define(directive: &[Token], aliases: &mut Aliases) {
    if let [keyword, name, value @ ..] = directive
        && keyword.text == "define"
    {
        remember(name, value, aliases);
    }
}

fn declare(statement: &[Token], aliases: &mut Aliases) {
    if let [keyword, value @ .., name] = statement
        && keyword.text == "typedef"
    {
        remember(name, value, aliases);
    } else if ["using", "const", "constexpr"].iter().any(|word| has(statement, word)) {
        assignments(statement, aliases);
    }
}

fn assignments(list: &[Token], aliases: &mut Aliases) {
    for part in split(list, ",") {
        if let Some(equals @ 1..) = find(part, &["="]) {
            remember(&part[equals - 1], &part[equals + 1..], aliases);
        }
    }
}

fn without_attributes(tokens: &[Token]) -> Vec<Token> {
    let (mut kept, mut at) = (Vec::new(), 0);
    while let Some(token) = tokens.get(at) {
        at = match (token.text.as_str(), text_at(tokens, at + 1)) {
            ("__attribute__" | "__declspec" | "noexcept", "(") => enclosed(tokens, at + 1).1,
            ("[", "[") => enclosed(tokens, at).1,
            ("\"C\"", _) => at + 1,
            _ => {
                kept.push(token.clone());
                at + 1
            }
        };
    }
    kept
}

fn function(head: &[Token], body: &[Token], aliases: &Aliases) -> Option<Function> {
    let head = without_attributes(head);
    let open = find(&head, &["(", "="]).filter(|at| text_at(&head, *at) == "(")?;
    let (name, before) = head[..open].split_last().filter(|(name, _)| name.is_name())?;
    let (list, after) = enclosed(&head, open);
    let mut parts = split_parameters(list);
    parts.retain(|part| spell(part) != "void");
    let may_expand = |part: &&[Token]| {
        (part.len() == 1 && !TYPE_WORDS.contains(&text_at(part, 0)))
            || has(part, "..")
            || part.iter().any(|token| token.text.starts_with('#'))
            || find(part, &["("]).is_some_and(|at| text_at(part, at + 1) != "*")
    };
    let returned =
        find(from(&head, after), &["->"]).map_or(before, |at| from(&head, after + at + 1));
    let returns_nothing = has(returned, "void") && !has(returned, "*");
    Some(Function {
        name: name.text.clone(),
        symbol: (!has(before, "template")).then(|| name.text.clone()),
        line: name.line,
        is_private: has(before, "static"),
        open_ended: parts.iter().any(may_expand),
        parameters: parts.iter().map(|part| parameter(part, aliases)).collect(),
        result: (!returns_nothing)
            .then(|| parameter(&[returned, std::slice::from_ref(name)].concat(), aliases)),
        body: body.to_vec(),
    })
}

fn expand(tokens: &[Token], aliases: &Aliases, depth: usize) -> Vec<Token> {
    let expanded = tokens.iter().flat_map(|token| match aliases.get(&token.text) {
        Some(Some(value)) if depth < 3 && value.len() < 16 => expand(value, aliases, depth + 1),
        _ => vec![token.clone()],
    });
    expanded.collect()
}

fn parameter(declaration: &[Token], aliases: &Aliases) -> Parameter {
    let declaration = until(declaration, &["="]);
    let base = until(declaration, &["["]);
    let (mut extents, mut at) = (Vec::new(), base.len());
    while text_at(declaration, at) == "[" {
        let (inside, next) = enclosed(declaration, at);
        extents
            .push(inside.iter().filter(|it| !NOISE.contains(&it.text.as_str())).cloned().collect());
        at = next;
    }
    let base = expand(base, aliases, 0);
    let count = |text: &str| base.iter().filter(|token| token.text == text).count();
    let points_to_rows = count("(") == 1 && count("*") == 1 && !extents.is_empty();
    let indirections =
        count("*") + count("&") + usize::from(!extents.is_empty() && !points_to_rows);
    if points_to_rows {
        extents.insert(0, Vec::new());
    }
    let names = base.iter().filter(|token| token.is_name()).map(|token| token.text.as_str());
    let mut words: Vec<_> = names.filter(|word| !NOISE.contains(word)).collect();
    let is_named = words.len() > 1 && words.last().is_some_and(|last| !TYPE_WORDS.contains(last));
    let name = if is_named { words.pop() } else { None };
    let dtype = element_type(&words).filter(|_| indirections <= 1);
    let pointee = base.iter().take_while(|token| token.text != "*");
    Parameter {
        name: name.unwrap_or_default().into(),
        spelling: spell(declaration),
        dtype,
        any_sign: words == ["char"],
        passing: match indirections {
            0 if dtype.is_some() => Passing::Value,
            0 => Passing::Unknown,
            _ if count("&") > 0 => Passing::Reference,
            _ => Passing::Pointer,
        },
        read_only: pointee.into_iter().any(|token| token.text == "const"),
        extents,
    }
}

/// Widths are those of 64-bit Unix.
fn element_type(words: &[&str]) -> Option<DType> {
    let mut words: Vec<_> =
        words.iter().map(|word| if *word == "_Complex" { "complex" } else { word }).collect();
    words.sort_unstable();
    let unsigned = words.contains(&"unsigned");
    let either = |signed, other| Some(if unsigned { other } else { signed });
    let core: Vec<_> =
        words.iter().copied().filter(|it| !["signed", "unsigned", "int"].contains(it)).collect();
    match core.as_slice() {
        [] if !words.is_empty() => either(DType::I32, DType::U32),
        ["char"] => either(DType::I8, DType::U8),
        ["short"] => either(DType::I16, DType::U16),
        ["long"] | ["long", "long"] => either(DType::I64, DType::U64),
        ["size_t" | "uintptr_t"] => Some(DType::U64),
        ["ssize_t" | "ptrdiff_t" | "intptr_t"] => Some(DType::I64),
        ["_Bool"] => Some(DType::Bool),
        ["complex", "float"] => Some(DType::C64),
        ["complex", "double"] => Some(DType::C128),
        [name] => DType::all().into_iter().find(|it| it.c_name() == *name),
        _ => None,
    }
}
