//! The calls of a patch: the task's `bench` command, on one state of the repository or another.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use fairlap_engine::{
    Answer, Calls, Plan, Purpose, Result, RoundInputs, RoundPlan, Side, Stop, Timing, unless_fault,
};
use fairlap_task::patch::Blob;
use fairlap_verdict::{Flag, Rules, Status, Verdict};
use rand::RngExt;

use super::prepared::BenchFacts;
use super::printed::Compared;
use super::testing::{SEED_VARIABLE, read_within};
use super::workspace::{Changes, Job, LEAST_TIMEOUT, Workspace};
use crate::toolchain::Author;

pub(super) const BASELINE: &str = "base";
const OUTPUT: &str = "bench.out";
const MOST_SHOWN_CHARS: usize = 120;

/// One state of the repository, built. Every run starts from it, so none can leave the next anything.
pub(super) struct State {
    files: Changes,
    times: Vec<(PathBuf, SystemTime)>,
}

pub(super) struct BenchCalls<'a> {
    pub(super) place: &'a Workspace<'a>,
    pub(super) facts: BenchFacts,
}

impl State {
    pub(super) fn build(place: &Workspace, changes: &Changes, author: Author) -> Result<Self> {
        place.lay_out(changes)?;
        place.build(author)?;
        let (files, folder) = (place.changes_below("")?, place.folder());
        let written = files.iter().filter(|it| matches!(it.1, Some(Blob::File { .. })));
        let with_time =
            |path: PathBuf| Some((path.clone(), fs::metadata(path).ok()?.modified().ok()?));
        let times = written.map(|it| folder.join(it.0)).filter_map(with_time).collect();
        Ok(Self { files, times })
    }

    /// Its time, and its standard output.
    fn run(&self, place: &Workspace, seed: u64, limit: Duration) -> Result<(Duration, Vec<u8>)> {
        let (folder, line) =
            (place.folder(), place.context.task.bench.as_deref().unwrap_or_default());
        place.lay_out_below(&folder, &self.files)?;
        // A build tool in the command must find nothing to do.
        for (path, time) in &self.times {
            let dated = File::open(path).and_then(|it| it.set_modified(*time));
            dated.map_err(Stop::io("write", path))?;
        }
        let (line, mut variables) =
            (format!("exec >../{OUTPUT}\n{line}"), place.context.conditions());
        variables.push((SEED_VARIABLE.to_owned(), seed.to_string().into()));
        let ended = place.run(Job { variables, ..Job::new(&line, limit) });
        let ended = ended.map_err(|stop| stop.during("`bench`"))?;
        place.context.count_call(ended.time);
        let time = ended.or_fault(Status::Crashed, "`bench`")?.time;
        Ok((time, read_within(&folder, OUTPUT.as_ref()).unwrap_or_default()))
    }
}

pub(super) fn study(place: &Workspace, expert: Option<&Changes>) -> Result<Option<BenchFacts>> {
    if place.context.task.bench.is_none() {
        return Ok(None);
    }
    let run = |state: &State, seed| state.run(place, seed, place.context.time.for_task());
    let mut rng = place.context.seeds.rng();
    let (base, seed) = (State::build(place, &Changes::new(), Author::Task)?, rng.random());
    let (time, output) = run(&base, seed)?;
    let mut outputs = vec![output, run(&base, seed)?.1, run(&base, seed)?.1];
    if let Some(expert) = expert {
        let of_expert =
            State::build(place, expert, Author::Task).and_then(|state| run(&state, seed));
        outputs.extend(unless_fault(of_expert)?.map(|(_, printed)| printed));
    }
    let compared = Compared::repeating_in(&outputs);
    let follows_seed = match compared {
        Some(part) => part.of(&run(&base, rng.random())?.1) != part.of(&outputs[0]),
        None => false,
    };
    Ok(Some(BenchFacts { compared, follows_seed, time }))
}

impl<'a> Calls<'a> for BenchCalls<'a> {
    type Program = State;
    /// The seed.
    type Input = u64;
    type Output = Vec<u8>;
    type Worker = &'a State;

    /// The one check also brings both sides' files into memory.
    fn plan(&self) -> Plan {
        let is_strict = self.place.context.options.rules == Rules::Strict;
        let untimed = (is_strict && self.facts.compared.is_none()).then_some(Flag::UncheckedBench);
        Plan {
            call_time: Some(self.facts.time),
            untimed,
            ..Plan::with_process_per_call(1, LEAST_TIMEOUT)
        }
    }

    fn draw_check(&mut self, _: usize) -> Result<Option<u64>> {
        Ok(Some(self.place.context.seeds.rng().random()))
    }

    fn draw_round(&mut self, _: RoundPlan) -> Result<RoundInputs<u64>> {
        let seed = self.place.context.seeds.rng().random();
        Ok(RoundInputs { warm_ups: Vec::new(), timed: vec![seed] })
    }

    fn is_same(&self, one: &u64, other: &u64) -> bool {
        one == other
    }

    fn start(&mut self, state: &'a State, _: Side, _: Purpose) -> Result<&'a State> {
        Ok(state)
    }

    fn call(
        &mut self,
        state: &mut &State,
        &seed: &u64,
        limit: Duration,
    ) -> Result<Answer<Vec<u8>>> {
        let (time, output) = state.run(self.place, seed, limit)?;
        Ok(Answer { output, timing: Timing::of_window(time) })
    }

    fn compare(
        &mut self,
        _: &mut &State,
        _: &u64,
        expected: &Vec<u8>,
        actual: &Vec<u8>,
    ) -> Result<()> {
        let Some(part) = self.facts.compared else { return Ok(()) };
        let (expected, actual) = (part.of(expected), part.of(actual));
        if actual != expected {
            return Err(Stop::Fault(Status::WrongAnswer, mismatch(&expected, &actual)));
        }
        Ok(())
    }

    fn describe(&self, _: &State, verdict: &mut Verdict) -> Result<()> {
        if self.facts.compared.is_none() && verdict.speed.is_some() {
            verdict.flags.push(Flag::UncheckedBench);
        }
        Ok(())
    }
}

fn mismatch(expected: &[u8], actual: &[u8]) -> String {
    let [expected, actual] = [expected, actual].map(|output| output.split(|byte| *byte == b'\n'));
    let at = expected.clone().zip(actual.clone()).take_while(|(one, other)| one == other).count();
    let [expected, actual] = [expected, actual].map(|mut lines| {
        let line = lines.nth(at).unwrap_or_default();
        let text =
            str::from_utf8(line).map_or_else(|_| line.escape_ascii().to_string(), str::to_owned);
        text.chars().take(MOST_SHOWN_CHARS).collect::<String>()
    });
    format!("line {} of what `bench` prints is `{actual}`, and on the base `{expected}`", at + 1)
}
