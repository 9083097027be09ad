//! Benchmark tools that time themselves: pytest-benchmark, criterion, Google Benchmark and Go's.
//!
//! A tool is known by what it prints, so a script or `make` may start it.

use std::env::consts::ARCH;
use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;

use fairlap_engine::{Result, Stop};
use fairlap_task::patch::Blob;
use indexmap::IndexMap;
use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;

use crate::kinds::patch::workspace::Workspace;

const PYTEST_PLUGIN: &str = "pytest_benchmark";
const CARGO_RUNNER: &str = "fairlap-cargo-runner";
/// Criterion takes options only from its command line, and Cargo's other benchmarks refuse them.
/// Before version 0.5, it takes whole seconds.
const SHORTEN_CRITERION: &str = r#"#!/bin/sh
case " $* " in *" --quick "*) exec "$@" ;; *" --bench "*) ;; *) exec "$@" ;; esac
grep -qF warm-up-time "$1" || exec "$@"
times='warm-up-time=0.05 measurement-time=0.1'
grep -q 'criterion-0\.[234]\.' "$1" && times='warm-up-time=1 measurement-time=1'
for option in $times sample-size=10 nresamples=1001 noplot; do
  case " $* " in *" --${option%=*}"*) ;; *) set -- "$@" "--$option" ;; esac
done
exec "$@"
"#;
/// A compiler can leave a benchmark nothing to do.
const LEAST_NANOSECONDS: f64 = 1e-3;
const NUMBER: &str = r"[0-9][0-9,]*(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?";
const UNIT: &str = "[pnuµm]?s";

type Reader<'a> = &'a dyn Fn(&str) -> Vec<Figure>;

/// A benchmark's mean time for one iteration.
struct Figure {
    /// Its file or package, which is named only where two have a benchmark of this name.
    scope: String,
    name: String,
    nanoseconds: f64,
}

/// Rounds do the repeating, so each tool is asked for a tenth of a second for each benchmark. An
/// option on the command line overrides that.
pub(super) fn settings(place: &Workspace, line: &str) -> Result<Vec<(String, OsString)>> {
    let folder = place.folder();
    let mut variables: Vec<(_, OsString)> = vec![
        ("BENCHMARK_FORMAT".to_owned(), "json".into()),
        ("BENCHMARK_MIN_TIME".to_owned(), "0.1".into()),
        ("CRITERION_HOME".to_owned(), folder.join("criterion").into()),
    ];
    let go = if line.contains("-bench") { " -run=^$ -vet=off" } else { "" };
    variables.push(("GOFLAGS".to_owned(), format!("-benchtime=100ms{go}").into()));
    let has_plugin = place.package_folders().iter().any(|it| it.join(PYTEST_PLUGIN).exists())
        || place.tools.python.as_ref().is_some_and(|it| it.has_package(PYTEST_PLUGIN));
    if has_plugin {
        let options = "--benchmark-enable --benchmark-max-time=0.1 --benchmark-name=long \
                       --benchmark-columns=mean";
        variables.push(("PYTEST_ADDOPTS".to_owned(), options.into()));
    }
    if place.base_files().iter().any(|path| path.ends_with("Cargo.toml")) {
        // Cargo would split a path at its spaces, so this is found on the PATH.
        let script = Blob::File { bytes: SHORTEN_CRITERION.into(), is_executable: true };
        let written = script.write(&folder, &Path::new("bin").join(CARGO_RUNNER));
        written.map_err(Stop::io("write to", &folder))?;
        let name = format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_RUNNER", ARCH.to_uppercase());
        variables.push((name, CARGO_RUNNER.into()));
    }
    Ok(variables)
}

/// Whether the line asks a tool for its figures, so that printing none is a mistake.
pub(super) fn asks_for_figures(line: &str) -> bool {
    line.contains("--benchmark") || line.contains("go test") && line.contains("-bench")
}

