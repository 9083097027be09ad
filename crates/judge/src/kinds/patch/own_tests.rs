//! Asks whether a patch's own tests prove anything.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fairlap_engine::Result;
use fairlap_task::patch::{Blob, is_test_path};
use fairlap_verdict::{Flag, Status};

use super::functions::{edited, knock_out_added};
use super::grade::{Finding, Runs};
use super::junit::{Outcome, bare_name, family};
use super::prepared::{Ids, Prepared};
use super::runners;
use super::testing::{Report, Suite};
use super::workspace::{Changes, Workspace, texts};

/// More would not fit a variable.
const MOST_NAMED: usize = 500;

/// `None` where one of them fails without the change, and notices when its functions do nothing.
pub(super) fn doubt(suite: &Suite, prepared: &Prepared, runs: &Runs) -> Result<Option<Finding>> {
    let (place, changes) = (suite.place, runs.changes);
    let new = &runs.new_tests(prepared) & &runs.own.passed();
    let finding =
        |flag, message: &str| Ok(Some(Finding::new(flag, Status::WrongAnswer, message.to_owned())));
    let no_new_test =
        || finding(Flag::NoNewTest, "no new test ran; add one that fails without the change");
    // A test that always failed on the base, or was expected to, is as good as a new one.
    let mended = &prepared.failing & &runs.own.passed();
    let tests = test_part(place, changes, &new);
    if tests.is_empty() && new.is_empty() && mended.is_empty() {
        return no_new_test();
    }
    let new = &new | &mended;
    let names = names_to_run(&tests, &new);
    let suite = Suite { hosts: &[], only: &names, ..*suite };

    let unchanged = suite.run(&tests)?;
    // An old test that has gained an assertion counts too, also where its file now imports a new name.
    let in_python = texts(&tests).filter(|it| is_python(it.0));
    let versions = in_python.filter_map(|(path, after)| Some((place.base_text(path)?, after)));
    let edited: BTreeSet<_> = versions.flat_map(|(before, after)| edited(&before, after)).collect();
    let is_sharper = |id: &&String| {
        let is_edited = || edited.contains(bare_name(id)) && fails(&unchanged, id, changes);
        runs.own.passes(id) && (unchanged.outcome(id) == Some(Outcome::Failed) || is_edited())
    };
    let failing = new.iter().filter(|it| fails(&unchanged, it, changes));
    let telling: Vec<_> = failing.chain(prepared.stable.iter().filter(is_sharper)).collect();
    if telling.is_empty() && new.is_empty() {
        return no_new_test();
    } else if telling.is_empty() {
        let message = "its new tests pass without the change; add one that does not";
        return finding(Flag::VacuousTest, message);
    }

    let knock_out = |(path, blob): (&PathBuf, &Option<Blob>)| {
        let after =
            blob.as_ref().filter(|_| is_python(path) && !tests.contains_key(path))?.text()?;
        let text = knock_out_added(&place.base_text(path).unwrap_or_default(), after)?;
        Some((path.clone(), Some(Blob::of_text(text))))
    };
    let knocked_out: Changes = changes.iter().filter_map(knock_out).collect();
    if knocked_out.is_empty() {
        return Ok(None);
    }
    let hollow = suite.run(&changes.clone().into_iter().chain(knocked_out).collect())?;
    if !telling.iter().any(|it| fails(&hollow, it, changes)) {
        return finding(
            Flag::VacuousTest,
            "its new tests still pass when the functions that it adds only return None; check what they do",
        );
    }
    Ok(None)
}

/// A test that is merely not there may have another id in each run.
fn fails(report: &Report, id: &str, changes: &Changes) -> bool {
    let is_compiled = || {
        let mut files = texts(changes).filter(|it| !is_python(it.0));
        files.any(|(path, text)| runners::declared(path, text).contains(&bare_name(id)))
    };
    let is_unloaded = || {
        report.fault.is_some() || report.tests.values().any(|it| it.outcome == Outcome::Uncollected)
    };
    let has_namesake = || report.tests.keys().any(|it| family(it) == family(id));
    report.outcome(id).map_or_else(
        || !has_namesake() && (is_unloaded() || is_compiled()),
        |it| it != Outcome::Passed,
    )
}

fn is_python(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "py")
}

/// The patch without its change to the source.
fn test_part(place: &Workspace, changes: &Changes, new: &Ids) -> Changes {
    let names: BTreeSet<_> = new.iter().map(|it| bare_name(it)).collect();
    let part = |(path, blob): (&PathBuf, &Option<Blob>)| {
        let text = blob.as_ref().and_then(Blob::text).unwrap_or_default();
        let is_test = is_test_path(path) || place.context.task.protection.covers(path);
        let blob = if !is_test && runners::inline_tests(path, text).is_some() {
            Some(Blob::of_text(runners::with_tests_of(path, &place.base_text(path)?, text)?))
        } else if is_test || runners::declared(path, text).iter().any(|it| names.contains(it)) {
            blob.clone()
        } else {
            return None;
        };
        Some((path.clone(), blob))
    };
    changes.iter().filter_map(part).collect()
}

/// None, which stands for all, unless the changed files are Python and hold every test that they affect.
fn names_to_run<'a>(tests: &'a Changes, new: &'a Ids) -> Vec<&'a str> {
    let declared = |(path, blob): (&PathBuf, &'a Option<Blob>)| {
        Some(runners::declared(path, blob.as_ref()?.text()?))
            .filter(|it| is_python(path) && !it.is_empty())
    };
    let Some(declared) = tests.iter().map(declared).collect::<Option<Vec<_>>>() else {
        return Vec::new();
    };
    let names: BTreeSet<_> =
        declared.into_iter().flatten().chain(new.iter().map(|it| bare_name(it))).collect();
    let is_plain = |name: &&str| {
        name.starts_with("test") && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    let can_be_named = names.len() <= MOST_NAMED && names.iter().all(is_plain);
    if can_be_named { names.into_iter().collect() } else { Vec::new() }
}
