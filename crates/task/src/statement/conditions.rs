//! What a statement says of the run itself: the machine, the baseline and what is allowed.

use indexmap::IndexMap;

use super::markdown::bullets;
use crate::{Code, Language, Number};

/// What is `None` is not known, as in a statement for another machine.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    pub machine: Option<Machine>,
    /// In words, such as "the reference".
    pub baseline: Option<String>,
    /// The baseline's code, unless that is secret.
    pub baseline_code: Option<(&'static Language, Code)>,
    /// The lowest and the highest value of each size that is timed.
    pub timed: Option<IndexMap<String, [Number; 2]>>,
    /// Whether the task has only one input at each size.
    pub has_fixed_inputs: bool,
    /// Inputs that the task's own code overwrites.
    pub scratch: Vec<String>,
    /// As after `-l`.
    pub libraries: Vec<String>,
    /// The name of each forbidden flag, and what it means.
    pub forbidden: IndexMap<String, String>,
    /// Whether the suite's own inputs and tolerance are used.
    pub is_published: bool,
    /// Whether a PyTorch problem's gradients are judged.
    pub has_backward_pass: bool,
    /// Whether it is checked at other shapes than the timed one.
    pub has_other_shapes: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub processor: String,
    pub cores: usize,
    /// Such as "256 bits (AVX2)".
    pub vectors: Option<String>,
    /// Such as "L2 512 KiB".
    pub caches: Vec<String>,
    /// The version of the compiler, or of Python and its packages.
    pub tools: Option<String>,
    pub gpu: Option<String>,
}

impl Conditions {
    /// `usual_baseline` stands where the one in use is not known. `building` are the kind's own lines.
    pub(super) fn section(&self, usual_baseline: &str, building: Vec<String>) -> String {
        let baseline = self.baseline.as_deref().unwrap_or(usual_baseline);
        let mut lines = vec![format!("It is timed against {baseline}.")];
        lines.extend(match &self.machine {
            Some(machine) => machine.lines(),
            None => vec!["You may use a thread for each core that the judge has.".to_owned()],
        });
        lines.extend(building);
        if self.is_published {
            lines.push("The timed input and the tolerance are the suite's own.".to_owned());
        }
        let forbidden = self.forbidden.values();
        lines.extend(
            forbidden.map(|meaning| format!("A right answer counts as failed if {meaning}.")),
        );
        format!("## How it is judged\n\n{}", bullets(lines))
    }
}

impl Machine {
    fn lines(&self) -> Vec<String> {
        let Self { processor, cores, vectors, caches, tools, gpu } = self;
        let mut lines = Vec::from_iter(gpu.iter().map(|gpu| format!("GPU: {gpu}.")));
        lines.push(match cores {
            1 => "It has one core, so threads gain nothing.".to_owned(),
            _ => format!("It has {cores} cores, and you may use threads."),
        });
        lines.push(format!("Processor: {processor}."));
        lines.extend(vectors.iter().map(|vectors| format!("Vectors: {vectors}.")));
        if !caches.is_empty() {
            lines.push(format!("Caches: {}.", caches.join(", ")));
        }
        lines.extend(tools.iter().map(|tools| format!("Tools: {tools}.")));
        lines
    }
}
