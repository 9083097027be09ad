//! The kinds of agent, and what each hands in before a run starts.

use std::path::PathBuf;
use std::sync::Arc;

use fairlap_judge::{Candidate, Options, translate};
use fairlap_task::{C, DIFF, Language, PYTHON, Program, Result, Task};
use serde_json::{Value, json};

use crate::folder::find;
use crate::{Solver, Submission};

#[derive(Clone)]
pub enum Agent {
    /// Hands in the task's expert solution.
    Expert,
    /// Hands in the default baseline, as a control.
    Baseline,
    /// Hands in the translation, to be built with GCC's parallelizer.
    Autopar {
        language: &'static str,
    },
    /// Hands in files that were written elsewhere, each named after its task.
    Folder {
        path: PathBuf,
        language: Option<&'static str>,
    },
    Solver(Arc<Solver>),
}

impl Agent {
    /// All that tells its trials from another agent's.
    pub fn definition(&self) -> Value {
        match self {
            Self::Expert => json!({ "agent": "expert" }),
            Self::Baseline => json!({ "agent": "baseline" }),
            Self::Autopar { language } => json!({ "agent": "autopar", "language": language }),
            Self::Folder { path, language } => {
                json!({ "agent": "folder", "path": path.to_string_lossy(), "language": language })
            }
            Self::Solver(solver) => solver.definition(),
        }
    }

    pub fn submission(&self, task: &Task, options: &Options) -> Result<Submission> {
        let copy = |program: &Program| Candidate {
            language: program.language,
            source: program.text.clone(),
        };
        let in_python = |source| Candidate { language: &PYTHON, source };
        let candidate = match self {
            Self::Solver(solver) => {
                return solver.check_language(task, options).map(|()| Submission::Unwritten);
            }
            Self::Expert if let Some(it) = task.harness() => {
                it.expert.clone().map(|source| Candidate { language: it.language, source })
            }
            Self::Baseline if let Some(it) = task.harness() => {
                Some(Candidate { language: it.language, source: it.baseline.clone() })
            }
            Self::Expert if let Some(it) = task.repository() => {
                it.expert.clone().map(|source| Candidate { language: &DIFF, source })
            }
            Self::Baseline if task.repository().is_some() => {
                let reason = "a patch task's baseline is no change at all";
                return Ok(Submission::Missing(Some(reason.to_owned())));
            }
            Self::Expert if let Some(it) = task.python() => it.expert.clone().map(in_python),
            Self::Expert if let Some(it) = task.module() => it.expert.clone().map(in_python),
            Self::Expert if options.ranks.is_some() => {
                task.function().and_then(|it| it.decomposition.as_ref()?.expert.as_ref()).map(copy)
            }
            Self::Expert => task.function().and_then(|it| it.expert.as_ref()).map(copy),
            Self::Baseline => return Ok(Submission::Baseline),
            Self::Autopar { language } => {
                match translate(task, Language::named(language).unwrap_or(&C), options) {
                    Ok(translation) => Some(fairlap_judge::auto_parallelized(&translation)),
                    Err(reason) => return Ok(Submission::Missing(Some(reason.to_string()))),
                }
            }
            Self::Folder { path, language } => {
                let of_task = task.language().map(|it| it.name);
                let found = find(path, &task.id, of_task.or(*language))?;
                found.filter(|found| language.is_none_or(|it| it == found.language.name))
            }
        };
        let reason = matches!(self, Self::Expert).then(|| "the task has no expert".to_owned());
        Ok(candidate.map_or(Submission::Missing(reason), Submission::Code))
    }
}
