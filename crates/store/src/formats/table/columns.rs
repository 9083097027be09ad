//! The columns that an import knows, by how their cells are read.

pub(super) const REQUIRED: [&str; 3] = ["setup", "task", "status"];
pub(super) const COUNTS: [&str; 7] = [
    "repeat",
    "turn",
    "tokens_input",
    "tokens_cache_read",
    "tokens_cache_write",
    "tokens_output",
    "tokens_ideally_cached",
];
pub(super) const MEASURES: [&str; 8] = [
    "baseline_ns",
    "expert_ns",
    "candidate_ns",
    "speedup",
    "low",
    "high",
    "spend",
    "agent_seconds",
];
/// Kept as they are, like any column that is not ours.
pub(super) const TEXTS: [&str; 7] =
    ["model", "provider", "size", "machine", "ending", "labels", "used"];
/// Each is read in a way of its own.
const OTHERS: [&str; 8] =
    ["family", "category", "language", "device", "rules", "flags", "finding", "message"];

fn all() -> impl Iterator<Item = &'static str> {
    REQUIRED.into_iter().chain(COUNTS).chain(MEASURES).chain(TEXTS).chain(OTHERS)
}

pub(super) fn is_ours(name: &str) -> bool {
    all().any(|it| it == name)
}

/// Case, spaces and punctuation do not matter.
pub(super) fn is_spelling_of(cell: &str, name: &str) -> bool {
    let letters =
        |text| str::chars(text).filter(|it| it.is_alphanumeric()).map(|it| it.to_ascii_lowercase());
    letters(cell).eq(letters(name))
}

pub(super) fn ours(cell: &str) -> Option<&'static str> {
    all().find(|it| is_spelling_of(cell, it))
}
