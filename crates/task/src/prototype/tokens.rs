//! Source text as words and operators, and ways to find one's way among brackets.

use crate::text::{is_identifier, is_in_word};
use crate::{C, CPP, FORTRAN, Language, PYTHON, RUST};

const PAIRS: [&str; 20] = [
    "::", "->", "++", "--", "+=", "-=", "*=", "/=", "<=", ">=", "==", "!=", "&&", "||", "<<", ">>",
    "..", "**", "//", "=>",
];

#[derive(Clone, Debug)]
pub struct Token {
    pub text: String,
    pub line: usize,
}

impl Token {
    /// One that is made up, and so is on no line.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), line: 0 }
    }

    pub fn is_name(&self) -> bool {
        is_identifier(&self.text)
    }
}

/// Drops comments. A string or a preprocessor directive is one token. In Fortran, words come in
/// lower case; there and in Python, each statement ends in `;`.
pub fn tokenize(text: &str, language: &Language) -> Vec<Token> {
    let (fortran, python) = (*language == FORTRAN, *language == PYTHON);
    let c_like = *language == C || *language == CPP;
    let comment = match language {
        _ if fortran => "!",
        _ if python => "#",
        _ => "//",
    };
    let mut tokens: Vec<Token> = Vec::new();
    let (mut rest, mut line, mut depth, mut continued) = (text, 1, 0, false);
    while let Some(first) = rest.chars().next() {
        let line_end = || rest.find('\n').unwrap_or(rest.len());
        let through = |end: &str, from: usize| {
            rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len())
        };
        let (length, kept) = match first {
            '\n' => (1, (fortran && !continued) || (python && depth <= 0)),
            _ if first.is_whitespace() => (first.len_utf8(), false),
            _ if rest.starts_with(comment) => (line_end(), false),
            '/' if rest.starts_with("/*") => (through("*/", 2), false),
            '#' if *language != RUST => (directive_length(rest), true),
            'R' if *language == CPP && rest.starts_with("R\"") => {
                let mark = rest[2..].split('(').next().unwrap_or_default();
                (through(&format!("){mark}\""), 2), true)
            }
            '&' if fortran => (1, false),
            '"' | '\'' if python && (rest.starts_with("\"\"\"") || rest.starts_with("'''")) => {
                (through(&rest[..3], 3), true)
            }
            '"' | '\'' => (quoted_length(rest, first, language), true),
            _ if is_in_word(first) => (rest.find(|it| !is_in_word(it)).unwrap_or(rest.len()), true),
            '*' if c_like && rest.starts_with("**") => (1, true),
            _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => (2, true),
            _ => (first.len_utf8(), true),
        };
        let (taken, left) = rest.split_at(length);
        continued = taken == "&" || (continued && !kept);
        depth += nesting(taken);
        if kept {
            let text = match first {
                '\n' => ";".into(),
                _ if fortran && first.is_alphanumeric() => taken.to_lowercase(),
                _ => taken.into(),
            };
            tokens.push(Token { text, line });
        }
        line += taken.matches('\n').count();
        rest = left;
    }
    tokens
}

fn directive_length(text: &str) -> usize {
    let is_in_comment = |before: &str| {
        let opening = before.rfind("/*").filter(|at| !before[..*at].contains('"'));
        opening.is_some_and(|at| !before[at..].contains("*/") && !before[..at].contains("//"))
    };
    let mut ends = text.match_indices('\n').map(|(at, _)| &text[..at]);
    ends.find(|it| !it.ends_with('\\') && !is_in_comment(it)).map_or(text.len(), str::len)
}

/// A quote that opens nothing, as in a Rust lifetime or `1'000`, stands alone.
fn quoted_length(text: &str, quote: char, language: &Language) -> usize {
    let is_character = quote == '\'' && *language != FORTRAN && *language != PYTHON;
    let mut escaped = false;
    for (count, (at, character)) in text.char_indices().enumerate().skip(1) {
        let too_long = is_character && count > 2 && !text.starts_with("'\\");
        if too_long || (character == '\n' && *language != RUST) {
            break;
        }
        if character == quote && !escaped {
            return at + 1;
        }
        escaped = character == '\\' && !escaped && *language != FORTRAN;
    }
    1
}

fn nesting(text: &str) -> i32 {
    match text {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// The text at an index, or nothing beyond either end.
pub fn text_at(tokens: &[Token], at: usize) -> &str {
    tokens.get(at).map_or("", |token| &token.text)
}

pub fn has(tokens: &[Token], text: &str) -> bool {
    tokens.iter().any(|token| token.text == text)
}

/// What the bracket at `open` encloses, and the index after its partner.
pub fn enclosed(tokens: &[Token], open: usize) -> (&[Token], usize) {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(open) {
        depth += nesting(&token.text);
        if depth <= 0 {
            return (&tokens[at.min(open + 1)..at], at + 1);
        }
    }
    (&[], tokens.len())
}

/// The indexes of tokens outside all brackets, the outermost opening ones included.
pub fn outside_brackets(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    (0..tokens.len()).filter(move |at| {
        let outside = depth == 0;
        depth += nesting(&tokens[*at].text);
        outside
    })
}

/// The first of `wanted` outside all brackets.
pub fn find(tokens: &[Token], wanted: &[&str]) -> Option<usize> {
    outside_brackets(tokens).find(|at| wanted.contains(&text_at(tokens, *at)))
}

/// What comes before the first of `ends` outside all brackets.
pub fn until<'a>(tokens: &'a [Token], ends: &[&str]) -> &'a [Token] {
    &tokens[..find(tokens, ends).unwrap_or(tokens.len())]
}

/// What comes from an index on, or nothing beyond the end.
pub fn from(tokens: &[Token], at: usize) -> &[Token] {
    tokens.get(at..).unwrap_or_default()
}

/// Splits outside all brackets. A trailing separator adds no part.
pub fn split<'a>(mut tokens: &'a [Token], separator: &str) -> Vec<&'a [Token]> {
    let mut parts = Vec::new();
    while !tokens.is_empty() {
        let part = until(tokens, &[separator]);
        parts.push(part);
        tokens = from(tokens, part.len() + 1);
    }
    parts
}

/// Splits a parameter list, where `<` and `>` are brackets too.
pub fn split_parameters(tokens: &[Token]) -> Vec<&[Token]> {
    let (mut parts, mut start, mut angles) = (Vec::new(), 0, 0);
    for at in outside_brackets(tokens) {
        match text_at(tokens, at) {
            "<" => angles += 1,
            ">" => angles -= 1,
            ">>" => angles -= 2,
            "," if angles <= 0 => {
                parts.push(&tokens[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.extend(Some(&tokens[start..]).filter(|last| !last.is_empty()));
    parts
}

/// The tokens as text again, for a message.
pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        let joins = text.is_empty()
            || text.ends_with(['(', '[', '<', '*', '&'])
            || text.ends_with("::")
            || ["(", ")", "[", "]", "<", ">", ",", ":", "::"].contains(&token.text.as_str());
        text.push_str(if joins { "" } else { " " });
        text.push_str(&token.text);
    }
    text
}
