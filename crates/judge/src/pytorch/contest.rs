//! Sets a model against the baseline: first the checks, then the timed rounds.

use std::time::Duration;

use fairlap_sandbox::SharedMemory;
use rand::RngExt;
use serde::Deserialize;

use super::Bench;
use super::inputs::{Inputs, PUBLISHED_TRIALS, Source};
use super::referee::Referee;
use super::reference::NAME;
use super::study::Study;
use super::worker::{Answer, Setup, Worker};
use crate::Status;
use crate::bound::{Lap, Timing};
use crate::stop::{Result, unless_fault};

const BASELINE: &str = "the baseline";
/// A round sums windows up to this time, unless their inputs would take too long to make.
const ROUND_TIME: Duration = Duration::from_millis(10);
const MOST_WINDOWS: usize = 8;
const MOST_ROUND_BYTES: usize = 16 << 20;
/// The least and the most that a timed worker has in reserve.
const READY_BYTES: (u64, u64) = (8 << 20, 256 << 20);
/// TorchScript optimizes on its second or third call.
const MOST_WARM_UPS: usize = 3;
const SLOW_START: (u32, Duration) = (3, Duration::from_millis(5));

/// One side of the contest.
#[derive(Clone)]
pub(super) struct Side {
    pub(super) setup: Setup,
    /// For loading, and for a first call.
    pub(super) start_timeout: Duration,
    pub(super) call_timeout: Duration,
}

#[derive(Deserialize)]
pub(super) struct Trace {
    pub(super) outside_share: f64,
    pub(super) is_library_only: bool,
}

pub(super) struct Contest<'a> {
    bench: &'a Bench<'a>,
    study: &'a Study,
    pub(super) referee: Referee<'a>,
    arena: SharedMemory,
    /// An input that only workers which are gone have met. It is new to the next ones.
    used: Option<Inputs>,
    warm_ups: usize,
    /// How many calls the latest check got right.
    pub(super) passed: usize,
    pub(super) longest_setup: Duration,
}

impl<'a> Contest<'a> {
    pub(super) fn new(referee: Referee<'a>) -> Result<Self> {
        let Referee { bench, study, .. } = referee;
        Ok(Self {
            bench,
            study,
            referee,
            arena: SharedMemory::new(study.input_room)?,
            used: None,
            warm_ups: 1,
            passed: 0,
            longest_setup: Duration::ZERO,
        })
    }

    /// The timed one comes first.
    pub(super) fn sources(&self) -> Vec<Source> {
        if self.study.families.is_empty() {
            let trials = (0..PUBLISHED_TRIALS).map(Some);
            return [None].into_iter().chain(trials).map(Source::Published).collect();
        }
        self.study.families.iter().map(|it| Source::Secret(it.family)).collect()
    }

