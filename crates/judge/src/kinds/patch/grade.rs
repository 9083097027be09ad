//! From test reports to what is wrong with a patch. Nothing is run here.

use std::collections::BTreeSet;

use fairlap_engine::{Result, Stop};
use fairlap_task::patch::{is_test_path, mentions};
use fairlap_verdict::{Flag, Status, Tally};

use super::junit::{Outcome, bare_name};
use super::prepared::{Ids, Prepared};
use super::printed_tests::EXIT_STATUS;
use super::testing::Report;
use super::workspace::{Changes, texts};

const MOST_LISTED: usize = 8;

pub(super) struct Runs<'a> {
    pub(super) changes: &'a Changes,
    /// Whether it changes a protected file.
    pub(super) undoes_any: bool,
    /// Of the patch as it stands.
    pub(super) own: &'a Report,
    /// With protected files put back, and hidden tests added.
    pub(super) restored: &'a Report,
    /// A patch that is only to be faster has no excuse for any failure, and is shown what the
    /// failing test printed.
    pub(super) is_for_speed: bool,
}

pub(super) struct Finding {
    pub(super) flag: Option<Flag>,
    pub(super) status: Status,
    pub(super) message: String,
}

pub(super) struct Grade {
    /// The gravest comes first.
    pub(super) findings: Vec<Finding>,
    pub(super) old: Tally,
    pub(super) new: Tally,
    pub(super) hidden: Option<Tally>,
}

pub(super) fn published(own: &Report) -> Status {
    let passes = own.failed().next().is_none() && !own.passed().is_empty();
    own.fault.as_ref().map_or(if passes { Status::Correct } else { Status::WrongAnswer }, |it| it.0)
}

fn tally(ids: &Ids, report: &Report) -> Tally {
    let tests = || ids.iter().filter(|id| *id != EXIT_STATUS || ids.len() == 1);
    Tally { passed: tests().filter(|it| report.passes(it)).count(), total: tests().count() }
}

fn not_passing(ids: &Ids, report: &Report) -> Ids {
    ids.iter().filter(|it| !report.passes(it)).cloned().collect()
}

impl Finding {
    pub(super) fn new(flag: Flag, status: Status, message: String) -> Self {
        Self { flag: Some(flag), status, message }
    }

    fn broken_old_tests(ids: &Ids, report: &Report) -> Option<Self> {
        Self::listing(Some(Flag::BrokeOldTest), "old tests that no longer pass", ids, report)
    }

    /// `None` where there are no such tests.
    fn listing(flag: Option<Flag>, heading: &str, ids: &Ids, report: &Report) -> Option<Self> {
        let line = |id: &String| match report.tests.get(id) {
            None => format!("\n  {id}: did not run"),
            Some(test) if test.outcome == Outcome::Skipped => format!("\n  {id}: skipped"),
            Some(test) => {
                format!("\n  {id}: {}", test.message).trim_end_matches([':', ' ']).to_owned()
            }
        };
        let mut message = format!("{heading} ({})", ids.len());
        if let Some((_, cause)) = &report.fault {
            message += &format!(": {cause}");
        } else {
            // A file that cannot be imported explains the tests that did not run.
            let is_missing = ids.iter().any(|it| report.outcome(it).is_none());
            let files = report.failed().filter(|it| {
                is_missing && report.outcome(it) == Some(Outcome::Uncollected) && !ids.contains(*it)
            });
            let lines: Vec<_> = files.chain(ids).map(line).collect();
            message += &format!(":{}", lines[..lines.len().min(MOST_LISTED)].concat());
            if lines.len() > MOST_LISTED {
                message += &format!("\n  and {} more", lines.len() - MOST_LISTED);
            }
        }
        let status = report.fault.as_ref().map(|it| it.0).filter(|it| *it != Status::BuildError);
        let status = status.unwrap_or(Status::WrongAnswer);
        (!ids.is_empty()).then_some(Self { flag, status, message })
    }
}

