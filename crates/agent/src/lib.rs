//! Agents: a task in, a candidate out.

use std::fs;
use std::path::{Path, PathBuf};

use fairlap_judge::Candidate;
use fairlap_task::{Error, Language, Program, Result, Task, read_text};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "agent", rename_all = "snake_case")]
pub enum Agent {
    /// Hands in the task's expert solution.
    Expert,
    /// Hands in the baseline, as a control.
    Baseline,
    /// Hands in files that were written elsewhere, each named after its task.
    Folder { path: PathBuf, language: Option<&'static str> },
}

impl Agent {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Expert => "expert",
            Self::Baseline => "baseline",
            Self::Folder { .. } => "folder",
        }
    }

    /// `None` where the agent has nothing for this task.
    pub fn solve(&self, task: &Task) -> Result<Option<Candidate>> {
        let copy = |program: &Program| Candidate {
            language: program.language,
            source: program.text.clone(),
        };
        match self {
            Self::Expert => Ok(task.kernel.expert.as_ref().map(copy)),
            Self::Baseline => Ok(Some(copy(task.kernel.default_baseline()))),
            Self::Folder { path, language } => find(path, &task.id, *language),
        }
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
                return Ok(Some(Candidate { language, source: read_text(file)? }));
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
