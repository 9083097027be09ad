//! The functions, types and constants of C and C++.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use tree_sitter::Node;

use super::directives::{Headers, Preprocessor};
use super::heads::Heads;
use super::outline::{Function, Outline, Parameter};
use super::tokens::{Token, spell, tokenize};
use super::tree::{
    child_of_kind, children, descendants, enclosing, field_text, fields, line_of, parse_in_time,
};
use super::types::{Form, MOST_DEPTH, Type, Types};
use crate::{C, CPP, DType, Language};

const RECORDS: [&str; 3] = ["struct_specifier", "class_specifier", "union_specifier"];
/// Libraries' own kinds of `std::string_view`, which are all made of a pointer and a length.
const TEXT_VIEWS: [&str; 5] = ["string_view", "StringView", "StringPiece", "StringRef", "Slice"];

/// What all files add to.
#[derive(Default)]
struct Found {
    outline: Outline,
    types: Types,
    /// Such as `Type::function`.
    static_members: HashSet<String>,
    /// Default values that a declaration gives, by function and parameter.
    defaults: HashMap<(String, String), Vec<Token>>,
}

struct File<'a> {
    heads: &'a Heads,
    is_foreign: bool,
}

pub(super) fn outline(text: &str, language: &Language, headers: Option<&Headers>) -> Outline {
    let preprocessor = Preprocessor::run(text, language, headers);
    let mut found = Found::default();
    for (at, tokens) in preprocessor.files.iter().enumerate() {
        let heads = &Heads::of(tokens, &preprocessor);
        let grammar =
            if *language == C { tree_sitter_c::LANGUAGE } else { tree_sitter_cpp::LANGUAGE };
        let tree = parse_in_time(&heads.text, grammar);
        let file = File { heads, is_foreign: at + 1 < preprocessor.files.len() };
        found.outline.has_errors |= tree.root_node().has_error();
        descendants(tree.root_node()).into_iter().for_each(|node| file.read(node, &mut found));
    }
    let Found { mut outline, types, static_members, defaults } = found;
    for (name, known) in preprocessor.macros.into_iter().filter_map(|(name, it)| Some((name, it?)))
    {
        if known.parameters.is_none() {
            outline.constants.insert(name.clone(), known.value.clone());
        }
        outline.definitions.insert(name, known.value);
    }
    outline.switches = preprocessor.switches;
    for function in &mut outline.functions {
        let owner =
            function.qualifier.trim_end_matches("::").rsplit("::").next().unwrap_or_default();
        function.is_method = types.has(&format!("struct {owner}"))
            && !static_members.contains(&format!("{owner}::{}", function.name));
        for it in function.parameters.iter_mut().chain(&mut function.result) {
            let declared = types.resolve(&it.declared, &function.generics);
            let default = defaults.get(&(function.name.clone(), it.name.clone()));
            *it = Parameter {
                default: default.unwrap_or(&it.default).clone(),
                ..Parameter::of(&it.name, &it.spelling, declared)
            };
        }
        function.result.take_if(|it| matches!(it.declared.form, Form::Void));
    }
    outline
}

