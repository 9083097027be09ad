//! What a judge can do with a Python task.

use fairlap_engine::{Judgement, Result, Stop, or_reason};
use fairlap_task::{Code, Language, Number, PYTHON, PythonFunction, python_statement};
use fairlap_verdict::{Candidate, Clock, Verdict};

use super::context::context;
use super::kind::{Prepared, PythonKind};
use super::sizes::{Ranges, Requested};
use crate::audit::{Audit, Trials};
use crate::kinds::task_kind::{AgentFiles, Brief, Request, Site, TaskKind, Tool};

impl TaskKind for PythonFunction {
    fn check_options(&self, request: &Request) -> Result<()> {
        match request.options.baseline.as_deref() {
            None | Some("reference" | "baseline" | "best") => {
                Requested::of(self, request.options).map(drop)
            }
            Some(name) => Err(Stop::usage(format!(
                "a Python task is timed against its own function, and has no baseline `{name}`; leave out --baseline"
            ))),
        }
    }

    fn prepare(&self, request: &Request) -> Result<()> {
        Prepared::find(&context(request, self, None)?).map(drop)
    }

    fn judge(
        &self,
        request: &Request,
        candidate: &Candidate,
        judgement: &mut Judgement,
    ) -> Result<()> {
        if *candidate.language != PYTHON {
            return Err(Stop::usage(format!(
                "a candidate for a Python task is Python, not {}; to add C or Cython files, give the \
                 folder that holds them all",
                candidate.language.title
            )));
        }
        self.check_options(request)?;
        let context = &context(request, self, Some(&candidate.source))?;
        judgement.verdict.machine.compiler.clone_from(&context.task.python.version);
        let outcome = fairlap_engine::judge(
            context,
            &PythonKind { context, source: &candidate.source },
            judgement,
        );
        // Values move in the candidate's process, where the judge's clock only bounds the time.
        judgement.verdict.evidence.clock = Clock::Bounded;
        for_one_call(&mut judgement.verdict);
        outcome
    }

    fn brief(&self, request: &Request, language: &'static Language, site: Site) -> Result<Brief> {
        let here = match site {
            Site::Here => or_reason(context(request, self, None))?.ok(),
            Site::Elsewhere => None,
        };
        let tools = || Ok(here.as_ref().map(|context| context.task.python.version.clone()));
        let mut conditions = request.conditions(site, tools)?;
        let ranges = match (Requested::of(self, request.options)?, &here) {
            (Requested::Ranges(ranges), _) => Some(ranges),
            (Requested::Usual, _) if !self.sizes.presets["full"].is_empty() => {
                Some(Ranges::declared(self))
            }
            (_, Some(context)) => or_reason(Prepared::find(context))?.ok().map(|it| it.study.sizes),
            (_, None) => None,
        };
        let numbers = |ranges: Ranges| {
            ranges.0.into_iter().map(|(name, it)| (name, it.map(Number::Int))).collect()
        };
        conditions.timed = ranges.map(numbers);
        let source = here.as_ref().map_or(&self.source, |context| context.task.source());
        Ok(Brief {
            statement: python_statement(request.task, self, source, &conditions),
            language,
            starting_code: self.unchanged(),
            entry: Some(self.symbol.clone()),
        })
    }

    fn default_baseline(&self, _: &Request) -> Result<Candidate> {
        Ok(Candidate { language: &PYTHON, source: self.unchanged() })
    }

    fn expert(&self) -> Option<Candidate> {
        self.expert.clone().map(|source| Candidate { language: &PYTHON, source })
    }

    fn has_tool(&self, tool: Tool, _: &Language) -> bool {
        tool == Tool::Profile
    }

    fn inspect(&self, request: &Request, tool: Tool, candidate: &Candidate) -> Result<String> {
        let context = &context(request, self, Some(&candidate.source))?;
        context
            .with_cores(tool.hold(), || PythonKind { context, source: &candidate.source }.profile())
    }

    fn audit(&self, request: &Request, trials: &Trials, audit: &mut Audit) -> Result<()> {
        let own = self.default_baseline(request)?;
        trials.examine_own(own.clone(), audit)?;
        trials.seed_faults(audit, &PYTHON, &own.source, Some(&self.symbol), Code::clone)
    }

    fn agent_files(&self, request: &Request, _: &Language) -> Result<AgentFiles> {
        AgentFiles::in_scratch(
            request,
            Some(context(request, self, None)?.task.python.clone()),
            None,
        )
    }
}

/// The engine's times are those of whole windows.
fn for_one_call(verdict: &mut Verdict) {
    let Some((speed, facts)) = verdict.speed.as_mut().zip(verdict.python.as_ref()) else { return };
    let times = [&mut speed.baseline_ns, &mut speed.candidate_ns].into_iter();
    for time in times.chain(&mut speed.expert_ns) {
        *time = (*time / facts.in_window as u64).max(1);
    }
}
