//! As much of C's preprocessor as it takes to see a declaration's types.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::tokens::{Token, enclosed, from, spell, split, text_at, tokenize};
use crate::{Bindings, C, CPP, Code, Expr, Language, Number};

/// Files that may be included, by their paths.
pub type Headers = IndexMap<String, Code>;

const MOST_EXPANSIONS: usize = 6;
const LONGEST_EXPANSION: usize = 400;
/// What GCC and `limits.h` define on 64-bit Linux, as far as headers choose their types by it.
const PREDEFINED: [(&str, &str); 10] = [
    ("__GNUC__", "12"),
    ("__STDC__", "1"),
    ("__linux__", "1"),
    ("__unix__", "1"),
    ("__LP64__", "1"),
    ("__SIZEOF_POINTER__", "8"),
    ("CHAR_BIT", "8"),
    ("USHRT_MAX", "0xffff"),
    ("UINT_MAX", "0xffffffff"),
    ("ULONG_MAX", "0xffffffffffffffff"),
];

pub(super) struct Macro {
    pub parameters: Option<Vec<String>>,
    pub value: Vec<Token>,
}

pub(super) struct Preprocessor<'a> {
    language: &'a Language,
    /// Without them, a condition that depends on a macro leaves all its branches in.
    headers: Option<&'a Headers>,
    /// `None` where two definitions make the meaning uncertain.
    pub macros: IndexMap<String, Option<Macro>>,
    defined: HashSet<String>,
    included: HashSet<&'a str>,
    /// How many files are open.
    depth: usize,
    pub switches: Vec<String>,
    /// Each file's tokens without its directives. The main one comes last.
    pub files: Vec<Vec<Token>>,
}

/// An `#if` that is open.
struct Branch {
    is_active: bool,
    /// Whether an earlier branch was taken for certain.
    is_settled: bool,
}

impl<'a> Preprocessor<'a> {
    pub(super) fn run(text: &str, language: &'a Language, headers: Option<&'a Headers>) -> Self {
        let mut all = Self {
            language,
            headers,
            macros: IndexMap::new(),
            defined: HashSet::new(),
            included: HashSet::new(),
            depth: 0,
            switches: Vec::new(),
            files: Vec::new(),
        };
        let version =
            if *language == C { ("__STDC_VERSION__", "202000") } else { ("__cplusplus", "202002") };
        for (name, value) in PREDEFINED.into_iter().chain([version]) {
            all.define(&format!("{name} {value}"));
        }
        all.file(text);
        all
    }

    fn file(&mut self, text: &str) {
        self.depth += 1;
        let (mut kept, mut open) = (Vec::new(), Vec::<Branch>::new());
        for token in tokenize(text, if *self.language == C { &C } else { &CPP }) {
            let is_active = open.iter().all(|it| it.is_active);
            let Some(directive) = token.text.strip_prefix('#') else {
                kept.extend(is_active.then_some(token));
                continue;
            };
            let directive = directive.replace("\\\n", " ");
            let directive = directive.trim_start();
            let (keyword, rest) = directive.split_at(
                directive.find(|it: char| !it.is_alphabetic()).unwrap_or(directive.len()),
            );
            let condition = match keyword {
                "if" | "elif" => rest.to_owned(),
                "ifdef" => format!("defined {rest}"),
                "ifndef" => format!("!defined {rest}"),
                _ => "1".to_owned(),
            };
            match keyword {
                "if" | "ifdef" | "ifndef" | "elif" | "else" => {
                    let earlier = open.pop_if(|_| keyword.starts_with("el"));
                    let is_settled = earlier.is_some_and(|it| it.is_settled);
                    let holds = if is_settled { Some(false) } else { self.holds(&condition) };
                    let is_settled = is_settled || holds == Some(true);
                    open.push(Branch { is_active: holds != Some(false), is_settled });
                }
                "endif" => drop(open.pop()),
                "define" if is_active => self.define(rest.trim_start()),
                "undef" if is_active => drop(self.defined.remove(rest.trim())),
                "include" if is_active => self.include(rest),
                _ => {}
            }
        }
        self.depth -= 1;
        self.files.push(kept);
    }

    fn include(&mut self, written: &str) {
        let name = written.split(['"', '<', '>']).nth(1).unwrap_or_default();
        let ending = format!("/{}", name.trim_start_matches(['.', '/']));
        let mut headers = self.headers.into_iter().flatten();
        if let Some((path, text)) = headers.find(|it| format!("/{}", it.0).ends_with(&ending))
            && self.included.insert(path)
        {
            self.file(text);
        }
    }