impl File<'_> {
    fn text(&self, node: Node) -> &str {
        &self.heads.text[node.byte_range()]
    }

    fn field(&self, node: Node, name: &str) -> &str {
        field_text(node, name, &self.heads.text)
    }

    fn tokens(&self, node: Node) -> Vec<Token> {
        let set_aside = self.heads.bodies.get(&node.start_byte());
        set_aside.cloned().unwrap_or_else(|| tokenize(self.text(node), &CPP))
    }

    fn spelling(&self, node: Node) -> String {
        spell(&self.tokens(node)).replace("_complex", " _Complex")
    }

    fn has_word(&self, node: Node, word: &str) -> bool {
        children(node).into_iter().any(|it| self.text(it) == word)
    }

    fn read(&self, node: Node, found: &mut Found) {
        let name = self.field(node, "name");
        let is_named_body = node.child_by_field_name("body").is_some() && !name.is_empty();
        match node.kind() {
            "function_definition" => {
                self.declaration(node, found);
                found.outline.functions.extend(self.function(node));
            }
            "declaration" | "field_declaration" => self.declaration(node, found),
            "type_definition" => {
                for (name, meaning) in self.declared(node, 0) {
                    found.types.define(name, meaning);
                }
            }
            "alias_declaration" => {
                let meaning = node.child_by_field_name("type").map(|it| self.only_type(it, 0));
                found.types.define(name, meaning.unwrap_or_default());
            }
            "enumerator_list" => {
                let mut next = vec![Token::new("0")];
                for item in children(node) {
                    let value =
                        item.child_by_field_name("value").map_or(next, |it| self.tokens(it));
                    next = match spell(&value).parse::<u32>() {
                        Ok(number) => vec![Token::new((u64::from(number) + 1).to_string())],
                        Err(_) => tokenize(&format!("{} + 1", self.field(item, "name")), &C),
                    };
                    found.outline.constants.insert(self.field(item, "name").into(), value);
                }
            }
            kind if is_named_body && (RECORDS.contains(&kind) || kind == "enum_specifier") => {
                found
                    .types
                    .define(&format!("struct {name}"), Type::new(name, self.members(node, 0)));
            }
            _ => {}
        }
    }

    fn declaration(&self, node: Node, found: &mut Found) {
        let is_static = self.has_word(node, "static");
        let owner = enclosing(node).find(|it| RECORDS.contains(&it.kind()));
        for declarator in fields(node, "declarator") {
            let Declared { name, declared, call } =
                self.declarator(declarator, self.base(node, 0), 0);
            if let Some(owner) = owner.filter(|_| is_static) {
                found.static_members.insert(format!("{}::{name}", self.field(owner, "name")));
            }
            let value = declarator
                .child_by_field_name("value")
                .or(node.child_by_field_name("default_value"));
            let lists = call.and_then(|it| it.child_by_field_name("parameters"));
            for part in lists.into_iter().flat_map(children) {
                if let Some((value, (own, _))) =
                    part.child_by_field_name("default_value").zip(self.declared(part, 0).pop())
                {
                    found.defaults.insert((name.into(), own.into()), self.tokens(value));
                }
            }
            if call.is_some() || (owner.is_some() && !is_static) {
                continue;
            }
            if !is_static && (value.is_some() || !self.has_word(node, "extern")) {
                found.outline.variables.push(name.into());
            }
            let Some(value) = value.map(|it| self.tokens(it)) else { continue };
            if declared.is_const {
                found.outline.constants.insert(name.into(), value.clone());
            }
            found.outline.definitions.insert(name.into(), value);
        }
    }

    fn function(&self, node: Node) -> Option<Function> {
        let body = node.child_by_field_name("body")?;
        let declarator = node.child_by_field_name("declarator")?;
        let Declared { name: written, declared: mut returned, call } =
            self.declarator(declarator, self.base(node, 0), 0);
        let call = call?;
        if let Some(trailing) = child_of_kind(call, "trailing_return_type") {
            returned = self.only_type(trailing.named_child(0)?, 0);
        }
        let written = written.replace([' ', '\n'], "");
        let (qualifier, name) = written.split_at(written.rfind("::").map_or(0, |at| at + 2));
        let mut function = Function {
            name: name.into(),
            line: line_of(call),
            qualifier: qualifier.into(),
            is_private: self.has_word(node, "static"),
            is_foreign: self.is_foreign,
            body: self.tokens(body),
            ..Function::default()
        };
        let (mut start, mut is_template) = (node.start_byte(), false);
        for outer in enclosing(node) {
            let name = self.field(outer, "name").replace(' ', "");
            match outer.kind() {
                "namespace_definition" if !name.is_empty() => function.namespaces.insert(0, name),
                "template_declaration" if Some(outer) == node.parent() => {
                    (start, is_template) = (outer.start_byte(), true);
                    function.generics = self.generics(outer);
                }
                kind if RECORDS.contains(&kind) => {
                    function.qualifier.insert_str(0, &format!("{name}::"))
                }
                _ => {}
            }
        }
        function.head = spell(&tokenize(&self.heads.text[start..body.start_byte()], &CPP))
            .replace("_complex", " _Complex");
        function.symbol = (!is_template).then(|| name.into());
        let list = call.child_by_field_name("parameters")?;
        function.open_ended = list.has_error() || self.text(list).contains("..");
        // Before C89, types came after the list.
        let later = children(node).into_iter().filter(|it| it.kind() == "declaration");
        let later = Vec::from_iter(later.flat_map(|it| self.declared(it, 0)));
        for part in children(list).into_iter().filter(|it| self.text(*it) != "void") {
            let old_style = later.iter().find(|it| it.0 == self.text(part)).cloned();
            let named = old_style.or(self.declared(part, 0).pop());
            let (name, declared) = named.unwrap_or_else(|| ("", self.base(part, 0)));
            // A lone unknown word may be a macro for any number of parameters.
            function.open_ended |=
                name.is_empty() && matches!(declared.form, Form::Named(_) | Form::Unknown);
            let default = part.child_by_field_name("default_value").map(|it| self.tokens(it));
            function.parameters.push(Parameter {
                default: default.unwrap_or_default(),
                ..Parameter::of(name, &self.spelling(part), declared)
            });
        }
        let before_name = &self.heads.text[node.start_byte()..call.start_byte()];
        function.result = Some(Parameter::of(name, &spell(&tokenize(before_name, &CPP)), returned));
        Some(function)
    }

    fn generics(&self, template: Node) -> IndexMap<String, Type> {
        let listed = fields(template, "parameters").into_iter().flat_map(children);
        let names = listed.filter_map(|it| child_of_kind(it, "type_identifier"));
        names.map(|it| (self.text(it).into(), Type::new("int", Form::Number(DType::I32)))).collect()
    }

    /// The names that a declaration declares, with their types.
    fn declared(&self, node: Node, depth: usize) -> Vec<(&str, Type)> {
        let all = fields(node, "declarator").into_iter();
        let all = all.map(|it| self.declarator(it, self.base(node, depth), depth));
        all.map(|it| (it.name, if it.call.is_some() { Type::default() } else { it.declared }))
            .collect()
    }

    /// A type without a name, as between `<` and `>`.
    fn only_type(&self, node: Node, depth: usize) -> Type {
        self.declared(node, depth).pop().map_or_else(|| self.base(node, depth), |it| it.1)
    }

    fn declarator<'a>(&self, node: Node<'a>, base: Type, depth: usize) -> Declared<'_, 'a> {
        let around = |form| Type::new("", form);
        let inner = node.child_by_field_name("declarator");
        let last = children(node).pop();
        let (declared, inner) = match node.kind().trim_start_matches("abstract_") {
            _ if depth > MOST_DEPTH => (Type::default(), None),
            "pointer_declarator" => (around(Form::Pointer(base.into())), inner),
            // What is moved in is passed as a value is.
            "reference_declarator" if self.text(node).starts_with("&&") => (base, last),
            "reference_declarator" => (around(Form::Reference(base.into())), last),
            "array_declarator" => {
                let extent = node.child_by_field_name("size").map(|it| self.tokens(it));
                (around(Form::Array(base.into(), extent.unwrap_or_default())), inner)
            }
            "parenthesized_declarator" => (base, last),
            "init_declarator" => (base, inner),
            "function_declarator" => {
                let name =
                    inner.map_or("", |it| self.declarator(it, Type::default(), depth + 1).name);
                return Declared { name, declared: base, call: Some(node) };
            }
            _ => return Declared { name: self.text(node), declared: base, call: None },
        };
        match inner {
            Some(inner) => self.declarator(inner, declared, depth + 1),
            None => Declared { name: "", declared, call: None },
        }
    }

    /// The type that a declaration starts with.
    fn base(&self, declaration: Node, depth: usize) -> Type {
        let written = declaration.child_by_field_name("type").filter(|_| depth <= MOST_DEPTH);
        let Some(written) = written else { return Type::default() };
        let is_const = ["const", "constexpr"].iter().any(|it| self.has_word(declaration, it));
        Type::new(self.spelling(written), self.form(written, depth + 1)).with_const(is_const)
    }

    fn form(&self, mut node: Node, depth: usize) -> Form {
        while let ("qualified_identifier", Some(last)) =
            (node.kind(), node.child_by_field_name("name"))
        {
            node = last;
        }
        let (text, name) = (self.text(node), self.field(node, "name"));
        let letter = || Box::new(Type::new("char", Form::Char));
        match node.kind() {
            "template_type" => {
                let arguments =
                    fields(node, "arguments").into_iter().flat_map(children).collect::<Vec<_>>();
                let types = Vec::from_iter(arguments.iter().map(|it| self.only_type(*it, depth)));
                match (name, &types[..]) {
                    ("vector", [of]) | ("basic_string", [of, ..]) => Form::Owned(of.clone().into()),
                    ("span" | "Span" | "basic_string_view", [of]) => Form::View(of.clone().into()),
                    ("optional", [of]) => Form::Optional(of.clone().into()),
                    ("array", [of, _]) => Form::Array(of.clone().into(), self.tokens(arguments[1])),
                    ("pair" | "tuple", _) => Form::Tuple(types),
                    ("complex", [of]) => {
                        number(&format!("{}_complex", of.name)).unwrap_or_default()
                    }
                    _ => Form::Unknown,
                }
            }
            kind if kind.ends_with("_specifier") && kind != "sized_type_specifier" => match name {
                "" => self.members(node, depth),
                _ => Form::Named(format!("struct {name}")),
            },
            _ if text == "string" => Form::Owned(letter()),
            _ if TEXT_VIEWS.contains(&text) => Form::View(letter()),
            _ => number(text).unwrap_or_else(|| Form::Named(text.into())),
        }
    }

    /// Of a struct or an enum.
    fn members(&self, node: Node, depth: usize) -> Form {
        let members = Vec::from_iter(fields(node, "body").into_iter().flat_map(children));
        if node.kind() == "enum_specifier" && !members.is_empty() {
            return Form::Choice(members.iter().map(|it| self.field(*it, "name").into()).collect());
        }
        let mut is_public = node.kind() == "struct_specifier";
        let mut is_plain = node.kind() != "union_specifier"
            && !node.has_error()
            && child_of_kind(node, "base_class_clause").is_none();
        let mut all = Vec::new();
        for member in members {
            match member.kind() {
                "access_specifier" => is_public = self.text(member).starts_with("public"),
                "field_declaration" if !self.has_word(member, "static") => {
                    let declarators = fields(member, "declarator");
                    is_plain &= !declarators.is_empty() || self.text(member).starts_with("enum");
                    for declarator in declarators {
                        let it = self.declarator(declarator, self.base(member, depth), depth);
                        if it.call.is_none() || self.text(declarator).starts_with('(') {
                            is_plain &= is_public && it.call.is_none();
                            all.push((it.name.to_owned(), it.declared));
                        }
                    }
                }
                _ => {}
            }
        }
        if is_plain && !all.is_empty() { Form::Record(all) } else { Form::Unknown }
    }
}

