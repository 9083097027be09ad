//! Python asks an array for its lengths, and each length that it asks for is a size.

use fairlap_task::PYTHON;
use fairlap_task::prototype::Function;
use fairlap_task::prototype::tokens::{Token, enclosed, find, from, has, split, text_at, tokenize};
use indexmap::IndexMap;

use super::draft::fresh_name;

/// A parameter's position, and one of its axes.
type Axis = (usize, usize);

/// Declares the measured extents, and puts their names in the body in place of the measurements.
/// With `names_matrices`, a matrix has a size for each axis even if none is measured.
pub(super) fn name_lengths(function: &mut Function, names_matrices: bool) {
    let mut names = IndexMap::<Axis, String>::new();
    let body = unpacked(function);
    for at in 2..body.len() {
        let target = text_at(&body, at - 2);
        if let Some((axis, length)) = measurement(&body, at, function)
            && text_at(&body, at - 1) == "="
            && [";", ""].contains(&text_at(&body, at + length))
            && body[at - 2].is_name()
            && target != "_"
            && function.parameters.iter().all(|it| it.name != target)
        {
            names.entry(axis).or_insert_with(|| target.into());
        }
    }
    for (axis, _) in (0..body.len()).filter_map(|at| measurement(&body, at, function)) {
        let parameters = function.parameters.iter().map(|it| &it.name);
        let taken = body.iter().map(|it| &it.text).chain(names.values()).chain(parameters);
        let name = size_name(taken);
        names.entry(axis).or_insert(name);
    }
    if names_matrices && names.is_empty() {
        let is_factor =
            |name: &str| body.windows(2).any(|it| it[0].text == "@" && it[1].text == name);
        let matrices = function.parameters.iter().enumerate().filter(|it| it.1.extents.len() == 2);
        // Any other is most likely added to the first.
        for (order, (at, matrix)) in matrices.enumerate() {
            for axis in (0..2).filter(|_| order == 0 || is_factor(&matrix.name)) {
                let name = size_name(body.iter().map(|it| &it.text).chain(names.values()));
                names.insert((at, axis), name);
            }
        }
    }
    let ties: Vec<_> = (0..body.len()).filter_map(|at| tied(&body, at, function, &names)).collect();
    for (left, right) in ties {
        if let Some(kept) = names.get(&left).or(names.get(&right)).cloned() {
            let merged = names.get(&right).cloned();
            for name in names.values_mut().filter(|it| Some(&**it) == merged.as_ref()) {
                name.clone_from(&kept);
            }
            names.extend([(left, kept.clone()), (right, kept)]);
        }
    }
    let (mut named, mut at) = (Vec::new(), 0);
    while let Some(token) = body.get(at) {
        let (text, length) = measurement(&body, at, function)
            .map_or((&token.text, 1), |(axis, length)| (&names[&axis], length));
        named.push(Token { text: text.clone(), line: token.line });
        at += length;
    }
    function.body = named;
    for ((parameter, axis), name) in names {
        function.parameters[parameter].extents[axis] = tokenize(&name, &PYTHON);
    }
}

pub(super) fn size_name<'a>(taken: impl Iterator<Item = &'a String> + Clone) -> String {
    let free = ["n", "m", "k", "p"].into_iter().find(|name| taken.clone().all(|it| it != name));
    fresh_name(free.unwrap_or("n"), taken)
}

/// The body with `a, b = x.shape` and `a, b = len(x), len(y)` as one assignment for each name.
fn unpacked(function: &Function) -> Vec<Token> {
    let mut body = Vec::new();
    for statement in function.body.split(|it| it.text == ";") {
        let equals = find(statement, &["="]).unwrap_or(0);
        let (mut targets, value) = (&statement[..equals], from(statement, equals + 1));
        if text_at(targets, 0) == "(" {
            targets = enclosed(targets, 0).0;
        }
        let (is_tuple, targets) = (has(targets, ","), split(targets, ","));
        let values: Vec<_> = if value.len() == 3 && text_at(value, 2) == "shape" {
            let axis = |at| [value, &tokenize(&format!("[{at}]"), &PYTHON)].concat();
            (0..targets.len()).map(axis).collect()
        } else {
            split(value, ",").into_iter().map(<[_]>::to_vec).collect()
        };
        let measures = values.iter().any(|it| measurement(it, 0, function).is_some());
        let end = tokenize(";", &PYTHON);
        if is_tuple && measures && targets.len() == values.len() {
            for (target, value) in targets.into_iter().zip(values) {
                body.extend([target, &statement[equals..=equals], &value, &end].concat());
            }
        } else {
            body.extend([statement, &end].concat());
        }
    }
    body
}

/// The position and rank of an array parameter.
fn array(name: &str, function: &Function) -> Option<(usize, usize)> {
    let at = function.parameters.iter().position(|it| it.name == name)?;
    Some((at, function.parameters[at].extents.len())).filter(|(_, rank)| *rank > 0)
}

/// The axis whose length is asked for at `at`, and how many tokens ask.
fn measurement(body: &[Token], at: usize, function: &Function) -> Option<(Axis, usize)> {
    let next: [&str; 7] = std::array::from_fn(|ahead| text_at(body, at + ahead));
    let (name, axis, length) = match next {
        _ if text_at(body, at.wrapping_sub(1)) == "." => return None,
        ["len", "(", name, ")", ..] => (name, 0, 4),
        ["len", "(", name, "[", "0", "]", ")"] => (name, 1, 7),
        [name, ".", "shape", "[", "-", "1", "]"] => (name, array(name, function)?.1 - 1, 7),
        [name, ".", "shape", "[", axis, "]", _] => (name, axis.parse().ok()?, 6),
        [name, ".", "size", ..] if array(name, function)?.1 == 1 => (name, 0, 3),
        _ => return None,
    };
    let (parameter, rank) = array(name, function)?;
    (axis < rank).then_some(((parameter, axis), length))
}

/// Two axes that a product, or a comparison of their lengths, needs to be equal.
fn tied(
    body: &[Token],
    at: usize,
    function: &Function,
    names: &IndexMap<Axis, String>,
) -> Option<(Axis, Axis)> {
    let length_at = |at| {
        let named = names.iter().find(|(_, name)| *name == text_at(body, at));
        measurement(body, at, function).or(named.map(|(axis, _)| (*axis, 1)))
    };
    match std::array::from_fn(|ahead| text_at(body, at + ahead)) {
        [left, "@", right, next, _] | ["dot" | "matmul", next @ "(", left, ",", right]
            if ![".", "["].contains(&next) =>
        {
            let (left, rank) = array(left, function)?;
            Some(((left, rank - 1), (array(right, function)?.0, 0)))
        }
        _ => {
            let (left, length) = length_at(at)?;
            let (right, _) = length_at(at + length + 1)?;
            ["==", "!="].contains(&text_at(body, at + length)).then_some((left, right))
        }
    }
}
