//! The judge's error rates and bias on this machine, through the real pipeline.

mod bench;
mod bias;

use bench::{Bench, cannot_write};
use fairlap_judge::{Home, Judge};
use fairlap_stats::{median, share};
use fairlap_task::{C, Task};
use fairlap_verdict::{Finding, Machine, Options, Speed};
use serde::Serialize;

use crate::failure::{Exit, Result};
use crate::judging;
use crate::output::{self, count, duration, table};
use crate::progress;

const KERNEL: &str = include_str!("../../../../../suites/calibration/reference.c");
const NO_WASTE: &str = "wasted_permille = 0;";
/// The middle of the manifest's range.
const FIRST_SIZE: f64 = 2100.0;
const CALL_NS: f64 = 1e7;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Verdicts of the baseline against itself
    #[arg(long, default_value_t = 300, value_name = "N")]
    same: usize,
    /// Verdicts with a planted gain
    #[arg(long, default_value_t = 100, value_name = "N")]
    planted: usize,
    /// The planted gain, in percent
    #[arg(long, default_value_t = 10, value_name = "PERCENT", value_parser = clap::value_parser!(u32).range(1..=100))]
    gain: u32,
    /// Find planted ratios in baseline calls of these lengths, in microseconds; 0 for none
    #[arg(long, default_value = "5,200,10000", value_name = "N,...", value_delimiter = ',')]
    bias: Vec<u32>,
    /// The languages to plant them in
    #[arg(long, default_value = "c,python", value_name = "LANG,...", value_delimiter = ',')]
    bias_in: Vec<bias::Kernels>,
    /// Cores for one verdict [default: all]
    #[arg(long, value_name = "N")]
    cores: Option<usize>,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Calibration {
    cpu: String,
    cores: usize,
    gain_percent: u32,
    same: Series,
    planted: Series,
    bias: Vec<bias::Row>,
}

/// Times and rounds are medians over the verdicts.
#[derive(Serialize)]
struct Series {
    verdicts: usize,
    faster: usize,
    slower: usize,
    same: usize,
    inconclusive: usize,
    /// How many intervals hold `long_run`, the median of all rounds' ratios.
    covered: usize,
    long_run: Option<f64>,
    /// The median distance of one round's ratio from that, as a share.
    noise: Option<f64>,
    rounds: Option<f64>,
    speedup: Option<f64>,
    baseline_ns: Option<f64>,
    seconds: Option<f64>,
    slowest_seconds: Option<f64>,
}

pub(crate) fn run(arguments: &Arguments) -> Result {
    let folder = tempfile::Builder::new().prefix("fairlap-").tempdir().map_err(cannot_write)?;
    // Its hundreds of builds are of no use to anything else.
    let home = Home { cache: folder.path().join("cache"), ..Home::from_environment()? };
    let judge = Judge::new(home, Options { cores: arguments.cores, ..Options::default() })?;
    judging::enter();
    let cases = bias::cases(&arguments.bias_in, &arguments.bias);
    let status =
        progress::Status::counting(arguments.same + arguments.planted + bias::RATIOS * cases.len());
    let mut bench = Bench { judge, folder: folder.path(), status, builds: 0 };

    let (first, speed) = bench.verdict(&bench.task(0, FIRST_SIZE)?, &C, KERNEL)?;
    let size = FIRST_SIZE * CALL_NS / speed.baseline_ns as f64;
    let same = bench.series(&bench.task(0, size)?, arguments.same)?;
    let planted = bench.series(&bench.task(arguments.gain, size)?, arguments.planted)?;
    let bias = cases.into_iter().map(|case| bench.bias(case)).collect::<Result<_>>()?;
    drop(bench);
    let Machine { cpu, cores, .. } = first.machine;
    let calibration = Calibration { cpu, cores, gain_percent: arguments.gain, same, planted, bias };
    if arguments.json {
        return output::print_json(&calibration).map(|()| Exit::Done);
    }
    output::finish(&describe(&calibration))
}

