//! Which function of the user's file to judge, and whether it can be.

use std::path::Path;

use fairlap_task::prototype::tokens::has;
use fairlap_task::prototype::{Function, Parameter, Passing};
use fairlap_task::text::file_stem;
use fairlap_task::{Error, Result, listed};

/// How the functions of a test harness tend to start.
const HARNESS_WORDS: [&str; 12] = [
    "init", "fill", "print", "check", "test", "bench", "rand", "verify", "dump", "time", "load",
    "inputs",
];

/// The named function, else the likeliest, with a note if there was a choice.
pub(super) fn choose<'a>(
    functions: &[&'a Function],
    symbol: Option<&str>,
    path: &Path,
) -> Result<(&'a Function, Option<String>)> {
    let names = || functions.iter().map(|it| &it.name);
    if let Some(symbol) = symbol {
        let is_named = |it: &&&Function| {
            let path = format!("::{}::{}{}", it.namespaces.join("::"), it.qualifier, it.name);
            path.ends_with(&format!("::{symbol}")) || it.symbol.as_deref() == Some(symbol)
        };
        let exact = functions.iter().filter(is_named).min_by_key(|it| !it.qualifier.is_empty());
        let found =
            exact.or_else(|| functions.iter().find(|it| it.name.eq_ignore_ascii_case(symbol)));
        return found.map(|it| (*it, None)).ok_or_else(|| {
            let remedy = format!("name one that the file defines: {}", listed(names()));
            let error = Error::new(format!("no function `{symbol}`"), remedy);
            error.suggest(symbol, names()).at(path, 1)
        });
    }
    let is_harness =
        |function: &Function| HARNESS_WORDS.iter().any(|word| function.name.starts_with(word));
    let takes_array =
        |function: &Function| function.parameters.iter().any(|it| it.passing != Passing::Value);
    let candidates: Vec<_> = functions.iter().copied().filter(|it| it.name != "main").collect();
    let merit = |function: &&Function| {
        let others = candidates.iter().filter(|it| it.name != function.name);
        let mut callers = others.filter(|it| takes_array(it) && !is_harness(it));
        (
            function.name == "kernel",
            !function.is_method,
            takes_array(function),
            !function.parameters.is_empty(),
            !callers.any(|it| has(&it.body, &function.name)),
            function.name == file_stem(path),
            !is_harness(function),
            !function.is_private,
            function.body.len(),
        )
    };
    let Some(best) = candidates.iter().copied().max_by_key(merit) else {
        let remedy = "put the work in a function that takes its arrays and sizes as parameters";
        return Err(Error::new("the file defines no function to judge", remedy).at(path, 1));
    };
    let others: Vec<_> =
        candidates.iter().map(|it| &it.name).filter(|it| **it != best.name).collect();
    let note = || format!("chose `{}` over {}; --symbol names another", best.name, listed(&others));
    Ok((best, (!others.is_empty()).then(note)))
}

/// Refuses what the C ABI cannot carry.
pub(super) fn check_fortran(function: &Function) -> Result<()> {
    let name = &function.name;
    let wrap = "declare it with a numeric type and explicit extents, such as real(8) :: a(n)";
    let is_unknown = |it: &&Parameter| it.dtype.is_none() || it.passing == Passing::Unknown;
    if let Some(Parameter { spelling, .. }) = function.parameters.iter().find(is_unknown) {
        return Err(Error::new(format!("cannot make values for `{spelling}` of `{name}`"), wrap));
    }
    if function.result.iter().any(|it| it.dtype.is_none() || it.passing != Passing::Value) {
        let remedy = "write the result to an array that it is given";
        return Err(Error::new(format!("`{name}` returns something other than a number"), remedy));
    }
    let is_output = |it: &Parameter| it.passing != Passing::Value && !it.read_only;
    if function.result.is_none() && !function.parameters.iter().any(is_output) {
        let remedy = "return the result, or write it through a parameter";
        return Err(Error::new(format!("`{name}` has no output"), remedy));
    }
    Ok(())
}
