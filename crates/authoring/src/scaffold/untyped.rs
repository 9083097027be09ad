//! Python declares no types, so they are guessed from how each parameter is used.

use fairlap_task::prototype::tokens::{
    Token, enclosed, from, has, spell, split, text_at, tokenize, until,
};
use fairlap_task::prototype::{Function, Parameter, Passing};
use fairlap_task::{DType, PYTHON, python};

use super::draft::{Care, Draft, DraftArg, fresh_name};
use super::measured::name_lengths;

const USUAL_SCALARS: [&str; 14] = [
    "alpha",
    "beta",
    "gamma",
    "dt",
    "dx",
    "dy",
    "dz",
    "eps",
    "epsilon",
    "tol",
    "scale",
    "rate",
    "factor",
    "threshold",
];
const REDUCTIONS: [&str; 12] =
    ["sum", "mean", "max", "min", "dot", "vdot", "norm", "std", "var", "float", "int", "trace"];

/// The function as if it had declared its parameters.
pub(super) fn declare(function: &python::Function, care: Care) -> Function {
    let body = tokenize(&function.body, &PYTHON);
    let is_indexed = |it: &python::Parameter| indexed_rank(&body, &it.name).is_some();
    let uses_loops = has(&body, "for") && function.parameters.iter().any(is_indexed);
    let mixes_cases = function.parameters.iter().any(|it| it.name.starts_with(char::is_uppercase));
    let has_matrices = ["@", "axis", "T"].iter().any(|it| has(&body, it));
    let parameters = function.parameters.iter().map(|parameter| {
        let name = parameter.name.as_str();
        let hint =
            parameter.annotation.as_ref().or(parameter.default.as_ref()).map_or("", String::as_str);
        let rank = indexed_rank(&body, name);
        let is_array = rank.is_some() || hint.contains("rray") || is_used_as_array(&body, name);
        let is_count = is_inside(&body, &["range", "prange", "zeros", "empty", "ones"], name);
        let is_real = uses_loops || USUAL_SCALARS.contains(&name);
        let scalar = match hint {
            _ if is_array => None,
            "bool" | "True" | "False" => Some(DType::Bool),
            _ if hint == "int" || hint.parse::<i64>().is_ok() || is_count => Some(DType::I64),
            _ if hint == "float" || hint.parse::<f64>().is_ok() || is_real => Some(DType::F64),
            _ => None,
        };
        let is_matrix = has_matrices && (!mixes_cases || name.starts_with(char::is_uppercase));
        let rank = if scalar.is_some() { 0 } else { rank.unwrap_or(1 + usize::from(is_matrix)) };
        Parameter {
            name: name.into(),
            dtype: scalar.or(Some(DType::F64)),
            passing: if scalar.is_some() { Passing::Value } else { Passing::Pointer },
            extents: vec![Vec::new(); rank],
            ..Parameter::default()
        }
    });
    let mut declared = Function {
        name: function.name.clone(),
        symbol: Some(function.name.clone()),
        line: function.line,
        is_private: function.name.starts_with('_'),
        parameters: parameters.collect(),
        body,
        ..Function::default()
    };
    // Loops over parameters show the sizes themselves.
    let takes_sizes = declared.parameters.iter().any(|it| it.dtype == Some(DType::I64));
    name_lengths(&mut declared, care == Care::Bold && has_matrices && !takes_sizes);
    declared
}

fn uses<'a>(body: &'a [Token], name: &'a str) -> impl Iterator<Item = usize> {
    (0..body.len())
        .filter(move |at| text_at(body, *at) == name && text_at(body, at.wrapping_sub(1)) != ".")
}

/// The most axes that an index or a use of `.shape` shows. `a[:]` shows none.
fn indexed_rank(body: &[Token], name: &str) -> Option<usize> {
    let ranks = uses(body, name).map(|at| {
        if text_at(body, at + 2) == "shape" {
            let statement = body[..at].rsplit(|it| it.text == ";").next().unwrap_or_default();
            return match text_at(body, at + 4).parse::<u8>() {
                Ok(axis @ 1..8) => usize::from(axis) + 1,
                _ if text_at(body, at + 3) == ";" && has(statement, ",") => {
                    split(statement, ",").len()
                }
                _ => 0,
            };
        }
        let (mut rank, mut next) = (0, at + 1);
        while text_at(body, next) == "[" {
            let inside;
            (inside, next) = enclosed(body, next);
            let axes =
                split(inside, ",").into_iter().filter(|it| !has(it, "None") && !has(it, "newaxis"));
            rank += if spell(inside) == ":" { 0 } else { axes.count() };
        }
        rank
    });
    ranks.max().filter(|rank| *rank > 0)
}

fn is_used_as_array(body: &[Token], name: &str) -> bool {
    let around = |at: usize| [text_at(body, at.wrapping_sub(1)), text_at(body, at + 1)];
    let is_whole = |at| matches!(around(at), ["in" | "@", _] | [_, "." | "[" | "@"]);
    uses(body, name).any(is_whole)
        || is_inside(body, &["len", "enumerate", "zip", "zeros_like", "empty_like"], name)
}

