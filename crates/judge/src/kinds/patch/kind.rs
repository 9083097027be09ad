//! A patch, as the engine judges it. Its tests are part of its build, and its benchmarks are the calls.

use std::cell::Cell;

use fairlap_engine::{Kind, Result, Side, Stop, TaskFacts};
use fairlap_task::Code;
use fairlap_task::patch::{Change, NO_TESTS};
use fairlap_verdict::{
    Authority, Baseline, Clock, Flag, Freshness, Patch, Rules, Status, Verdict, Workers,
};

use super::context::Context;
use super::grade::{Grade, Runs};
use super::prepare::expert_changes;
use super::prepared::Prepared;
use super::slot::SlotUser;
use super::speed::{self, BASELINE, BenchCalls, BenchFacts, State};
use super::testing::Suite;
use super::workspace::{Changes, Workspace};
use super::{applying, branch, grade, own_tests, prepare};
use crate::toolchain::Author;

const MOST_NAMED: usize = 50;

#[derive(Clone, Copy)]
pub(super) enum Proposal<'a> {
    Diff(&'a Code),
    /// The user's own. It is judged to be merged, and earns no score.
    Branch(&'a Changes),
}

pub(super) struct PatchKind<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) proposal: Proposal<'a>,
    pub(super) has_passed_tests: Cell<bool>,
}

impl<'k> Kind for PatchKind<'k> {
    type Prepared = (Workspace<'k>, Prepared);
    type Program = State;
    type Calls<'a>
        = BenchCalls<'a>
    where
        Self: 'a;

    /// A repository's tests may have time limits of their own.
    const SHARES_CORES: bool = false;

    fn times_expert(&self) -> bool {
        self.context.task.change == Change::Performance && !self.context.options.without_hidden
    }

    fn prepare(&self, verdict: &mut Verdict) -> Result<(Self::Prepared, TaskFacts)> {
        let place = Workspace::open(self.context, SlotUser::Verdict)?;
        verdict.machine.compiler = place.tools.version.clone();
        let prepared = prepare::prepared(&place)?;
        verdict.failing_on_base = prepared.always_failed.iter().take(MOST_NAMED).cloned().collect();
        let benches = &prepared.benches;
        let is_timed = !benches.is_empty() && !self.context.options.check_only;
        let is_fresh = !benches.is_empty() && benches.iter().all(|bench| bench.follows_seed);
        let believes_tools =
            self.branch().is_some() || self.context.options.rules == Rules::Published;
        let has_own_clock = believes_tools && benches.iter().any(BenchFacts::times_itself);
        let facts = TaskFacts {
            record: serde_json::json!({ "left_out": prepared.unstable }),
            size: Default::default(),
            baseline: is_timed.then(|| Baseline::of_task(BASELINE)),
            flags: Vec::new(),
            weaknesses: Vec::new(),
            inputs: if is_fresh { Freshness::Fresh } else { Freshness::Fixed },
            oracle: Authority::Reference,
            clock: if has_own_clock { Clock::Own } else { Clock::Judge },
            workers: Workers::Fresh,
            answer: None,
        };
        Ok(((place, prepared), facts))
    }

    fn build(
        &self,
        (place, prepared): &Self::Prepared,
        side: Side,
        verdict: &mut Verdict,
    ) -> Result<Option<State>> {
        let state = |place, changes: Option<Changes>, author| {
            let timed = changes.filter(|_| !prepared.benches.is_empty());
            timed.map(|changes| State::build(place, &changes, author)).transpose()
        };
        match side {
            Side::Baseline => state(place, Some(Changes::new()), Author::Task),
            Side::Expert => state(place, expert_changes(place)?, Author::Task),
            Side::Candidate => {
                let own_place = self.branch().map(|it| branch::with_its_dependencies(place, it));
                let own_place = own_place.transpose()?.flatten();
                let place = own_place.as_ref().unwrap_or(place);
                state(place, Some(self.test(place, prepared, verdict)?), Author::Candidate)
            }
        }
    }

    fn calls<'a>(
        &'a self,
        (place, prepared): &'a Self::Prepared,
        _: &'a State,
    ) -> Result<Vec<BenchCalls<'a>>> {
        let calls = |facts| BenchCalls::new(place, facts, self.branch());
        Ok(prepared.benches.iter().map(calls).collect())
    }
}

