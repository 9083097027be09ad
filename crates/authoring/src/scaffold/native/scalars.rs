//! Values for the integers that are no sizes, and which sizes may be 0.

use fairlap_task::prototype::Function;
use fairlap_task::prototype::tokens::{Token, enclosed, has, spell, text_at, tokenize};
use fairlap_task::{DType, PYTHON};

use crate::scaffold::draft::{Care, Draft, DraftArg};

const SEEDS: [&str; 9] =
    ["seed", "crc", "hash", "adler", "checksum", "salt", "state", "key", "bitlen"];
/// Timed sizes are seldom below this.
const SMALL_CHECKS: i64 = 300;
/// They need an element, or run once before they test.
const NEED_ONE: [&str; 7] =
    ["front", "back", "max_element", "min_element", "unwrap", "expect", "do"];

/// The tokens before and after each use of a name.
fn uses<'a>(name: &'a str, code: &'a [Token]) -> impl Iterator<Item = [&'a str; 4]> {
    let places = (0..code.len()).filter(move |at| code[*at].text == name);
    places.map(|at| {
        [at.wrapping_sub(2), at.wrapping_sub(1), at + 1, at + 2].map(|it| text_at(code, it))
    })
}

pub(super) fn all_values(arg: &mut DraftArg, reason: &str) {
    if let Some((_, most)) = arg.dtype.integer_limits() {
        arg.guesses.retain(|it| !it.starts_with("values"));
        arg.guess_range(0, most.min(i64::MAX.into()), reason);
    }
}

/// `code` is the function's body, and then all that it reaches.
pub(super) fn widen(draft: &mut Draft, function: &Function, code: &[Token], care: Care) {
    let sizes = draft.sizes.clone();
    let is_small = |it: &&mut DraftArg| {
        it.range == Some(["1", "7"].map(String::from)) && !sizes.contains_key(&it.name)
    };
    for arg in draft.args.iter_mut().filter(is_small) {
        let source = function
            .parameters
            .iter()
            .find(|it| arg.name.trim_end_matches('_') == it.name.trim_end_matches('_'));
        let Some(source) = source else { continue };
        let name = source.name.to_lowercase();
        let own_uses = || uses(&source.name, &function.body);
        let is_tested = |it: [&str; 4]| {
            matches!(
                it,
                ["if", "(", ")", _]
                    | [_, "!" | "&&" | "||", ")" | "&&" | "||" | "?" | ";", _]
                    | [_, _, "&&" | "||" | "?", _]
                    | [_, _, "==" | "!=" | "/=", "0"]
            )
        };
        let is_flag = own_uses().next().is_some() && own_uses().all(is_tested)
            || name.ends_with("flag")
            || ["is_", "use_", "has_"].iter().any(|it| name.starts_with(it));
        let is_step = uses(&source.name, code).any(|it| {
            matches!(
                it,
                [_, "/" | "%" | "+=" | "-=" | "/=", ..]
                    | [_, _, "-", _]
                    | ["step_by" | "chunks" | "windows" | "chunks_exact", ..]
            )
        });
        let is_bits = own_uses().any(|it| [">>", "^", "&"].contains(&it[2]) || it[1] == "^");
        let is_shift = own_uses().any(|it| ["<<", ">>"].contains(&it[1]));
        let is_seed = SEEDS.iter().any(|it| name.contains(it));
        let is_signed = arg.dtype.integer_limits().is_some_and(|it| it.0 < 0);
        let may_be_negative = own_uses()
            .any(|it| matches!(it, [_, _, "<" | ">=", "0"] | [_, _, "==" | "!=" | ">", "-"]));
        let default = spell(&source.default).replace(' ', "").parse::<i8>().ok();
        let (low, high, reason) = if is_flag {
            (0, 1, "as it is a flag")
        } else if source.any_sign && source.dtype == Some(DType::I8) {
            (32, 126, "as it is a character")
        } else if care == Care::Bold && !is_shift && (is_seed || is_bits && !is_step) {
            all_values(arg, "as its bits are what counts");
            continue;
        } else if care == Care::Cautious || is_step {
            (1, 7, "as it does not seem to be a size")
        } else {
            (-i8::from(is_signed && may_be_negative), 7, "as it does not seem to be a size")
        };
        arg.guesses.clear();
        match (default.filter(|it| is_signed || *it >= 0), sizes.keys().next()) {
            (Some(default), Some(size)) => {
                let (low, high) = (low.min(default), high.max(default));
                arg.guesses.push(format!(
                    "values {low} to {high} in small checks, and its default when timed"
                ));
                arg.range = Some(
                    [low, high]
                        .map(|end| format!("{end} if {size} < {SMALL_CHECKS} else {default}")),
                );
            }
            _ => arg.guess_range(low, high, reason),
        }
    }
}

/// Lowers a size's minimum to 0 where the code tests for that, or has nothing that needs an element.
/// `strings` are the arrays that end in a NUL.
pub(super) fn allow_empty(draft: &mut Draft, body: &[Token], strings: &[String]) {
    let mentions = |text: &String, size: &str| has(&tokenize(text, &PYTHON), size);
    let varying = draft.sizes.iter().filter(|(_, [low, high])| low != high).map(|it| it.0.clone());
    for size in Vec::from_iter(varying) {
        // Values that must be below it, or a constraint, need it to be more.
        let ends = draft
            .args
            .iter()
            .filter_map(|it| it.range.as_ref())
            .filter(|it| it[0] != it[1])
            .flatten();
        let is_bound =
            ends.chain(&draft.constraints).any(|it| mentions(it, &size) && it.contains(" - "));
        let arrays = Vec::from_iter(
            draft.args.iter().filter(|arg| arg.shape.iter().any(|it| mentions(it, &size))),
        );
        let shrinks = arrays.iter().any(|arg| arg.shape.iter().any(|it| it.contains('-')));
        if is_bound || shrinks || arrays.is_empty() || draft.min_sizes.contains_key(&size) {
            continue;
        }
        let copies = body.windows(3).filter(|it| it[1].text == "=" && it[2].text == size);
        let names = Vec::from_iter(copies.map(|it| it[0].text.as_str()).chain([size.as_str()]));
        let all_uses = || names.iter().flat_map(|name| uses(name, body));
        let is_asserted = (0..body.len()).any(|at| {
            let open = at + 1 + usize::from(text_at(body, at + 1) == "!");
            body[at].text.contains("assert")
                && !body[at].text.ends_with("_eq")
                && enclosed(body, open).0.iter().any(|it| names.contains(&it.text.as_str()))
        });
        let is_tested = all_uses().any(|it| {
            matches!(
                it,
                [_, _, "==" | "<=" | "!=" | ">", "0"]
                    | [_, _, "<" | "<=", "1" | "2"]
                    | [_, "!", ..]
                    | ["0", "==", ..]
            )
        });
        let reads_first = |arg: &&DraftArg| {
            !strings.contains(&arg.name)
                && uses(arg.name.trim_end_matches('_'), body).any(|it| {
                    matches!(
                        it,
                        [_, _, "[", "0" | "1"] | ["=", "*", ";" | ",", _] | [_, _, "(", "1"]
                    )
                })
        };
        let needs_one = all_uses().any(|it| {
            matches!(it, [_, "/" | "%" | "/=" | ")", ..] | ["/", "(", ..] | [_, _, "-", _])
        }) || arrays.iter().any(reads_first)
            || NEED_ONE.iter().any(|it| has(body, it)) && strings.is_empty();
        if !is_asserted && (is_tested || !needs_one) {
            draft.min_sizes.insert(size, 0);
        }
    }
}