struct Declared<'a, 'tree> {
    name: &'a str,
    /// Of a function, what it returns.
    declared: Type,
    /// Of a function, the part with its parameters.
    call: Option<Node<'tree>>,
}

/// Widths are those of 64-bit Unix.
fn number(written: &str) -> Option<Form> {
    let mut words = Vec::from_iter(written.split_whitespace());
    let unsigned = words.contains(&"unsigned");
    let either = |signed, other| if unsigned { other } else { signed };
    words.retain(|it| !["signed", "unsigned", "int"].contains(it));
    Some(Form::Number(match words[..] {
        _ if written == "void" => return Some(Form::Void),
        _ if written == "char" => return Some(Form::Char),
        [] => either(DType::I32, DType::U32),
        ["char"] => either(DType::I8, DType::U8),
        ["short"] => either(DType::I16, DType::U16),
        ["long"] | ["long", "long"] => either(DType::I64, DType::U64),
        ["size_t" | "uintptr_t" | "uintmax_t" | "size_type"] => DType::U64,
        ["ssize_t" | "ptrdiff_t" | "intptr_t" | "intmax_t" | "off_t"] => DType::I64,
        ["u_char" | "char8_t" | "uint_fast8_t"] => DType::U8,
        ["_Bool"] => DType::Bool,
        ["float_complex"] => DType::C64,
        ["double_complex"] => DType::C128,
        [name] => DType::all().into_iter().find(|it| it.c_name() == name.replace("_least", ""))?,
        _ => return None,
    }))
}
