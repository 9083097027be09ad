//! Runs a program, and takes its answers and their times.

use std::collections::BTreeMap;
use std::time::Duration;

use fairlap_engine::{Link, Result, Stop, Stopwatch, Timing, Window};
use fairlap_sandbox::{Command, Ending, Error as SandboxError, Scratch, on_one_core};
use fairlap_verdict::Status;
use rand::RngExt;
use serde_json::{Map, Value};

use super::build::Executable;
use super::context::Context;
use crate::toolchain::{Author, Perf, Recording};

/// A size loses less than this, in 2^-24: a sixteenth.
const MOST_CUT: i64 = 1 << 20;
/// Making a later input may take this many times as long as the first, on top of a call's limit.
const SET_UP_IN_FIRST: u32 = 4;
const MOST_REST: Duration = Duration::from_millis(40);
const MOST_ANSWER_BYTES: usize = 64 << 20;
/// The name of the one figure that comes through a gate.
pub(super) const RETURNED: &str = "the answer";
/// What runtimes print when the solution lacks the function that the harness calls.
const NO_ENTRY: [&str; 3] =
    ["undefined symbol: ", "NoSuchMethodError", "module 'solution' has no attribute"];

/// The judge's numbers for one process.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Draw {
    seed: u64,
    pub(super) repeats: u32,
    cut: i64,
    /// Before such a draw, a process in Java goes on calling the solution for a moment.
    is_warm_up: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Figure {
    pub(super) text: Vec<u8>,
    /// A right answer may have another text, as through rounding.
    pub(super) is_real: bool,
}

/// What came through the gate, or else the fields of the result line.
pub(super) type Figures = BTreeMap<String, Figure>;

pub(super) struct Run {
    pub(super) timing: Timing,
    pub(super) answer: Figures,
}

/// What follows once a gated program has sent its answer.
#[derive(Clone, Copy)]
pub(super) enum Then {
    Stop,
    /// The harness checks that answer, or this one in its place.
    Check(Option<f64>),
}

/// A gated program. Once it has answered, it is frozen whenever the judge is not waiting for it.
pub(super) struct Running {
    pub(super) link: Link,
    /// What making the first input took.
    set_up: Duration,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    MakingFirstInput(Stopwatch),
    AtFirstGate,
    Answered,
    /// It frees its last input, and its threads go to sleep, before it learns of the next. Otherwise
    /// an honest solution would seem to slow the harness down.
    Resting(Window),
    Rested,
    /// And frozen, while other sides make their calls.
    Waiting,
}

pub(super) struct Runner<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) author: Author,
    pub(super) timeout: Duration,
}

impl Draw {
    pub(super) fn new(context: &Context) -> Self {
        let mut rng = context.seeds.rng();
        Self {
            seed: rng.random(),
            repeats: 1,
            cut: rng.random_range(0..MOST_CUT),
            is_warm_up: false,
        }
    }

    /// Timing leaves a repeat loop out, so one check has to go round it.
    pub(super) fn repeated(self) -> Self {
        Self { repeats: 2, ..self }
    }

    pub(super) fn for_warm_up(self, is_warm_up: bool) -> Self {
        Self { is_warm_up, ..self }
    }

    /// What a harness makes of a size that varies.
    pub(super) fn size(self, whole: i64) -> i64 {
        whole - ((whole * self.cut) >> 24)
    }

    pub(super) fn least_size(whole: i64) -> i64 {
        Self { seed: 0, repeats: 1, cut: MOST_CUT - 1, is_warm_up: false }.size(whole)
    }

    fn numbers(self) -> String {
        format!("{} {} {}", self.seed, self.repeats, self.cut)
    }
}

impl Figure {
    pub(super) fn real(&self) -> Option<f64> {
        str::from_utf8(&self.text).ok()?.parse().ok().filter(|it: &f64| it.is_finite())
    }
}

impl<'a> Runner<'a> {
    pub(super) fn trusted(context: &'a Context) -> Self {
        Self { context, author: Author::Task, timeout: context.time.for_task() }
    }