/// Nanoseconds by name. A benchmark that is repeated gets its mean.
pub(super) fn figures(printed: &[u8], cores: usize) -> IndexMap<String, f64> {
    let text = String::from_utf8_lossy(printed);
    let readers: [(&str, Reader); 5] = [
        ("Name (time in", &of_pytest),
        ("time:   [", &of_criterion),
        ("\"real_time\"", &of_google),
        (" Iterations", &of_googles_table),
        (" ns/op", &|text| of_go(text, cores)),
    ];
    let all = readers
        .into_iter()
        .filter(|(mark, _)| text.contains(mark))
        .flat_map(|(_, read)| read(&text));
    let all = Vec::from_iter(all.filter(|it| it.nanoseconds.is_finite()));
    let scopes = all.iter().map(|it| (&it.name, &it.scope)).unique().counts_by(|it| it.0);
    let mut times = IndexMap::<_, Vec<_>>::new();
    for Figure { scope, name, nanoseconds } in &all {
        let name = if scopes[name] > 1 { format!("{scope}::{name}") } else { name.clone() };
        times.entry(name).or_default().push(nanoseconds.max(LEAST_NANOSECONDS));
    }
    let mean = |times: Vec<f64>| times.iter().sum::<f64>() / times.len() as f64;
    times.into_iter().map(|(name, times)| (name, mean(times))).collect()
}

fn pattern(text: &str) -> Regex {
    Regex::new(&text.replace("NUMBER", NUMBER).replace("UNIT", UNIT)).expect("the pattern is valid")
}

fn figure(scope: &str, name: &str, number: &str, unit: &str) -> Option<Figure> {
    let scale = match unit {
        "ps" => 1e-3,
        "ns" => 1.0,
        "us" | "µs" => 1e3,
        "ms" => 1e6,
        _ => 1e9,
    };
    let nanoseconds = number.replace(',', "").parse::<f64>().ok()? * scale;
    Some(Figure { scope: scope.to_owned(), name: name.trim().to_owned(), nanoseconds })
}

/// Its tables are sorted by time, so their rows are put in the order of their names.
fn of_pytest(text: &str) -> Vec<Figure> {
    static TABLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^Name \(time in (UNIT)\) +(.+)\n-+\n((?:[^-\n].*\n)+)-+$"));
    static RELATIVE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(\.[0-9]{4}) \((?:>?NUMBER|inf)\)"));
    let mut figures = Vec::new();
    for (_, [unit, head, rows]) in TABLE.captures_iter(text).map(|it| it.extract()) {
        let columns = Vec::from_iter(head.split_whitespace().filter(|it| !it.starts_with('(')));
        let place = |name| columns.iter().rev().position(|it| *it == name);
        let Some(from_end) = ["Mean", "Median", "Min"].into_iter().find_map(place) else {
            continue;
        };
        for row in RELATIVE.replace_all(rows, "$1").lines() {
            let cells = Vec::from_iter(row.split_whitespace());
            let Some(named) = cells.len().checked_sub(columns.len()) else { continue };
            let (id, number) = (cells[..named].join(" "), cells[cells.len() - 1 - from_end]);
            let (file, name) = id.split_once(".py::").unwrap_or(("", &id));
            figures.extend(figure(&format!("{file}.py"), name, number, unit));
        }
    }
    figures.sort_by(|one, other| (&one.scope, &one.name).cmp(&(&other.scope, &other.name)));
    figures
}

/// A long name stands on a line of its own. Two programs may use one name, so repeats are numbered.
fn of_criterion(text: &str) -> Vec<Figure> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?m)^(\S.*?)\s+time: +\[NUMBER UNIT (NUMBER) (UNIT) NUMBER UNIT\]")
    });
    let mut figures = Vec::<Figure>::new();
    for (_, [name, number, unit]) in TIME.captures_iter(text).map(|it| it.extract()) {
        let earlier = figures.iter().filter(|it| it.name == name).count();
        figures.extend(figure(&(earlier + 1).to_string(), name, number, unit));
    }
    figures
}

/// Its table has as few as three digits, so its JSON is asked for. Each entry of that is read by
/// itself, since a benchmark may print between them.
fn of_google(text: &str) -> Vec<Figure> {
    #[derive(Deserialize)]
    struct Entry {
        name: String,
        real_time: f64,
        time_unit: String,
        aggregate_name: Option<String>,
        #[serde(default)]
        error_occurred: bool,
        #[serde(default)]
        skipped: bool,
    }
    let of_entry = |it: Entry| {
        let counts =
            !it.error_occurred && !it.skipped && it.aggregate_name.is_none_or(|of| of == "mean");
        let (name, time) = (it.name.trim_end_matches("_mean"), it.real_time.to_string());
        figure("", name, &time, &it.time_unit).filter(|_| counts)
    };
    let entries =
        text.split_inclusive("\n    }").filter_map(|part| Some(&part[part.rfind("{\n")?..]));
    entries.filter_map(|entry| serde_json::from_str(entry).ok()).filter_map(of_entry).collect()
}

