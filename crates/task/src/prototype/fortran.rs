//! Procedures in free-form Fortran.

use indexmap::IndexMap;

use super::outline::{Function, Outline, Parameter, Passing};
use super::tokens::{Token, enclosed, find, from, has, spell, split, text_at, until};
use crate::DType;

const TYPES: [&str; 7] = ["real", "integer", "complex", "logical", "double", "type", "character"];

type Constants = IndexMap<String, Vec<Token>>;

pub(super) fn outline(tokens: &[Token]) -> Outline {
    let statements: Vec<_> = tokens.split(|token| token.text == ";").collect();
    let mut outline = Outline::default();
    for statement in statements.iter().filter(|it| has(it, "parameter") || text_at(it, 0) == "use")
    {
        for part in split(from(statement, until(statement, &["::", ":"]).len() + 1), ",") {
            if ["=", "=>"].contains(&text_at(part, 1)) {
                outline.constants.insert(text_at(part, 0).into(), from(part, 2).to_vec());
            }
        }
    }
    let (mut module, mut in_interface) = (None, false);
    for (at, statement) in statements.iter().enumerate() {
        match (text_at(statement, 0), text_at(statement, 1)) {
            ("module", name) if statement.len() == 2 => module = Some(name),
            ("end", "module") | ("endmodule", _) => module = None,
            ("interface", _) | ("abstract", "interface") => in_interface = true,
            ("end", "interface") | ("endinterface", _) => in_interface = false,
            ("end", _) => {}
            _ if in_interface => {}
            _ => {
                let rest = &statements[at + 1..];
                outline.functions.extend(procedure(statement, rest, module, &outline.constants));
            }
        }
    }
    outline
}

fn ends_procedure(statement: &[Token]) -> bool {
    matches!(
        (text_at(statement, 0), text_at(statement, 1)),
        ("end", "" | "subroutine" | "function") | ("contains" | "endsubroutine" | "endfunction", _)
    )
}

fn procedure(
    head: &[Token],
    rest: &[&[Token]],
    module: Option<&str>,
    constants: &Constants,
) -> Option<Function> {
    let keyword = find(head, &["subroutine", "function"])?;
    let name = head.get(keyword + 1).filter(|it| it.is_name())?;
    let clause = |word| find(head, &[word]).map(|at| enclosed(head, at + 1).0);
    let body = &rest[..rest.iter().position(|it| ends_procedure(it)).unwrap_or(rest.len())];
    let declared = |name: &str| declared(name, body, constants);
    let result = (text_at(head, keyword) == "function").then(|| {
        let mut result = declared(clause("result").map_or(&name.text, |it| text_at(it, 0)));
        if let Some(at) = find(&head[..keyword], &TYPES) {
            result.dtype = element_type(&head[at..keyword], constants);
        }
        let passing = if result.extents.is_empty() { Passing::Value } else { Passing::Unknown };
        Parameter { passing, ..result }
    });
    // Without `bind(C)`, the names are gfortran's.
    let symbol = match (clause("bind"), module) {
        (Some([.., label]), _) if label.text.starts_with(['"', '\'']) => {
            label.text.trim_matches(['"', '\'']).into()
        }
        (Some(_), _) => name.text.clone(),
        (None, Some(module)) => format!("__{module}_MOD_{}", name.text),
        (None, None) => format!("{}_", name.text),
    };
    let dummies =
        if text_at(head, keyword + 2) == "(" { enclosed(head, keyword + 2).0 } else { &[] };
    let end = [Token { text: ";".into(), line: name.line }];
    let executable = body.iter().filter(|it| !TYPES.contains(&text_at(it, 0)));
    Some(Function {
        name: name.text.clone(),
        symbol: Some(symbol),
        line: name.line,
        is_private: false,
        parameters: split(dummies, ",").into_iter().map(|it| declared(text_at(it, 0))).collect(),
        open_ended: dummies.iter().any(|it| it.text.starts_with('#')),
        result,
        body: executable.flat_map(|it| it.iter().chain(&end)).cloned().collect(),
    })
}

