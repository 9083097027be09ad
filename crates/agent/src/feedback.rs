//! Words a verdict for an agent.

use fairlap_judge::{Options, Tally, Verdict, rounded};

pub fn without_code(lack: &str) -> String {
    format!("Nothing could be judged: {lack}.")
}

pub fn describe(verdict: &Verdict, options: &Options) -> String {
    let mut lines =
        vec![format!("Result: {}", verdict.status), verdict.message.trim_end().to_owned()];
    if let Some(flag) = options.forbidden_in(verdict) {
        lines.push(format!("It counts as failed, because {}.", flag.explanation()));
    }
    if let Some(patch) = verdict.patch {
        let tallies = [("Old", patch.old_tests), ("New", patch.new_tests)];
        let line = |(kind, tally): (_, Option<Tally>)| {
            tally.map(|it| format!("{kind} tests: {} of {} pass", it.passed, it.total))
        };
        lines.extend(tallies.into_iter().filter_map(line));
    }
    if let Some(speed) = &verdict.speed {
        let ends = speed.low.map(rounded).zip(speed.high.map(rounded));
        let interval =
            ends.map(|(low, high)| format!("; 95%: {low} to {high}")).unwrap_or_default();
        let [own, baseline] =
            [speed.candidate_ns, speed.baseline_ns].map(|it| rounded(it as f64 / 1e6));
        lines.push(format!("Speedup: {} ({}{interval})", rounded(speed.speedup), speed.finding));
        lines.push(format!("Time: {own} ms, against the baseline's {baseline} ms"));
    }
    lines.retain(|it| !it.is_empty());
    lines.join("\n")
}
