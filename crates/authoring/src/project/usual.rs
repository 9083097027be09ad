//! The commands that one build system, or several together, would be given.

use fairlap_task::patch::JUNIT;
use itertools::Itertools;

/// Each is a list of shell lines, all of which must succeed.
#[derive(Default)]
pub(crate) struct Usual {
    /// Such as "Python".
    pub(crate) systems: Vec<&'static str>,
    pub(super) setup: Vec<String>,
    pub(super) build: Vec<String>,
    pub(super) test: Vec<String>,
    /// These run apart.
    pub(crate) benches: Vec<String>,
}

impl Usual {
    pub(super) fn of(system: &'static str) -> Self {
        Self { systems: vec![system], ..Self::default() }
    }

    pub(crate) fn setup(&self) -> Option<String> {
        joined(&self.setup)
    }

    pub(crate) fn build(&self) -> Option<String> {
        joined(&self.build)
    }

    /// Several runners cannot share a report. Each runs, whether or not another fails.
    pub(crate) fn test(&self) -> Option<String> {
        if self.test.len() < 2 {
            return self.test.first().cloned();
        }
        let without_report = |line: &String| {
            line.replace(&format!(" --junitxml={JUNIT}"), "")
                .replace(&format!(" --output-junit {JUNIT}"), "")
        };
        let each = self.test.iter().map(|line| format!("{} || failed=1", without_report(line)));
        Some(format!("{}; exit ${{failed:-0}}", each.format("; ")))
    }
}

fn joined(lines: &[String]) -> Option<String> {
    (!lines.is_empty()).then(|| lines.join(" && "))
}
