//! Samples a command with `perf`. It reads the candidate's files, so it runs in the sandbox too.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use fairlap_engine::{Context, Result, Stop, Window};
use fairlap_sandbox::{Command, Ending, Limits, Scratch};
use fairlap_verdict::Status;
use rustix::time::{ClockId, clock_gettime};

use super::system::SYSTEM_LIBRARIES;
use crate::syntax::quote;

/// A timer in user space, which virtual machines have and ordinary users may sample.
const RECORD: &str = "record --quiet --event cpu-clock:u --freq 4000 --clockid CLOCK_MONOTONIC --no-buildid --no-buildid-cache --no-bpf-event --mmap-pages 32 --output";
const REPORT: &str = "report --stdio --quiet --force --field-separator \t --input";
const DATA: &str = "perf.data";
const TIMEOUT: Duration = Duration::from_secs(120);
const MOST_ROWS: usize = 12;
const LEAST_SHARE: f64 = 0.005;

#[derive(Clone)]
pub(crate) struct Perf(PathBuf);

pub(crate) struct Recording {
    perf: Perf,
    scratch: Scratch,
    /// Where the samples go: the command's own folder, if it has one.
    folder: PathBuf,
    readable: Vec<PathBuf>,
    /// The moments between which samples count.
    span: [String; 2],
}

impl Perf {
    /// Fails unless it works here, in the sandbox.
    pub(crate) fn find<K>(context: &Context<K>) -> Result<Self> {
        let missing =
            |_| Stop::Unsupported("`profile` needs perf; apt-get install linux-perf".to_owned());
        let perf = Self(which::which("perf").map_err(missing)?);
        let mut recording = perf.recording()?;
        let trial =
            recording.around(Command { arguments: vec!["/bin/true".into()], ..Command::default() });
        run(context, &trial).map_err(|stop| match stop {
            Stop::Fault(_, output) => Stop::Unsupported(format!(
                "perf cannot sample here; `sysctl kernel.perf_event_paranoid=2` allows it, and a container must allow perf_event_open\n{output}"
            )),
            other => other,
        })?;
        Ok(perf)
    }

    pub(crate) fn recording(&self) -> Result<Recording> {
        let scratch = Scratch::new()?;
        let tools = SYSTEM_LIBRARIES.into_iter().chain(["/bin", "/usr/bin"]).map(PathBuf::from);
        let (folder, readable) =
            (scratch.path().to_owned(), tools.chain([self.0.clone()]).collect());
        Ok(Recording { perf: self.clone(), scratch, folder, readable, span: Default::default() })
    }
}

impl Recording {
    pub(crate) fn around_if_any<'a>(
        recording: Option<&'a mut Self>,
        command: Command<'a>,
    ) -> Command<'a> {
        if let Some(recording) = recording { recording.around(command) } else { command }
    }

    pub(crate) fn around<'a>(&'a mut self, command: Command<'a>) -> Command<'a> {
        self.folder = command.writable.unwrap_or(self.scratch.path()).to_owned();
        self.readable.extend(command.readable.iter().cloned());
        Command {
            arguments: [self.line(RECORD), vec!["--".into()], command.arguments].concat(),
            readable: self.readable.clone(),
            writable: Some(&self.folder),
            is_profiled: true,
            ..command
        }
    }

    pub(crate) fn begin(&mut self) {
        self.span[0] = now();
    }

    pub(crate) fn end(&mut self) {
        self.span[1] = now();
    }

    /// By function, and by line of `source`: a file's name and its text.
    pub(crate) fn report<K>(
        &self,
        context: &Context<K>,
        source: Option<(&str, &str)>,
    ) -> Result<String> {
        let functions = self.rows(context, "sym,dso")?;
        let total: u64 = functions.values().sum();
        if total == 0 {
            return Ok("The code ran too briefly to be sampled.".to_owned());
        }
        let table = |rows: BTreeMap<String, u64>| {
            let mut rows: Vec<_> =
                rows.into_iter().map(|(name, count)| (count as f64 / total as f64, name)).collect();
            rows.sort_by(|one, other| other.0.total_cmp(&one.0));
            let shown = rows.iter().take(MOST_ROWS).filter(|it| it.0 >= LEAST_SHARE);
            let line = |(share, name): &(f64, String)| format!("{:5.1}%  {name}\n", 100.0 * share);
            shown.map(line).collect::<String>()
        };
        let mut text =
            format!("Processor time by function, from {total} samples:\n{}", table(functions));
        if let Some((file, source)) = source {
            let name = |(place, count): (String, u64)| {
                let (within, number) = place.rsplit_once(':')?;
                let number = number.parse().ok().filter(|it| *it > 0)?;
                let inlined = || format!("inlined from {place}");
                Some((if within == file { quote(source, number) } else { inlined() }, count))
            };
            let lines =
                table(self.rows(context, "srcline")?.into_iter().filter_map(name).collect());
            if !lines.is_empty() {
                text += &format!("\nBy line:\n{lines}");
            }
        }
        Ok(text)
    }

    /// Samples by the text of these columns.
    fn rows<K>(&self, context: &Context<K>, columns: &str) -> Result<BTreeMap<String, u64>> {
        let mut options = format!("--sort {columns} --fields sample,{columns}");
        if self.span.iter().all(|it| !it.is_empty()) {
            options += &format!(" --time {}", self.span.join(","));
        }
        let options = options.split(' ').map(OsString::from);
        let command = Command {
            arguments: self.line(REPORT).into_iter().chain(options).collect(),
            environment: vec![("PATH".to_owned(), "/usr/bin:/bin".into())],
            readable: self.readable.clone(),
            writable: Some(&self.folder),
            ..Command::default()
        };
        let mut rows = BTreeMap::new();
        for line in run(context, &command)?.lines() {
            let mut cells = line.split('\t').map(|it| it.trim().trim_start_matches("[.] "));
            let Some(Ok(count)) = cells.next().map(str::parse::<u64>) else { continue };
            let name = cells.next().unwrap_or_default();
            let name = if name.starts_with("0x") { "(unnamed)" } else { name };
            let name = cells.next().map_or(name.to_owned(), |file| format!("{name}, in {file}"));
            *rows.entry(name).or_default() += count;
        }
        Ok(rows)
    }

    fn line(&self, words: &str) -> Vec<OsString> {
        let words = words.split(' ').map(OsString::from).chain([self.folder.join(DATA).into()]);
        [self.perf.0.clone().into()].into_iter().chain(words).collect()
    }
}

fn now() -> String {
    let time = clock_gettime(ClockId::Monotonic);
    format!("{}.{:09}", time.tv_sec, time.tv_nsec)
}

fn run<K>(context: &Context<K>, command: &Command) -> Result<String> {
    let limits = Limits { kept_bytes: 1 << 20, ..context.limits(true) };
    let mut process = context.sandbox.spawn(command, limits)?;
    let (ending, _) = Window::open(TIMEOUT).close_at_exit(&mut process)?;
    let output = process.take_output();
    match ending {
        Ending::Exited(0) => Ok(output),
        _ => Err(Stop::Fault(Status::Crashed, format!("perf {ending}\n{}", output.trim_end()))),
    }
}
