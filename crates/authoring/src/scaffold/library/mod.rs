//! Finds the other files that a native function needs, around its own.

mod c;
mod gathered;
mod reach;
mod rust;

use std::path::{Path, PathBuf};

use fairlap_task::prototype::Outline;
use fairlap_task::text::{absolute, file_name, words};
use fairlap_task::{Code, Error, Kernel, Language, Library, RUST, Result, Sources, read_code};

use gathered::{Gathered, files_below};
pub(super) use reach::reached;

/// What the file itself names: its headers, or its crate.
pub(super) fn gather(path: &Path, text: &str, language: &Language) -> Result<Gathered> {
    let mut gathered = Gathered { main: absolute(path)?, ..Gathered::default() };
    if *language == RUST {
        rust::add_crate(&mut gathered, text)?;
    } else {
        let main = gathered.main.clone();
        c::add_headers(&mut gathered, &main, text)?;
    }
    Ok(gathered)
}

/// Adds the files that define what `symbol` calls, and their functions to `outline`. A file with
/// one of the `known` names is taken in any case.
pub(super) fn link(
    gathered: &mut Gathered,
    outline: &mut Outline,
    symbol: &str,
    language: &Language,
    known: &[String],
) -> Result<()> {
    if *language == RUST { Ok(()) } else { c::add_sources(gathered, outline, symbol, known) }
}

/// Refuses a candidate's file if the library was changed around it, since the task's copy is what
/// would be built, and the verdict would be on other code than its author has.
pub fn check_files_beside(file: &Path, text: &Code, kernel: &Kernel) -> Result<()> {
    // The judge reports a text that cannot be built.
    let Ok(built) = Sources::of(text, kernel.library.as_ref(), &kernel.headers) else {
        return Ok(());
    };
    let library = built.library.unwrap_or_default();
    let own = Path::new(&library.file).parent().unwrap_or(Path::new(""));
    for (name, copy) in &built.files {
        let name = Path::new(name.strip_prefix(&Library::path("")).unwrap_or(name));
        let shared = own.ancestors().enumerate().find_map(|(up, folder)| {
            Some(Path::new(&"../".repeat(up)).join(name.strip_prefix(folder).ok()?))
        });
        let Some(path) = shared.map(|it| file.with_file_name(it)) else { continue };
        if path != file && path.is_file() && read_code(&path).is_ok_and(|it| it != *copy) {
            let cause =
                "this differs from the task's copy, which a candidate of one file is built with";
            let remedy =
                "pass the folder of the rewritten library, or move the candidate away from it";
            return Err(Error::new(cause, remedy).at(path, None));
        }
    }
    Ok(())
}

/// A rewritten library as one candidate: the file that defines the function, with what it needs.
pub fn candidate_in_folder(folder: &Path, kernel: &Kernel) -> Result<Code> {
    let (language, symbol) = (kernel.reference.language, &kernel.symbol);
    let library = kernel.library.clone().unwrap_or_default();
    let own_name = file_name(library.file.as_ref());
    let defines = |path: &PathBuf| {
        (Language::of_file(path) == Some(language) || file_name(path) == own_name)
            && read_code(path).is_ok_and(|text| {
                words(&text).any(|it| it == symbol)
                    && Outline::of(&text, language).functions.iter().any(|it| it.name == *symbol)
            })
    };
    let mut found = Vec::from_iter(files_below(folder, 5).filter(defines));
    if found.iter().any(|it| file_name(it) == own_name) {
        found.retain(|it| file_name(it) == own_name);
    }
    let main = match &found[..] {
        [main] => main,
        [] => {
            let cause = format!("no {} file here defines `{symbol}`", language.title);
            return Err(
                Error::new(cause, "name the rewrite's folder, or its file").at(folder, None)
            );
        }
        [one, other, ..] => {
            let cause = format!("both {} and {} define `{symbol}`", one.display(), other.display());
            return Err(
                Error::new(cause, "name a folder that holds only the rewrite").at(folder, None)
            );
        }
    };
    let text = read_code(main)?;
    let mut gathered = gather(main, &text, language)?;
    gathered.within = Some(absolute(folder)?);
    let mut outline = gathered.outline(&text, language);
    let known = Vec::from_iter(library.sources.iter().map(|it| file_name(it.as_ref())));
    link(&mut gathered, &mut outline, symbol, language, &known)?;
    let (library, files) = gathered.laid_out()?;
    Ok(Sources::bundle(&text, &library, &files))
}
