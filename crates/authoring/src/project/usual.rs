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

    /// Two runners cannot share a report, so their exit status stands for it.
    pub(crate) fn test(&self) -> Option<String> {
        let without_report =
            |line: &String| line.split(' ').filter(|it| !it.contains(JUNIT)).join(" ");
        match &self.test[..] {
            [only] => Some(only.clone()),
            several => joined(&Vec::from_iter(several.iter().map(without_report)))
                .map(|line| line.replace(" --output-junit", "")),
        }
    }
}

fn joined(lines: &[String]) -> Option<String> {
    (!lines.is_empty()).then(|| lines.join(" && "))
}
