use std::path::PathBuf;

use fairlap_judge::{Growth, Home, Judge, ScalingPoint};
use fairlap_task::Language;
use fairlap_verdict::{Interval, OptionOverrides, Options};

use crate::failure::Result;
use crate::judge_flags::parse_language;
use crate::output::{self, count, duration, rounded, table};
use crate::{progress, verdict_text};

#[derive(clap::Args)]
#[command(after_help = "It goes through the powers of two up to --ranks [default: the cores].")]
pub(crate) struct Arguments {
    /// SUITE/ID, or the path of a task folder or manifest
    task: String,
    /// The source file, written for MPI ranks
    candidate: PathBuf,
    /// The candidate's language [default: by its file ending]
    #[arg(long, value_parser = parse_language)]
    lang: Option<&'static Language>,
    /// Print an array of objects with growth, ranks, efficiency and verdict
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: OptionOverrides,
}

pub(crate) fn run(Arguments { task, candidate, lang, json, flags }: Arguments) -> Result {
    let judge = Judge::new(Home::from_environment()?, flags.over(Options::default()))?;
    let (task, candidate) = super::judge::read(&task, &candidate, lang)?;
    crate::enter_judging();
    let status = progress::Status::line();
    let points = judge.scale(&task, &candidate, &|ranks, it| {
        status.show(&format!("{} on {}", task.id, count(ranks, "rank")), it);
    })?;
    drop(status);
    if json { output::print_json(&points) } else { output::print(&describe(&points)) }?;
    let last = points.last().expect("there is always a first verdict");
    Ok(super::judge::exit_for(&last.verdict, judge.options()))
}

fn describe(points: &[ScalingPoint]) -> String {
    let timed = Vec::from_iter(points.iter().filter_map(|it| Some((it.growth, row(it)?))));
    let mut parts = Vec::new();
    for group in timed.chunk_by(|one, other| one.0 == other.0) {
        let title = match group[0].0 {
            Growth::Strong => "Strong scaling: one size for all",
            Growth::Weak => "Weak scaling: the same work for each rank",
        };
        let heading = ["ranks", "size", "time", "speedup", "efficiency"].map(str::to_owned);
        let rows = [heading].into_iter().chain(group.iter().map(|it| it.1.clone()));
        parts.push(format!("{title}\n\n{}", table(rows)));
    }
    let mut caveats = Vec::from_iter(points.iter().flat_map(|it| it.verdict.caveats()));
    caveats.sort_unstable();
    caveats.dedup();
    parts.extend(points.first().and_then(|it| it.verdict.speed.as_ref()).map(|speed| {
        let notes = String::from_iter(caveats.iter().map(|it| format!("\nNote: {it}.")));
        format!(
            "Speedup is over the baseline `{}`. Efficiency is the speedup for each rank, over that \
             of one.\nTheir intervals hold at 95% and 90%.{notes}",
            speed.baseline
        )
    }));
    parts.extend(points.iter().filter(|it| it.efficiency.is_none()).map(|it| {
        format!("On {}: {}", count(it.ranks, "rank"), verdict_text::describe(&it.verdict))
    }));
    parts.join("\n\n")
}

fn row(ScalingPoint { ranks, efficiency, verdict, .. }: &ScalingPoint) -> Option<[String; 5]> {
    let with_ends = |it: Interval, show: fn(f64) -> String| {
        let ends =
            it.low.zip(it.high).map(|(low, high)| format!(" ({} to {})", show(low), show(high)));
        show(it.value) + &ends.unwrap_or_default()
    };
    let speed = verdict.speed.as_ref()?;
    let speedup = Interval { value: speed.speedup, low: speed.low, high: speed.high };
    let sizes = Vec::from_iter(verdict.size.iter().map(|(name, it)| format!("{name}={it}")));
    Some([
        ranks.to_string(),
        sizes.join(", "),
        duration(speed.candidate_ns as f64 / 1e9),
        with_ends(speedup, |it| format!("{}×", rounded(it))),
        with_ends((*efficiency)?, |it| format!("{:.0}%", 100.0 * it)),
    ])
}
