//! A program, as the engine judges it.

use fairlap_engine::{Kind, Result, Side, Stop, TaskFacts};
use fairlap_task::{Code, Harness};
use fairlap_verdict::{
    Authority, Baseline, Clock, Extent, Flag, Freshness, Options, Rules, Secrecy, SizeChoice,
    Verdict, Workers,
};

use super::build::{Builder, Executable, Host};
use super::calls::ProgramCalls;
use super::context::Context;
use super::harness::Oracle;
use super::prepare::Prepared;
use super::steady::with_fast_math;
use super::{harness, prepare};
use crate::toolchain::Author;

pub(super) struct ProgramKind<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) builder: Builder<'a>,
    pub(super) source: &'a Code,
}

pub(super) struct PreparedHarness {
    prepared: Prepared,
    host: Host,
    baseline: Executable,
    /// Without fast math, if the baseline has it.
    exact: Option<Executable>,
}

impl Kind for ProgramKind<'_> {
    type Prepared = PreparedHarness;
    type Program = Executable;
    type Calls<'a>
        = ProgramCalls<'a>
    where
        Self: 'a;

    fn times_expert(&self) -> bool {
        true
    }

    fn prepare(&self, _: &mut Verdict) -> Result<(PreparedHarness, TaskFacts)> {
        let (task, options) = (self.context.task.harness, self.context.options);
        let prepared = prepare::prepared(self.context, &self.builder)?;
        let (rewrite, (name, source)) = (prepared.rewrite, baseline(task, options)?);
        let host =
            self.builder.host(harness::copy(task, rewrite, Oracle::Removed), rewrite.gate)?;
        let is_default = matches!(options.baseline.as_deref(), None | Some("baseline"));
        let fast_math = is_default && prepared.takes_fast_math;
        let (mut baseline, mut exact) = (self.builder.link(&host, source, Author::Task)?, None);
        if fast_math {
            let fast = self.builder.link(&host, &with_fast_math(source), Author::Task)?;
            exact = Some(std::mem::replace(&mut baseline, fast));
        }

        let (is_strict, is_fresh) = (options.rules == Rules::Strict, prepared.answers > 1);
        let flags = [
            (Flag::FreshBySize, is_fresh && prepared.size.is_some()),
            (Flag::SelfChecked, is_strict && !rewrite.gate && prepared.compared.is_empty()),
            (Flag::RepeatLoop, prepared.has_repeat_loop),
        ];
        let facts = TaskFacts {
            record: serde_json::json!(prepared),
            size: prepared
                .timed_sizes()
                .into_iter()
                .map(|(name, ends)| (name, Extent::Range(ends)))
                .collect(),
            baseline: Some(Baseline { fast_math, ..Baseline::of_task(name) }),
            flags: flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)).collect(),
            weaknesses: Vec::new(),
            inputs: if is_fresh { Freshness::Fresh } else { Freshness::Fixed },
            oracle: Authority::Reference,
            clock: if is_strict { Clock::Bounded } else { Clock::Own },
            workers: Workers::Fresh,
            answer: Some(if rewrite.gate { Secrecy::Hidden } else { Secrecy::Exposed }),
        };
        Ok((PreparedHarness { prepared, host, baseline, exact }, facts))
    }

    fn build(
        &self,
        task: &PreparedHarness,
        side: Side,
        _: &mut Verdict,
    ) -> Result<Option<Executable>> {
        let link = |source, author| self.builder.link(&task.host, source, author);
        match side {
            Side::Baseline => Ok(Some(task.baseline.clone())),
            Side::Candidate => link(self.source, Author::Candidate).map(Some),
            Side::Expert => {
                let expert = self.context.task.harness.expert.as_ref();
                expert.map(|source| link(source, Author::Task)).transpose()
            }
        }
    }

    fn calls<'a>(
        &'a self,
        task: &'a PreparedHarness,
        _: &'a Executable,
    ) -> Result<Vec<ProgramCalls<'a>>> {
        let PreparedHarness { prepared, baseline, exact, .. } = task;
        let exact = exact.as_ref();
        Ok(vec![ProgramCalls {
            context: self.context,
            builder: &self.builder,
            prepared,
            baseline,
            exact,
        }])
    }
}

/// Its name and its source.
pub(super) fn baseline<'a>(task: &'a Harness, options: &Options) -> Result<(&'a str, &'a Code)> {
    if options.size.as_ref().is_some_and(|it| *it != SizeChoice::Preset("full".into())) {
        return Err(Stop::usage(
            "a program's size is set in its main program; leave out `size`, or choose another task of its family",
        ));
    }
    match (options.baseline.as_deref().map(str::to_lowercase).as_deref(), &task.expert) {
        (None | Some("baseline"), _) => Ok((task.language.name, &task.baseline)),
        (Some(name), _) if name == task.language.name => Ok((task.language.name, &task.baseline)),
        (Some("expert"), Some(expert)) => Ok(("expert", expert)),
        (Some(name), expert) => {
            let others = if expert.is_some() { ", expert" } else { "" };
            Err(Stop::usage(format!(
                "this task has no baseline `{name}`; choose from {}{others}",
                task.language.name
            )))
        }
    }
}
