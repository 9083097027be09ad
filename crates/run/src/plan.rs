//! What a run is to do. All bad input shows here, before the first trial.

use std::collections::HashSet;

use fairlap_agent::{Agent, Submission};
use fairlap_judge::{Options, Verdict};
use fairlap_task::{Catalog, Error, Task};

use crate::{Result, Trial};

pub struct Plan {
    pub agent: Agent,
    pub options: Options,
    pub trials: Vec<Planned>,
}

pub struct Planned {
    pub task: Task,
    pub submission: Submission,
    /// Finds the task again from any folder.
    pub(crate) locator: String,
    pub(crate) suite_commit: Option<String>,
}

impl Planned {
    pub(crate) fn trial(&self, verdict: Option<Verdict>) -> Trial {
        let reason = match &self.submission {
            Submission::Missing(reason) => reason.clone(),
            Submission::Code(_) | Submission::Baseline => None,
        };
        Trial { task: self.task.id.clone(), verdict, reason }
    }
}

impl Plan {
    pub fn new(
        catalog: &Catalog,
        selectors: &[String],
        limit: Option<usize>,
        agent: Agent,
        options: Options,
    ) -> Result<Self> {
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        for selector in selectors {
            entries.extend(
                catalog.select(selector)?.into_iter().filter(|it| seen.insert(it.locator())),
            );
        }
        let (suites, mut ids, mut trials) = (catalog.suites(), HashSet::new(), Vec::new());
        for entry in entries.iter().take(limit.unwrap_or(usize::MAX)) {
            let task = entry.load()?;
            if !ids.insert(task.id.clone()) {
                let remedy = "rename one, or give each folder a name with `fairlap suite add`";
                return Err(Error::new(
                    format!("two of the tasks are called `{}`", task.id),
                    remedy,
                )
                .into());
            }
            let suite = suites.iter().find(|suite| task.id.split('/').next() == Some(&suite.name));
            let suite_commit = suite.and_then(|it| it.commit.clone());
            trials.push(Planned {
                submission: agent.solve(&task, &options)?,
                task,
                locator: entry.locator(),
                suite_commit,
            });
        }
        Ok(Self { agent, options, trials })
    }
}
