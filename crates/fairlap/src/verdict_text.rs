//! Words a verdict for people.

use console::{Color, StyledObject, style};
use fairlap_report::Block;
use fairlap_stats::{FEWEST_ROUNDS, MOST_ROUNDS};
use fairlap_task::Precision;
use fairlap_verdict::{
    Authority, Baseline, Finding, Flag, Gpu, InputSource, Interval, Mpi, Origin, Parallelizer,
    Patch, ProblemSize, PythonCalls, Pytorch, Residency, Rules, Speed, Status, Tally, Verdict,
    Weights,
};

use crate::benchmark_text;
use crate::output::{blocks, count, duration, percent, plain, range, table, times};

const MOST_SIZES: usize = 8;
const MOST_NAMED: usize = 8;
const NOTABLE_GAIN: f64 = 1.04;
/// This many timed calls, and this many seconds more.
const NOTABLE_WARM_UP: (f64, f64) = (10.0, 0.02);
/// Tests and docstrings mostly have toy inputs, which take less than this.
const TINY_CALL_NS: u64 = 50_000;
const SELF_EXPLAINING: [&str; 9] =
    ["base", "numpy", "numba", "reference", "expert", "eager", "compile", "max-autotune", "gpu"];

/// Such as "correct, 3.10× faster (95%: 2.90× to 3.30×)".
pub(crate) fn headline(verdict: &Verdict) -> StyledObject<String> {
    let (mark, color) = match verdict.status {
        Status::Correct => ("✓", Color::Green),
        status if status.is_judged() => ("✗", Color::Red),
        _ => ("?", Color::Yellow),
    };
    let speed = verdict.speed.as_ref().map(|it| format!(", {}", speed(it))).unwrap_or_default();
    style(format!("{mark} {}{speed}", verdict.status.to_string().replace('_', " "))).fg(color)
}

fn speed(speed: &Speed) -> String {
    // "0.25× slower" would puzzle, so a loss is shown as the factor that it costs.
    let is_slower = speed.finding == Finding::Slower;
    let show = |ratio: f64| times(if is_slower { 1.0 / ratio } else { ratio });
    let (least, most) = if is_slower { (speed.high, speed.low) } else { (speed.low, speed.high) };
    let ends = range(least, most, show);
    let interval =
        ends.map_or("too few rounds for an interval".to_owned(), |ends| format!("95%: {ends}"));
    let median = show(speed.speedup);
    match speed.finding {
        Finding::Faster | Finding::Slower => format!("{median} {} ({interval})", speed.finding),
        Finding::Same => format!("the same speed ({median}; {interval})"),
        Finding::Inconclusive => format!("speed inconclusive ({median}; {interval})"),
    }
}

fn baseline(Baseline { name, origin, parallelizer, fast_math, .. }: &Baseline) -> String {
    let origin = match origin {
        Origin::Translation => ", translated from the reference",
        Origin::Task if SELF_EXPLAINING.contains(&&name[..]) => "",
        Origin::Task => ", the task's own code",
    };
    let tool = match parallelizer {
        Some(Parallelizer::Gcc) => ", built with GCC",
        Some(Parallelizer::Polly) => ", built with Polly",
        None if *fast_math => ", built with -Ofast",
        None => "",
    };
    format!("{name}{origin}{tool}")
}

fn expert_rows(speed: &Speed) -> impl Iterator<Item = (&'static str, String)> {
    let with_interval = |it: Interval, noun: &str, show: fn(f64) -> String| {
        let ends = range(it.low, it.high, show).map(|ends| format!(" (95%: {ends})"));
        format!("{} {noun}{}", show(it.value), ends.unwrap_or_default())
    };
    let expert = speed.expert_ns.zip(speed.expert_speedup).map(|(nanoseconds, speedup)| {
        let speedup = with_interval(speedup, "the baseline's speed", times);
        ("expert", format!("{}, {speedup}", duration(nanoseconds as f64 / 1e9)))
    });

    let gap = speed
        .gap_closed
        .map(|it| ("gap closed", with_interval(it, "of the expert's saving", percent)));
    let ratio = speed.expert_ratio.map(|it| ("ratio", format!("{} the expert's speed", times(it))));
    expert.into_iter().chain(ratio).chain(gap)
}

/// What is left out of the speedup, where it is much more than a call.
fn first_call_row(verdict: &Verdict, speed: &Speed) -> Option<(&'static str, String)> {
    let warm_up = verdict.seconds.warm_up;
    let least = NOTABLE_WARM_UP.0 * speed.candidate_ns as f64 / 1e9 + NOTABLE_WARM_UP.1;
    (warm_up > least)
        .then(|| ("first call", format!("up to {}, which is not counted", duration(warm_up))))
}