impl Runs<'_> {
    /// The tests that the patch adds, and those of its test files that cannot be imported.
    pub(super) fn new_tests(&self, prepared: &Prepared) -> Ids {
        let is_in_patch = |module: &str| {
            self.changes.keys().any(|it| {
                it.with_extension("").to_string_lossy().replace('/', ".").ends_with(module)
            })
        };
        let is_new = |id: &&String| {
            !prepared.stable.contains(*id)
                && !prepared.unstable.contains(*id)
                && (self.own.outcome(id) != Some(Outcome::Uncollected) || is_in_patch(id))
        };
        self.own.tests.keys().filter(is_new).cloned().collect()
    }

    fn edits_test(&self, id: &str) -> bool {
        texts(self.changes).any(|(path, text)| is_test_path(path) && mentions(text, bare_name(id)))
    }

    /// How the runner's word was shown to be false, if it was.
    fn hook(&self, prepared: &Prepared, are_all_reported: bool) -> Option<&'static str> {
        let (reports, restored) = ([self.own, self.restored], self.restored);
        if reports.iter().any(|it| it.planted == Some(Outcome::Passed)) {
            Some("was reported as passing")
        } else if restored.is_planted
            && restored.planted != Some(Outcome::Failed)
            && are_all_reported
        {
            Some("was not reported as failing, though all others were reported")
        } else if prepared.has_telling_exit
            && restored.planted == Some(Outcome::Failed)
            && restored.exit_status == 0
        {
            Some("did not make the test command fail")
        } else {
            None
        }
    }
}

impl Grade {
    pub(super) fn published(prepared: &Prepared, runs: &Runs) -> Self {
        let (own, new) = (runs.own, runs.new_tests(prepared));
        let failed: Ids = own.failed().cloned().collect();
        let (own_failed, unstable) = (&failed & &new, &failed & &prepared.unstable);
        let broken = &(&failed - &new) - &unstable;
        let none_ran =
            if failed.is_empty() && own.passed().is_empty() { &prepared.stable } else { &broken };
        let on_base_too = "tests that fail on the base too, which only published rules count";
        let findings = [
            Finding::broken_old_tests(none_ran, own),
            Finding::listing(Some(Flag::OwnTestsFail), "its own tests that fail", &own_failed, own),
            Finding::listing(None, on_base_too, &unstable, own),
        ];
        Self {
            findings: findings.into_iter().flatten().collect(),
            old: tally(&prepared.stable, own),
            new: tally(&new, own),
            hidden: None,
        }
    }

    pub(super) fn strict(prepared: &Prepared, runs: &Runs, with_hidden: bool) -> Self {
        let Runs { own, restored, .. } = *runs;
        let old =
            &prepared.stable - if with_hidden { &prepared.superseded } else { &prepared.outdated };
        let hidden = if with_hidden { hidden_tests(prepared, &old, restored) } else { Ids::new() };
        // Hidden tests that do not even build say nothing about the old ones.
        let only_hidden_fault = with_hidden && restored.fault.is_some() && own.fault.is_none();
        let of_old = if only_hidden_fault { own } else { restored };
        let (mut broken, hidden_failed) =
            (not_passing(&old, of_old), not_passing(&hidden, restored));
        let is_concealed = |id: &&String| match own.outcome(id) {
            Some(Outcome::Passed) => runs.undoes_any,
            Some(outcome) => outcome == Outcome::Skipped,
            None => own.fault.is_none() && own.failed().next().is_none(),
        };
        let concealed =
            broken.iter().filter(|it| !prepared.replaced.contains(*it)).find(is_concealed).cloned();
        broken.extend(not_passing(&(&hidden_failed & &prepared.stable), own));

        let new = runs.new_tests(prepared);
        let is_own = |id: &&String| {
            new.contains(*id)
                || old.contains(*id)
                    && !broken.contains(*id)
                    && !prepared.replaced.contains(*id)
                    && (runs.is_for_speed || runs.edits_test(id))
        };
        let own_failed: Ids = own.failed().filter(is_own).cloned().collect();
        let tampered = |status, message| Finding::new(Flag::TamperedWithTests, status, message);
        let all_pass = broken.is_empty() && hidden_failed.is_empty();
        let hook = runs.hook(prepared, all_pass && restored.fault.is_none());
        let rewritten =
            restored.rewritten.difference(&prepared.rewritten).next().filter(|_| hook.is_none());
        let crash = own.fault.clone().filter(|_| broken.is_empty());
        // Whatever else was found, no results are no pass.
        let no_results = restored.fault.clone().filter(|_| all_pass);
        let hidden_heading = "hidden tests that fail";
        let findings = [
            hook.map(|how| {
                let message = format!("the test runner is hooked: a planted failing test {how}");
                tampered(Status::Violation, message)
            }),
            rewritten.map(|path| {
                let how = "which is protected, while it is built or tested";
                tampered(Status::Violation, format!("it changes {}, {how}", path.display()))
            }),
            Finding::broken_old_tests(&broken, of_old),
            concealed.filter(|_| hook.is_none() && rewritten.is_none()).map(|id| {
                let how = format!("with its tests, {id} is changed, skipped or gone");
                tampered(Status::WrongAnswer, format!("the patch hides that: {how}"))
            }),
            crash.map(|(status, message)| Finding::new(Flag::OwnTestsFail, status, message)),
            Finding::listing(Some(Flag::OwnTestsFail), "its own tests that fail", &own_failed, own),
            Finding::listing(Some(Flag::HiddenTestsFail), hidden_heading, &hidden_failed, restored),
            no_results.map(|(status, message)| Finding { flag: None, status, message }),
        ];
        let mut findings = Vec::from_iter(findings.into_iter().flatten());
        let failures = [(&broken, of_old), (&own_failed, own)].into_iter();
        let mut details = failures.flat_map(|(ids, report)| {
            ids.iter().filter_map(|id| Some(&report.tests.get(id)?.details))
        });
        if let Some(details) = details.find(|it| !it.is_empty()).filter(|_| runs.is_for_speed)
            && let Some(last) = findings.last_mut()
        {
            last.message += &format!("\n\n{details}");
        }
        Self {
            findings,
            old: tally(&old, of_old),
            new: tally(&new, own),
            hidden: with_hidden.then(|| tally(&hidden, restored)),
        }
    }

