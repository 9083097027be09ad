//! From what the user typed to tasks. An id wins over a path of the same spelling.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use globset::Glob;
use itertools::Itertools;

use super::entry::Found;
use super::{Catalog, Entry};
use crate::error::listed;
use crate::text::{absolute, file_name};
use crate::{Error, Format, Language, PYTHON, Result, Task};

const MOST_LISTED: usize = 12;
/// Stands where a tag does, and keeps the first task of each family.
const ONE_PER_FAMILY: &str = "one-per-family";

impl Catalog {
    /// Loads `SUITE/ID`, `SUITE/STEM`, or the path of a task's folder or manifest.
    pub fn task(&self, name: &str) -> Result<Task> {
        self.one(name)?.load()
    }

    /// Lists a suite, an id prefix, a glob or a path, narrowed by each `@TAG` that follows it.
    pub fn select(&self, selector: &str) -> Result<Vec<Entry>> {
        self.select_from(Path::new(""), selector)
    }

    /// As [`Self::select`], with paths that start at `folder`.
    pub fn select_from(&self, folder: &Path, selector: &str) -> Result<Vec<Entry>> {
        let (mut base, mut tags) = (selector, Vec::new());
        while let Some((before, tag)) = base
            .rsplit_once('@')
            .filter(|(_, tag)| !tag.contains(['/', ']']) && !self.is_path(&folder.join(base)))
        {
            tags.push(tag);
            base = before;
        }
        let mut entries: Vec<_> =
            self.many(folder, base)?.into_iter().map(Found::into_entry).collect();
        for tag in tags.into_iter().rev() {
            if tag.eq_ignore_ascii_case(ONE_PER_FAMILY) {
                let mut seen = HashSet::new();
                entries.retain(|it| it.family.clone().is_none_or(|family| seen.insert(family)));
                continue;
            }
            let known: BTreeSet<_> = entries.iter().flat_map(|it| it.tags.clone()).collect();
            entries.retain(|entry| entry.tags.iter().any(|it| it.eq_ignore_ascii_case(tag)));
            if entries.is_empty() {
                let remedy = format!("use a tag that its tasks have: {}", some_of(known.iter()));
                return Err(Error::new(format!("no task matches `{selector}`"), remedy)
                    .suggest(tag, known.iter().map(String::as_str).chain([ONE_PER_FAMILY])));
            }
        }
        Ok(entries)
    }

    fn is_path(&self, path: &Path) -> bool {
        self.takes_paths && path.exists()
    }

