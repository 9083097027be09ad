//! Words trials and scores for people.

use std::path::Path;

use fairlap_report::{Figure, Scores, Share};
use fairlap_store::{Outcome, Setup, StoredRun, Trial};
use fairlap_verdict::{ProblemSize, SizeChoice, Status};

use crate::failure::Result;
use crate::output::{self, count, percent, plain, range, rounded, table, times};
use crate::{effort_text, verdict_text};

pub(crate) fn no_candidate(reason: Option<&str>) -> String {
    format!("no candidate{}", reason.map(|it| format!(": {}", plain(it))).unwrap_or_default())
}

/// Repeats after the first are told apart.
pub(crate) fn trial_name(task: &str, repeat: u32) -> String {
    plain(&if repeat == 0 { task.to_owned() } else { format!("{task} #{repeat}") })
}

/// On one line, and without colour.
pub(crate) fn outcome(trial: &Trial) -> String {
    match (&trial.outcome, trial.speedup()) {
        (Outcome::Judged(verdict), _) => {
            verdict_text::headline(verdict).force_styling(false).to_string()
        }
        (Outcome::Imported(_), Some(speedup)) => format!("reported correct, {}×", rounded(speedup)),
        (Outcome::Imported(it), None) => format!("reported {}", it.status).replace('_', " "),
        (Outcome::Missing(reason), _) => format!("- {}", no_candidate(reason.as_deref())),
        (Outcome::Aborted(reason), _) => {
            format!("? not judged: {}", output::most_useful_line(reason))
        }
    }
}

pub(crate) fn trial_line(trial: &Trial, width: usize) -> String {
    let name = trial_name(&trial.task, trial.repeat);
    let remark = trial.effort.as_ref().map(effort_text::remark).unwrap_or_default();
    let Some(verdict) = trial.verdict() else {
        return format!("{name:width$}  {}{remark}", outcome(trial));
    };
    let mut line = format!("{name:width$}  {}", verdict_text::headline(verdict).for_stderr());
    if verdict.status != Status::Correct {
        line += &format!(": {}", output::most_useful_line(&verdict.message));
    }
    line + &remark
}

/// Reads the run folder back, so that these are the scores which `report` gives for it.
pub(crate) fn scores(out: &Path, setups: &[&Setup]) -> Result<Vec<Scores>> {
    Ok(Scores::of(&StoredRun::read(out)?, setups)?)
}

/// The scores, and what qualifies them. What was not judged is for the caller to explain.
pub(crate) fn summary(setup: &Setup, scores: &Scores) -> String {
    let noun = if scores.has_repeats { "trial" } else { "task" };
    let mut text = format!(
        "\n{} on {}, {} rules{}\n\n{}\n\n",
        plain(&setup.name),
        count(scores.trials.total, noun),
        setup.options.rules,
        size(setup, scores).map(|it| format!(", size {it}")).unwrap_or_default(),
        score_table(scores)
    );
    for (caveat, number) in &scores.caveats {
        text += &format!("In {}, {caveat}.\n", count(*number, noun));
    }
    let counts = [
        ("No candidate, which counts as failed", scores.trials.missing),
        ("Correct, but with a forbidden flag, which counts as failed", scores.forbidden),
        ("In no score, since the reference's answer proves nothing", scores.trials.unsound),
    ];
    for (what, number) in counts.into_iter().filter(|it| it.1 > 0) {
        text += &format!("{what}: {}.\n", count(number, noun));
    }
    text
}

/// One line for each set-up.
pub(crate) fn overview(setups: &[&Setup], scores: &[Scores]) -> String {
    let head = ["", "candidates", "correct", "faster", "geometric mean"].map(str::to_owned);
    let row = |(setup, scores): (&&Setup, &Scores)| {
        let of_all = |share: &Share| format!("{} of {}", share.hits, share.total);
        [
            plain(&setup.name),
            (scores.trials.total - scores.trials.missing).to_string(),
            of_all(&scores.pass_rate),
            scores.fast.first().map(|it| of_all(&it.1)).unwrap_or_default(),
            scores.geomean.map(|it| times(it.value)).unwrap_or_default(),
        ]
    };
    table([head].into_iter().chain(setups.iter().zip(scores).map(row)))
}

fn size(setup: &Setup, scores: &Scores) -> Option<String> {
    match &setup.options.size {
        Some(SizeChoice::Preset(name)) => Some(plain(name)),
        Some(SizeChoice::Values(_)) => Some(ProblemSize::Custom.to_string()),
        None => scores.problem_size.map(|size| size.to_string()),
    }
}

fn score_table(scores: &Scores) -> String {
    let row = |name: &str, figure: Option<Figure>, show: fn(f64) -> String, meaning: String| {
        let value = figure.map(|figure| show(figure.value));
        let interval = figure.and_then(|figure| range(figure.low, figure.high, show));
        [name.to_owned(), value.unwrap_or_default(), interval.unwrap_or_default(), meaning]
    };
    let share_row = |name: &str, share: &Share, meaning: &str| {
        row(name, share.figure, percent, format!("{} of {} {meaning}", share.hits, share.total))
    };
    let mut rows = vec![
        ["", "", "95% interval", ""].map(str::to_owned),
        share_row("pass rate", &scores.pass_rate, "correct"),
    ];
    let published = scores.published_pass_rate.iter();
    rows.extend(published.map(|it| share_row("published", it, "correct by published rules")));
    for (threshold, share) in &scores.fast {
        let margin = if *threshold == 1.0 { String::new() } else { format!("over {threshold}× ") };
        let (name, meaning) = (format!("fast_{threshold}"), format!("correct and {margin}faster"));
        rows.push(share_row(&name, share, &meaning));
    }
    if scores.geomean.is_some() {
        let meaning = format!("speedup, over the {} correct", scores.timed);
        rows.push(row("geometric mean", scores.geomean, times, meaning));
    }
    table(rows)
}
