//! What a pointer to bytes is for, and which parameter gives its length. Code walks bytes with
//! casts and cursors, so names tell more of them than indexes do.

use fairlap_task::prototype::tokens::{Token, enclosed, has, text_at};
use fairlap_task::prototype::{Form, Function, Parameter, Passing, Type};

use super::strings::is_scanned;

const BYTE_COUNTS: [&str; 6] = ["len", "size", "bytes", "cap", "sz", "max"];
const OUTPUTS: [&str; 7] = ["out", "dst", "dest", "res", "digest", "encoded", "target"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Buffer {
    /// With the position of its length.
    Counted(usize),
    /// It ends in a NUL.
    String,
    /// With the position of its capacity.
    Output(Option<usize>),
    /// An array of any numbers, whose end another pointer marks.
    Start,
    /// With the position of its start.
    End(usize),
}

pub(super) fn pointee(declared: &Type) -> Option<&Type> {
    match &declared.form {
        Form::Pointer(to) => Some(to),
        Form::Array(of, extent) if extent.is_empty() => Some(of),
        _ => None,
    }
}

fn is_bytes(parameter: &Parameter) -> bool {
    pointee(&parameter.declared).is_some_and(|it| match it.form {
        Form::Number(dtype) => dtype.bytes() == 1 && dtype != fairlap_task::DType::Bool,
        _ => matches!(it.form, Form::Char | Form::Void),
    })
}

pub(super) fn is_integer(parameter: &Parameter) -> bool {
    parameter.dtype.is_some_and(|it| it.float_part().is_none() && it.bytes() > 1)
}

pub(super) fn names_an_output(name: &str) -> bool {
    name == "to" || OUTPUTS.iter().any(|it| name.to_lowercase().contains(it))
}

pub(super) fn names_a_length(name: &str, takes_counts: bool) -> bool {
    let name = name.to_lowercase();
    let is_count = ["n", "l", "m"].contains(&&*name)
        || name.len() == 2 && name.starts_with('n')
        || ["count", "num", "n_"].iter().any(|it| name.contains(it));
    BYTE_COUNTS.iter().any(|it| name.contains(it)) || takes_counts && is_count
}

/// The position of the length of the array at `at`, other than those `taken`.
pub(super) fn length_of(
    function: &Function,
    at: usize,
    taken: &[usize],
    takes_counts: bool,
) -> Option<usize> {
    let is_length = |other: &usize| {
        let it = &function.parameters[*other];
        it.passing == Passing::Value && is_integer(it) && names_a_length(&it.name, takes_counts)
    };
    let lengths = Vec::from_iter((0..function.parameters.len()).filter(is_length));
    let name_at = |at: usize| function.parameters[at].name.to_lowercase();
    let is_about = |length: usize, array: usize| {
        let (length, array) = (name_at(length), name_at(array));
        let stem = array.trim_matches('_').get(..3).unwrap_or(&array);
        function.parameters.len() > 2
            && (length.starts_with(stem) || length.ends_with(&array))
            && !BYTE_COUNTS.contains(&&*length.replace("length", "len"))
    };
    let arrays = (0..function.parameters.len())
        .filter(|it| pointee(&function.parameters[*it].declared).is_some());
    let free = lengths.iter().copied().filter(|it| !taken.contains(it));
    let mut unclaimed =
        free.clone().filter(|length| !arrays.clone().any(|it| is_about(*length, it)));
    let only = unclaimed.clone().next().filter(|_| unclaimed.clone().count() == 1);
    free.clone().find(|it| is_about(*it, at)).or(unclaimed.find(|it| *it == at + 1)).or(only)
}

fn has_rows(name: &str, body: &[Token]) -> bool {
    let is_indexed = |at: &usize| text_at(body, *at) == name && text_at(body, at + 1) == "[";
    (0..body.len()).filter(is_indexed).any(|at| has(enclosed(body, at + 1).0, "*"))
}

/// For each parameter. `None` leaves it to its indexes.
pub(super) fn classify(
    function: &Function,
    code: &[Token],
    takes_counts: bool,
) -> Vec<Option<Buffer>> {
    let all = &function.parameters;
    let is_data = |it: &Parameter| {
        !matches!(it.declared.form, Form::Number(_) | Form::Char | Form::Choice(_))
    };
    let is_output = |at: usize| {
        let (it, name) = (&all[at], all[at].name.to_lowercase());
        let others = || all.iter().enumerate().filter(|other| other.0 != at).map(|other| other.1);
        let has_input =
            others().any(|it| is_data(it) && (it.read_only || it.passing != Passing::Pointer));
        let is_named_so = names_an_output(&name);
        let is_sized_alone =
            !others().any(is_data) && length_of(function, at, &[], takes_counts).is_some();
        let is_untouched = !is_scanned(&it.name, &function.body)
            && name.starts_with("buf")
            && !others().any(is_data)
            && all.len() > 1;
        let is_updated = ["data", "str", "text", "in", "src", "s", "json"]
            .iter()
            .any(|it| name == *it || it.len() > 2 && name.starts_with(it));
        !it.read_only
            && !is_sized_alone
            && (is_named_so || is_untouched || has_input && !is_updated)
    };
    // An image, say: its sizes multiply.
    let sizes = all.iter().filter(|it| it.passing == Passing::Value && is_integer(it));
    let has_plain_length = sizes.clone().any(|it| it.name.to_lowercase().contains("len"));
    let is_grid = |at: &usize| {
        !has_plain_length
            && sizes.clone().next().is_some()
            && has_rows(&all[*at].name, &function.body)
    };
    let buffers = (0..all.len()).filter(|at| is_bytes(&all[*at]) && !is_grid(at));
    let (outputs, inputs): (Vec<_>, Vec<_>) = buffers.partition(|at| is_output(*at));
    let (mut found, mut taken) = (vec![None; all.len()], Vec::new());
    for at in inputs {
        let is_string = is_scanned(&all[at].name, code);
        let length =
            length_of(function, at, &[], takes_counts).filter(|it| !is_string || *it == at + 1);
        taken.extend(length);
        let bounds_a_loop =
            sizes.clone().any(|it| names_a_length(&it.name, true)) && outputs.is_empty();
        found[at] = length
            .map(Buffer::Counted)
            .or((is_string || all[at].any_sign && !bounds_a_loop).then_some(Buffer::String));
    }
    for at in outputs {
        // Where the inputs are no bytes, a plain length is theirs.
        let has_others =
            all.iter().any(|it| pointee(&it.declared).is_some() && it.read_only && !is_bytes(it));
        let is_own = |length: &usize| !has_others || all[*length].name.contains(&all[at].name);
        let capacity = length_of(function, at, &taken, takes_counts).filter(is_own);
        taken.extend(capacity);
        found[at] = Some(Buffer::Output(capacity));
    }
    found
}