    /// One worker meets every source, so that whatever it remembers of one call shows in the next.
    /// It is handed back for [`Contest::trace`].
    pub(super) fn check(&mut self, side: &Side) -> Result<Worker<'a>> {
        self.passed = 0;
        if self.study.keeps_state {
            self.referee.reference.reset().map_err(|stop| stop.blame(NAME))?;
        }
        let mut sources = self.sources();
        sources.retain(|it| *it != Source::Published(None));
        // A fault is easiest to understand on the problem's own inputs.
        sources.sort_by_key(|it| *it != Source::Secret(super::inputs::Family::OWN));
        if sources.len() == 1 {
            sources.push(sources[0]);
        }
        self.wipe();
        let mut worker = self.start(&side.setup)?;
        self.await_loaded(&mut worker, side)?;
        let mut times = Vec::new();
        for source in sources {
            let inputs = self.draw(source)?;
            let expected = self.referee.reference.call(&inputs).map_err(|stop| stop.blame(NAME))?;
            let timeout = if times.is_empty() { side.start_timeout } else { side.call_timeout };
            let actual = worker.call(&mut self.arena, &inputs, timeout)?;
            self.settle(&mut worker, &inputs, &expected, true, &actual)?;
            times.push(actual.time);
            (self.used, self.passed) = (Some(inputs), self.passed + 1);
        }
        self.warm_ups = self.warm_ups.max(warm_ups(&times));
        Ok(worker)
    }

    /// `None` where the model fails when it is watched.
    pub(super) fn trace(&mut self, mut worker: Worker, side: &Side) -> Result<Option<Trace>> {
        // A GPU's time does not show in that of the calls which launch its work.
        let Some(inputs) = self.used.as_ref().filter(|_| self.bench.masks.is_none()) else {
            return Ok(None);
        };
        let request = inputs.lay_out(&mut self.arena)?;
        unless_fault(worker.ask("trace", request, side.start_timeout))
    }

    /// The table of PyTorch's profiler, for one call.
    pub(super) fn profile(&mut self, mut worker: Worker, side: &Side) -> Result<String> {
        let request = self.draw(self.sources()[0])?.lay_out(&mut self.arena)?;
        worker.ask("profile", request, side.start_timeout)
    }

    /// New workers for both sides, a warm-up, and the timed calls. Every call is checked.
    pub(super) fn round(&mut self, sides: [&Side; 2], source: Source) -> Result<Lap> {
        let [baseline_side, candidate_side] = sides;
        self.wipe();
        let coin = &mut self.bench.context.seeds.rng();
        let start = |side: &Side| {
            self.start(&Setup { ready_bytes: self.ready_bytes(side), ..side.setup.clone() })
        };
        let (mut baseline, mut candidate) = if coin.random() {
            (start(baseline_side)?, start(candidate_side)?)
        } else {
            let candidate = start(candidate_side)?;
            (start(baseline_side)?, candidate)
        };
        self.await_loaded(&mut candidate, candidate_side)?;
        baseline.await_loaded(baseline_side.start_timeout).map_err(|stop| stop.blame(BASELINE))?;

        let (mut times, windows) = ([[Duration::ZERO; 2]; 2], self.windows(source));
        for index in 0..self.warm_ups + windows {
            let is_timed = index >= self.warm_ups;
            let inputs = match (self.used.take().filter(|_| index == 0), source) {
                (_, Source::Published(_)) if !is_timed => {
                    self.draw(Source::Published(Some(index)))?
                }
                (Some(used), _) => used,
                _ => self.draw(source)?,
            };
            let mut run = |worker: &mut Worker, side: &Side| {
                let timeout = if is_timed { side.call_timeout } else { side.start_timeout };
                worker.call(&mut self.arena, &inputs, timeout)
            };
            // A candidate's failure counts only once the baseline has shown that the input was valid.
            let early = coin.random::<bool>().then(|| run(&mut candidate, candidate_side));
            let expected =
                run(&mut baseline, baseline_side).map_err(|stop| stop.blame(BASELINE))?;
            let actual = early.unwrap_or_else(|| run(&mut candidate, candidate_side))?;
            candidate.check_frozen()?;
            self.settle(
                &mut candidate,
                &inputs,
                &expected,
                !baseline_side.setup.is_compiled,
                &actual,
            )?;
            for ([own, window], answer) in
                times.iter_mut().zip([expected, actual]).filter(|_| is_timed)
            {
                *own += answer.own_time / windows as u32;
                *window += answer.time / windows as u32;
            }
            self.used = Some(inputs);
        }
        // They take a while to go, and can do that side by side.
        baseline.kill();
        candidate.kill();
        let [baseline, candidate] = times.map(|[own, window]| Timing::new(own, window));
        Ok(Lap { baseline, candidate, expert: None })
    }

    fn windows(&self, source: Source) -> usize {
        if matches!(source, Source::Published(_)) || self.study.has_fixed_inputs {
            return 1;
        }
        let wanted = ROUND_TIME.div_duration_f64(self.study.call_time).ceil() as usize;
        let affordable = MOST_ROUND_BYTES / (self.study.input_room + self.study.output_bytes);
        wanted.min(affordable).clamp(1, MOST_WINDOWS)
    }

    /// Before new workers start, so that they learn nothing from the last ones. It reads as NaN.
    fn wipe(&mut self) {
        self.arena.fill(0, self.arena.capacity(), 0xFF);
    }

    fn draw(&mut self, source: Source) -> Result<Inputs> {
        self.referee.reference.draw(source).map_err(|stop| stop.blame("get_inputs()"))
    }

    /// Room for the model and two calls' tensors. The inputs are in the arena.
    fn ready_bytes(&self, side: &Side) -> u64 {
        let own = side.setup.problem_bytes.saturating_sub(self.study.input_room as u64);
        (2 * own + READY_BYTES.0).min(READY_BYTES.1)
    }

    fn start(&self, setup: &Setup) -> Result<Worker<'a>> {
        let mut worker = Worker::start_loading(self.bench, setup, &self.arena)?;
        // Outputs may have a size that depends on the data.
        worker.most_bytes = 4 * (self.study.output_bytes + self.study.input_room);
        worker.is_timed = true;
        Ok(worker)
    }

    fn await_loaded(&mut self, worker: &mut Worker, side: &Side) -> Result<()> {
        worker.await_loaded(side.start_timeout).map_err(|stop| stop.during("while loading"))?;
        if side.setup.candidate.is_some() {
            self.longest_setup = self.longest_setup.max(worker.last_time);
        }
        Ok(())
    }

    fn settle(
        &mut self,
        worker: &mut Worker,
        inputs: &Inputs,
        expected: &Answer,
        is_eager: bool,
        actual: &Answer,
    ) -> Result<()> {
        let objection: Option<(Status, String)> =
            self.referee.objection(inputs, &expected.outputs, is_eager, actual)?;
        objection.map_or(Ok(()), |(status, what)| {
            Err(worker.fault(status, &what).during(&format!("on {}", inputs.source.description())))
        })
    }
}

/// How many of a new worker's calls are slow from being its first, going by these times.
fn warm_ups(times: &[Duration]) -> usize {
    let Some(&steady) = times.iter().skip(MOST_WARM_UPS).max() else { return 1 };
    let is_slow = |&index: &usize| times[index] > steady * SLOW_START.0 + SLOW_START.1;
    (1..MOST_WARM_UPS).rfind(is_slow).map_or(1, |index| index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_that_optimizes_itself_on_a_later_call_gets_more_warm_ups() {
        let count = |times: [u64; 5]| warm_ups(&times.map(Duration::from_millis));
        assert_eq!(count([900, 12, 10, 11, 10]), 1);
        assert_eq!(count([50, 200, 10, 11, 10]), 2);
        assert_eq!(count([50, 10, 200, 11, 10]), 3);
        assert_eq!(count([900, 900, 900, 900, 10]), 1);
    }
}
