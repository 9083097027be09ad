//! Reads the doc comments of a type and its members, under the names that serde gives them.

use std::fs;

use heck::ToSnakeCase;
use itertools::Itertools;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Ident, Item, Lit, Meta, Token, Variant};

use super::repository;

pub(super) struct Declared {
    pub(super) about: String,
    /// Each field or variant, with its comment.
    pub(super) members: Vec<(String, String)>,
}

/// `place` is `CRATE/FILE:TYPE`, such as `verdict/verdict.rs:Speed`.
pub(super) fn read(place: &str) -> Declared {
    let (path, name) = place.split_once(':').unwrap();
    let file = repository().join("crates").join(path.replacen('/', "/src/", 1));
    let items = syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap().items;
    let found = items.iter().find_map(|item| match item {
        Item::Struct(record) if record.ident == name => {
            let field = |it: &syn::Field| member(&it.attrs, it.ident.as_ref()?.to_string());
            let members = record.fields.iter().filter_map(field).collect();
            Some(Declared { about: comment(&record.attrs), members })
        }
        Item::Enum(choice) if choice.ident == name => {
            Some(of_enum(&choice.attrs, &choice.variants))
        }
        Item::Macro(call) if call.mac.path.is_ident("words") => {
            call.mac.parse_body_with(|body: ParseStream| among_words(body, name)).unwrap()
        }
        _ => None,
    });
    found.unwrap_or_else(|| panic!("there is no {place}"))
}

/// The macro `words` declares enums without the keyword.
fn among_words(body: ParseStream, name: &str) -> syn::Result<Option<Declared>> {
    let mut found = None;
    while !body.is_empty() {
        let attributes = body.call(Attribute::parse_outer)?;
        let declared: Ident = body.parse()?;
        let braces;
        syn::braced!(braces in body);
        let variants = Punctuated::parse_terminated(&braces)?;
        if declared == name {
            found = Some(of_enum(&attributes, &variants));
        }
    }
    Ok(found)
}

fn of_enum(attributes: &[Attribute], variants: &Punctuated<Variant, Token![,]>) -> Declared {
    let variant = |it: &Variant| {
        let name = match &it.discriminant {
            Some((_, Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }))) => number.to_string(),
            _ => it.ident.to_string().to_snake_case(),
        };
        member(&it.attrs, name)
    };
    Declared { about: comment(attributes), members: variants.iter().filter_map(variant).collect() }
}

/// `None` where serde skips it. A comment that starts with "`NAME`: " gives the name itself.
fn member(attributes: &[Attribute], mut name: String) -> Option<(String, String)> {
    for attribute in attributes.iter().filter(|it| it.path().is_ident("serde")) {
        let settings = attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
        for setting in settings.unwrap() {
            if setting.path().is_ident("skip") {
                return None;
            } else if setting.path().is_ident("rename") {
                name = text_of(&setting)?;
            }
        }
    }
    let comment = comment(attributes);
    match comment.strip_prefix('`').and_then(|rest| rest.split_once("`: ")) {
        Some((own, rest)) if !own.contains('`') => Some((own.to_owned(), rest.to_owned())),
        _ => Some((name, comment)),
    }
}

fn comment(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|it| it.path().is_ident("doc"));
    lines.filter_map(|it| text_of(&it.meta)).map(|line| line.trim().to_owned()).join(" ")
}

/// The text in `name = "text"`.
fn text_of(setting: &Meta) -> Option<String> {
    match &setting.require_name_value().ok()?.value {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}