fn is_inside(body: &[Token], functions: &[&str], name: &str) -> bool {
    let is_call =
        |at: &usize| functions.contains(&text_at(body, *at)) && text_at(body, at + 1) == "(";
    (0..body.len()).filter(is_call).any(|at| has(enclosed(body, at + 1).0, name))
}

/// Adds an output for each returned value. With none, and no write seen, any array may be one.
pub(super) fn add_outputs(draft: &mut Draft, function: &python::Function, body: &[Token]) {
    for returned in &function.returned {
        if draft.args.iter().any(|it| it.name == *returned && !it.shape.is_empty()) {
            continue;
        }
        let written = tokenize(returned, &PYTHON);
        let value = first_value(text_at(&written, 0), body)
            .filter(|_| text_at(&written, 1) != ".")
            .unwrap_or(&written);
        let base = if written.len() == 1 { returned.as_str() } else { "result" };
        let name = fresh_name(base, draft.args.iter().map(|it| &it.name).chain(draft.sizes.keys()));
        let shape = returned_shape(value, draft, body);
        let mut arg = DraftArg { role: "out", shape, ..DraftArg::scalar(&name, DType::F64) };
        if arg.shape.is_empty() && draft.args.iter().all(|it| it.role != "return") {
            arg.role = "return";
            arg.guesses.push("the function returns one number".into());
        } else {
            arg.shape.resize(arg.shape.len().max(1), "1".into());
            arg.guesses
                .push(format!("the function returns an array of shape [{}]", arg.shape.join(", ")));
        }
        draft.args.push(arg);
    }
    if draft.args.iter().all(|it| it.role == "in") {
        draft.args.iter_mut().filter(|it| !it.shape.is_empty()).for_each(|it| it.role = "inout");
    }
}

fn first_value<'a>(name: &str, body: &'a [Token]) -> Option<&'a [Token]> {
    let at = uses(body, name).find(|at| text_at(body, at + 1) == "=")?;
    Some(until(from(body, at + 2), &[";"]))
}

/// An extent in terms of sizes and integer parameters, with local variables expanded.
fn over_sizes(written: &[Token], draft: &Draft, body: &[Token], depth: usize) -> Option<String> {
    let parts = written.iter().map(|token| {
        let text = token.text.as_str();
        let is_integer =
            |it: &DraftArg| it.name == text && it.dtype == DType::I64 && it.shape.is_empty();
        if draft.sizes.contains_key(text)
            || draft.args.iter().any(is_integer)
            || text.parse::<u32>().is_ok()
            || ["+", "-", "*", "//", "(", ")"].contains(&text)
        {
            return Some(text.to_owned());
        }
        let value = first_value(text, body).filter(|_| depth < 3)?;
        let expanded = over_sizes(value, draft, body, depth + 1)?;
        Some(if written.len() > 1 && value.len() > 1 { format!("({expanded})") } else { expanded })
    });
    Some(parts.collect::<Option<Vec<_>>>()?.join(" ").replace("( ", "(").replace(" )", ")"))
}

/// Empty for a number.
fn returned_shape(value: &[Token], draft: &Draft, body: &[Token]) -> Vec<String> {
    let arrays = || draft.args.iter().filter(|it| !it.shape.is_empty());
    let mentioned = || arrays().filter(|it| has(value, &it.name));
    let size = draft.sizes.keys().next().cloned().unwrap_or_else(|| "1".into());
    let is_maker = |it: &Token| ["zeros", "empty", "ones", "full"].contains(&it.text.as_str());
    if let Some(at) = value.iter().position(is_maker) {
        let shape = until(enclosed(value, at + 1).0, &[","]);
        if shape.last().is_none_or(|it| it.text != "shape") {
            let is_tuple = text_at(shape, 0) == "(";
            let axes = if is_tuple { split(enclosed(shape, 0).0, ",") } else { vec![shape] };
            let extent = |axis| over_sizes(axis, draft, body, 0).unwrap_or(size.clone());
            return axes.into_iter().map(extent).collect();
        }
    }
    let is_reduced = REDUCTIONS.iter().any(|it| has(value, it)) && !has(value, "keepdims");
    let is_element = text_at(value, 1) == "[" && !has(value, ":");
    let is_literal =
        value.iter().all(|it| !it.is_name() || ["np", "inf"].contains(&it.text.as_str()));
    if is_literal || is_element || (is_reduced && !has(value, "axis")) {
        return Vec::new();
    }
    let factor = |at: usize| arrays().find(|it| it.name == text_at(value, at)).map(|it| &it.shape);
    let products = || (1..value.len()).filter(|at| value[*at].text == "@");
    if let Some((first, last)) = products().next().zip(products().next_back())
        && let Some((left, right)) = factor(first - 1).zip(factor(last + 1))
        && !is_reduced
        && ![".", "["].contains(&text_at(value, last + 2))
    {
        return [&left[..left.len() - 1], &right[1..]].concat();
    }
    let like = if has(value, "@") {
        mentioned().min_by_key(|it| it.shape.len())
    } else {
        mentioned().max_by_key(|it| it.shape.len())
    };
    let shape = like.or(arrays().next()).map(|it| it.shape.clone()).unwrap_or_default();
    shape.into_iter().skip(usize::from(is_reduced)).collect()
}