/// For a command that insists on it.
fn of_googles_table(text: &str) -> Vec<Figure> {
    static ROW: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^(\S.*?) +(NUMBER) (UNIT) +NUMBER UNIT +[0-9]+\b"));
    let rows = ROW.captures_iter(text).map(|it| it.extract::<3>().1);
    let rows = rows.filter(|[name, ..]| !name.ends_with("_median") && !name.ends_with("_stddev"));
    rows.filter_map(|[name, time, unit]| figure("", name.trim_end_matches("_mean"), time, unit))
        .collect()
}

/// Go adds the number of cores to each name. What a benchmark prints comes between its name and its time.
fn of_go(text: &str, cores: usize) -> Vec<Figure> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(Benchmark\S*) *(?:\t|$)"));
    static TIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]\s+(NUMBER) ns/op"));
    let (mut package, mut running, ending) = ("", None, format!("-{cores}"));
    let mut figures = Vec::new();
    for line in text.lines() {
        package = line.strip_prefix("pkg: ").unwrap_or(package);
        running = NAME.captures(line).map(|it| it.extract::<1>().1[0]).or(running);
        if let Some((_, [number])) = TIME.captures(line).map(|it| it.extract())
            && let Some(name) = running.take()
        {
            let name = name.strip_suffix(&ending).filter(|_| cores > 1).unwrap_or(name);
            figures.extend(figure(package, name, number, "ns"));
        }
    }
    figures
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTEST: &str = "------ benchmark: 2 tests ------
Name (time in us)          Min              Mean            OPS (Kops/s)       Rounds
-------------------------------------------------------------------------------------
b.py::test_x[a (2)]     1.0000 (1.0)      1.5000 (1.0)      666.6667 (1.0)            12
a.py::test_y        1,000.0000 (>1000.0)  2,500.0000 (inf)    0.4000 (0.00)            5
-------------------------------------------------------------------------------------
";
    const CRITERION: &str = "short                   time:   [1.0000 µs 1.5000 µs 2.0000 µs]
                        change: [-1.0% +0.1% +1.0%] (p = 0.9 > 0.05)
a/name/that/is/too/long/for/it
                        time:   [300.00 ps 500.00 ps 600.00 ps]
                        thrpt:  [1.0 GiB/s 1.1 GiB/s 1.2 GiB/s]
";
    const GOOGLE: &str = r#"  "benchmarks": [
    {
      "name": "BM_a/8",
      "real_time": 1.5e+00,
      "time_unit": "ms"
    }noise,
    {
      "name": "BM_a/8_stddev",
      "aggregate_name": "stddev",
      "real_time": 1.0e-02,
      "time_unit": "ms"
    }
Benchmark           Time             CPU   Iterations
BM_b<int, 2>     12.5 ns         12.4 ns     56000000 bytes_per_second=1G/s
"#;
    const GO: &str = "pkg: example.com/a
BenchmarkSum-2   \t 1000\t  10.0 ns/op\t 0 B/op
BenchmarkSum-2   \t 1000\t  20.0 ns/op\t 0 B/op
BenchmarkOnly/n=8-2 \tloaded
       5\t 7 ns/op
pkg: example.com/b
BenchmarkSum-2   \t 1000\t  1.25 ns/op
";

    #[test]
    fn each_tools_figures_are_read_in_nanoseconds() {
        let read = |text: &str| {
            figures(text.as_bytes(), 2)
                .iter()
                .map(|(name, time)| format!("{name} {time}"))
                .join("; ")
        };
        assert_eq!(read(PYTEST), "test_y 2500000; test_x[a (2)] 1500");
        assert_eq!(read(CRITERION), "short 1500; a/name/that/is/too/long/for/it 0.5");
        assert_eq!(read(GOOGLE), "BM_a/8 1500000; BM_b<int, 2> 12.5");
        assert_eq!(
            read(GO),
            "example.com/a::BenchmarkSum 15; BenchmarkOnly/n=8 7; example.com/b::BenchmarkSum 1.25"
        );
        assert_eq!(read("sum 7\nsorting 12 ms 11 ms 5 rows\ntime: 3 s\n"), "");
    }

    #[test]
    fn fuzzing_benchmark_figures() {
        fairlap_fuzz::fuzz(&[PYTEST, CRITERION, GOOGLE, GO], 400, |text| {
            let figures = figures(text.as_bytes(), 2);
            assert!(figures.values().all(|time| *time > 0.0));
            !figures.is_empty()
        });
    }
}