    pub(super) fn run(&self, program: &Executable, draw: Draw, then: Then) -> Result<Run> {
        let (mut link, started) = self.start(program, draw, None)?;
        let run = if program.has_gate {
            self.await_gate(&mut link).and_then(|()| self.through_gate(&mut link, then))
        } else {
            self.whole(&mut link, started)
        };
        drop(link);
        self.context.count_call(started.close());
        run.map_err(|stop| self.explain(program, stop))
    }

    /// Of a gated program: starts it on this draw, or has it rest. That goes on in the background.
    pub(super) fn begin_to_get_ready(
        &self,
        running: &mut Option<Running>,
        program: &Executable,
        next: Draw,
    ) -> Result<()> {
        match running {
            None => {
                let (link, _) = self.start(program, next, None)?;
                let state = State::MakingFirstInput(Stopwatch::start());
                *running = Some(Running { link, set_up: Duration::ZERO, state });
            }
            Some(Running { link, set_up, state: state @ State::Answered }) => {
                let request: &[u8] = if next.is_warm_up { b"rest warm-up\n" } else { b"rest\n" };
                *state = State::Resting(link.ask(request, self.set_up_limit(*set_up))?);
            }
            Some(_) => {}
        }
        Ok(())
    }

    pub(super) fn finish_getting_ready(&self, running: &mut Running) -> Result<()> {
        let Running { link, set_up, state } = running;
        match *state {
            State::MakingFirstInput(since) => {
                self.await_gate(link)?;
                (*set_up, *state) = (since.elapsed(), State::AtFirstGate);
            }
            State::Resting(window) => {
                link.receive(&mut [0], window)?;
                await_idle(link);
                *state = State::Rested;
            }
            State::AtFirstGate | State::Answered | State::Rested | State::Waiting => {}
        }
        Ok(())
    }

    /// For one that is ready, and whose call is not the next.
    pub(super) fn keep_waiting(&self, running: &mut Running) -> Result<()> {
        if let State::Rested = running.state {
            running.link.freeze(Window::open(self.timeout))?;
            running.state = State::Waiting;
        }
        Ok(())
    }

    /// Of a gated program: in the process that is running, or else in a new one, which then is. One
    /// that has yet to answer must have been started on this draw.
    pub(super) fn run_in(
        &self,
        running: &mut Option<Running>,
        program: &Executable,
        draw: Draw,
    ) -> Result<Run> {
        let started = Window::open(self.timeout);
        let mut call = || {
            self.begin_to_get_ready(running, program, draw)?;
            let mut own = running.take().expect("it has been started");
            self.finish_getting_ready(&mut own)?;
            let run = if let State::AtFirstGate = own.state {
                let run = self.through_gate(&mut own.link, Then::Stop)?;
                Run { timing: run.timing.with_loading(), ..run }
            } else {
                self.again(&mut own, draw)?
            };
            own.link.freeze(Window::open(self.timeout))?;
            *running = Some(Running { state: State::Answered, ..own });
            Ok(run)
        };
        let run = call();
        self.context.count_call(started.close());
        run.map_err(|stop| self.explain(program, stop))
    }

    /// The solution is loaded by now, and could work on the input while the harness makes it. So
    /// that is done on one core, where such work adds to the time, and the time is kept.
    fn again(&self, Running { link, set_up, state }: &mut Running, draw: Draw) -> Result<Run> {
        let limit = self.set_up_limit(*set_up);
        if let State::Waiting = state {
            link.thaw(limit)?;
            await_idle(link);
        }
        let making = on_one_core(|| {
            link.process.follow_caller()?;
            let making = Window::open(limit);
            link.send(format!("{}\n", draw.numbers()).as_bytes())?;
            link.receive(&mut [0], making).map(|_| making)
        })??;
        link.process.follow_caller()?;
        let lead = making.close();
        let run = self.through_gate(link, Then::Stop)?;
        Ok(Run { timing: run.timing.with_lead(lead), ..run })
    }

