//! Tools that tell an author about a candidate, and decide nothing.

mod kernel;
pub(crate) mod perf;
pub(crate) mod vectorization;

use fairlap_task::{Abi, C, CPP, CUDA, Harness, Language, Task, Work};
use perf::Perf;

use crate::steps::take_cores;
use crate::stop::{Result, Stop};
use crate::words;
use crate::{Candidate, Error, Judge, Judgement, Progress, patch, program, pytorch, toolchain};

words! {
    #[derive(PartialOrd, Ord)]
    Tool { Profile, Vectorization }
}

impl Tool {
    pub const ALL: [Self; 2] = [Self::Profile, Self::Vectorization];

    pub fn suits(self, task: &Task, language: &Language) -> bool {
        match (self, &task.work) {
            (Self::Profile, Work::Patch(repository)) => repository.bench.is_some(),
            (Self::Profile, _) => *language != CUDA,
            (Self::Vectorization, Work::Function(_)) => language.compiler.is_some(),
            (Self::Vectorization, Work::Program(_)) => [&C, &CPP].contains(&language),
            (Self::Vectorization, Work::Module(_) | Work::Patch(_)) => false,
        }
    }

    /// For an agent.
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Profile => "Shows where your solution spends its time on the judge's inputs.",
            Self::Vectorization => {
                "Shows which loops of your solution the compiler vectorized, and why not the others."
            }
        }
    }
}

impl Judge {
    /// The tool's report, or how the candidate failed. The tool must suit the task.
    pub fn inspect(
        &self,
        tool: Tool,
        task: &Task,
        candidate: &Candidate,
        progress: &dyn Fn(Progress),
    ) -> std::result::Result<String, Error> {
        match self.report(tool, task, candidate, progress) {
            Err(Stop::Fault(status, message) | Stop::BadRequest(status, message)) => {
                Ok(format!("No report, because of the result `{status}`:\n{message}"))
            }
            other => other.map_err(Stop::into_error),
        }
    }

    fn report(
        &self,
        tool: Tool,
        task: &Task,
        candidate: &Candidate,
        progress: &dyn Fn(Progress),
    ) -> Result<String> {
        let seed = getrandom::u64().map_err(|error| Stop::JudgeError(error.to_string()))?;
        let source = &candidate.source;
        match &task.work {
            Work::Function(_) if self.options.abi_for(candidate.language) != Abi::Plain => {
                Err(Stop::usage(format!("there is no {tool} report on a device or on ranks")))
            }
            Work::Function(_) => {
                let context = self.context(task, seed, progress)?;
                let (_cores, file) =
                    (take_cores(&context)?, format!("candidate.{}", candidate.language.ending()));
                if tool == Tool::Profile {
                    return kernel::profile(&context, candidate, &file, &Perf::find(&context)?);
                }
                let remarks = toolchain::remarks(
                    &context,
                    &crate::candidate::program(candidate, &context.kernel),
                    &file,
                )?;
                Ok(vectorization::summary(&remarks, &file, source))
            }
            Work::Module(module) => {
                let context = self.context_for(task, module, seed, progress)?;
                let (mut judgement, mut profile) = (
                    Judgement { verdict: self.blank_verdict(task, seed), prepared: None },
                    String::new(),
                );
                pytorch::assess(&context, &self.warm, candidate, &mut judgement, Some(&mut profile))
                    .map(|()| profile)
            }
            Work::Program(harness) => {
                let context = self.context_for(task, &**harness, seed, progress)?;
                let _cores = take_cores(&context)?;
                if tool == Tool::Profile {
                    let annotated = with_source_lines(harness);
                    let annotated = self.context_for(task, &annotated, seed, progress)?;
                    return program::profile(&context, &annotated, source, &Perf::find(&context)?);
                }
                Ok(vectorization::summary(
                    &program::remarks(&context, source)?,
                    &harness.solution_name,
                    source,
                ))
            }
            Work::Patch(repository) => {
                let context = self.context_for(task, &**repository, seed, progress)?;
                let _cores = take_cores(&context)?;
                patch::profile(&context, source, &Perf::find(&context)?)
            }
        }
    }
}

fn with_source_lines(harness: &Harness) -> Harness {
    let mut harness = harness.clone();
    if let Some(step) = harness.build.as_mut().filter(|_| [&C, &CPP].contains(&harness.language)) {
        step.arguments.push("-g".to_owned());
    }
    harness
}

/// A line's number, with its text.
fn quote(source: &str, number: usize) -> String {
    let text = source.lines().nth(number.saturating_sub(1)).unwrap_or_default();
    format!("line {number}: {}", text.trim().chars().take(100).collect::<String>())
}
