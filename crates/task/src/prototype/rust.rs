//! Function definitions in Rust.

use super::outline::{Function, Outline, Parameter, Passing};
use super::tokens::{Token, enclosed, find, from, has, spell, split_parameters, text_at, until};
use crate::DType;

pub(super) fn outline(tokens: &[Token]) -> Outline {
    let mut outline = Outline::default();
    let mut start = 0;
    for (at, token) in tokens.iter().enumerate() {
        match token.text.as_str() {
            ";" | "{" | "}" => start = at + 1,
            "fn" => outline.functions.extend(function(&tokens[start..at], from(tokens, at + 1))),
            "const" if text_at(tokens, at + 2) == ":" => {
                let statement = until(from(tokens, at), &[";"]);
                let value = from(statement, until(statement, &["="]).len() + 1);
                outline.constants.insert(text_at(tokens, at + 1).into(), value.to_vec());
            }
            _ => {}
        }
    }
    outline
}

fn function(before: &[Token], rest: &[Token]) -> Option<Function> {
    let name = rest.first().filter(|it| it.is_name())?;
    let (list, after) = enclosed(rest, find(rest, &["("])?);
    let returned = until(from(rest, after), &["{", ";"]);
    let open = after + returned.len();
    let renamed = before.iter().position(|it| it.text == "export_name");
    let symbol = match renamed {
        Some(at) => Some(text_at(before, at + 2).trim_matches('"').to_owned()),
        None => has(before, "no_mangle").then(|| name.text.clone()),
    };
    let parameters = split_parameters(list).into_iter().map(|part| {
        let pattern = until(part, &[":"]);
        let name = pattern.last().map(|it| it.text.clone()).unwrap_or_default();
        Parameter { name, spelling: spell(part), ..typed(from(part, pattern.len() + 1)) }
    });
    (text_at(rest, open) == "{").then(|| Function {
        name: name.text.clone(),
        symbol: symbol.filter(|_| has(before, "extern")),
        line: name.line,
        is_private: !has(before, "pub"),
        parameters: parameters.collect(),
        open_ended: has(list, "$") || has(list, "#"),
        result: (text_at(returned, 0) == "->" && text_at(returned, 1) != "(")
            .then(|| typed(&returned[1..])),
        body: enclosed(rest, open).0.to_vec(),
    })
}

fn typed(written: &[Token]) -> Parameter {
    let (passing, element) = match (text_at(written, 0), text_at(written, 1)) {
        ("*", _) => (Passing::Pointer, from(written, 2)),
        ("&", "mut") => (Passing::Reference, from(written, 2)),
        ("&", _) => (Passing::Reference, from(written, 1)),
        _ => (Passing::Value, written),
    };
    let mut integers = DType::all().into_iter().filter(|it| it.integer_limits().is_some());
    let dtype = match spell(element).as_str() {
        "usize" => Some(DType::U64),
        "isize" | "c_long" => Some(DType::I64),
        "c_int" => Some(DType::I32),
        "c_float" | "f32" => Some(DType::F32),
        "c_double" | "f64" => Some(DType::F64),
        "[f32 ; 2]" => Some(DType::C64),
        "[f64 ; 2]" => Some(DType::C128),
        name => integers.find(|it| it.to_string() == name),
    };
    let is_known = dtype.is_some() || passing == Passing::Pointer;
    Parameter {
        spelling: spell(written),
        dtype,
        passing: if is_known { passing } else { Passing::Unknown },
        read_only: text_at(written, 1) != "mut",
        ..Parameter::default()
    }
}
