//! Runs a `bench` command on the state that is laid out.

use std::time::Duration;

use fairlap_engine::{Result, Stop};
use fairlap_verdict::Status;

use super::tools;
use crate::kinds::patch::workspace::{Ended, Job, SEED_VARIABLE, Workspace, ends_of, read_within};

const OUTPUT: &str = "bench.out";
const MOST_SHOWN_CHARS: usize = 120;

pub(super) struct Invocation<'a> {
    line: &'a str,
    seed: u64,
    limit: Duration,
    pub(super) is_throttled: bool,
    /// Whether a tool may fail, as long as it has timed something.
    pub(super) may_fail: bool,
}

pub(super) struct Ran {
    pub(super) time: Duration,
    pub(super) processor_time: Duration,
    pub(super) peak_memory: Option<u64>,
    /// On standard output.
    pub(super) printed: Vec<u8>,
    pub(super) has_failed: bool,
}

impl<'a> Invocation<'a> {
    pub(super) fn new(line: &'a str, seed: u64, limit: Duration) -> Self {
        Self { line, seed, limit, is_throttled: false, may_fail: false }
    }

    /// For a first run, of which it is not known whether it is a tool's.
    pub(super) fn trying(line: &'a str, seed: u64, limit: Duration) -> Self {
        Self { may_fail: true, ..Self::new(line, seed, limit) }
    }

    pub(super) fn run(self, place: &Workspace) -> Result<Ran> {
        let Self { seed, limit, is_throttled, .. } = self;
        let line = format!("exec >../{OUTPUT}\n{}", place.in_project(self.line));
        let mut variables = place.context.conditions();
        variables.extend(tools::settings(place, self.line)?);
        variables.push((SEED_VARIABLE.to_owned(), seed.to_string().into()));
        let ended = place.run(Job { variables, is_throttled, ..Job::new(&line, limit) });
        let printed = read_within(&place.folder(), OUTPUT.as_ref()).unwrap_or_default();
        let name = format!("`{}`", self.line);
        let ended = ended.map_err(|stop| stop.during(&name)).and_then(|ended| {
            place.context.count_call(ended.time);
            if self.may_fail && !tools::figures(&printed, place.context.cores).is_empty() {
                return Ok(ended);
            }
            ended.or_fault(Status::Crashed, &name)
        });
        let with_printed = |message: String| {
            let printed = ends_of(&place.without_place(&String::from_utf8_lossy(&printed)));
            format!("{}\n{printed}", message.trim_end()).trim_end().to_owned()
        };
        let ended = ended.map_err(|stop| stop.reworded(with_printed))?;
        let Ended { status, time, processor_time, peak_memory, .. } = ended;
        Ok(Ran { time, processor_time, peak_memory, printed, has_failed: status != 0 })
    }
}

/// Where two outputs first differ.
pub(super) fn mismatch(line: &str, expected: &[u8], actual: &[u8]) -> Stop {
    let [expected, actual] = [expected, actual].map(|output| output.split(|byte| *byte == b'\n'));
    let at = expected.clone().zip(actual.clone()).take_while(|(one, other)| one == other).count();
    let [expected, actual] = [expected, actual].map(|mut lines| {
        let line = lines.nth(at).unwrap_or_default();
        let text =
            str::from_utf8(line).map_or_else(|_| line.escape_ascii().to_string(), str::to_owned);
        text.chars().take(MOST_SHOWN_CHARS).collect::<String>()
    });
    let number = at + 1;
    let message = format!(
        "line {number} of what `{line}` prints is `{actual}`, and on the base `{expected}`"
    );
    Stop::Fault(Status::WrongAnswer, message)
}
