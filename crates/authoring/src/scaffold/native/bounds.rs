//! A pointer that marks the end of another's array, as in `f(begin, end)`.

use fairlap_task::prototype::tokens::{Token, enclosed, text_at};
use fairlap_task::prototype::{Form, Function, Parameter};
use fairlap_task::{Error, Language, RUST, Result};

use super::buffers::{Buffer, is_integer, names_a_length, pointee};
use super::strings::is_scanned;

const ENDS: [&str; 4] = ["end", "last", "stop", "limit"];
const STARTS: [&str; 4] = ["begin", "start", "first", "base"];

fn is_named(parameter: &Parameter, words: &[&str]) -> bool {
    let name = parameter.name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '_');
    let name = name.strip_suffix("ptr").or(name.strip_suffix("Ptr")).unwrap_or(name);
    let name = name.trim_end_matches('_');
    // The last word of `src_end` or `srcEnd`, but not of `dividend`.
    let start = name.rfind(|it: char| it == '_' || it.is_uppercase()).unwrap_or(0);
    let word = name[start..].trim_start_matches('_').to_lowercase();
    let is_near = |it: &&str| {
        word == **it
            || word == format!("{it}p")
            || ["p", "i", "o"].iter().any(|mark| word == format!("{mark}{it}"))
    };
    words.iter().any(is_near)
}

/// Whether a loop tests another pointer against it, with one of these operators.
fn bounds_a_loop(name: &str, body: &[Token], operators: &[&str]) -> bool {
    let loops = (0..body.len()).filter(|at| ["for", "while"].contains(&text_at(body, *at)));
    loops.map(|at| enclosed(body, at + 1).0).any(|head| {
        (1..head.len()).any(|at| {
            head[at].text == name
                && operators.contains(&text_at(head, at - 1))
                && ["", ";", "&&", ")", "-"].contains(&text_at(head, at + 1))
        })
    })
}

fn is_end(function: &Function, at: usize) -> bool {
    let (all, body) = (&function.parameters, &function.body);
    let name = all[at].name.as_str();
    let uses = (0..body.len()).filter(|at| body[*at].text == name);
    let uses = uses.map(|at| [at.wrapping_sub(1), at + 1, at + 2].map(|it| text_at(body, it)));
    let is_indexed = uses.clone().any(|it| it[1] == "[" && it[2] != "-");
    let is_read = uses.clone().any(|it| it[0] == "*" || it[1] == "->");
    let has_length = all.iter().any(|it| {
        pointee(&it.declared).is_none() && is_integer(it) && names_a_length(&it.name, true)
    });
    let is_subtracted = uses
        .clone()
        .any(|it| it[0] != "*" && it[1] == "-" && all[..at].iter().any(|p| p.name == it[2]));
    let is_bound = bounds_a_loop(name, body, &["<", "<=", "!="]) || is_subtracted;
    let is_named_so = is_named(&all[at], &ENDS);
    let follows_a_start = all[..at].iter().any(|it| is_named(it, &STARTS)) || !has_length;
    pointee(&all[at].declared).is_some()
        && !is_indexed
        && !is_scanned(name, body)
        && match is_bound {
            // A cursor that starts from it may be walking back to it.
            true => is_named_so || !has_length && !uses.clone().any(|it| it[0] == "="),
            false => is_named_so && !is_read && follows_a_start,
        }
}

/// Marks each pair in `buffers`. Taken apart, the two would point into unrelated arrays.
pub(super) fn pair(
    function: &Function,
    language: &Language,
    buffers: &mut [Option<Buffer>],
) -> Result<()> {
    let all = &function.parameters;
    let target = |at: usize| pointee(&all[at].declared);
    for end in (0..all.len()).filter(|at| is_end(function, *at)) {
        let is_alike =
            |at: &usize| target(*at).map(|it| &it.name) == target(end).map(|it| &it.name);
        if !(0..all.len()).any(|at| at != end && is_alike(&at)) {
            continue;
        }
        let mut earlier = (0..end).rev().filter(is_alike);
        let is_free = |at: &usize| !matches!(buffers[*at], Some(Buffer::End(_)));
        let start = earlier.next().filter(is_free);
        let has_middle =
            earlier.next().filter(is_free).is_some_and(|it| is_named(&all[it], &STARTS));
        let is_flat =
            target(end).is_some_and(|it| it.dtype().is_some() || matches!(it.form, Form::Void));
        let is_inclusive = !is_named(&all[end], &["end"])
            && bounds_a_loop(&all[end].name, &function.body, &["<="]);
        let Some(start) =
            start.filter(|_| is_flat && !has_middle && !is_inclusive && *language != RUST)
        else {
            return Err(Error::new(
                format!(
                    "`{}` seems to point into another argument of `{}`",
                    all[end].name, function.name
                ),
                "add a function to the file that takes an array and its length, and calls it; name that with --symbol",
            ));
        };
        (buffers[start], buffers[end]) = (Some(Buffer::Start), Some(Buffer::End(start)));
    }
    Ok(())
}
