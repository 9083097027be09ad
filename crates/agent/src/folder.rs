//! Finds a task's candidate among files that were written elsewhere.

use std::path::Path;

use fairlap_judge::Candidate;
use fairlap_task::text::children;
use fairlap_task::{Error, Language, Result};

/// For `suite/track/name`, looks for that path, then `track/name`, then `name`.
pub(crate) fn find(folder: &Path, id: &str, language: Option<&str>) -> Result<Option<Candidate>> {
    let tails = [id].into_iter().chain(id.match_indices('/').map(|(at, _)| &id[at + 1..]));
    for wanted in tails.map(|tail| folder.join(tail)) {
        let files = children(wanted.parent().unwrap_or(folder));
        let named = files.into_iter().filter(|file| file.file_stem() == wanted.file_name());
        let mut found: Vec<_> =
            named.filter_map(|file| Some((Language::of_file(&file)?, file))).collect();
        found.retain(|(written_in, _)| language.is_none_or(|it| it == written_in.name));
        match &found[..] {
            [] => {}
            [(language, file)] => {
                return Ok(Some(Candidate { language, source: language.read(file)? }));
            }
            [(_, one), (_, other), ..] => {
                let (one, other) = (one.display(), other.display());
                let cause = format!("{one} and {other} are both candidates for {id}");
                return Err(Error::new(cause, "remove one, or choose with --lang"));
            }
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_folder_gives_the_most_specific_file_and_never_guesses_between_two() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("loops")).unwrap();
        for file in ["sum.c", "loops/sum.rs", "dot.c", "dot.py", "dot.txt"] {
            fs::write(folder.path().join(file), file).unwrap();
        }
        let source = |id, language| {
            find(folder.path(), id, language).map(|found| found.map(|it| it.source.to_string()))
        };
        assert_eq!(source("suite/loops/sum", None).unwrap().unwrap(), "loops/sum.rs");
        assert_eq!(source("suite/other/sum", None).unwrap().unwrap(), "sum.c");
        assert_eq!(source("suite/dot", Some("python")).unwrap().unwrap(), "dot.py");
        assert_eq!(source("suite/max", None).unwrap(), None);
        assert!(source("suite/dot", None).unwrap_err().to_string().contains("--lang"));
    }
}