/// After an inconclusive finding, what would decide it.
fn deciding_row(speed: &Speed, flags: &[Flag]) -> Option<(&'static str, String)> {
    if speed.finding != Finding::Inconclusive || flags.contains(&Flag::SlowerOnSomeInputs) {
        return None;
    }
    let question = if speed.speedup > NOTABLE_GAIN { "faster" } else { "not-slower" };
    let remedy = match speed.low {
        None => format!("--rounds {FEWEST_ROUNDS} or more"),
        Some(_) if flags.contains(&Flag::TooShort) => {
            "a larger --size, since these calls are short".to_owned()
        }
        Some(_) if speed.rounds < MOST_ROUNDS => {
            format!("--require {question}, which goes on until that is known")
        }
        Some(_) => {
            format!("--require {question} --rounds {}, or a quieter machine", 4 * speed.rounds)
        }
    };
    Some(("to decide", remedy))
}

fn first_few(names: &[String]) -> Option<String> {
    let more = if names.len() > MOST_NAMED { ", …" } else { "" };
    let first = plain(&names[..names.len().min(MOST_NAMED)].join(", "));
    (!names.is_empty()).then(|| format!("{first}{more}"))
}

pub(crate) fn unchecked_tests_row(tests: &[String]) -> Option<(&'static str, String)> {
    Some(("not checked", format!("{}: failing on the base, in the sandbox", first_few(tests)?)))
}

pub(crate) fn restored_row(files: &[String]) -> Option<(&'static str, String)> {
    let names = first_few(files)?;
    Some((
        "protected",
        format!("{names}: changed, but the old tests and the timing used the base's"),
    ))
}

pub(crate) fn judged_row(Verdict { rules, seed, seconds, .. }: &Verdict) -> (&'static str, String) {
    let wait =
        (seconds.waiting >= 0.1).then(|| format!(" after waiting {}", duration(seconds.waiting)));
    let time = duration((seconds.total - seconds.waiting).max(0.0)) + &wait.unwrap_or_default();
    ("judged", format!("in {time}, {rules} rules, --seed {seed}"))
}

fn pytorch_rows(facts: Pytorch, flags: &[Flag]) -> impl Iterator<Item = (&'static str, String)> {
    let size = match facts.size {
        ProblemSize::Full => "full, as the problem's file has it".to_owned(),
        size if facts.resized == Some(true) => {
            format!("{size}; a speedup need not carry over to --size full")
        }
        size => size.to_string(),
    };
    let weights = (facts.weights == Weights::Name)
        .then(|| "copied by name, since the seed gave the candidate other ones".to_owned());
    let outside = facts
        .outside_share
        .filter(|_| !flags.contains(&Flag::LibraryOnly))
        .map(|it| format!("{:.0}% of a call is spent outside PyTorch's operators", 100.0 * it));
    let passes = match facts.backward {
        true => "forward and backward",
        false => "only the forward pass was judged; --backward checks gradients too",
    };
    let shapes = facts.other_shapes.map(|count| match count {
        0 => "none was checked, since the problem's model takes no other".to_owned(),
        _ => format!("{count} to check, besides the timed one"),
    });
    let window = facts.calls_in_window.map(|count| match count {
        1 => "one call, on tensors that stay on the GPU".to_owned(),
        _ => format!("{count} calls, on tensors that stay on the GPU"),
    });
    let rows = [
        ("size", Some(size)),
        ("passes", Some(passes.to_owned())),
        ("other shapes", shapes),
        ("window", window),
        ("weights", weights),
        ("custom code", outside),
    ];
    rows.into_iter().filter_map(|(name, text)| Some((name, text?)))
}

fn python_rows(facts: &PythonCalls, verdict: &Verdict) -> Vec<(&'static str, String)> {
    let mut text = match facts.inputs {
        InputSource::Task => "from the task",
        InputSource::TypeHints => "made up from the type hints",
        InputSource::Recorded => "the recorded calls, and variations of them",
        InputSource::Docstring => "the docstring's examples, and variations of them",
    }
    .to_owned();
    if verdict.status == Status::Correct {
        text += &format!("; {} checked", facts.checked);
    }
    if verdict.speed.is_some() && facts.in_window > 1 {
        text += &format!(", and timed {} at a time", facts.in_window);
    }
    let mut rows = vec![("inputs", text)];
    let is_examples = matches!(facts.inputs, InputSource::Recorded | InputSource::Docstring);
    if is_examples && verdict.speed.as_ref().is_some_and(|it| it.baseline_ns < TINY_CALL_NS) {
        let advice = "these inputs are tiny, and the speedup may be quite another on larger ones; \
            --record a run on realistic data";
        rows.push(("note", advice.to_owned()));
    }
    if verdict.status == Status::Correct && !facts.untried.is_empty() {
        let names = plain(&facts.untried.join(", "));
        rows.push(("not checked", format!("no call passes {names}, so other values may be wrong")));
    }
    rows
}

