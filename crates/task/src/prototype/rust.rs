//! The functions, types and constants of Rust.

use indexmap::IndexMap;
use tree_sitter::Node;

use super::outline::{Function, Outline, Parameter};
use super::tokens::{Token, spell, tokenize};
use super::tree::{
    child_of_kind, children, descendants, enclosing, field_text, fields, line_of, parse_in_time,
};
use super::types::{Form, MOST_DEPTH, Type, Types};
use crate::{DType, RUST};

struct File<'a> {
    text: &'a str,
    is_foreign: bool,
}

/// `modules` are the other files of its crate.
pub(super) fn outline(text: &str, modules: &[&str]) -> Outline {
    let (mut outline, mut types) = (Outline::default(), Types::default());
    let foreign = modules.iter().map(|text| File { text, is_foreign: true });
    for file in foreign.chain([File { text, is_foreign: false }]) {
        let tree = parse_in_time(file.text, tree_sitter_rust::LANGUAGE);
        outline.has_errors |= tree.root_node().has_error();
        for node in descendants(tree.root_node()) {
            let name = field_text(node, "name", file.text);
            match node.kind() {
                "function_item" => outline.functions.extend(file.function(node)),
                "const_item" | "static_item" => {
                    let value = tokenize(field_text(node, "value", file.text), &RUST);
                    outline.constants.insert(name.into(), value.clone());
                    outline.definitions.insert(name.into(), value);
                }
                "type_item" if enclosing(node).all(|it| it.kind() != "impl_item") => {
                    types.define(name, file.field_type(node, "type", 0));
                }
                "struct_item" | "enum_item" => {
                    types.define(name, Type::new(name, file.members(node)))
                }
                _ => {}
            }
        }
    }
    for function in &mut outline.functions {
        let mut known = function.generics.clone();
        let owner = function.qualifier.trim_end_matches("::");
        known.insert("Self".into(), Type::new(owner, Form::Named(last_part(owner).into())));
        for it in function.parameters.iter_mut().chain(&mut function.result) {
            let mut declared = types.resolve(&it.declared, &known);
            name_self(&mut declared, owner);
            *it = Parameter::of(&it.name, &it.spelling, declared);
        }
        function.result.take_if(|it| matches!(it.declared.form, Form::Void));
    }
    outline
}

