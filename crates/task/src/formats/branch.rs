//! The task of improving on one revision of a repository, which no folder holds.

use crate::hash::hash_texts;
use crate::patch::{Base, Repository};
use crate::{Task, Work};

impl Repository {
    /// Its hash covers all that decides a verdict.
    pub fn into_task(self, id: &str) -> Task {
        let Self { base, setup, build, test, junit, benches, workloads, project, .. } = &self;
        let settings = (setup, build, test, junit, benches, workloads, project);
        let settings = format!("{settings:?} {:?} {:?}", self.change, self.protection.patterns);
        let timed = Base::of_files(self.timed_files.clone(), None);
        Task {
            id: id.to_owned(),
            title: id.to_owned(),
            description: String::new(),
            hint: None,
            tags: Vec::new(),
            family: None,
            hash: hash_texts([base.identity(), &settings, timed.identity()]),
            work: Work::Patch(self.into()),
        }
    }
}
