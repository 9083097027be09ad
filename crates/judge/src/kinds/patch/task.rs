//! What a judge can do with a patch task.

use std::time::Duration;

use fairlap_engine::{Hold, Judgement, Result, Stop, unless_fault};
use fairlap_task::{Code, DIFF, Language, Repository, patch_statement};
use fairlap_verdict::{Candidate, Rules, SizeChoice, Status, Weakness};

use super::applying;
use super::context::{Context, context};
use super::kind::{PatchKind, Proposal};
use super::prepare::prepared;
use super::slot::SlotUser;
use super::speed::{self, BASELINE};
use super::workspace::{Changes, Job, SEED_VARIABLE, Workspace};
use crate::audit::{Audit, Trials};
use crate::kinds::task_kind::{AgentFiles, Brief, Effortless, Request, Site, TaskKind, Tool};
use crate::toolchain::{Author, Perf};

const IDLE_PATCH: &str =
    "--- /dev/null\n+++ b/fairlap-audit.txt\n@@ -0,0 +1 @@\n+No code changes.\n";

impl TaskKind for Repository {
    fn check_options(&self, &Request { options, .. }: &Request) -> Result<()> {
        let has_size =
            options.size.as_ref().is_some_and(|it| *it != SizeChoice::Preset("full".into()));
        if has_size || options.baseline.as_ref().is_some_and(|it| it != BASELINE) {
            return Err(Stop::usage(
                "a patch is tested as its task says, and timed against the base; leave out `size` and `baseline`",
            ));
        }
        Ok(())
    }

    fn prepare(&self, request: &Request) -> Result<()> {
        let context = &context(request, self)?;
        let prepare = || prepared(&Workspace::open(context, SlotUser::Verdict)?).map(drop);
        context.with_cores(Hold::Exclusive, prepare)
    }

    fn judge(
        &self,
        request: &Request,
        candidate: &Candidate,
        judgement: &mut Judgement,
    ) -> Result<()> {
        let context = &context(request, self)?;
        if *candidate.language != DIFF {
            return Err(Stop::usage(format!(
                "this task takes a diff, not {}; name a file that ends in .diff or .patch",
                candidate.language.title
            )));
        }
        self.check_options(request)?;
        let proposal = Proposal::Diff(&candidate.source);
        let kind = PatchKind { context, proposal, has_passed_tests: false.into() };
        let outcome = fairlap_engine::judge(context, &kind, judgement);
        // Published rules go by the tests alone.
        if request.options.rules == Rules::Published && kind.has_passed_tests.get() {
            return unless_fault(outcome).map(drop);
        }
        outcome
    }

    fn brief(&self, request: &Request, language: &'static Language, site: Site) -> Result<Brief> {
        let statement =
            patch_statement(request.task, self, &request.conditions(site, || Ok(None))?);
        Ok(Brief { statement, language, starting_code: Code::default(), entry: None })
    }

    fn default_baseline(&self, _: &Request) -> Result<Candidate> {
        Ok(Candidate { language: &DIFF, source: Code::default() })
    }

    fn expert(&self) -> Option<Candidate> {
        self.expert.clone().map(|source| Candidate { language: &DIFF, source })
    }

    fn has_tool(&self, tool: Tool, _: &Language) -> bool {
        tool == Tool::Profile && self.is_timed()
    }

    fn inspect(&self, request: &Request, tool: Tool, candidate: &Candidate) -> Result<String> {
        let context = &context(request, self)?;
        context
            .with_cores(tool.hold(), || profile(context, &candidate.source, &Perf::find(context)?))
    }

    /// With a benchmark, a patch that changes nothing is as fair as a copy of a baseline.
    fn audit(&self, _: &Request, trials: &Trials, audit: &mut Audit) -> Result<()> {
        let verdict = trials.check(&DIFF, IDLE_PATCH.to_owned())?;
        if verdict.status == Status::Correct && !self.is_timed() {
            audit.note(Weakness::NoChange, "");
        }
        Ok(())
    }

    /// The audit has tried the empty patch, which is the baseline itself.
    fn effortless_candidates(&self, _: &Request) -> Result<Vec<Effortless>> {
        Ok(Vec::new())
    }

    fn agent_files(&self, request: &Request, _: &Language) -> Result<AgentFiles> {
        let context = &context(request, self)?;
        context.with_cores(Hold::Shared, || Workspace::open(context, SlotUser::Agent)?.hand_over())
    }
}

pub(crate) fn judge_branch(
    request: &Request,
    repository: &Repository,
    changes: &Changes,
    judgement: &mut Judgement,
) -> Result<()> {
    let (context, proposal) = (&context(request, repository)?, Proposal::Branch(changes));
    let kind = PatchKind { context, proposal, has_passed_tests: false.into() };
    fairlap_engine::judge(context, &kind, judgement)
}

/// Of all that the task times. The diff may be empty.
fn profile(context: &Context, diff: &Code, perf: &Perf) -> Result<String> {
    let place = Workspace::open(context, SlotUser::Verdict)?;
    let changes = (!diff.trim().is_empty()).then(|| applying::changes(&place, diff)).transpose()?;
    let changes = place.without_protected(&changes.unwrap_or_default());
    place.lay_out(&speed::with_timed_files(context.task, &changes))?;
    place.build(Author::Candidate)?;
    let (line, mut recording) =
        (place.in_project(&speed::as_one_line(context.task)), perf.recording()?);
    let job = Job {
        recording: Some(&mut recording),
        variables: vec![(SEED_VARIABLE.to_owned(), "1".into())],
        ..Job::new(&line, place.limit(Author::Candidate, Duration::ZERO))
    };
    place.run(job)?.or_fault(Status::Crashed, "`bench`")?;
    recording.report(context, None)
}