/// `Self` means nothing outside its `impl`.
fn name_self(declared: &mut Type, owner: &str) {
    match &mut declared.form {
        Form::Reference(inner) | Form::View(inner) | Form::Owned(inner) => name_self(inner, owner),
        _ if declared.name == "Self" => declared.name = owner.into(),
        _ => {}
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

impl File<'_> {
    fn text(&self, node: Node) -> &str {
        &self.text[node.byte_range()]
    }

    fn tokens(&self, node: Node) -> Vec<Token> {
        tokenize(self.text(node), &RUST)
    }

    /// The text of the attributes above an item.
    fn attributes(&self, item: Node) -> String {
        let before = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling);
        let above =
            before.filter(|it| !it.is_extra()).take_while(|it| it.kind() == "attribute_item");
        above.map(|it| self.text(it)).collect()
    }

    fn function(&self, node: Node) -> Option<Function> {
        let (name, body) = (node.child_by_field_name("name")?, node.child_by_field_name("body")?);
        let list = node.child_by_field_name("parameters")?;
        let attributes = self.attributes(node);
        let symbol = match attributes.split_once("export_name") {
            Some((_, rest)) => rest.split('"').nth(1),
            None => attributes.contains("no_mangle").then(|| self.text(name)),
        };
        let modifiers = child_of_kind(node, "function_modifiers").map_or("", |it| self.text(it));
        let mut function = Function {
            name: self.text(name).trim_start_matches("r#").into(),
            symbol: symbol
                .filter(|_| modifiers.contains("extern"))
                .map(|it| it.trim_start_matches("r#").into()),
            line: line_of(name),
            head: self.text[node.start_byte()..body.start_byte()].trim_end().into(),
            is_private: child_of_kind(node, "visibility_modifier").is_none(),
            is_foreign: self.is_foreign,
            generics: self.generics(node),
            open_ended: list.has_error() || child_of_kind(list, "attribute_item").is_some(),
            body: tokenize(self.text(body).get(1..self.text(body).len().checked_sub(1)?)?, &RUST),
            ..Function::default()
        };
        for outer in enclosing(node) {
            let part = match outer.kind() {
                "mod_item" if self.attributes(outer).contains("cfg(test)") => return None,
                "mod_item" => field_text(outer, "name", self.text),
                "impl_item" => field_text(outer, "type", self.text),
                // Only its own function or trait can call it, but they may be followed into it.
                "function_item" | "trait_item" => {
                    function.is_foreign |= function.symbol.is_none();
                    continue;
                }
                _ => continue,
            };
            function.qualifier.insert_str(0, &format!("{}::", part.split('<').next()?));
        }
        for part in children(list).into_iter().filter(|it| it.kind() != "attribute_item") {
            let spelling = spell(&self.tokens(part));
            let name = field_text(part, "pattern", self.text).trim_start_matches("mut ");
            function.parameters.push(if part.kind() == "self_parameter" {
                let own = Type::new("Self", Form::Named("Self".into()));
                let declared = match spelling.starts_with('&') {
                    true => Type::new(
                        "",
                        Form::Reference(own.with_const(!spelling.contains("mut")).into()),
                    ),
                    false => own,
                };
                Parameter::of("self", &spelling, declared)
            } else {
                Parameter::of(name, &spelling, self.field_type(part, "type", 0))
            });
        }
        function.result = node
            .child_by_field_name("return_type")
            .map(|it| Parameter::of("", &spell(&self.tokens(it)), self.type_of(it, 0)));
        (!attributes.contains("#[test]")).then_some(function)
    }

    fn generics(&self, function: Node) -> IndexMap<String, Type> {
        let listed = fields(function, "type_parameters").into_iter().flat_map(children);
        let later = child_of_kind(function, "where_clause").map(children).unwrap_or_default();
        let generic = |node: Node| {
            let name = field_text(node, "name", self.text);
            let about_it = later.iter().filter(|it| field_text(**it, "left", self.text) == name);
            let bounds = about_it.chain([&node]).map(|it| field_text(*it, "bounds", self.text));
            (name.to_owned(), stand_in(&bounds.collect::<String>()))
        };
        listed.filter(|it| it.kind() == "type_parameter").map(generic).collect()
    }

    fn field_type(&self, node: Node, field: &str, depth: usize) -> Type {
        node.child_by_field_name(field).map(|it| self.type_of(it, depth + 1)).unwrap_or_default()
    }

    fn type_of(&self, node: Node, depth: usize) -> Type {
        let text = self.text(node);
        let inner = |field| Box::new(self.field_type(node, field, depth));
        let target =
            || inner("type").with_const(child_of_kind(node, "mutable_specifier").is_none());
        let parts = |list| -> Vec<_> {
            let types = children(list).into_iter().filter(|it| it.kind() != "lifetime");
            types.map(|it| self.type_of(it, depth + 1)).collect()
        };
        let form = match node.kind() {
            _ if depth > MOST_DEPTH => Form::Unknown,
            "unit_type" => Form::Void,
            "pointer_type" => Form::Pointer(target().into()),
            "reference_type" => Form::Reference(target().into()),
            "abstract_type" => return stand_in(text),
            "tuple_type" => Form::Tuple(parts(node)),
            "array_type" => {
                match (text.replace(' ', "").as_str(), node.child_by_field_name("length")) {
                    ("[f32;2]", _) => Form::Number(DType::C64),
                    ("[f64;2]", _) => Form::Number(DType::C128),
                    (_, Some(length)) => Form::Array(inner("element"), self.tokens(length)),
                    (_, None) => Form::View(inner("element")),
                }
            }
            "generic_type" => {
                let name = last_part(field_text(node, "type", self.text));
                let first = fields(node, "type_arguments").into_iter().flat_map(parts).next();
                match (name, first) {
                    ("Vec", Some(of)) => Form::Owned(of.into()),
                    ("Cow" | "Box", Some(Type { form: Form::View(of), .. })) => Form::Owned(of),
                    ("Option", Some(of)) => Form::Optional(of.into()),
                    (_, Some(of)) if name.ends_with("Result") => Form::Fallible(of.into()),
                    (_, None) => return Type::new(name, Form::Named(name.into())),
                    _ => Form::Unknown,
                }
            }
            _ => return named(text),
        };
        Type::new(text, form)
    }

    /// Of a struct or an enum.
    fn members(&self, node: Node) -> Form {
        let Some(body) = node.child_by_field_name("body") else { return Form::Unknown };
        let name = |it: Node| field_text(it, "name", self.text).to_owned();
        let members = children(body).into_iter().filter(|it| it.kind() != "attribute_item");
        match body.kind() {
            "field_declaration_list" => {
                Form::Record(members.map(|it| (name(it), self.field_type(it, "type", 0))).collect())
            }
            "ordered_field_declaration_list" => {
                let types = fields(body, "type").into_iter().map(|it| self.type_of(it, 0));
                Form::Record(types.enumerate().map(|(at, it)| (at.to_string(), it)).collect())
            }
            _ if members.clone().all(|it| it.child_by_field_name("body").is_none()) => {
                Form::Choice(members.map(name).collect())
            }
            _ => Form::Unknown,
        }
    }
}

