//! What the user says of a repository, in flags or in its settings file.

use std::path::{Path, PathBuf};

use fairlap_task::patch::Blob;
use fairlap_task::text::decode;
use fairlap_task::{Document, Error, OneOrMore, Result, read_text};
use serde::Deserialize;
use toml::Spanned;

use super::revisions::Branch;

pub(super) const FILE: &str = "fairlap.toml";
const FORMAT: i64 = 1;

/// `None` and empty lists leave the choice to fairlap. An empty command stands for none.
#[derive(Default)]
pub struct Settings {
    pub setup: Option<String>,
    pub build: Option<String>,
    pub test: Option<String>,
    pub junit: Option<PathBuf>,
    pub bench: Vec<String>,
    pub workload: Vec<PathBuf>,
    pub protected: Option<Vec<String>>,
    /// Whether the new revision's benchmarks replace the base's.
    pub new_benchmarks: bool,
    /// Where the file was, and the keys that were taken from it.
    pub from_file: Option<(String, Vec<&'static str>)>,
}

/// The settings of `fairlap diff`, in the project's folder. Only the base's file is used, so that a
/// branch cannot choose its own checks. A flag of the same name replaces each key, and an empty
/// command stands for none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// 1, the only format so far.
    format: Option<Spanned<i64>>,
    /// Runs once, with the network.
    setup: Option<String>,
    /// Runs on each revision, without the network.
    build: Option<String>,
    /// Runs the tests. It may write JUnit XML to `{junit}`.
    test: Option<String>,
    /// Where the tests leave their report, if they cannot take `{junit}`.
    junit: Option<PathBuf>,
    /// A benchmark command, or a list of them.
    bench: Option<OneOrMore>,
    /// A workload file, or a list of them.
    workload: Option<OneOrMore>,
    /// Globs of files that are taken from the base.
    protected: Option<Vec<String>>,
}

impl Settings {
    /// Fills in what these leave open. The file is the base's, so that a branch cannot choose
    /// its own checks.
    pub fn over_file(mut self, branch: &Branch, named: Option<&Path>) -> Result<Self> {
        let Some((place, document)) = find(branch, named)? else { return Ok(self) };
        let file: File = document.parse()?;
        if let Some(format) = file.format.filter(|it| *it.get_ref() != FORMAT) {
            let cause = format!("this is format {format}, and this fairlap reads format {FORMAT}");
            return Err(document.error(format.span(), cause, "upgrade fairlap"));
        }
        let mut keys = Vec::new();
        let commands = [
            ("setup", &mut self.setup, file.setup),
            ("build", &mut self.build, file.build),
            ("test", &mut self.test, file.test),
        ];
        for (key, own, in_file) in commands.into_iter().filter(|it| it.1.is_none()) {
            *own = in_file;
            keys.push(key);
        }
        if keys.contains(&"test") {
            self.junit = self.junit.or(file.junit);
        }
        if self.bench.is_empty() && self.workload.is_empty() {
            let folder = branch.root.join(&branch.project);
            self.bench = file.bench.iter().flat_map(OneOrMore::all).cloned().collect();
            self.workload =
                file.workload.iter().flat_map(OneOrMore::all).map(|it| folder.join(it)).collect();
            keys.extend(["bench", "workload"]);
        }
        Ok(Self {
            protected: self.protected.or(file.protected),
            from_file: Some((place, keys)),
            ..self
        })
    }

    pub(super) fn origin_of(&self, key: &str) -> String {
        let of_file = self.from_file.as_ref().filter(|(_, keys)| keys.contains(&key));
        of_file.map(|(place, _)| place.clone()).unwrap_or_default()
    }
}

/// With the words for where it is.
fn find(branch: &Branch, named: Option<&Path>) -> Result<Option<(String, Document)>> {
    let document = |path: &Path, text| Document {
        path: path.to_owned(),
        text,
        manual: "docs/reference/task-files.md",
    };
    let path = branch.project.join(FILE);
    Ok(match (named, branch.base.get(&path)) {
        (Some(file), _) => Some((file.display().to_string(), document(file, read_text(file)?))),
        (None, Some(Blob::File { bytes, .. })) => {
            let place = format!("{FILE} of {}", branch.base_name);
            let text = decode(bytes, place.as_ref())?;
            Some((place.clone(), document(place.as_ref(), text)))
        }
        (None, Some(Blob::Link(_))) => {
            return Err(
                Error::new("this is a link", "name its target with --settings").at(path, None)
            );
        }
        (None, None) => None,
    })
}