    fn set_up_limit(&self, first: Duration) -> Duration {
        self.timeout + SET_UP_IN_FIRST * first
    }

    pub(super) fn explain(&self, program: &Executable, stop: Stop) -> Stop {
        let hide_folders = |message: String| {
            let folders =
                program.readable.iter().filter(|it| it.starts_with(&self.context.home.cache));
            folders.fold(message, |message, it| message.replace(&format!("{}/", it.display()), ""))
        };
        match stop {
            Stop::Fault(Status::Crashed, message)
                if NO_ENTRY.iter().any(|it| message.contains(it)) =>
            {
                let cause = "it does not define the entry point as the baseline does";
                Stop::Fault(Status::BuildError, format!("{cause}; {}", hide_folders(message)))
            }
            other => other.reworded(hide_folders),
        }
    }

    /// Behind a gate, of the solution's call alone.
    pub(super) fn profile(
        &self,
        program: &Executable,
        draw: Draw,
        perf: &Perf,
    ) -> Result<Recording> {
        let mut recording = perf.recording()?;
        let (mut link, _) = self.start(program, draw, Some(&mut recording))?;
        if program.has_gate {
            let window = Window::open(self.timeout);
            link.receive(&mut [0], window)?;
            recording.begin();
            link.send(b"\n")?;
            link.wait(window)?;
            recording.end();
        }
        link.dismiss(self.timeout).map(|()| recording)
    }

    fn start(
        &self,
        program: &Executable,
        draw: Draw,
        recording: Option<&mut Recording>,
    ) -> Result<(Link, Window)> {
        let context = self.context;
        let mut environment = [program.environment.clone(), context.steady_conditions()].concat();
        environment.push(("FAIRLAP_DRAW".to_owned(), draw.numbers().into()));
        let limits = context.limits(self.author == Author::Task);
        let link = Link::open(Command::default(), Scratch::new()?, |with_socket| {
            let mut command = Command {
                arguments: program.arguments.clone(),
                environment,
                readable: program.readable.clone(),
                input: with_socket.descriptors.first().copied().filter(|_| program.has_gate),
                ..Command::default()
            };
            context.task.gpu.iter().for_each(|it| it.lend_to(&mut command));
            context.sandbox.spawn(&Recording::around_if_any(recording, command), limits)
        })?;
        Ok((link, Window::open(self.timeout)))
    }

    /// In a new process, where none of the solution's code can run yet.
    fn await_gate(&self, link: &mut Link) -> Result<()> {
        link.receive(&mut [0], Window::open(self.context.time.for_task())).map(drop)
    }

    fn through_gate(&self, link: &mut Link, then: Then) -> Result<Run> {
        let (mut message, mut buffer) = (Vec::new(), vec![0; 64 << 10]);
        let opened = Window::open(self.timeout);
        link.send(b"\n")?;
        let (own, figure, window) = loop {
            let count = link.receive(&mut buffer, opened)?;
            let window = opened.close();
            message.extend(&buffer[..count]);
            let forged = |()| link.fault(Status::Violation, "it wrote to the judge's socket");
            if let Some((own, figure)) = report_in(&message).map_err(forged)? {
                break (own, figure, window);
            }
        };
        if let Then::Check(other) = then {
            let other = other.map(|it| format!("{it:e}")).unwrap_or_default();
            link.send(format!("{other}\n").as_bytes())?;
            self.whole(link, Window::open(self.timeout))?;
        }
        Ok(Run { timing: Timing::new(own, window), answer: [(RETURNED.to_owned(), figure)].into() })
    }

