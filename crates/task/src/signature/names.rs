//! Parameter names that each language accepts.

use super::Slot;
use crate::{FORTRAN, Language, RUST};

const C_FAMILY: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch \
    char class compl complex concept const consteval constexpr constinit continue decltype \
    default delete do double else enum errno explicit export extern false float for friend goto \
    if inline int linux long mutable namespace new noexcept not not_eq nullptr operator or or_eq \
    private protected public register requires restrict return short signed sizeof static std \
    struct switch template this throw true try typedef typeid typename typeof union unix \
    unsigned using virtual void volatile while xor xor_eq I NULL";
const RUST_WORDS: &str = "_ abstract as async await become box break const continue crate do dyn \
    else enum extern false final fn for gen if impl in let loop macro match mod move mut \
    override priv pub ref return self Self static struct super trait true try type typeof \
    unsafe unsized use virtual where while yield None Some Ok Err";
const PYTHON_WORDS: &str = "False None True and as assert async await break class continue def \
    del elif else except finally for from global if import in is lambda nonlocal not or pass \
    raise return try while with yield";
const LONGEST_IN_FORTRAN: usize = 63;

pub fn is_python_keyword(name: &str) -> bool {
    PYTHON_WORDS.split(' ').any(|word| word == name)
}

pub(super) fn is_reserved(name: &str, language: &Language) -> bool {
    if *language == FORTRAN {
        // It has no keywords, but these are in scope in our procedure.
        let name = name.to_lowercase();
        let kinds =
            ["c_int", "c_double", "c_float", "c_bool", "c_long", "c_char", "c_ptr", "c_loc"];
        return ["min", "max", "iso_c_binding"].contains(&name.as_str())
            || kinds.iter().any(|kind| name.starts_with(kind) && !name.ends_with('_'));
    }
    let words = if *language == RUST { RUST_WORDS } else { C_FAMILY };
    words.split(' ').any(|word| word == name)
}

/// Fortran's names start with a letter, and are short.
pub(super) fn fit_for_fortran(name: &str, room: usize) -> String {
    let prefix = if name.starts_with('_') { "f" } else { "" };
    prefix.chars().chain(name.chars()).take(LONGEST_IN_FORTRAN - room).collect()
}

/// A name for each slot: its own, with underscores added until nothing clashes.
pub(super) fn usable(slots: &[Slot], language: &Language, function: &str) -> Vec<String> {
    let fortran = *language == FORTRAN;
    let same = |left: &str, right: &str| {
        if fortran { left.eq_ignore_ascii_case(right) } else { left == right }
    };
    let mut names: Vec<String> = Vec::new();
    for slot in slots {
        let mut name = if fortran { fit_for_fortran(&slot.name, 4) } else { slot.name.clone() };
        while is_reserved(&name, language)
            || same(&name, function)
            || names.iter().any(|it| same(it, &name))
        {
            name.push('_');
        }
        names.push(name);
    }
    names
}
