//! Procedures in free-form Fortran.

use indexmap::IndexMap;
use tree_sitter::Node;

use super::outline::{Function, Outline, Parameter, Passing};
use super::tokens::{Token, enclosed, from, has, spell, split, text_at, tokenize};
use super::tree::{
    child_of_kind, children, descendants, enclosing, field_text, fields, line_of, parse_in_time,
};
use crate::{DType, FORTRAN};

const DECLARATIONS: [&str; 2] = ["variable_declaration", "variable_modification"];

type Constants = IndexMap<String, Vec<Token>>;

struct File<'a> {
    text: &'a str,
    constants: Constants,
}

pub(super) fn outline(text: &str) -> Outline {
    // The grammar ends a statement only at the end of a line.
    let text = &format!("{text}\n");
    let tree = parse_in_time(text, tree_sitter_fortran::LANGUAGE);
    let nodes = descendants(tree.root_node());
    let mut file = File { text, constants: Constants::new() };
    for node in &nodes {
        let is_constant = match node.kind() {
            "init_declarator" => {
                node.parent().is_some_and(|it| has(&file.attributes(it), "parameter"))
            }
            kind => ["parameter_assignment", "use_alias"].contains(&kind),
        };
        if is_constant {
            let tokens = file.tokens(*node);
            file.constants.insert(text_at(&tokens, 0).into(), from(&tokens, 2).to_vec());
        }
    }
    let functions = nodes.iter().filter_map(|it| file.procedure(*it)).collect();
    let has_errors = tree.root_node().has_error();
    Outline { functions, constants: file.constants, has_errors, ..Outline::default() }
}

impl File<'_> {
    fn tokens(&self, node: Node) -> Vec<Token> {
        tokenize(&self.text[node.byte_range()], &FORTRAN)
    }

    fn word(&self, node: Node) -> String {
        self.text[node.byte_range()].to_lowercase()
    }

    /// What a declaration says before the names that it declares.
    fn attributes(&self, declaration: Node) -> Vec<Token> {
        let first = declaration.child_by_field_name("declarator");
        let end = first.map_or(declaration.end_byte(), |it| it.start_byte());
        let mut tokens = tokenize(&self.text[declaration.start_byte()..end], &FORTRAN);
        tokens.retain(|it| it.text != "::");
        tokens
    }

    fn procedure(&self, node: Node) -> Option<Function> {
        let is_declared_only = || enclosing(node).any(|it| it.kind() == "interface");
        if !["subroutine", "function"].contains(&node.kind()) || is_declared_only() {
            return None;
        }
        let head = node.named_child(0)?;
        let name = self.word(head.child_by_field_name("name")?);
        let (declarations, statements): (Vec<_>, Vec<_>) =
            children(node).into_iter().partition(|it| DECLARATIONS.contains(&it.kind()));
        let result = (node.kind() == "function").then(|| {
            let renamed = child_of_kind(head, "function_result").and_then(|it| it.named_child(0));
            let mut result =
                self.declared(&renamed.map_or(name.clone(), |it| self.word(it)), &declarations);
            if let Some(written) = head.child_by_field_name("type") {
                result.dtype = element_type(&self.tokens(written), &self.constants);
            }
            let passing = if result.extents.is_empty() { Passing::Value } else { Passing::Unknown };
            Parameter { passing, ..result }
        });
        let module =
            enclosing(node).find_map(|it| child_of_kind(it, "module_statement")?.named_child(0));
        let binding = child_of_kind(head, "language_binding").map(|it| self.tokens(it));
        // Without `bind(C)`, the names are gfortran's.
        let symbol = match (binding.as_deref(), module) {
            (Some([.., label, _]), _) if label.text.starts_with(['"', '\'']) => {
                label.text.trim_matches(['"', '\'']).into()
            }
            (Some(_), _) => name.clone(),
            (None, Some(module)) => format!("__{}_MOD_{name}", self.word(module)),
            (None, None) => format!("{name}_"),
        };
        let dummies = fields(head, "parameters").into_iter().flat_map(children);
        let executable =
            statements.into_iter().skip(1).filter(|it| it.kind() != "internal_procedures");
        Some(Function {
            symbol: Some(symbol),
            line: line_of(head),
            parameters: dummies.map(|it| self.declared(&self.word(it), &declarations)).collect(),
            open_ended: head.has_error() || field_text(head, "parameters", self.text).contains('#'),
            result,
            body: executable
                .flat_map(|it| [self.tokens(it), vec![Token::new(";")]].concat())
                .collect(),
            name,
            ..Function::default()
        })
    }

    fn declared(&self, name: &str, declarations: &[Node]) -> Parameter {
        let mut found = Parameter {
            name: name.into(),
            spelling: name.into(),
            any_sign: true,
            ..Parameter::default()
        };
        let (mut typed, mut by_value, mut has_descriptor) = (false, false, false);
        for &declaration in declarations {
            let mut entities =
                fields(declaration, "declarator").into_iter().map(|it| self.tokens(it));
            let Some(entity) = entities.find(|it| text_at(it, 0) == name) else { continue };
            let attributes = self.attributes(declaration);
            let clause = |word| {
                let at = attributes.iter().position(|it| it.text == word)?;
                Some(enclosed(&attributes, at + 1).0)
            };
            if let Some(written) = declaration.child_by_field_name("type").filter(|_| !typed) {
                typed = written.kind() == "intrinsic_type" && !declaration.has_error();
                found.dtype = element_type(&self.tokens(written), &self.constants);
                found.spelling = format!("{} :: {}", spell(&attributes), spell(&entity));
            }
            by_value |= has(&attributes, "value");
            has_descriptor |= has(&attributes, "pointer") || has(&attributes, "allocatable");
            found.read_only |= clause("intent").is_some_and(|it| spell(it) == "in");
            let own_extents = (text_at(&entity, 1) == "(").then(|| enclosed(&entity, 1).0);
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
