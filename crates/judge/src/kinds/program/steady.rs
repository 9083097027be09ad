//! Finds whether a harness can be warmed up, and which build of its baseline is the one to beat.

use std::time::Duration;

use fairlap_engine::{Result, Stopwatch};
use fairlap_task::{C, CPP, Code};

use super::build::{Builder, Executable, Host};
use super::context::Context;
use super::harness::{self, Oracle, Rewrite};
use super::process::{Draw, RETURNED, Runner, Then};
use crate::toolchain::{Author, FAST_MATH_HANDICAP, FAST_MATH_PRAGMA};

/// Of each build, for timing it and for checking it.
const CALLS: usize = 4;

pub(super) struct Steady<'a> {
    context: &'a Context<'a>,
    builder: &'a Builder<'a>,
    rewrite: Rewrite,
    /// The copy that is timed.
    host: Host,
    baseline: Executable,
}

pub(super) fn with_fast_math(source: &Code) -> Code {
    source.between(FAST_MATH_PRAGMA, "")
}

impl<'a> Steady<'a> {
    pub(super) fn new(
        context: &'a Context,
        builder: &'a Builder,
        rewrite: Rewrite,
    ) -> Result<Self> {
        let task = context.task.harness;
        let host = builder.host(harness::copy(task, rewrite, Oracle::Removed), rewrite.gate)?;
        let baseline = builder.link(&host, &task.baseline, Author::Task)?;
        Ok(Self { context, builder, rewrite, host, baseline })
    }

    /// `None` unless a draw gives the same answer after another as in a new process. A harness
    /// may keep its generator's state, or make its input outside `main`.
    pub(super) fn warm_time(&self) -> Result<Option<Duration>> {
        let (runner, draw) = (Runner::trusted(self.context), Draw::new(self.context));
        let mut running = None;
        runner.run_in(&mut running, &self.baseline, Draw::new(self.context).repeated())?;
        let started = Stopwatch::start();
        let warm = runner.run_in(&mut running, &self.baseline, draw)?.answer;
        let time = started.elapsed();
        let is_same = match warm.get(RETURNED).filter(|figure| figure.is_real) {
            // Threads may sum in another order, so the harness's own check decides.
            Some(figure) => {
                let checked = self.checking(&self.context.task.harness.baseline)?;
                runner.run(&checked, draw, Then::Check(figure.real())).map(|_| true)?
            }
            None => warm == runner.run(&self.baseline, draw, Then::Stop)?.answer,
        };
        Ok(is_same.then_some(time))
    }

    /// A fault means that it does not pass. `compared` names the figures that must stay the same.
    pub(super) fn fast_math_wins(&self, is_warmed: bool, compared: &[String]) -> Result<bool> {
        let (task, runner) = (self.context.task.harness, Runner::trusted(self.context));
        if ![&C, &CPP].contains(&task.language) {
            return Ok(false);
        }
        let source = with_fast_math(&task.baseline);
        let fast = self.builder.link(&self.host, &source, Author::Task)?;
        let mut sides = [&self.baseline, &fast].map(|program| (program, None, Duration::MAX));
        for _ in 0..CALLS {
            let (draw, mut answers) = (Draw::new(self.context), Vec::new());
            for (program, running, best) in &mut sides {
                let run = match is_warmed {
                    true => runner.run_in(running, program, draw)?,
                    false => runner.run(program, draw, Then::Stop)?,
                };
                *best = run.timing.own().min(*best);
                answers.push(run.answer);
            }
            if compared.iter().any(|name| answers[0].get(name) != answers[1].get(name)) {
                return Ok(false);
            }
        }
        if sides[1].2.mul_f64(FAST_MATH_HANDICAP) >= sides[0].2 {
            return Ok(false);
        }
        let checked = self.checking(&source)?;
        for _ in 0..CALLS {
            runner.run(&checked, Draw::new(self.context).repeated(), Then::Check(None))?;
        }
        Ok(true)
    }

    /// In the copy of the harness that still has its oracle.
    fn checking(&self, source: &Code) -> Result<Executable> {
        let copy = harness::copy(self.context.task.harness, self.rewrite, Oracle::Kept);
        self.builder.link(&self.builder.host(copy, self.rewrite.gate)?, source, Author::Task)
    }
}