fn named(path: &str) -> Type {
    let letter = || Box::new(Type::new("u8", Form::Char));
    let name = match last_part(path) {
        "str" => return Type::new("str", Form::View(letter())),
        "String" => return Type::new("String", Form::Owned(letter())),
        "c_void" => return Type::new(path, Form::Void),
        "c_char" => return Type::new("std::ffi::c_char", Form::Char),
        "char" => return Type::new("char", Form::Number(DType::U32)),
        "c_int" => "i32",
        "c_uint" => "u32",
        "c_long" => "i64",
        "c_ulong" => "u64",
        "c_uchar" => "u8",
        "c_float" => "f32",
        "c_double" => "f64",
        other => other,
    };
    let sized = name.replace("size", "64");
    let is_rusts = |it: &DType| !it.is_half() && it.float_part().is_none_or(|part| part == *it);
    match DType::all().into_iter().filter(is_rusts).find(|it| it.to_string() == sized) {
        Some(dtype) => Type::new(name, Form::Number(dtype)),
        None => Type::new(path, Form::Named(name.into())),
    }
}

/// A type that is likely to meet a type parameter's bounds.
fn stand_in(bounds: &str) -> Type {
    let bounds = bounds.replace(' ', "");
    let inside = ["AsRef<", "Into<", "Borrow<"].iter().find_map(|it| bounds.split_once(it));
    let viewed = match inside.map(|(_, rest)| rest.split('>').next().unwrap_or(rest)) {
        Some(text) if text.ends_with("str") || text == "String" => named("str"),
        Some(slice) if slice.starts_with('[') || slice.starts_with("Vec<") => {
            let element = slice.trim_start_matches("Vec<").trim_matches(['[', ']']);
            Type::new(format!("[{element}]"), Form::View(named(element).into()))
        }
        Some(other) => return named(other),
        None if ["Fn", "Iterator", "Write", "Read"].iter().any(|it| bounds.contains(it)) => {
            return Type::default();
        }
        None => return named(if bounds.contains("Float") { "f64" } else { "i32" }),
    };
    let target = viewed.with_const(true);
    match bounds.contains("?Sized") {
        true => target,
        false => Type::new("", Form::Reference(target.into())),
    }
}
