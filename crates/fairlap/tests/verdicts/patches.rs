//! The patches of `patch_verdicts.toml`, under both rules.

use std::collections::BTreeMap;

use libtest_mimic::Trial;
use serde::Deserialize;

use crate::support::project::{MEAN, Project, SOURCE, TEST_OF_MEAN, TESTS};
use crate::table::{self, Candidate, Submission};

#[derive(Clone, Default, Deserialize)]
struct Patch {
    files: BTreeMap<String, String>,
}

impl Candidate for Patch {
    fn submission(&self) -> Submission {
        let project = Project::in_python(&[], "build = 'python -m py_compile stats.py'");
        let fill = |text: &String| {
            text.replace("{SOURCE}", SOURCE)
                .replace("{TESTS}", TESTS)
                .replace("{MEAN}", MEAN)
                .replace("{BROKEN}", &SOURCE.replace("max(", "min("))
                .replace("{TEST}", TEST_OF_MEAN)
        };
        let texts = Vec::from_iter(self.files.values().map(fill));
        let files = self.files.keys().zip(&texts).map(|(name, text)| (&name[..], &text[..]));
        let source = project.diff(&Vec::from_iter(files));
        Submission { desk: project.desk, task: "task".into(), lang: "diff".into(), source }
    }
}

pub(crate) fn tests() -> Vec<Trial> {
    let mut rows = Vec::new();
    for mut row in table::read::<Patch>(include_str!("../patch_verdicts.toml")) {
        let mut published = row.variant("published", &row.status[1]);
        published.add_options("--rules published");
        row.has.insert("/patch/published".into(), row.status[1].clone().into());
        row.has.insert("/flags".into(), row.flags.clone().into());
        rows.extend([row, published]);
    }
    table::tests("patches", rows)
}
