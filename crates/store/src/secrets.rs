//! Keeps the values of `env`, and the secrets in `extra_body`, out of a run folder.

use std::ops::Range;

use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// Stands for a value in any text that is kept.
pub const HIDDEN: &str = "[hidden]";
/// Before `SALT:HASH`.
const SEAL: &str = "salted-blake3:";
/// In the name of a field or variable that holds a secret.
const TELLING_WORDS: [&str; 12] = [
    "key",
    "apikey",
    "token",
    "secret",
    "password",
    "passwd",
    "auth",
    "authorization",
    "credential",
    "credentials",
    "cookie",
    "headers",
];
const TELLING_STARTS: [&str; 2] = ["sk-", "Bearer "];
/// A shorter one may well be a word in the model's code.
const SHORTEST_IN_TEXT: usize = 8;

/// By the field's name, or by how its text starts.
pub fn is_secret(name: &str, text: &str) -> bool {
    let mut spaced = String::new();
    for (before, letter) in " ".chars().chain(name.chars()).zip(name.chars()) {
        spaced.extend((before.is_lowercase() && letter.is_uppercase()).then_some(' '));
        spaced.push(letter.to_ascii_lowercase());
    }
    spaced.split(|it: char| !it.is_alphanumeric()).any(|word| TELLING_WORDS.contains(&word))
        || TELLING_STARTS.iter().any(|start| text.starts_with(start))
}

/// `path` starts with a set-up's key.
fn is_kept_out(path: &[&str], text: &str) -> bool {
    match path {
        ["env", ..] => true,
        ["extra_body", fields @ ..] => fields.iter().any(|name| is_secret(name, text)),
        _ => false,
    }
}

/// Calls `visit` with each text of a set-up's definition that must not be stored, and its name.
fn each_kept_out(json: &mut Value, path: &[&str], visit: &mut dyn FnMut(&str, &mut String)) {
    match json {
        Value::Object(fields) => fields
            .iter_mut()
            .for_each(|(name, inner)| each_kept_out(inner, &[path, &[name]].concat(), visit)),
        Value::Array(items) => items.iter_mut().for_each(|it| each_kept_out(it, path, visit)),
        Value::String(text) if path.len() > 1 && is_kept_out(path, text) => {
            visit(&path[1..].join("."), text)
        }
        _ => {}
    }
}

fn salt_of(text: &str) -> Option<&str> {
    Some(text.strip_prefix(SEAL)?.split_once(':')?.0)
}

fn seal(text: &str, salt: &str) -> String {
    format!("{SEAL}{salt}:{}", blake3::hash(format!("{salt}\n{text}").as_bytes()))
}

pub(crate) fn sealed(mut definition: Value, salt: &str) -> Value {
    each_kept_out(&mut definition, &[], &mut |_, text| {
        if salt_of(text).is_none() {
            *text = seal(text, salt);
        }
    });
    definition
}

pub(crate) fn hidden(mut definition: Value) -> Value {
    each_kept_out(&mut definition, &[], &mut |_, text| *text = HIDDEN.to_owned());
    definition
}

pub(crate) fn salt_in(mut definition: Value) -> Option<String> {
    let mut salt = None;
    each_kept_out(&mut definition, &[], &mut |_, text| {
        salt = salt.take().or(salt_of(text).map(str::to_owned));
    });
    salt
}

/// Those that an agent may print, or a server may quote.
pub(crate) fn secrets_in(mut definition: Value) -> Vec<String> {
    let mut found = Vec::new();
    each_kept_out(&mut definition, &[], &mut |name, text| {
        if is_secret(name, text) && text.len() >= SHORTEST_IN_TEXT && salt_of(text).is_none() {
            found.push(text.clone());
        }
    });
    found
}

/// An experiment file without those values. All else stays as it was written.
pub(crate) fn hidden_in_experiment(text: &str) -> String {
    let Ok(file) = DeTable::parse(text) else { return text.to_owned() };
    let mut spans = Vec::new();
    for (name, value) in file.get_ref() {
        find_spans(value, &[name.get_ref()], &mut spans);
    }
    spans.sort_by_key(|span| span.start);
    let mut text = text.to_owned();
    spans.into_iter().rev().for_each(|span| text.replace_range(span, &format!("\"{HIDDEN}\"")));
    text
}

fn find_spans(value: &Spanned<DeValue>, path: &[&str], spans: &mut Vec<Range<usize>>) {
    match (value.get_ref(), path) {
        (DeValue::Table(table), _) => table.iter().for_each(|(name, inner)| {
            find_spans(inner, &[path, &[name.get_ref()]].concat(), spans)
        }),
        (DeValue::Array(items), _) => items.iter().for_each(|it| find_spans(it, path, spans)),
        (DeValue::String(text), ["setups", _, keys @ ..] | ["matrix", keys @ ..])
            if is_kept_out(keys, text) =>
        {
            spans.push(value.span())
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_told_by_a_whole_word_of_its_name() {
        assert!(
            ["api_key", "X-Api-Key", "accessToken", "HF_TOKEN"].iter().all(|it| is_secret(it, ""))
        );
        assert!(!["max_tokens", "author", "keyboard"].iter().any(|it| is_secret(it, "")));
        assert!(is_secret("user", "sk-123"));
    }

    #[test]
    fn an_experiment_loses_those_values_alone() {
        let text = "[setups.env]\nagent = 'tools' # env\nenv.A = '1'\n\
                    extra_body = { effort = 'low', auth = { id = 'x' } }\n[matrix]\nenv = [{ B = '2' }]";
        let expected = ["'1'", "'x'", "'2'"]
            .iter()
            .fold(text.to_owned(), |text, value| text.replace(value, "\"[hidden]\""));
        assert_eq!(hidden_in_experiment(text), expected);
    }
}
