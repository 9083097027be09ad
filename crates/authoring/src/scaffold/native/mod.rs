//! A task around a function in C, C++, Rust or Fortran, as its author declared it.

mod bounds;
mod buffers;
mod graphs;
mod scalars;
mod strings;
mod texts;
mod wrapper;

use std::path::Path;

use fairlap_task::prototype::{Function, Outline};
use fairlap_task::{Error, FORTRAN, Language, Library, Result, listed};
use indexmap::IndexMap;

use super::draft::{Care, Plan};
use super::library::{gather, link, reached};
use super::{entry, guess};

pub(super) fn around(
    text: &str,
    language: &'static Language,
    path: &Path,
    symbol: Option<&str>,
) -> Result<[Plan; 2]> {
    let mut gathered = gather(path, text, language)?;
    let mut outline = gathered.outline(text, language);
    let own = Vec::from_iter(outline.functions.iter().filter(|it| !it.is_foreign));
    // After the name may come the start of an overload's parameters.
    let (symbol, wanted) = symbol.map(|it| it.split_once('(').unwrap_or((it, ""))).unzip();
    let (chosen, choice) = entry::choose(&own, symbol, path)?;
    let chosen = chosen.clone();
    if *language != FORTRAN {
        link(&mut gathered, &mut outline, &chosen.name, language, &[])?;
    }
    let is_overload = |it: &&Function| {
        !it.is_foreign
            && (&it.name, &it.qualifier, &it.namespaces)
                == (&chosen.name, &chosen.qualifier, &chosen.namespaces)
    };
    let overloads = Vec::from_iter(outline.functions.iter().filter(is_overload));
    let compact = |text: &str| text.replace(char::is_whitespace, "");
    let wanted = compact(&format!("{}({}", chosen.name, wanted.unwrap_or_default()));
    let fitting = Vec::from_iter(
        overloads.iter().filter(|it| compact(&it.head).contains(&wanted) || wanted.ends_with('(')),
    );
    let Some(first) = fitting.first() else {
        let remedy =
            format!("write the start of one of {}", listed(overloads.iter().map(|it| &it.head)));
        return Err(
            Error::new(format!("no overload starts as `{wanted}`"), remedy).at(path, chosen.line)
        );
    };
    let can_be_called = |it: &&&&Function| draft(it, &outline, language, Care::Bold).is_ok();
    let function = **fitting.iter().find(can_be_called).unwrap_or(first);
    let mut notes = Vec::from_iter(choice.into_iter().chain(gathered.notes.clone()));
    if overloads.len() > 1 {
        notes.push(format!(
            "of its overloads, only `{}` is called; --symbol 'NAME(TYPE' names another",
            function.head
        ));
    }
    for (name, taken) in &function.generics {
        let taken = if taken.name.is_empty() { "a slice" } else { &taken.name };
        notes.push(format!("`{name}` is taken to be {taken}; the wrapper decides that"));
    }
    let (library, files) = gathered.laid_out()?;
    let library = gathered.is_library().then_some(library);
    let in_task = |name: String| if library.is_some() { Library::path(&name) } else { name };
    let files =
        IndexMap::<_, _>::from_iter(files.into_iter().map(|(name, text)| (in_task(name), text)));
    let plan = |care| {
        let mut plan = draft(function, &outline, language, care)
            .map_err(|error| error.at(path, function.line))?;
        plan.draft.library.clone_from(&library);
        plan.draft.cflags = outline.switches.iter().map(|it| format!("-D{it}")).collect();
        plan.files.extend(files.clone());
        plan.notes.splice(0..0, notes.clone());
        Ok(plan)
    };
    Ok([plan(Care::Bold)?, plan(Care::Cautious)?])
}

fn draft(
    function: &Function,
    outline: &Outline,
    language: &'static Language,
    care: Care,
) -> Result<Plan> {
    let code = reached(&function.body, outline);
    if *language != FORTRAN {
        return wrapper::plan(function, outline, language, &code, care);
    }
    entry::check_fortran(function)?;
    let mut draft = guess::draft(function, outline, language);
    guess::settle_sizes(&mut draft, function, language);
    scalars::widen(&mut draft, function, &code, care);
    if care == Care::Bold {
        scalars::allow_empty(&mut draft, &function.body, &[]);
    }
    Ok(Plan { draft, ..Plan::default() })
}
