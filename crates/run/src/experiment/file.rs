//! Reads an experiment file.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use fairlap_task::{Document, Error, Result, read_text};
use fairlap_verdict::{OptionOverrides, Options};
use indexmap::IndexMap;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::{Experiment, is_an_amount, matrix};
use crate::Slurm;
use crate::keys::{Keys, MANUAL, Place};

const FORMAT: i64 = 1;

type Section = IndexMap<Spanned<String>, Value>;

/// Paths start at the file's folder.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    /// 1, the only format so far.
    #[serde(rename = "format")]
    _format: i64,
    /// A selector, or a list of them.
    tasks: Option<Spanned<Value>>,
    /// The language of every set-up that names none.
    language: Option<Spanned<Value>>,
    /// The trials of each set-up on each task. Default: 1.
    repeats: Option<NonZero<u32>>,
    /// The most that the whole run may cost, at the set-ups' `prices`.
    max_spend: Option<Spanned<f64>>,
    /// The limits of every set-up.
    limits: Section,
    /// Any judge option, by the name of its flag.
    judge: Section,
    /// What a job asks for, with `--executor slurm`.
    slurm: Section,
    /// A table for each set-up. With `extends = "NAME"`, one starts from the keys of another. A
    /// set-up without an `agent` that others extend is not run itself.
    setups: IndexMap<Spanned<String>, Section>,
    /// For any key of a set-up, a list of values. Each set-up runs once for each combination, under
    /// a name such as `plain/language=c`. A key that means nothing to an agent does not multiply
    /// it.
    matrix: Section,
}

/// Read first, since a later format may have any keys.
#[derive(Deserialize)]
struct Heading {
    format: Option<Spanned<i64>>,
}

struct Reader(Arc<Document>);

impl Experiment {
    pub fn read(path: &Path) -> crate::Result<Self> {
        Ok(read(path)?)
    }
}

fn read(path: &Path) -> Result<Experiment> {
    let reader =
        Reader(Document { path: path.to_owned(), text: read_text(path)?, manual: MANUAL }.into());
    if let Some(format) = reader.0.parse::<Heading>()?.format.filter(|it| *it.get_ref() != FORMAT) {
        let found = format.get_ref();
        let cause =
            format!("this experiment has format {found}, and this fairlap reads format {FORMAT}");
        return Err(reader.place(&format).error(cause, "upgrade fairlap"));
    }
    let file: File = reader.0.parse()?;
    if file.setups.is_empty() {
        let remedy = "add a table such as [setups.plain], with an `agent`";
        return Err(Error::new("this experiment has no set-up", remedy).at(path, None));
    }
    let axes = file.matrix.iter();
    let axes = Vec::from_iter(
        axes.map(|(name, values)| (&name.get_ref()[..], values, reader.place(name))),
    );
    let mut slurm = Slurm::default();
    for (key, value) in &file.slurm {
        slurm.set(key.get_ref(), value).map_err(|it| reader.place(key).locate(it))?;
    }
    let selectors = file.tasks.as_ref().map(|it| reader.selectors(it)).transpose()?;
    if let Some(limit) = file.max_spend.as_ref().filter(|it| !is_an_amount(*it.get_ref())) {
        return Err(reader
            .place(limit)
            .error("`max_spend` is not above 0", "raise it, or leave it out"));
    }
    Ok(Experiment {
        max_spend: file.max_spend.as_ref().map(|it| *it.get_ref()),
        slurm,
        selectors: selectors.unwrap_or_default(),
        repeats: file.repeats.map_or(1, u32::from),
        options: reader.options(&file.judge)?,
        setups: matrix::expand(reader.setups(&file)?, &axes)?,
        document: Some(reader.0),
    })
}

impl Reader {
    fn place<T>(&self, item: &Spanned<T>) -> Place {
        Place::Line(self.0.clone(), self.0.line(&item.span()))
    }

    fn selectors(&self, tasks: &Spanned<Value>) -> Result<Vec<(String, Place)>> {
        let place = self.place(tasks);
        let items =
            tasks.get_ref().as_array().map_or(std::slice::from_ref(tasks.get_ref()), |it| it);
        let selectors = items.iter().map(|it| Some((it.as_str()?.to_owned(), place.clone())));
        selectors.collect::<Option<_>>().ok_or_else(|| {
            place.error("`tasks` is no list of selectors", "write one such as [\"starter\"]")
        })
    }

    /// Takes values as the flags do, and names with `-` or `_`.
    fn options(&self, section: &Section) -> Result<Options> {
        let mut options = Options::default();
        for (key, value) in section {
            let place = self.place(key);
            let given: OptionOverrides = place.read(&key.get_ref().replace('_', "-"), value)?;
            // `gpus` can only be checked beside `device`, and flags may still replace `cores`.
            let cores = given.cores.map(|cores| cores.min(1));
            let alone =
                OptionOverrides { gpus: None, cores, ..given.clone() }.over(Options::default());
            alone.validate().map_err(|cause| place.error(cause, ""))?;
            options = given.over(options);
        }
        Ok(options)
    }

    /// One without an agent that others extend is no set-up of its own.
    fn setups(&self, file: &File) -> Result<Vec<(String, Keys)>> {
        let mut shared = Keys::default();
        for (name, value) in &file.limits {
            shared.set(&format!("limits.{}", name.get_ref()), value.clone(), &self.place(name))?;
        }
        file.language
            .iter()
            .try_for_each(|it| shared.set("language", it.get_ref().clone(), &self.place(it)))?;

        let mut setups = Vec::new();
        for name in file.setups.keys() {
            if name.get_ref().trim().is_empty() || name.get_ref().contains(char::is_control) {
                let cause = "this set-up's name is empty or has a control character";
                return Err(self.place(name).error(cause, "rename it"));
            }
            let keys = self.keys(file, name, &[])?.inherit(&shared);
            let mut parents = file.setups.values().filter_map(|it| it.get("extends")?.as_str());
            let is_extended = parents.any(|parent| parent == name.get_ref());
            if keys.text("agent").is_some() || !is_extended {
                setups.push((name.get_ref().clone(), keys));
            }
        }
        Ok(setups)
    }

    /// `extended_by` are the set-ups that led here.
    fn keys(&self, file: &File, name: &Spanned<String>, extended_by: &[&str]) -> Result<Keys> {
        let (mut keys, mut inherited) = (Keys::at(self.place(name)), Keys::default());
        let extended_by = [extended_by, &[name.get_ref()]].concat();
        for (key, value) in &file.setups[name] {
            let place = self.place(key);
            if key.get_ref() != "extends" {
                keys.set(key.get_ref(), value.clone(), &place)?;
                continue;
            }
            let wanted = value
                .as_str()
                .ok_or_else(|| place.error("`extends` is no name", "name one set-up, in quotes"))?;
            let Some((parent, _)) = file.setups.get_key_value(wanted) else {
                let others =
                    || file.setups.keys().map(Spanned::get_ref).filter(|it| *it != name.get_ref());
                let remedy = format!("extend one of {}", fairlap_task::listed(others()));
                let error = Error::new(format!("there is no set-up `{wanted}`"), remedy);
                return Err(place.locate(error.suggest(wanted, others())));
            };
            if extended_by.contains(&wanted) {
                return Err(
                    place.error(format!("`{wanted}` extends itself"), "remove one `extends`")
                );
            }
            inherited = self.keys(file, parent, &extended_by)?;
        }
        Ok(keys.inherit(&inherited))
    }
}
