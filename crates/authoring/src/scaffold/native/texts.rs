//! The `inputs` hook for arguments that hold text.

use fairlap_task::prototype::tokens::{Token, text_at};
use indexmap::IndexMap;
use itertools::Itertools;

const MOST_MARKS: usize = 48;
const LONGEST_MARK: usize = 12;
const SEARCHES: [&str; 8] =
    ["find", "search", "index", "contains", "match", "strstr", "memmem", "kmp"];
/// Of a pattern, with its NUL.
pub(super) const SHORT_ROOM: usize = 80;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Encoding {
    Bytes,
    /// It holds no NUL before its end.
    C,
    Utf8,
}

pub(super) struct Text {
    pub arg: String,
    pub encoding: Encoding,
    pub length: Length,
    /// Whether the wrapper cuts it into a list of texts.
    pub is_list: bool,
}

pub(super) enum Length {
    /// An expression, and whether a NUL follows.
    Given(String, bool),
    /// Of a pattern or the like: its least length, and the argument that is told the actual one.
    Short(usize, Option<String>),
}

/// Whether the code tests a value against a character.
pub(super) fn looks_for_characters(code: &[Token]) -> bool {
    let is_test = |it: &str| ["==", "!=", "case", "<=", ">=", "=>", "..", "|"].contains(&it);
    (0..code.len()).any(|at| {
        let before = at.wrapping_sub(1 + usize::from(text_at(code, at.wrapping_sub(1)) == "b"));
        code[at].text.len() > 2
            && code[at].text.starts_with('\'')
            && (is_test(text_at(code, before)) || is_test(text_at(code, at + 1)))
    })
}

/// For a function that seems to decode text: its alphabet, and how many letters make a group.
pub(super) fn decoded_code(function: &str) -> Option<(String, usize)> {
    let name = function.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|it| name.contains(it));
    let (digits, upper) = ("0123456789", String::from_iter('A'..='Z'));
    match () {
        () if !has(&["dec", "from", "unhex", "parse", "hex2", "hex_to", "hexto"]) => None,
        () if has(&["base64", "b64"]) => {
            Some((format!("{upper}{}{digits}+/", upper.to_lowercase()), 4))
        }
        () if has(&["base32"]) => Some((format!("{upper}234567"), 8)),
        () if has(&["hex"]) => Some((format!("{digits}abcdefABCDEF"), 2)),
        () => None,
    }
}

/// What Python must define for [`statements`].
pub(super) fn definitions(function: &str, code: &[Token], is_wide: bool) -> String {
    let name = function.to_lowercase();
    let (alphabet, _) = decoded_code(function).unwrap_or_default();
    let mut marks = Vec::from_iter(code.iter().filter_map(|it| literal(&it.text)).unique());
    marks.sort_by_key(|it| it.len() > 1);
    let marks =
        marks.iter().take(MOST_MARKS).map(|it| format!("b\"{}\"", it.escape_ascii())).join(", ");
    let is_search = SEARCHES.iter().any(|it| name.contains(it)) && !name.contains("all");
    include_str!("text.py")
        .replace(
            "IS_SEARCH = False",
            if is_search { "IS_SEARCH = True" } else { "IS_SEARCH = False" },
        )
        .replace("ALPHABET = b\"\"", &format!("ALPHABET = b\"{alphabet}\""))
        .replace("IS_WIDE = True", if is_wide { "IS_WIDE = True" } else { "IS_WIDE = False" })
        .replacen("list[bytes] = []", &format!("list[bytes] = [{marks}]"), 1)
}

/// The hook's lines, which put each text in `made`. `dtype` names an argument's NumPy type.
pub(super) fn statements(texts: &[Text], dtype: impl Fn(&str) -> &'static str) -> Vec<String> {
    let Some(strictest) = texts.iter().map(|it| it.encoding).max() else { return Vec::new() };
    let kind = ["bytes", "c", "utf8"][strictest as usize];
    let given = texts.iter().filter_map(|it| {
        if let Length::Given(length, _) = &it.length { Some(length) } else { None }
    });
    let mut lines = vec![format!("texts = Texts(rng, min([{}]), \"{kind}\")", given.format(", "))];
    for Text { arg, length, is_list, .. } in
        texts.iter().sorted_by_key(|it| matches!(it.length, Length::Short(..)))
    {
        let view = format!(".view(\"{}\")", dtype(arg));
        match length {
            Length::Given(length, ends_in_nul) => {
                let room = if *ends_in_nul { format!("{length} + 1") } else { length.clone() };
                let value = match is_list {
                    true => format!("texts.several({length})"),
                    false => format!("texts.long({length}, {room})"),
                };
                lines.push(format!("made[\"{arg}\"] = {value}{view}"));
            }
            Length::Short(least, told) => {
                lines.push(format!("short = texts.short({least}, {SHORT_ROOM})"));
                lines.push(format!("made[\"{arg}\"] = short[0]{view}"));
                lines.extend(told.iter().map(|it| format!("made[\"{it}\"] = short[1]")));
            }
        }
    }
    lines
}

/// A constraint that gives two texts one length in some checks. The judge keeps sizes apart where it
/// may, and a comparison of texts would then hardly ever find them equal.
pub(super) fn sometimes_equal(
    texts: &[Text],
    sizes: &IndexMap<String, [i64; 2]>,
) -> Option<String> {
    let lengths = texts.iter().filter_map(|it| match &it.length {
        Length::Given(length, _) => sizes.get(length).filter(|it| it[0] < it[1]).and(Some(length)),
        Length::Short(..) => None,
    });
    let (one, other) = lengths.unique().next_tuple()?;
    Some(format!("{one} == {other} or {one} % 8 != 6 or {one} > 300"))
}

/// The bytes of a character or a short string in ASCII, unless it is a message or a format.
fn literal(token: &str) -> Option<Vec<u8>> {
    let quote = token.chars().next().filter(|it| ['\'', '"'].contains(it))?;
    let mut written = token.get(1..)?.strip_suffix(quote)?.bytes();
    let mut bytes = Vec::new();
    while let Some(byte) = written.next() {
        bytes.push(match (byte == b'\\').then(|| written.next()).flatten() {
            None => byte,
            Some(b'x') => {
                u8::from_str_radix(str::from_utf8(&[written.next()?, written.next()?]).ok()?, 16)
                    .ok()?
            }
            Some(quoted @ (b'\\' | b'\'' | b'"')) => quoted,
            Some(letter) => {
                [7, 8, 9, 10, 11, 12, 13][b"abtnvfr".iter().position(|it| *it == letter)?]
            }
        });
    }
    let is_prose =
        bytes.len() > 3 && (bytes.contains(&b' ') && bytes.iter().any(u8::is_ascii_alphabetic));
    let is_usable =
        (1..=LONGEST_MARK).contains(&bytes.len()) && bytes.is_ascii() && !bytes.contains(&0);
    (is_usable && !is_prose).then_some(bytes)
}