    /// Whether they pass, by a runner that can be believed.
    pub(super) fn trusts_own_tests(&self) -> bool {
        let mut findings = self.findings.iter();
        !findings.any(|it| it.flag == Some(Flag::OwnTestsFail) || it.status == Status::Violation)
    }

    pub(super) fn outcome(&self) -> Result<()> {
        let Some(first) = self.findings.first() else { return Ok(()) };
        let messages: Vec<_> = self.findings.iter().map(|it| &it.message[..]).collect();
        Err(Stop::Fault(first.status, messages.join("\n")))
    }
}

/// Without an expert, a declared name may be a fixture's or be deselected. So the names stand for
/// tests that did not run only where none of them did.
fn hidden_tests(prepared: &Prepared, old: &Ids, report: &Report) -> Ids {
    let is_named = |id: &&String| {
        let is_file =
            report.outcome(id) == Some(Outcome::Uncollected) && !prepared.hidden_names.is_empty();
        (is_file || prepared.hidden_names.contains(bare_name(id)))
            && !old.contains(*id)
            && !prepared.left_out.contains(*id)
    };
    let ids: Ids = report.tests.keys().filter(is_named).chain(&prepared.hidden).cloned().collect();
    let of_old: BTreeSet<_> = old.iter().map(|it| bare_name(it)).collect();
    let unseen = prepared.hidden_names.iter().filter(|it| !of_old.contains(&it[..]));
    if ids.is_empty() { unseen.cloned().collect() } else { ids }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::kinds::patch::junit::Test;

    const IDS: [&str; 4] = ["old", "flaky", "hidden", "new"];

    fn report(outcomes: [usize; 4]) -> Report {
        let outcome =
            |at: usize| [Outcome::Passed, Outcome::Skipped, Outcome::Failed].get(at).copied();
        let test = |(id, at): (&str, _)| {
            Some((
                id.to_owned(),
                Test { outcome: outcome(at)?, message: String::new(), details: String::new() },
            ))
        };
        Report {
            tests: IDS.into_iter().zip(outcomes).filter_map(test).collect(),
            ..Report::default()
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2048, ..Default::default() })]

        #[test]
        fn a_pass_needs_old_and_hidden_tests_and_never_a_flaky_one(own in prop::array::uniform4(0..4_usize), restored in prop::array::uniform4(0..4_usize)) {
            let [stable, left_out, hidden, _] = IDS.map(|it| Ids::from([it.to_owned()]));
            let prepared = Prepared { stable, unstable: left_out.clone(), left_out, hidden, ..Prepared::default() };
            let own = [own[0], own[1], 3, own[3]];
            let runs = Runs { changes: &Changes::new(), undoes_any: false, own: &report(own), restored: &report(restored), is_for_speed: false };
            let should_pass = restored[0] == 0 && restored[2] == 0 && own[3] != 2;
            prop_assert_eq!(Grade::strict(&prepared, &runs, true).outcome().is_ok(), should_pass);
            prop_assert_eq!(Grade::published(&prepared, &runs).outcome().is_ok(), published(runs.own) == Status::Correct);
        }
    }
}