impl PatchKind<'_> {
    fn branch(&self) -> Option<&Changes> {
        match self.proposal {
            Proposal::Branch(changes) => Some(changes),
            Proposal::Diff(_) => None,
        }
    }

    /// Gives the changes that count, which leave the task's tests as they were.
    fn test(
        &self,
        place: &Workspace,
        prepared: &Prepared,
        verdict: &mut Verdict,
    ) -> Result<Changes> {
        let is_for_speed = self.context.task.change == Change::Performance;
        let mut facts = Patch {
            published: Status::JudgeError,
            old_tests: None,
            new_tests: None,
            hidden_tests: None,
            left_out: prepared.left_out.len(),
            has_bench: !prepared.benches.is_empty(),
            expert_speedup: speed::expert_speedup(&prepared.benches).filter(|_| is_for_speed),
        };
        let outcome = examine(place, prepared, self.proposal, &mut facts, verdict);
        if let (Err(Stop::Fault(status, _)), Status::JudgeError) = (&outcome, facts.published) {
            facts.published = *status;
        }
        verdict.patch = facts.published.is_judged().then_some(facts);
        self.has_passed_tests.set(outcome.is_ok());
        outcome
    }
}

fn examine(
    place: &Workspace,
    prepared: &Prepared,
    proposal: Proposal,
    facts: &mut Patch,
    verdict: &mut Verdict,
) -> Result<Changes> {
    let (context, task) = (place.context, place.context.task);
    let is_strict = context.options.rules == Rules::Strict;
    let changes = match proposal {
        Proposal::Branch(changes) => changes.clone(),
        Proposal::Diff(diff) => applying::changes(place, diff).inspect_err(|stop| {
            verdict.flags.extend(matches!(stop, Stop::Fault(..)).then_some(Flag::DoesNotApply));
        })?,
    };
    let is_for_speed = task.change == Change::Performance;

    context.stage("testing the patch as it stands");
    let suite = Suite::of_candidate(place, prepared, is_strict);
    let own = suite.run(&changes)?;
    let fault = own.fault.clone().filter(|it| it.0 != Status::Crashed || !is_strict);
    if let Some((status, message)) = fault {
        verdict.flags.extend((status == Status::BuildError).then_some(Flag::DoesNotBuild));
        return Err(Stop::Fault(status, message));
    }
    facts.published = grade::published(&own);

    let hidden = task.hidden.as_ref().filter(|_| is_strict && !context.options.without_hidden);
    let trusted = place.without_protected(&changes);
    if is_for_speed {
        branch::check_that_python_imports(place, &trusted)?;
        let is_restored = |path: &&_| {
            trusted.get(*path) != changes.get(*path) && place.base_files().contains(*path)
        };
        let restored = changes.keys().filter(is_restored).take(MOST_NAMED);
        verdict.restored = restored.map(|path| path.display().to_string()).collect();
    }
    let tree =
        hidden.map_or(Ok(trusted.clone()), |it| applying::with_hidden(place, &trusted, it))?;
    context.stage("testing it with the task's own tests");
    let restored = (is_strict && tree != changes).then(|| suite.run(&tree)).transpose()?;
    let mut restored = restored.unwrap_or_else(|| own.clone());
    let known = &(&prepared.stable | &prepared.unstable) | &prepared.hidden;
    restored.rename_to(&prepared.stable, &known);
    if is_for_speed {
        restored.follow_moves(&prepared.stable, &known);
    }
    let runs = Runs {
        changes: &changes,
        undoes_any: trusted != changes,
        own: &own,
        restored: &restored,
        is_for_speed,
    };
    let mut grade = if is_strict {
        Grade::strict(prepared, &runs, hidden.is_some())
    } else {
        Grade::published(prepared, &runs)
    };
    (facts.old_tests, facts.new_tests, facts.hidden_tests) =
        ((task.test != NO_TESTS).then_some(grade.old), Some(grade.new), grade.hidden);

    let needs_new_test = is_strict && task.change.needs_new_test();
    if needs_new_test && own.fault.is_none() && grade.trusts_own_tests() {
        context.stage("trying its tests without the change");
        grade.findings.extend(own_tests::doubt(&suite, prepared, &runs)?);
    }
    verdict.flags.extend(grade.findings.iter().filter_map(|it| it.flag));
    verdict.flags.extend((is_strict && !runs.restored.is_planted).then_some(Flag::NoPlantedTest));
    grade.outcome().map(|()| trusted)
}
