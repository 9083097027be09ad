use std::collections::BTreeSet;

use fairlap_judge::{Growth, ScalingPoint};
use fairlap_verdict::{Interval, OptionOverrides, Options};

use super::judge::Subject;
use crate::failure::Result;
use crate::judging;
use crate::output::{self, count, duration, percent, range, table, times};
use crate::{progress, verdict_text};

#[derive(clap::Args)]
#[command(
    after_help = "The candidate is written for MPI ranks. It goes through the powers of two up to --ranks [default: the cores]."
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// Print an array of objects with growth, ranks, efficiency and verdict
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: OptionOverrides,
}

pub(crate) fn run(Arguments { subject, json, flags }: Arguments) -> Result {
    let judge = judging::judge(flags.over(Options::default()))?;
    let (task, candidate) = subject.read()?;
    judging::enter();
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
    let caveats = BTreeSet::from_iter(points.iter().flat_map(|it| it.verdict.caveats()));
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
        let ends = range(it.low, it.high, show).map(|ends| format!(" ({ends})"));
        show(it.value) + &ends.unwrap_or_default()
    };
    let speed = verdict.speed.as_ref()?;
    let speedup = Interval { value: speed.speedup, low: speed.low, high: speed.high };
    Some([
        ranks.to_string(),
        verdict.size_assignments().join(", "),
        duration(speed.candidate_ns as f64 / 1e9),
        with_ends(speedup, times),
        with_ends((*efficiency)?, percent),
    ])
}