    fn define(&mut self, definition: &str) {
        // A `#` in a macro's value starts no directive.
        let tokens = tokenize(&definition.replace("##", " @ ").replace('#', " "), &C);
        let Some(name) = tokens.first().map(|it| it.text.clone()) else { return };
        let has_parameters = definition.strip_prefix(&name).is_some_and(|it| it.starts_with('('));
        let (list, start) = if has_parameters { enclosed(&tokens, 1) } else { (&[][..], 1) };
        let parameters = has_parameters.then(|| split(list, ",").into_iter().map(spell).collect());
        let new = Macro { parameters, value: from(&tokens, start).to_vec() };
        let is_repeat = |known: &Macro| spell(&known.value) == spell(&new.value);
        let replaces = self.defined.insert(name.clone()) && self.headers.is_some();
        let is_certain = self.macros.get(&name).is_none_or(|it| it.as_ref().is_some_and(is_repeat));
        self.macros.insert(name, (is_certain || replaces).then_some(new));
    }

    /// `None` where that is left open.
    fn holds(&mut self, condition: &str) -> Option<bool> {
        let tokens = tokenize(condition, &C);
        let is_known =
            |it: &Token| !it.is_name() || ["defined", "__cplusplus"].contains(&&*it.text);
        if self.headers.is_none() && !tokens.iter().all(is_known) {
            return None;
        }
        let (mut plain, mut at) = (Vec::new(), 0);
        while let Some(token) = tokens.get(at) {
            at += 1;
            if token.text != "defined" {
                plain.push(token.clone());
                continue;
            }
            let brackets = usize::from(text_at(&tokens, at) == "(");
            let name = text_at(&tokens, at + brackets);
            let is_switch =
                self.depth == 1 && name.ends_with("_IMPLEMENTATION") && tokens.len() <= 4;
            if is_switch && text_at(&tokens, 0) != "!" && self.defined.insert(name.into()) {
                self.switches.push(name.into());
            }
            plain.push(Token::new(u8::from(self.defined.contains(name)).to_string()));
            at += 1 + 2 * brackets;
        }
        let expanded = self.expand(&plain);
        let words = expanded.iter().map(|token| match token.text.as_str() {
            "&&" => "and".into(),
            "||" => "or".into(),
            "!" => "not".into(),
            "/" => "//".into(),
            _ if token.is_name() => "0".into(),
            other => integer(other).map_or(other.to_owned(), |it| it.to_string()),
        });
        let value = Expr::parse(&Vec::from_iter(words).join(" ")).ok();
        Some(value.is_some_and(|it| it.eval(&Bindings::new()).is_ok_and(Number::is_true)))
    }

    pub(super) fn expand(&self, tokens: &[Token]) -> Vec<Token> {
        self.expand_within(tokens, &mut Vec::new())
    }

    /// `open` holds the macros that are being expanded, which do not expand again.
    fn expand_within(&self, tokens: &[Token], open: &mut Vec<String>) -> Vec<Token> {
        let (mut expanded, mut at) = (Vec::new(), 0);
        while let Some(token) = tokens.get(at) {
            at += 1;
            let is_called = text_at(tokens, at) == "(";
            let found = self.macros.get(&token.text).and_then(Option::as_ref).filter(|it| {
                (is_called || it.parameters.is_none())
                    && open.len() < MOST_EXPANSIONS
                    && expanded.len() < LONGEST_EXPANSION
                    && !open.contains(&token.text)
            });
            let Some(Macro { parameters, value }) = found else {
                expanded.push(token.clone());
                continue;
            };
            let mut arguments = Vec::new();
            if parameters.is_some() {
                let list;
                (list, at) = enclosed(tokens, at);
                arguments = split(list, ",");
            }
            let mut filled = Vec::<Token>::new();
            for (index, part) in value.iter().enumerate().filter(|it| it.1.text != "@") {
                let position = parameters.iter().flatten().position(|it| *it == part.text);
                let given = position.map(|it| arguments.get(it).copied().unwrap_or_default());
                let mut parts = given.unwrap_or(std::slice::from_ref(part)).iter();
                if let Some(last) = filled.last_mut().filter(|_| text_at(value, index - 1) == "@") {
                    last.text.extend(parts.next().map(|it| it.text.as_str()));
                }
                filled.extend(parts.map(|it| Token { text: it.text.clone(), line: token.line }));
            }
            open.push(token.text.clone());
            expanded.extend(self.expand_within(&filled, open));
            open.pop();
        }
        expanded
    }
}

fn integer(literal: &str) -> Option<i64> {
    let digits = literal.trim_end_matches(['u', 'U', 'l', 'L']);
    let value = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    value.ok().map(|it| i64::try_from(it).unwrap_or(i64::MAX))
}