    /// Waits for the end, and reads the result line.
    fn whole(&self, link: &mut Link, started: Window) -> Result<Run> {
        let (ending, window) = started.close_at_exit(&mut link.process)?;
        let Ending::Exited(status) = ending else {
            return Err(link.explain(SandboxError::Ended(ending), self.timeout));
        };
        let output = link.process.take_output();
        let fault = |status, what: &str| {
            Stop::Fault(status, format!("{what}\n{output}").trim_end().to_owned())
        };
        let Some(mut result) = result_in(&output) else {
            let what = format!("it {ending} before the main program gave a result");
            return Err(fault(Status::Crashed, &what));
        };
        let (is_right, own) = (result.remove("ok"), result.remove("elapsed_ns"));
        let own = own.and_then(|it| it.as_f64()).filter(|it| *it >= 0.0);
        let (Some(Value::Bool(true)), Some(own), 0) = (is_right, own, status) else {
            return Err(fault(
                Status::WrongAnswer,
                "the task's main program did not accept the answer:",
            ));
        };
        let figure =
            |value: Value| Figure { is_real: value.is_f64(), text: value.to_string().into() };
        Ok(Run {
            timing: Timing::new(Duration::from_nanos(own as u64), window),
            answer: result.into_iter().map(|(name, value)| (name, figure(value))).collect(),
        })
    }
}

fn await_idle(link: &Link) {
    let waited = Stopwatch::start();
    while !link.process.is_idle() && waited.elapsed() < MOST_REST {
        std::thread::sleep(MOST_REST / 200);
    }
}

/// Reads `NANOSECONDS KIND LENGTH`, a line end and the answer. `None` while more is to come.
fn report_in(message: &[u8]) -> std::result::Result<Option<(Duration, Figure)>, ()> {
    let Some(end) = message.iter().take(64).position(|it| *it == b'\n') else {
        return if message.len() < 64 { Ok(None) } else { Err(()) };
    };
    let (head, text) = (str::from_utf8(&message[..end]).map_err(drop)?, &message[end + 1..]);
    let [own, kind, length] = head.split(' ').collect::<Vec<_>>()[..] else { return Err(()) };
    // A program that has tampered with its clock may count backwards.
    let own = own.parse::<i64>().map_err(drop)?.max(0).unsigned_abs();
    let length =
        length.parse().ok().filter(|it| (text.len()..=MOST_ANSWER_BYTES).contains(it)).ok_or(())?;
    let report =
        || (Duration::from_nanos(own), Figure { text: text.to_vec(), is_real: kind == "f" });
    Ok((text.len() == length).then(report))
}

/// The last object with `ok`. A program's own printing may lie around it.
fn result_in(output: &str) -> Option<Map<String, Value>> {
    let object =
        |(at, _)| serde_json::Deserializer::from_str(&output[at..]).into_iter().next()?.ok();
    output.rmatch_indices('{').filter_map(object).find(|it: &Map<_, _>| it.contains_key("ok"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_counts_once_it_is_whole_and_no_length_is_trusted() {
        let figure = Figure { text: b"1.5".to_vec(), is_real: true };
        assert_eq!(report_in(b"20 f 3\n1.5"), Ok(Some((Duration::from_nanos(20), figure))));
        assert_eq!([&b"20 x"[..], b"20 x 3\n1"].map(report_in), [Ok(None), Ok(None)]);
        for forged in [&b"20 x 1\n12"[..], b"20 x 99999999999\n", b"{\"ok\":true}\n", &[b'1'; 64]] {
            assert_eq!(report_in(forged), Err(()));
        }
    }

    #[test]
    fn a_result_keeps_all_64_bits_whatever_is_printed_around_it() {
        let output = "debug {\"ok\":1\n{\n \"ok\": true, \"sum\": 18446744073709551615}\npanic: {}";
        assert_eq!(result_in(output).unwrap()["sum"].as_u64(), Some(u64::MAX));
        assert_eq!(result_in("{\"sum\": 1}"), None);
    }

    #[test]
    fn fuzzing_reports_and_result_lines() {
        fairlap_fuzz::fuzz(&["20 f 3\n1.5", "-7 x 0\n"], 5000, |it| {
            matches!(report_in(it.as_bytes()), Ok(Some(_)))
        });
        let lines = ["x {\n{\"ok\": true, \"elapsed_ns\": 12, \"sum\": [1.5, {\"a\": null}]}\n"];
        fairlap_fuzz::fuzz(&lines, 1000, |it| result_in(it).is_some());
    }
}
