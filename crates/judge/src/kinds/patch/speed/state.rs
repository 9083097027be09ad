//! One side of a repository, built. Every call starts from it, so none can leave the next anything.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use fairlap_engine::{Result, unless_fault};
use fairlap_task::Repository;
use fairlap_task::patch::Blob;
use rand::RngExt;

use super::command::Invocation;
use crate::kinds::patch::workspace::{Changes, Job, Layer, REPOSITORY, Workspace};
use crate::toolchain::Author;

const BUILD_FOLDERS: [&str; 4] = ["target", "build", "go-build", "__pycache__"];
const BUILD_ENDINGS: [&str; 5] = ["o", "a", "so", "d", "class"];
/// A workload cannot write to the repository, so each of its workers would compile it again, and
/// seem to need more memory.
const COMPILE_PYTHON: &str = "python -m compileall -qq .";

pub(crate) struct State {
    id: usize,
    layer: Layer,
}

impl State {
    /// A command such as `cargo bench` builds as it first runs. So each runs once, and what it has
    /// built is kept. The base keeps its own for later verdicts, and a change builds on those.
    pub(crate) fn build(place: &Workspace, changes: &Changes, author: Author) -> Result<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let (context, task) = (place.context, place.context.task);
        let seed = || context.seeds.rng().random();
        let is_built = |path: &Path, blob: &Blob| {
            is_build_product(path, blob)
                && !path.strip_prefix(REPOSITORY).is_ok_and(|it| place.base_files().contains(it))
        };
        let run = |line: &str, limit| match line {
            COMPILE_PYTHON => Ok(place.run(Job::new(line, limit))?.time),
            _ => Ok(Invocation::trying(line, seed(), limit).run(place)?.time),
        };
        let compiling = (!task.workloads.is_empty()).then_some(COMPILE_PYTHON);
        let mut lines = Vec::new();
        for line in task.benches.iter().map(String::as_str).chain(compiling) {
            // It may need a file that the base lacks. Any other failure shows later.
            let on_base =
                || Ok(unless_fault(run(line, context.time.for_task()))?.unwrap_or_default());
            lines.push((line, context.building(|| place.prime(line, on_base, is_built))?));
        }

        let (changes, mut layer) = (with_timed_files(task, changes), Layer::default());
        place.lay_out(&changes)?;
        place.build(author)?;
        place.add_to(&mut layer, |_, _| true)?;
        for (line, usual) in lines.into_iter().filter(|_| !changes.is_empty()) {
            place.lay_out_layer(&layer)?;
            context.building(|| run(line, place.limit(author, usual)))?;
            place.add_to(&mut layer, |path, blob| blob.is_some_and(|blob| is_built(path, blob)))?;
        }
        Ok(Self { id: COUNT.fetch_add(1, Ordering::Relaxed), layer })
    }

    /// Makes the copy this state, unless it still is.
    pub(super) fn lay_out(&self, place: &Workspace) -> Result<()> {
        place.keep_laid_out(self.id, &self.layer)
    }
}

pub(crate) fn with_timed_files(task: &Repository, changes: &Changes) -> Changes {
    let timed = task.timed_files.iter().map(|(path, blob)| (path.clone(), Some(blob.clone())));
    changes.clone().into_iter().chain(timed).collect()
}

fn is_build_product(path: &Path, blob: &Blob) -> bool {
    matches!(blob, Blob::File { is_executable: true, .. })
        || path.iter().any(|name| BUILD_FOLDERS.iter().any(|it| name == *it))
        || path.extension().is_some_and(|ending| BUILD_ENDINGS.iter().any(|it| ending == *it))
}
