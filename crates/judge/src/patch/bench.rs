//! Times a task's `bench` command, on the base and with the patch, in paired rounds.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use fairlap_task::patch::Blob;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::prepare::Prepared;
use super::testing::{SEED_VARIABLE, read_within};
use super::workspace::{Changes, Job, Workspace};
use crate::rounds::{self, Round};
use crate::stop::{Result, Stop, unless_fault};
use crate::toolchain::Author;
use crate::{Baseline, Flag, Freshness, Origin, Progress, Status, Verdict};

pub(super) const BASELINE: &str = "base";
const OUTPUT: &str = "bench.out";
const MOST_SHOWN_CHARS: usize = 120;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Habits {
    /// Whether one seed always gives one output, with the expert's patch too.
    repeats: bool,
    follows_seed: bool,
    time: Duration,
}

/// One state of the repository, built. Every run starts from it, so none can leave the next anything.
struct Side<'a> {
    place: &'a Workspace<'a>,
    author: Author,
    files: Changes,
    times: Vec<(PathBuf, SystemTime)>,
    usual_time: Duration,
}

impl<'a> Side<'a> {
    fn new(
        place: &'a Workspace,
        changes: &Changes,
        author: Author,
        usual_time: Duration,
    ) -> Result<Self> {
        place.lay_out(changes)?;
        place.build(author)?;
        let (files, folder) = (place.changes_below("")?, place.folder());
        let written = files
            .iter()
            .filter(|it| matches!(it.1, Some(Blob::File { .. })))
            .map(|it| folder.join(it.0));
        let times = written
            .filter_map(|path| Some((path.clone(), fs::metadata(path).ok()?.modified().ok()?)))
            .collect();
        Ok(Self { place, author, files, times, usual_time })
    }

    /// Its time, and its standard output.
    fn run(&self, line: &str, seed: u64) -> Result<(Duration, String)> {
        let (place, folder) = (self.place, self.place.folder());
        place.lay_out_below(&folder, &self.files)?;
        // A build tool in the command must find nothing to do.
        for (path, time) in &self.times {
            File::open(path)
                .and_then(|it| it.set_modified(*time))
                .map_err(Stop::io("write", path))?;
        }
        let (line, variables) = (
            format!("exec >../{OUTPUT}\n{line}"),
            vec![(SEED_VARIABLE.to_owned(), seed.to_string().into())],
        );
        let ended = place.run(Job {
            usual_time: self.usual_time,
            variables,
            ..Job::new(&line, self.author)
        });
        let ended = ended.map_err(|stop| stop.during("`bench`"))?;
        place.context.calling.update(|time| time + ended.time);
        let time = ended.or_fault(Status::Crashed, "`bench`")?.time;
        Ok((time, read_within(&folder, OUTPUT.as_ref()).unwrap_or_default()))
    }
}

pub(super) fn study(place: &Workspace, expert: Option<&Changes>) -> Result<Option<Habits>> {
    let Some(line) = &place.context.kernel.bench else { return Ok(None) };
    let side = |changes| Side::new(place, changes, Author::Task, Duration::ZERO);
    let (nothing, mut rng) = (Changes::new(), place.context.seeds.rng());
    let (base, seed) = (side(&nothing)?, rng.random());
    let (time, output) = base.run(line, seed)?;
    let mut repeats = !output.is_empty() && !looks_like_time(&output);
    for _ in 0..2 {
        repeats = repeats && base.run(line, seed)?.1 == output;
    }
    if let Some(expert) = expert.filter(|_| repeats) {
        repeats = unless_fault(side(expert).and_then(|it| it.run(line, seed)))?
            .is_none_or(|it| it.1 == output);
    }
    let follows_seed = repeats && base.run(line, rng.random())?.1 != output;
    Ok(Some(Habits { repeats, follows_seed, time }))
}

/// A rounded time can repeat on the base, and still differ for a faster patch.
fn looks_like_time(output: &str) -> bool {
    let words = output.split(|it: char| !it.is_alphabetic());
    words.map(str::to_lowercase).any(|it| {
        ["s", "ms", "us", "µs", "ns", "sec", "seconds", "elapsed", "time"].contains(&&it[..])
    })
}

pub(super) fn time(
    place: &Workspace,
    prepared: &Prepared,
    changes: &Changes,
    verdict: &mut Verdict,
) -> Result<()> {
    let context = place.context;
    let (Some(line), Some(habits)) = (&context.kernel.bench, prepared.bench) else { return Ok(()) };
    let base = Side::new(place, &Changes::new(), Author::Task, habits.time)
        .map_err(|stop| stop.blame("building the base"))?;
    let patched = Side::new(place, changes, Author::Candidate, habits.time)?;
    let play = || {
        let mut rng = context.seeds.rng();
        let (seed, base_is_first) = (rng.random(), rng.random::<bool>());
        let of_base = || base.run(line, seed).map_err(|stop| stop.blame("the base"));
        let first = base_is_first.then(of_base).transpose()?;
        let (candidate, actual) = patched.run(line, seed)?;
        let (baseline, expected) = first.map_or_else(of_base, Ok)?;
        if habits.repeats && actual != expected {
            return Err(Stop::Fault(Status::WrongAnswer, mismatch(&expected, &actual)));
        }
        Ok(Round { baseline, candidate })
    };
    if habits.follows_seed {
        verdict.evidence.inputs = Freshness::Fresh;
    }
    // This one is checked, and brings both sides' files into memory.
    play()?;
    if context.options.check_only {
        return Ok(());
    }
    verdict.flags.extend((!habits.repeats).then_some(Flag::UncheckedBench));
    verdict.baseline = Some(Baseline {
        name: BASELINE.to_owned(),
        origin: Origin::Task,
        parallelizer: None,
        fallback: None,
    });
    verdict.speed = rounds::measure(context.options, BASELINE, |round| {
        (context.progress)(Progress::Stage(&format!("timing, round {round}")));
        play().map(Some)
    })?;
    Ok(())
}

fn mismatch(expected: &str, actual: &str) -> String {
    let at = expected.lines().zip(actual.lines()).take_while(|(one, other)| one == other).count();
    let line = |text: &str| {
        text.lines().nth(at).unwrap_or_default().chars().take(MOST_SHOWN_CHARS).collect::<String>()
    };
    format!(
        "line {} of what `bench` prints is `{}`, and on the base `{}`",
        at + 1,
        line(actual),
        line(expected)
    )
}
