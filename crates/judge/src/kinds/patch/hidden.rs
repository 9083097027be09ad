//! Finds out which tests `hidden.patch` adds, and which of the base's it replaces.

use fairlap_engine::{Result, Stop};
use fairlap_task::Code;
use fairlap_task::patch::mentions;
use fairlap_verdict::Status;

use super::junit::{Outcome, bare_name};
use super::prepared::{Ids, Prepared};
use super::testing::{Report, Suite, with_results};
use super::workspace::{Changes, Workspace, texts};
use super::{applying, runners};

pub(super) fn study(
    place: &Workspace,
    found: &mut Prepared,
    diff: &Code,
    expert: Option<&Changes>,
) -> Result<()> {
    let hidden = applying::with_hidden(place, &Changes::new(), diff)?;
    let on_base = run(place, found, &hidden)?;
    let rewritten = |path| {
        let before = place.base_text(path)?;
        (!only_adds(&before, &place.text(&hidden, path).unwrap_or_default())).then_some(before)
    };
    let rewritten: Vec<_> = hidden.keys().map(AsRef::as_ref).filter_map(rewritten).collect();
    let is_replaced = |id: &&String| {
        on_base.outcome(id) == Some(Outcome::Failed)
            || rewritten.iter().any(|it| mentions(it, bare_name(id)))
    };
    found.replaced = found.stable.iter().filter(is_replaced).cloned().collect();
    found.superseded = &found.replaced - &on_base.passed();
    found.outdated = found.replaced.clone();
    match expert {
        Some(expert) => by_expert(place, found, diff, &hidden, expert)?,
        None => by_declarations(found, &hidden, &on_base),
    }
    let is_known = |name: &str| found.stable.iter().any(|it| bare_name(it) == name);
    if found.hidden.is_empty() && found.hidden_names.is_empty() && !declared(&hidden).all(is_known)
    {
        let cause = "none of those that hidden.patch adds runs and passes with expert.patch; see that `test` selects them";
        return Err(Stop::Fault(Status::WrongAnswer, cause.to_owned()));
    }
    Ok(())
}

fn run(place: &Workspace, found: &mut Prepared, changes: &Changes) -> Result<Report> {
    let report = Suite::of_task(place).run(changes)?;
    found.test_time = found.test_time.max(report.time);
    found.rewritten.extend(report.rewritten.clone());
    Ok(report)
}

fn declared(hidden: &Changes) -> impl Iterator<Item = &str> {
    texts(hidden).flat_map(|(path, text)| runners::declared(path, text))
}

fn new_in(report: &Report, found: &Prepared) -> Ids {
    let is_new = |id: &&String| !found.stable.contains(*id) && !found.left_out.contains(*id);
    report.tests.keys().filter(is_new).cloned().collect()
}

fn by_declarations(found: &mut Prepared, hidden: &Changes, on_base: &Report) {
    let skipped = on_base.tests.iter().filter(|it| it.1.outcome == Outcome::Skipped);
    found.left_out.extend(skipped.map(|it| it.0.clone()));
    let is_wanted = |name: &&str| !found.left_out.iter().any(|it| bare_name(it) == *name);
    found.hidden_names = declared(hidden).filter(is_wanted).map(String::from).collect();
    found.hidden = new_in(on_base, found);
    found.hidden.retain(|it| on_base.outcome(it) != Some(Outcome::Uncollected));
}

fn by_expert(
    place: &Workspace,
    found: &mut Prepared,
    diff: &Code,
    hidden: &Changes,
    expert: &Changes,
) -> Result<()> {
    let tree = applying::with_hidden(place, expert, diff)?;
    let first = with_results(run(place, found, &tree)?)?;
    let passed = &first.passed() & &with_results(run(place, found, &tree)?)?.passed();
    found.superseded.extend(&found.replaced - &passed);
    if !found.replaced.is_empty() {
        let still_true = run(place, found, expert)?.passed();
        found.outdated = &found.replaced - &still_true;
    }
    let names =
        |changes: &Changes, id: &str| texts(changes).any(|(_, text)| mentions(text, bare_name(id)));
    let is_hidden = |id: &&String| match (found.stable.contains(*id), found.unstable.contains(*id))
    {
        (true, _) => found.superseded.contains(*id),
        // One that is flaky on the base may have passed by luck.
        (_, true) => names(hidden, id) && found.failing.contains(*id),
        _ => names(hidden, id) || !names(expert, id),
    };
    found.hidden = passed.iter().filter(is_hidden).cloned().collect();
    let unmet = &new_in(&first, found) - &passed;
    if let Some(id) = unmet.first().filter(|_| found.hidden.is_empty()) {
        let cause = format!("expert.patch passes none of them; {id}: {}", first.tests[id].message);
        return Err(Stop::Fault(Status::WrongAnswer, cause));
    }
    found.left_out = &(&found.left_out | &unmet) - &found.hidden;
    Ok(())
}

/// Whether every line is still there, in its order.
fn only_adds(before: &str, after: &str) -> bool {
    let mut rest = after.lines();
    before.lines().all(|line| rest.any(|it| it == line))
}
