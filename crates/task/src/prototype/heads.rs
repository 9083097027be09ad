//! A C or C++ file cut down to its declarations. tree-sitter knows no macros, and one that it
//! misreads can cost it the rest of the file. So known ones are expanded, those that only decorate
//! are dropped, and bodies are set aside.

use std::collections::HashMap;

use super::directives::Preprocessor;
use super::tokens::{Token, enclosed, find, from, has, split_parameters, text_at, until};

const TYPE_WORDS: [&str; 13] = [
    "void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "bool",
    "_Bool", "auto", "size_t",
];
const LONGEST_NUMBER: usize = 64;
const TAGS: [&str; 4] = ["struct", "class", "union", "enum"];
/// Words that say nothing of a type, and which the grammars know.
const KEYWORDS: [&str; 13] = [
    "const",
    "static",
    "inline",
    "extern",
    "constexpr",
    "typedef",
    "template",
    "typename",
    "friend",
    "virtual",
    "explicit",
    "operator",
    "using",
];
const DROPPED: [&str; 10] = [
    "volatile",
    "restrict",
    "__restrict",
    "__restrict__",
    "register",
    "__inline",
    "__inline__",
    "__forceinline",
    "__extension__",
    "noexcept",
];
const WITH_ARGUMENTS: [&str; 7] =
    ["__attribute__", "__declspec", "noexcept", "throw", "alignas", "_Alignas", "_Pragma"];
/// Parts of the names of macros that decorate.
const DECORATING: [&str; 8] =
    ["API", "EXPORT", "CALL", "INLINE", "EXTERN", "PUBLIC", "STATIC", "DLL"];

#[derive(Default)]
pub(super) struct Heads {
    /// Each token is on the line that it came from.
    pub text: String,
    /// Bodies and initializers, by the place of the empty braces that stand for them.
    pub bodies: HashMap<usize, Vec<Token>>,
    line: usize,
    word_start: usize,
}

impl Heads {
    pub(super) fn of(tokens: &[Token], macros: &Preprocessor) -> Self {
        let (mut heads, mut rest) = (Self { line: 1, ..Self::default() }, tokens);
        while !rest.is_empty() {
            let length = statement_length(rest);
            let statement = undecorated(&without_attributes(&macros.expand(&rest[..length])));
            statement.iter().for_each(|it| heads.push(it));
            rest = &rest[length..];
            let Some(end) = rest.first() else { break };
            let opens_scope = find(&statement, &["(", "="]).is_none()
                && ["namespace", "extern"].iter().chain(&TAGS).any(|it| has(&statement, it));
            heads.push(end);
            if end.text == "{" && !opens_scope {
                let (body, next) = enclosed(rest, 0);
                heads.bodies.insert(heads.text.len() - 1, body.to_vec());
                heads.text.push('}');
                rest = from(rest, next);
            } else {
                rest = &rest[1..];
            }
        }
        heads
    }

    fn push(&mut self, token: &Token) {
        while self.line < token.line {
            self.text.push('\n');
            self.line += 1;
        }
        let last_word = &self.text[self.word_start..];
        // The tokens of `1.5e-3` and `...` are several.
        let is_in_number = last_word.starts_with(|it: char| it.is_ascii_digit())
            && last_word.len() < LONGEST_NUMBER
            && last_word.trim_end_matches(['-', '+']).ends_with(['e', 'E'])
            && last_word.contains('.');
        if !(is_in_number || last_word.ends_with('.') || token.text == ".") {
            self.text.push(' ');
            self.word_start = self.text.len();
        }
        self.text += if token.text.contains('\n') { "\"\"" } else { &token.text };
    }
}

fn statement_length(tokens: &[Token]) -> usize {
    find(tokens, &[";", "{", "}"]).unwrap_or(tokens.len())
}

/// Also writes a complex type as one word, which is all that the grammars take.
fn without_attributes(tokens: &[Token]) -> Vec<Token> {
    let (mut kept, mut at) = (Vec::new(), 0);
    while let Some(token) = tokens.get(at) {
        at = match (token.text.as_str(), text_at(tokens, at + 1)) {
            (word, "(") if WITH_ARGUMENTS.contains(&word) => enclosed(tokens, at + 1).1,
            ("[", "[") => enclosed(tokens, at).1,
            (word, _) if DROPPED.contains(&word) => at + 1,
            (part @ ("float" | "double"), "complex" | "_Complex")
            | ("complex" | "_Complex", part @ ("float" | "double")) => {
                kept.push(Token { text: format!("{part}_complex"), line: token.line });
                at + 2
            }
            _ => {
                kept.push(token.clone());
                at + 1
            }
        };
    }
    kept
}

