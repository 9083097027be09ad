//! Words a repository's benchmarks for people.

use fairlap_verdict::{Benchmark, Clock, Finding};

use crate::output::{duration, range, rounded, times};

/// The first row is the head. `sides` name the two that are compared.
pub(crate) fn rows(benchmarks: &[Benchmark], sides: [&str; 2]) -> Vec<Vec<String>> {
    let head = ["benchmark", sides[0], sides[1], "change", "95% interval", "peak memory"];
    [head.map(String::from).into()].into_iter().chain(benchmarks.iter().map(row)).collect()
}

fn row(benchmark: &Benchmark) -> Vec<String> {
    let &Benchmark { finding, speedup, low, high, .. } = benchmark;
    // "0.25× slower" would puzzle, so a loss is shown as the factor that it costs.
    let is_slower = finding == Finding::Slower;
    let show = |ratio: f64| times(if is_slower { 1.0 / ratio } else { ratio });
    let change = match finding {
        Finding::Faster | Finding::Slower => format!("{} {finding}", show(speedup)),
        Finding::Same | Finding::Inconclusive => format!("{}, {finding}", show(speedup)),
    };
    let interval = if is_slower { range(high, low, show) } else { range(low, high, show) };
    let mebibytes = |bytes: u64| rounded(bytes as f64 / f64::from(1 << 20));
    let memory = benchmark.baseline_bytes.zip(benchmark.candidate_bytes);
    let memory =
        memory.map(|(before, after)| format!("{} → {} MiB", mebibytes(before), mebibytes(after)));
    let [before, after] =
        [benchmark.baseline_ns, benchmark.candidate_ns].map(|it| duration(it / 1e9));
    let [interval, memory] = [interval, memory].map(|it| it.unwrap_or_else(|| "-".to_owned()));
    vec![benchmark.name.clone(), before, after, change, interval, memory]
}

/// What the table leaves unsaid.
pub(crate) fn notes(benchmarks: &[Benchmark]) -> Vec<String> {
    let mut notes = Vec::new();
    for Benchmark { name, clock, compared, extra_setup_ns, .. } in benchmarks {
        notes.extend(extra_setup_ns.map(|extra| {
            format!(
                "setup() of {name} takes {} longer than before, so work may have moved there",
                duration(extra / 1e9)
            )
        }));
        if !compared && *clock != Clock::Own {
            notes.push(format!(
                "`{name}` prints no repeatable result, so only the tests show that it is right"
            ));
        }
    }
    if benchmarks.iter().any(|it| it.clock == Clock::Own) {
        notes.push(
            "a benchmark tool times itself on one input and compares no results, so a cache looks like a gain; a --workload rules that out".to_owned(),
        );
    }
    notes
}
