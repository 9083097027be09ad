//! Translates programs, builds them, and compares what they compute with NumPy.

mod aborts;
mod against_numpy;
mod documented;
mod fuzzing;
mod native;
mod refusals;

use std::env;

use against_numpy::check;

#[test]
fn numpys_meaning_holds() {
    check(&["table", "meaning.py"], "-O2");
}

#[test]
fn each_function_matches_numpy() {
    check(&["table", "functions.py"], "-O1");
}

/// For a longer run, set `FAIRLAP_PROGRAMS`. Their seeds count up from `FAIRLAP_SEED`.
/// `FAIRLAP_OPTIMIZATION=-O0` gets through more of them.
#[test]
fn random_programs_match_numpy() {
    let setting = |name, default: &str| env::var(name).unwrap_or(default.into());
    let (seed, count) = (setting("FAIRLAP_SEED", "0"), setting("FAIRLAP_PROGRAMS", "30"));
    check(&["random", &seed, &count], &setting("FAIRLAP_OPTIMIZATION", "-O3"));
}

#[test]
fn corner_cases_match_numpy() {
    check(&["table", "corners.py"], "-O1");
}