/// The type with its attributes, and the names being declared.
fn halves(statement: &[Token]) -> (&[Token], &[Token]) {
    if let Some(at) = find(statement, &["::"]) {
        return (&statement[..at], &statement[at + 1..]);
    }
    let length = match text_at(statement, 1) {
        "(" => enclosed(statement, 1).1,
        "*" => 3,
        "precision" | "complex" => 2,
        _ => 1,
    };
    statement.split_at(length.min(statement.len()))
}

fn declared(name: &str, body: &[&[Token]], constants: &Constants) -> Parameter {
    let mut found = Parameter {
        name: name.into(),
        spelling: name.into(),
        any_sign: true,
        ..Parameter::default()
    };
    let (mut typed, mut by_value, mut has_descriptor) = (false, false, false);
    for statement in body {
        let is_type = TYPES.contains(&text_at(statement, 0));
        if !is_type && !["value", "dimension", "intent"].contains(&text_at(statement, 0)) {
            continue;
        }
        let (attributes, entities) = halves(statement);
        let Some(entity) = split(entities, ",").into_iter().find(|it| text_at(it, 0) == name)
        else {
            continue;
        };
        let clause = |word| find(attributes, &[word]).map(|at| enclosed(attributes, at + 1).0);
        if is_type && !typed {
            typed = text_at(statement, 0) != "type";
            found.dtype = element_type(until(attributes, &[","]), constants);
            found.spelling = format!("{} :: {}", spell(attributes), spell(entity));
        }
        by_value |= has(attributes, "value");
        has_descriptor |= has(attributes, "pointer") || has(attributes, "allocatable");
        found.read_only |= clause("intent").is_some_and(|it| spell(it) == "in");
        let own_extents = (text_at(entity, 1) == "(").then(|| enclosed(entity, 1).0);
        for extent in split(own_extents.or(clause("dimension")).unwrap_or_default(), ",") {
            has_descriptor |= extent.last().is_some_and(|it| it.text == ":");
            let written = if spell(extent) == "*" { &[] } else { extent };
            found.extents.insert(0, written.to_vec());
        }
    }
    found.passing = match () {
        () if !typed || has_descriptor => Passing::Unknown,
        () if by_value => Passing::Value,
        () if found.extents.is_empty() => Passing::Reference,
        () => Passing::Pointer,
    };
    found
}

fn element_type(written: &[Token], constants: &Constants) -> Option<DType> {
    let family = text_at(written, 0);
    let bytes = match text_at(written, 1) {
        "(" => {
            let inside = enclosed(written, 1).0;
            kind(if text_at(inside, 1) == "=" { from(inside, 2) } else { inside }, constants, 0)?
        }
        "*" => text_at(written, 2).parse::<usize>().ok()? / if family == "complex" { 2 } else { 1 },
        "precision" => return Some(DType::F64),
        "complex" => return Some(DType::C128),
        _ => 4,
    };
    match (family, bytes) {
        ("real", 4) => Some(DType::F32),
        ("real", 8) => Some(DType::F64),
        ("complex", 4) => Some(DType::C64),
        ("complex", 8) => Some(DType::C128),
        ("logical", 1) => Some(DType::Bool),
        ("integer", _) => DType::from_numpy_name(&format!("int{}", bytes.checked_mul(8)?)),
        _ => None,
    }
}

fn kind(written: &[Token], constants: &Constants, depth: usize) -> Option<usize> {
    let text: String = written.iter().map(|it| it.text.as_str()).collect();
    match text.as_str() {
        "c_int8_t" | "c_bool" | "c_signed_char" | "int8" => Some(1),
        "c_int16_t" | "c_short" | "int16" => Some(2),
        "c_int" | "c_int32_t" | "c_float" | "c_float_complex" | "int32" | "real32"
        | "kind(1.0)" => Some(4),
        "c_int64_t" | "c_long" | "c_long_long" | "c_size_t" | "c_double" | "c_double_complex"
        | "int64" | "real64" => Some(8),
        _ if text.starts_with("kind(") && text.ends_with("d0)") => Some(8),
        _ if text.starts_with("selected_real_kind(15") => Some(8),
        _ => match constants.get(&text) {
            Some(value) if depth < 4 => kind(value, constants, depth + 1),
            _ => text.parse().ok(),
        },
    }
}