    /// Splits `cg[csr]`.
    fn configured<'a>(&self, name: &'a str) -> Option<(&'a str, &'a str)> {
        name.strip_suffix(']').filter(|_| !self.is_path(name.as_ref()))?.rsplit_once('[')
    }

    /// The tasks of the suite that an id starts with.
    fn suite_of(&self, id: &str) -> Vec<Found> {
        self.tasks_of(id.split('/').next().unwrap_or(id))
    }

    fn one(&self, name: &str) -> Result<Found> {
        if let Some((base, wanted)) = self.configured(name) {
            return self.one(base)?.in_sparse_format(wanted);
        }
        let mut matches = named(&self.suite_of(name), name);
        if matches.is_empty() && self.is_path(name.as_ref()) {
            matches = at_path(name)?;
            // Several manifests may share a folder, which stands for the one that has its name.
            let folder = absolute(Path::new(name))?;
            let namesake = folder.join(file_name(&folder) + ".yaml");
            if let Some(found) = matches.iter().find(|it| it.path() == Some(&namesake)) {
                return Ok(found.clone());
            }
        } else if matches.is_empty() {
            matches = below(&self.suite_of(name), name);
            if matches.len() == 1 {
                // A prefix names no task, even while it has only one.
                matches.clear();
            }
        }
        if matches.len() > 1 {
            let remedy = format!("name one of them: {}", some_of(matches.iter().map(|it| &it.id)));
            return Err(Error::new(format!("`{name}` stands for {} tasks", matches.len()), remedy));
        }
        matches.pop().ok_or_else(|| self.unknown(name))
    }

    fn many(&self, folder: &Path, selector: &str) -> Result<Vec<Found>> {
        if let Some((base, format)) = self.configured(selector)
            && let Ok(found) = self.one(base).or_else(|_| self.one(&folder.join(base).to_string_lossy()))
            // For other tasks, the brackets are those of a pattern.
            && found.format() == Format::HpcAgentBench
        {
            match found.in_sparse_format(format) {
                Err(error) if format.starts_with(char::is_lowercase) && !format.contains('-') => {
                    return Err(error);
                }
                Err(_) => {}
                Ok(found) => return Ok(vec![found]),
            }
        }
        let suite = self.suite_of(selector);
        let mut matches = below(&suite, selector);
        if matches.is_empty() {
            matches = named(&suite, selector);
        }
        if matches.is_empty() && self.is_path(&folder.join(selector)) {
            return at_path(&folder.join(selector).to_string_lossy());
        }
        if matches.is_empty() && selector.contains(['*', '?', '[', '{']) {
            let glob = Glob::new(selector)
                .map_err(|error| Error::new(error.to_string(), "correct the pattern"))?;
            let glob = glob.compile_matcher();
            matches = self.everything();
            matches.retain(|it| glob.is_match(&it.id) || glob.is_match(it.alias()));
        } else if matches.is_empty() {
            matches = suite;
            matches.retain(|it| it.id.starts_with(selector) || it.alias().starts_with(selector));
        }
        if matches.is_empty() { Err(self.unknown(selector)) } else { Ok(matches) }
    }

    fn unknown(&self, name: &str) -> Error {
        let suite = name.split('/').next().unwrap_or(name);
        if let Some(record) = self.registry.suites.get(suite).filter(|it| !it.path.exists()) {
            let remedy = format!("run `fairlap suite remove {suite}`, and add it again");
            return Error::new(format!("the folder of the suite `{suite}` is gone"), remedy)
                .at(&record.path, None);
        }
        if self.takes_paths && name.contains(".py:") {
            let remedy = format!("make a task of it, with `fairlap new DIR --from {name}`");
            return Error::new(format!("`{name}` is a function, and not yet a task"), remedy);
        }
        let everything = self.everything();
        let ways = match self.takes_paths {
            true => "a path that exists, or an id from `fairlap tasks`",
            false => "an id from the judge's list of tasks, as it takes no paths",
        };
        let remedy = format!("give {ways}; the suites are {}", listed(self.names()));
        let error = Error::new(format!("no task matches `{name}`"), remedy);
        if let Some(found) = everything.iter().find(|it| it.stem() == name) {
            return error.suggest(&found.alias(), [found.alias()]);
        }
        let ids = everything.iter().flat_map(|it| [it.alias(), it.id.clone()]);
        error.suggest(name, ids.chain(self.names().map(String::from)))
    }
}

fn those(suite: &[Found], wanted: impl Fn(&Found) -> bool) -> Vec<Found> {
    suite.iter().filter(|it| wanted(it)).cloned().collect()
}

fn named(suite: &[Found], name: &str) -> Vec<Found> {
    let name = name.trim_end_matches('/');
    let exact = those(suite, |it| it.id == name || it.numbered() == Some(name));
    if exact.is_empty() { those(suite, |it| it.alias() == name) } else { exact }
}

fn below(suite: &[Found], prefix: &str) -> Vec<Found> {
    those(suite, |it| Path::new(&it.id).starts_with(prefix))
}

/// Each is named by its folder or manifest, unless that would make two alike.
fn at_path(path: &str) -> Result<Vec<Found>> {
    let mut found = Found::below(&absolute(Path::new(path))?);
    if found.is_empty() {
        let remedy = match Language::of_file(path.as_ref()) {
            Some(language) if *language == PYTHON => format!(
                "to judge a function, write {path}:FUNCTION; a PyTorch problem file must define \
                 Model, get_inputs() and get_init_inputs()"
            ),
            Some(_) => format!("make one around a function, with `fairlap new DIR --from {path}`"),
            None => "name a folder with a task.toml or an instance.json, a PyTorch problem file, or \
                a manifest inside an HPCAgent-Bench checkout; `fairlap new DIR --from FILE` makes a task"
                .to_owned(),
        };
        return Err(Error::new("there is no task here", remedy).at(path, None));
    }
    let uses = found.iter().map(|it| it.stem().to_owned()).counts();
    for task in found.iter_mut().filter(|it| uses[it.stem()] == 1) {
        task.id = task.stem().into();
    }
    Ok(found)
}

fn some_of<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = if names.len() > MOST_LISTED { " and more" } else { "" };
    listed(names.take(MOST_LISTED)) + more
}
