//! The user's files that a command line names, which must follow it into the sandbox.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use crate::short_hash;

/// A larger one is a program or data, and no script.
const MOST_BYTES: u64 = 4 << 20;
const SYSTEM_FOLDERS: [&str; 7] = ["/bin", "/dev", "/etc", "/proc", "/sbin", "/sys", "/usr"];

#[derive(Default)]
pub(crate) struct NamedFiles {
    /// Lent where they are.
    pub(crate) absolute: Vec<PathBuf>,
    /// By the name in the line, each with whether it is a program. The relative ones are copied.
    pub(crate) contents: BTreeMap<PathBuf, (Vec<u8>, bool)>,
}

impl NamedFiles {
    pub(super) fn of(line: &str, folder: &Path) -> Self {
        let mut files = Self::default();
        for name in words(line).iter().map(PathBuf::from) {
            let path = folder.join(&name);
            let Some(facts) = fs::metadata(&path).ok().filter(|it| it.is_file()) else { continue };
            let is_ours =
                name == Path::new("TASK.md") || name.with_extension("") == Path::new("solution");
            if is_ours
                || SYSTEM_FOLDERS.iter().any(|it| name.starts_with(it))
                || name.is_relative() && name.components().any(|it| it == Component::ParentDir)
            {
                continue;
            }
            if (name.is_relative() || facts.len() <= MOST_BYTES)
                && let Ok(content) = fs::read(&path)
            {
                let plain = name.components().filter(|it| *it != Component::CurDir).collect();
                files.contents.insert(plain, (content, facts.permissions().mode() & 0o100 != 0));
            }
            files.absolute.extend(name.is_absolute().then_some(name));
        }
        files
    }

    pub(super) fn hashes(&self) -> BTreeMap<String, String> {
        let files =
            self.contents.iter().map(|(name, (content, _))| (name.to_string_lossy(), content));
        files.map(|(name, content)| (name.into_owned(), short_hash(content))).collect()
    }
}

/// All but those that are written to.
fn words(line: &str) -> Vec<String> {
    let whole =
        shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect());
    let before = [""].into_iter().chain(whole.iter().map(String::as_str));
    let read = whole.iter().zip(before).filter(|(_, before)| !before.ends_with('>')).map(|it| it.0);
    let parts = |word: &String| {
        let read = word.split('>').next().unwrap_or_default();
        let joined = read.split([';', '&', '|', '<', '(', ')', '=']).chain(read.split_whitespace());
        joined.chain([word.as_str()]).map(str::to_owned).collect::<Vec<_>>()
    };
    read.flat_map(parts).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_that_are_read_follow_and_those_that_are_written_do_not() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["my agent.py", "a.yaml", "log", "solution.c", "far.sh"] {
            fs::write(folder.path().join(name), name).unwrap();
        }
        let far = folder.path().join("far.sh");
        let line = format!(
            "/bin/sh {}; python3 './my agent.py' --config=a.yaml solution.c >> log 2>log",
            far.display()
        );
        let files = NamedFiles::of(&line, folder.path());
        assert_eq!(
            Vec::from_iter(files.contents.into_keys()),
            [far.clone(), "a.yaml".into(), "my agent.py".into()]
        );
        assert!(files.absolute.iter().all(|it| *it == far) && !files.absolute.is_empty());
    }
}