pub(crate) fn patch_rows(
    facts: Patch,
    rules: Rules,
) -> impl Iterator<Item = (&'static str, String)> {
    let passing = |Tally { passed, total }| match total {
        0 => "none".to_owned(),
        _ => format!("{passed} of {total} pass"),
    };
    let is_strict = rules == Rules::Strict;
    let left_out =
        format!("{}, flaky, skipped or failing on the base", count(facts.left_out, "test"));
    let published = format!("{} by those rules", facts.published).replace('_', " ");
    let rows = [
        ("old tests", facts.old_tests.map(passing)),
        ("new tests", facts.new_tests.map(passing)),
        ("hidden tests", facts.hidden_tests.map(passing)),
        ("left out", (is_strict && facts.left_out > 0).then_some(left_out)),
        ("published", is_strict.then_some(published)),
    ];
    rows.into_iter().filter_map(|(name, text)| Some((name, text?)))
}

fn placement_rows(verdict: &Verdict) -> impl Iterator<Item = (&'static str, String)> {
    let gpu = verdict.gpu.as_ref().map(|Gpu { name, residency, .. }| {
        let arrays = match residency {
            Residency::Host => "arrays on the host, so copies are timed",
            Residency::Device => "arrays on the device",
        };
        ("device", format!("{name}; {arrays}"))
    });
    let mpi = verdict.mpi.as_ref().map(|Mpi { ranks, grid, nodes, library }| {
        let sides = Vec::from_iter(grid.iter().map(usize::to_string));
        let grid =
            if grid.len() > 1 { format!(" ({})", sides.join(" × ")) } else { String::new() };
        ("ranks", format!("{ranks}{grid} on {}; {library}", count(*nodes, "node")))
    });
    gpu.into_iter().chain(mpi)
}

pub(crate) fn describe(verdict: &Verdict) -> String {
    let mut text = format!("{}\n", headline(verdict).bold());
    if !verdict.message.is_empty() {
        text += &format!("\n{}\n", plain(&verdict.message));
    }
    let benchmarks = &verdict.benchmarks;
    if !benchmarks.is_empty() {
        let rows = benchmark_text::rows(benchmarks, ["baseline", "candidate"]);
        text += &format!("\n{}\n", blocks(&[Block::Table(rows)]).trim_end());
    }
    let mut sizes = verdict.size_assignments();
    if sizes.len() > MOST_SIZES {
        sizes.splice(MOST_SIZES.., ["…".to_owned()]);
    }
    // A task without floats, and one whose types are its own, is stored as fp64 too.
    let precision = (verdict.precision != Precision::Fp64).then(|| verdict.precision.to_string());
    let setting: Vec<_> =
        precision.into_iter().chain([count(verdict.machine.cores, "core")]).collect();
    let mut rows =
        vec![("task", format!("{}, {}", verdict.task, [&sizes[..], &setting].concat().join(", ")))];
    rows.extend(verdict.python.iter().flat_map(|facts| python_rows(facts, verdict)));
    rows.extend(placement_rows(verdict));
    rows.extend(verdict.patch.into_iter().flat_map(|it| patch_rows(it, verdict.rules)));
    rows.extend(unchecked_tests_row(&verdict.failing_on_base));
    rows.extend(restored_row(&verdict.restored));
    if let Some(speed) = &verdict.speed {
        let time = |nanoseconds: u64| duration(nanoseconds as f64 / 1e9);
        let name = verdict.baseline.as_ref().map_or_else(|| speed.baseline.clone(), baseline);
        let rounds = count(speed.rounds, "paired round");
        if speed.distributions.len() > 1 && !benchmarks.is_empty() {
            rows.push((
                "speedup",
                format!("the geometric mean of {}", count(speed.distributions.len(), "benchmark")),
            ));
        } else {
            rows.push(("baseline", format!("{} ({name})", time(speed.baseline_ns))));
            rows.push(("candidate", format!("{} (medians of {rounds})", time(speed.candidate_ns))));
        }
        rows.extend(first_call_row(verdict, speed));
        rows.extend(deciding_row(speed, &verdict.flags));
        rows.extend(expert_rows(speed));
    }
    rows.extend(verdict.pytorch.into_iter().flat_map(|it| pytorch_rows(it, &verdict.flags)));
    if verdict.evidence.oracle == Authority::Translation {
        let why = "the C translation at large sizes, having matched the reference at small ones";
        rows.push(("oracle", why.to_owned()));
    }
    let fallback = verdict.baseline.as_ref().and_then(|it| it.fallback.as_ref());
    rows.extend(verdict.caveats().into_iter().map(|caveat| match fallback {
        Some(reason) if caveat == Flag::NoTranslation.explanation() => {
            ("note", format!("{caveat}: {reason}"))
        }
        _ => ("note", caveat.to_owned()),
    }));
    rows.extend(benchmark_text::notes(benchmarks).into_iter().map(|note| ("note", note)));
    rows.push(judged_row(verdict));
    format!("{text}\n{}", table(rows.into_iter().map(|(name, value)| [format!("  {name}"), value])))
}
