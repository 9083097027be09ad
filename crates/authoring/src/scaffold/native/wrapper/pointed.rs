//! What the code shows about the memory behind a pointer that it returns.

use fairlap_task::prototype::tokens::{
    Token, enclosed, from, has, outside_brackets, spell, text_at, until,
};
use fairlap_task::prototype::{Function, Outline};

use crate::scaffold::native::strings::is_nul;

const WRITE_A_NUL: [&str; 6] = ["strdup", "strndup", "strcpy", "strcat", "sprintf", "snprintf"];

pub(super) fn returned(body: &[Token]) -> impl Iterator<Item = &[Token]> {
    let places = (0..body.len()).filter(|at| body[*at].text == "return");
    places.map(|at| until(&body[at + 1..], &[";"]))
}

/// The place of each assignment to a name, and its value.
fn assigned<'a>(name: &'a str, body: &'a [Token]) -> impl Iterator<Item = (usize, &'a [Token])> {
    let is_set = move |at: &usize| body[*at].text == name && text_at(body, at + 1) == "=";
    (0..body.len()).filter(is_set).map(|at| (at, until(from(body, at + 2), &[";", ","])))
}

/// The variables that are returned, and the cursors that start from them.
fn holders(body: &[Token]) -> Vec<&str> {
    let last = returned(body).filter_map(|it| it.last()).filter(|it| it.is_name());
    let mut names = Vec::from_iter(last.map(|it| it.text.as_str()).filter(|it| *it != "NULL"));
    for it in body.windows(4) {
        if it[1].text == "=" && names.contains(&&*it[2].text) && it[3].text != "[" {
            names.push(&it[0].text);
        }
    }
    names
}

/// Whether the code ends what it returns with a NUL. In bytes that are no text, a 0 that is stored
/// within a loop or a branch is taken for data.
pub(super) fn stores_nul(body: &[Token], code: &[Token], is_text: bool) -> bool {
    let holders = holders(body);
    let is_store = |at: usize| {
        let is_starred = text_at(body, at - 1) == "*";
        let end = match text_at(body, at + 1) {
            "[" => enclosed(body, at + 1).1,
            "++" if is_starred => at + 2,
            // Not `char *p = 0`.
            _ if is_starred && !body[at - 2].is_name() && text_at(body, at - 2) != "," => at + 1,
            _ => return false,
        };
        let rest = until(from(body, end), &["return", "}"]);
        let is_last = [";", "}"].contains(&text_at(body, at - 1 - usize::from(is_starred)))
            && text_at(body, end + rest.len()) == "return";
        text_at(body, end) == "=" && is_nul(from(body, end + 1)) && (is_text || is_last)
    };
    (2..body.len()).any(|at| holders.contains(&text_at(body, at)) && is_store(at))
        || body.windows(2).any(|it| it[0].text == "=" && it[1].text == "'\\0'")
        || is_text && WRITE_A_NUL.iter().any(|it| has(code, it))
}

/// Whether a parameter is set to how far the returned array was filled, or to all that it holds.
pub(super) fn is_its_length(parameter: &str, body: &[Token], is_text: bool) -> bool {
    let (holders, all) = (holders(body), spell(body).replace(' ', ""));
    assigned(parameter, body).any(|(_, value)| {
        let is_measured = value
            .windows(2)
            .any(|it| ["-", "("].contains(&&*it[0].text) && holders.contains(&&*it[1].text))
            && (has(value, "-") || has(value, "strlen"));
        let written = spell(value).replace(' ', "");
        let is_end = holders.iter().any(|it| {
            all.contains(&format!("{it}[{written}++]"))
                || all.contains(&format!("{it}[{written}]="))
        });
        let is_all = is_text && all.contains(&format!("malloc({written})"));
        value.iter().any(Token::is_name) && (is_measured || is_end || is_all)
    })
}

/// Whether it may return a literal, or a part of a variable outside the function.
pub(super) fn returns_a_global(function: &Function, outline: &Outline, depth: usize) -> bool {
    let body = &function.body;
    let is_global = |name: &str| {
        let before =
            body.iter().position(|it| it.text == name).and_then(|at| body.get(at.wrapping_sub(1)));
        let is_declared = before.is_some_and(|it| {
            it.is_name() && it.text != "return" || ["*", ">"].contains(&&*it.text)
        });
        let is_null = |it: &str| ["NULL", "nullptr"].contains(&it);
        let means_null = outline.definitions.get(name).is_some_and(|it| {
            it.iter().all(|it| !it.text.starts_with('"')) && it.iter().any(|it| is_null(&it.text))
        });
        !(is_declared || is_null(name) || means_null)
            && function.parameters.iter().all(|it| it.name != name)
    };
    let copied =
        returned(body).filter(|it| it.len() == 1).flat_map(|it| assigned(&it[0].text, body));
    returned(body).chain(copied.map(|it| it.1)).any(|value| {
        let branches =
            outside_brackets(value).filter(|at| ["?", ":"].contains(&text_at(value, *at)));
        let first = (!has(value, "?")).then_some(0);
        first.into_iter().chain(branches.map(|at| at + 1)).any(|at| {
            let at = at + usize::from(text_at(value, at) == "&");
            let Some(start) = value.get(at) else { return false };
            match text_at(value, at + 1) {
                _ if start.text.starts_with('"') => true,
                "(" => outline.functions.iter().any(|it| {
                    it.name == start.text && depth < 2 && returns_a_global(it, outline, depth + 1)
                }),
                "" | "[" | "+" | ":" => start.is_name() && is_global(&start.text),
                _ => false,
            }
        })
    })
}
