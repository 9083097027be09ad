//! C strings, which end at a NUL and not at a length.

use fairlap_task::prototype::tokens::{Token, enclosed, find, from, has, split, text_at};

const READ_TO_NUL: [&str; 16] = [
    "strlen",
    "strchr",
    "strrchr",
    "strcmp",
    "strcasecmp",
    "strstr",
    "strcpy",
    "strcat",
    "strspn",
    "strcspn",
    "strpbrk",
    "strdup",
    "strtol",
    "strtod",
    "atoi",
    "atof",
];

/// Whether a statement's rest is only a NUL.
pub(super) fn is_nul(rest: &[Token]) -> bool {
    let at = usize::from(text_at(rest, 0) == "b");
    ["0", "0x0", "0x00", "'\\0'"].contains(&text_at(rest, at))
        && [";", ","].contains(&text_at(rest, at + 1))
}

/// Whether the code reads it up to a NUL.
pub(super) fn is_scanned(name: &str, body: &[Token]) -> bool {
    let copies = body.windows(4).filter(|it| {
        it[1].text == "=" && it[2].text == name && [";", ","].contains(&it[3].text.as_str())
    });
    let names: Vec<_> = copies.map(|it| it[0].text.as_str()).chain([name]).collect();
    let tests_for_nul = |test: &[Token]| {
        let at = find(test, &["!=", "==", "<", ">", "<=", ">="]).unwrap_or(test.len());
        let is_element = (text_at(test, 0) == "*" && names.contains(&text_at(test, 1)))
            || (names.contains(&text_at(test, 0)) && text_at(test, 1) == "[");
        is_element
            && matches!([text_at(test, at), text_at(test, at + 1)], ["", _] | ["!=", "0" | "'\\0'"])
    };
    (0..body.len()).filter(|at| text_at(body, at + 1) == "(").any(|at| {
        let inside = enclosed(body, at + 1).0;
        let condition = match text_at(body, at) {
            "while" => inside,
            "for" => split(inside, ";").get(1).copied().unwrap_or_default(),
            called if READ_TO_NUL.contains(&called) => {
                // A copy's destination is only written.
                let read = if called == "strcpy" { from(inside, 1) } else { inside };
                let is_string = |it: &&[Token]| names.contains(&text_at(it, 0)) && !has(it, "[");
                return split(read, ",").iter().any(is_string);
            }
            _ => return false,
        };
        split(condition, "&&").into_iter().any(tests_for_nul)
    })
}
