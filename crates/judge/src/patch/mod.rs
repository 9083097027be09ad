//! Judges a diff by a repository's tests. `docs/patches.md` describes how.

mod applying;
mod bench;
mod functions;
mod grade;
mod hidden;
mod junit;
mod mirror;
mod own_tests;
mod prepare;
mod runners;
mod slot;
mod testing;
mod workspace;

use std::time::Instant;

use fairlap_task::patch::Change;
use fairlap_task::{DIFF, Repository};
use grade::{Grade, Runs};
use prepare::Prepared;
pub(crate) use slot::{Slot, Tenant};
use testing::Suite;
use workspace::Job;
pub(crate) use workspace::{REPOSITORY, Workspace};

use crate::inspect::perf::Perf;
use crate::steps::take_cores;
use crate::stop::{Result, Stop, unless_fault};
use crate::toolchain::Author;
use crate::{
    Candidate, Flag, Freshness, Judgement, Options, Patch, Progress, Rules, SizeChoice, Status,
    Verdict,
};

pub(crate) type Context<'a> = crate::context::Context<'a, &'a Repository>;

/// Fills in the verdict as far as judging gets.
pub(crate) fn assess(
    context: &Context,
    candidate: &Candidate,
    judgement: &mut Judgement,
) -> Result<()> {
    let (task, verdict) = (context.kernel, &mut judgement.verdict);
    if *candidate.language != DIFF {
        return Err(Stop::usage(format!(
            "this task takes a diff, not {}; name a file that ends in .diff or .patch",
            candidate.language.title
        )));
    }
    check_options(context.options)?;
    verdict.evidence.inputs = Freshness::Fixed;
    let (_cores, started) = (take_cores(context)?, Instant::now());
    let place = Workspace::open(context, Tenant::Verdict)?;
    verdict.machine.compiler = place.tools.version.clone();
    let prepared = prepare::prepared(&place)?;
    verdict.seconds.prepare = started.elapsed().as_secs_f64();
    judgement.prepared = Some(serde_json::json!({ "left_out": prepared.unstable }));

    let mut facts = Patch {
        published: Status::JudgeError,
        old_tests: None,
        new_tests: None,
        hidden_tests: None,
        left_out: prepared.left_out.len(),
        has_bench: task.bench.is_some(),
    };
    let outcome = examine(&place, &prepared, &candidate.source, &mut facts, verdict);
    if let (Err(Stop::Fault(status, _)), Status::JudgeError) = (&outcome, facts.published) {
        facts.published = *status;
    }
    verdict.patch = facts.published.is_judged().then_some(facts);
    outcome
}

fn examine(
    place: &Workspace,
    prepared: &Prepared,
    diff: &str,
    facts: &mut Patch,
    verdict: &mut Verdict,
) -> Result<()> {
    let (context, task) = (place.context, place.context.kernel);
    let stage = |text: &str| (context.progress)(Progress::Stage(text));
    let is_strict = context.options.rules == Rules::Strict;
    let changes = applying::changes(place, diff).inspect_err(|stop| {
        verdict.flags.extend(matches!(stop, Stop::Fault(..)).then_some(Flag::DoesNotApply));
    })?;

    stage("testing the patch as it stands");
    let suite = Suite::of_candidate(place, prepared, is_strict);
    let own = suite.run(&changes)?;
    if let Some((status, message)) =
        own.fault.clone().filter(|it| it.0 != Status::Crashed || !is_strict)
    {
        verdict.flags.extend((status == Status::BuildError).then_some(Flag::DoesNotBuild));
        return Err(Stop::Fault(status, message));
    }
    facts.published = grade::published(&own);

    let hidden = task.hidden.as_deref().filter(|_| is_strict && !context.options.without_hidden);
    let trusted = place.without_protected(&changes);
    let tree =
        hidden.map_or(Ok(trusted.clone()), |it| applying::with_hidden(place, &trusted, it))?;
    stage("testing it with the task's own tests");
    let restored = (is_strict && tree != changes).then(|| suite.run(&tree)).transpose()?;
    let runs = Runs {
        changes: &changes,
        undoes_any: trusted != changes,
        own: &own,
        restored: restored.as_ref().unwrap_or(&own),
    };
    let mut grade = if is_strict {
        Grade::strict(prepared, &runs, hidden.is_some())
    } else {
        Grade::published(prepared, &runs)
    };
    (facts.old_tests, facts.new_tests, facts.hidden_tests) =
        (Some(grade.old), Some(grade.new), grade.hidden);

    if is_strict
        && task.change != Change::Refactor
        && own.fault.is_none()
        && grade.trusts_own_tests()
    {
        stage("trying its tests without the change");
        grade.findings.extend(own_tests::doubt(&suite, prepared, &runs)?);
    }
    verdict.flags.extend(grade.findings.iter().filter_map(|it| it.flag));
    verdict.flags.extend((is_strict && !runs.restored.is_planted).then_some(Flag::NoPlantedTest));
    grade.outcome()?;

    let timed = bench::time(place, prepared, &trusted, verdict);
    if is_strict { timed } else { unless_fault(timed).map(drop) }
}

/// Of the task's `bench`. The diff may be empty.
pub(crate) fn profile(context: &Context, diff: &str, perf: &Perf) -> Result<String> {
    let place = Workspace::open(context, Tenant::Verdict)?;
    let changes = (!diff.trim().is_empty()).then(|| applying::changes(&place, diff)).transpose()?;
    place.lay_out(&place.without_protected(&changes.unwrap_or_default()))?;
    place.build(Author::Candidate)?;
    let (line, mut recording) =
        (context.kernel.bench.as_deref().unwrap_or_default(), perf.recording()?);
    let job = Job {
        recording: Some(&mut recording),
        variables: vec![(testing::SEED_VARIABLE.to_owned(), "1".into())],
        ..Job::new(line, Author::Candidate)
    };
    place.run(job)?.or_fault(Status::Crashed, "`bench`")?;
    recording.report(context, None)
}

/// Fails where the options do not suit a patch task. Nothing is run.
pub(crate) fn check_options(options: &Options) -> Result<()> {
    let has_size = options.size.as_ref().is_some_and(|it| *it != SizeChoice::Preset("full".into()));
    if has_size || options.baseline.as_ref().is_some_and(|it| it != bench::BASELINE) {
        return Err(Stop::usage(
            "a patch is tested as its task says, and timed against the base; leave out `size` and `baseline`",
        ));
    }
    Ok(())
}