impl Bench<'_> {
    /// The baseline does `gain` percent more work than the candidate.
    fn task(&self, gain: u32, size: f64) -> Result<Task> {
        let reference = KERNEL.replace(NO_WASTE, &format!("wasted_permille = {};", 10 * gain));
        self.task_around(&C, &reference, size)
    }

    fn series(&mut self, task: &Task, verdicts: usize) -> Result<Series> {
        let results = (0..verdicts)
            .map(|_| self.verdict(task, &C, KERNEL).inspect(|_| self.status.advance()));
        let results = results.collect::<Result<Vec<_>>>()?;
        let found = |finding| results.iter().filter(|(_, speed)| speed.finding == finding).count();
        let middle =
            |figure: fn(&Speed) -> f64| median(results.iter().map(|(_, speed)| figure(speed)));
        let seconds = || results.iter().map(|(verdict, _)| verdict.seconds.total);
        let ratios =
            || results.iter().flat_map(|(_, speed)| &speed.ratios).map(|&it| f64::from(it));
        let long_run = median(ratios());
        let covers =
            |speed: &Speed| speed.low.is_some() && speed.low <= long_run && long_run <= speed.high;
        Ok(Series {
            verdicts,
            covered: results.iter().filter(|(_, speed)| covers(speed)).count(),
            long_run,
            noise: long_run.and_then(|middle| median(ratios().map(|it| (it / middle - 1.0).abs()))),
            faster: found(Finding::Faster),
            slower: found(Finding::Slower),
            same: found(Finding::Same),
            inconclusive: found(Finding::Inconclusive),
            rounds: middle(|it| it.rounds as f64),
            speedup: middle(|it| it.speedup),
            baseline_ns: middle(|it| it.baseline_ns as f64),
            seconds: median(seconds()),
            slowest_seconds: seconds().reduce(f64::max),
        })
    }
}

fn describe(Calibration { cpu, cores, gain_percent, same, planted, bias }: &Calibration) -> String {
    let row = |name: &str, cell: &dyn Fn(&Series) -> Option<String>| {
        [name.to_owned(), cell(same).unwrap_or_default(), cell(planted).unwrap_or_default()]
    };
    let rows = [
        [String::new(), "same code".to_owned(), format!("{gain_percent}% gain")],
        row("faster", &|it| Some(it.faster.to_string())),
        row("slower", &|it| Some(it.slower.to_string())),
        row("same", &|it| Some(it.same.to_string())),
        row("inconclusive", &|it| Some(it.inconclusive.to_string())),
        row("median speedup", &|it| Some(format!("{:.3}×", it.speedup?))),
        row("long-run ratio", &|it| Some(format!("{:.3}×", it.long_run?))),
        row("a round's noise", &|it| Some(format!("{:.1}%", 100.0 * it.noise?))),
        row("median rounds", &|it| Some(it.rounds?.to_string())),
        row("baseline call", &|it| Some(duration(it.baseline_ns? / 1e9))),
        row("median verdict", &|it| Some(duration(it.seconds?))),
        row("slowest verdict", &|it| Some(duration(it.slowest_seconds?))),
    ];
    let rate = |what: &str, hits, of| {
        let (low, high) = share(hits, of)?.interval?;
        let (low, high) = (100.0 * low, 100.0 * high);
        Some(format!("{what} in {hits} of {of} verdicts (95%: {low:.1}% to {high:.1}%).\n"))
    };
    let false_findings =
        rate("The same code was called faster or slower", same.faster + same.slower, same.verdicts);
    let found =
        rate(&format!("A gain of {gain_percent}% was found"), planted.faster, planted.verdicts);
    let covered = rate(
        "The interval held the long-run ratio",
        same.covered + planted.covered,
        same.verdicts + planted.verdicts,
    );
    let rates: String = [false_findings, found, covered].into_iter().flatten().collect();
    let bias = bias::describe(bias);
    let (cores, table) = (count(*cores, "core"), table(rows));
    format!(
        "{cpu}, {cores}; a verdict's time includes the candidate's build\n\n{table}\n\n{rates}{bias}"
    )
}
