//! Agents: a task in, a candidate out.

use std::fs;
use std::path::{Path, PathBuf};

use fairlap_judge::{Candidate, Options, translate};
use fairlap_task::{C, DIFF, Error, Language, PYTHON, Program, Result, Task};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "agent", rename_all = "snake_case")]
pub enum Agent {
    /// Hands in the task's expert solution.
    Expert,
    /// Hands in the default baseline, as a control.
    Baseline,
    /// Hands in the translation, to be built with GCC's parallelizer.
    Autopar { language: &'static str },
    /// Hands in files that were written elsewhere, each named after its task.
    Folder { path: PathBuf, language: Option<&'static str> },
}

pub enum Submission {
    Code(Candidate),
    /// The default baseline, which is only known once the task is prepared.
    Baseline,
    /// With the reason, unless that is plain.
    Missing(Option<String>),
}

impl Submission {
    pub fn code(&self) -> Option<&Candidate> {
        match self {
            Self::Code(candidate) => Some(candidate),
            Self::Baseline | Self::Missing(_) => None,
        }
    }
}

impl Agent {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Expert => "expert",
            Self::Baseline => "baseline",
            Self::Autopar { .. } => "autopar",
            Self::Folder { .. } => "folder",
        }
    }

    pub fn solve(&self, task: &Task, options: &Options) -> Result<Submission> {
        let copy = |program: &Program| Candidate {
            language: program.language,
            source: program.text.clone(),
        };
        let candidate = match self {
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
                return Ok(Submission::Missing(Some(
                    "a patch task's baseline is no change at all".to_owned(),
                )));
            }
            Self::Expert => task.function().and_then(|it| it.expert.as_ref()).map(copy),
            Self::Baseline => match task.function() {
                Some(it) if it.baseline.is_some() || *it.reference.language != PYTHON => {
                    Some(copy(it.own_baseline()))
                }
                _ => return Ok(Submission::Baseline),
            },
            Self::Autopar { language } => {
                match translate(task, Language::named(language).unwrap_or(&C), options) {
                    Ok(translation) => Some(translation.auto_parallelized()),
                    Err(reason) => return Ok(Submission::Missing(Some(reason.to_string()))),
                }
            }
            Self::Folder { path, language } => {
                let of_task = task.language().map(|it| it.name);
                let found = find(path, &task.id, of_task.or(*language))?;
                found.filter(|found| language.is_none_or(|it| it == found.language.name))
            }
        };
        Ok(candidate.map_or(Submission::Missing(None), Submission::Code))
    }
}

/// For `suite/track/name`, looks for that path, then `track/name`, then `name`.
fn find(folder: &Path, id: &str, language: Option<&str>) -> Result<Option<Candidate>> {
    let tails = [id].into_iter().chain(id.match_indices('/').map(|(at, _)| &id[at + 1..]));
    for wanted in tails.map(|tail| folder.join(tail)) {
        let files = fs::read_dir(wanted.parent().unwrap_or(folder)).into_iter().flatten().flatten();
        let named = files.map(|it| it.path()).filter(|it| it.file_stem() == wanted.file_name());
        let mut found: Vec<_> =
            named.filter_map(|file| Some((Language::of_file(&file)?, file))).collect();
        found.retain(|(written_in, _)| language.is_none_or(|it| it == written_in.name));
        found.sort_by(|one, other| one.1.cmp(&other.1));
        match &found[..] {
            [] => {}
            [(language, file)] => {
                return Ok(Some(Candidate { language, source: language.read(file)? }));
            }
            [(_, one), (_, other), ..] => {
                let cause = format!(
                    "{} and {} are both candidates for {id}",
                    one.display(),
                    other.display()
                );
                return Err(Error::new(cause, "remove one, or choose with --lang"));
            }
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_gives_the_most_specific_file_and_never_guesses_between_two() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("loops")).unwrap();
        for file in ["sum.c", "loops/sum.rs", "dot.c", "dot.py", "dot.txt"] {
            fs::write(folder.path().join(file), file).unwrap();
        }
        let source =
            |id, language| find(folder.path(), id, language).map(|found| found.map(|it| it.source));
        assert_eq!(source("suite/loops/sum", None).unwrap().unwrap(), "loops/sum.rs");
        assert_eq!(source("suite/other/sum", None).unwrap().unwrap(), "sum.c");
        assert_eq!(source("suite/dot", Some("python")).unwrap().unwrap(), "dot.py");
        assert_eq!(source("suite/max", None).unwrap(), None);
        assert!(source("suite/dot", None).unwrap_err().to_string().contains("--lang"));
    }
}