fn looks_like_macro(token: &Token) -> bool {
    token.is_name()
        && token.text.len() > 1
        && (!token.text.contains(char::is_lowercase) || token.text.starts_with("__"))
}

/// Without the macros whose definitions are not at hand.
fn undecorated(statement: &[Token]) -> Vec<Token> {
    let mut tokens = statement.to_vec();
    // `API(void) f(...)` holds the type, and `DEPRECATED("why") void f(...)` does not.
    while let Some(open @ 1..) = find(&tokens, &["(", "="])
        && text_at(&tokens, open) == "("
        && looks_like_macro(&tokens[open - 1])
        && let (inside, end) = enclosed(&tokens, open)
        && let after = from(&tokens, end)
        && (has(after, "(")
            || ["typedef", "namespace"].iter().chain(&TAGS).any(|it| has(after, it)))
        && !["(", ":"].contains(&text_at(after, 0))
    {
        let names = until(after, &["("]).iter().filter(|it| it.is_name()).count();
        let held = if names == 1 { until(inside, &[","]).to_vec() } else { Vec::new() };
        tokens.splice(open - 1..end, held);
    }
    let start = tokens.iter().position(|it| !looks_like_macro(it)).unwrap_or(tokens.len());
    let opens = ["typedef", "namespace", "template", "using", "extern", "static", ""];
    if opens.iter().chain(&TAGS).any(|it| *it == text_at(&tokens, start)) && tokens.len() > 1 {
        tokens.drain(..start);
    }
    if TAGS.contains(&text_at(&tokens, 0)) && tokens.len() > 2 && !has(&tokens, "(") {
        let is_export = DECORATING.iter().any(|it| tokens[1].text.contains(it));
        if is_export && looks_like_macro(&tokens[1]) && tokens[2].is_name() {
            tokens.remove(1);
        }
    }
    let Some(open @ 1..) = find(&tokens, &["(", "="]) else { return tokens };
    if text_at(&tokens, open) != "("
        || text_at(&tokens, open + 1) == "*"
        || has(&tokens, "operator")
    {
        return tokens;
    }
    let (list, end) = enclosed(&tokens, open);
    let mut plain = with_one_type(&tokens[..open]);
    plain.push(tokens[open].clone());
    for (at, parameter) in split_parameters(list).into_iter().enumerate() {
        let declared = until(parameter, &["[", "=", "("]);
        plain.extend((at > 0).then(|| Token::new(",")));
        plain.extend(with_one_type(declared));
        plain.extend_from_slice(&parameter[declared.len()..]);
    }
    plain.push(Token::new(")"));
    let after = from(&tokens, end);
    plain.extend_from_slice(if after.iter().all(looks_like_macro) { &[] } else { after });
    plain
}

/// Of the words before a declaration's name, only one can name a type.
fn with_one_type(declaration: &[Token]) -> Vec<Token> {
    let (mut words, mut angles, mut has_type) = (Vec::new(), 0, false);
    let mut name = declaration.len().saturating_sub(1);
    while name >= 2 && text_at(declaration, name - 1) == "::" {
        name -= 2;
    }
    for (at, token) in declaration[..name].iter().enumerate() {
        let [before, word, after] =
            [at.wrapping_sub(1), at, at + 1].map(|it| text_at(declaration, it));
        match word {
            "<" => angles += 1,
            ">" => angles -= 1,
            ">>" => angles -= 2,
            _ if angles > 0 || !token.is_name() || KEYWORDS.contains(&word) || after == ":" => {}
            _ if TYPE_WORDS.contains(&word)
                || TAGS.iter().any(|it| [word, before].contains(it))
                || [before, after].contains(&"::")
                || after == "<" =>
            {
                has_type = true;
            }
            _ => words.push(at),
        }
    }
    let likelihood = |at: &usize| {
        let word = &declaration[*at];
        (!looks_like_macro(word), !DECORATING.iter().any(|it| word.text.contains(it)))
    };
    let kept = words.iter().copied().max_by_key(likelihood).filter(|_| !has_type);
    let is_kept = |at: &usize| !words.contains(at) || kept == Some(*at);
    (0..declaration.len()).filter(is_kept).map(|at| declaration[at].clone()).collect()
}
