//! Finds the other files that a native function needs, around its own.

mod c;
mod gathered;
mod reach;
mod rust;

use std::path::{Path, PathBuf};

use fairlap_task::prototype::Outline;
use fairlap_task::text::{absolute, file_name, words};
use fairlap_task::{Code, Error, Kernel, Language, RUST, Result, Sources, read_code};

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
    let mut outline = gathered.outline(&text, language);
    let known = Vec::from_iter(library.sources.iter().map(|it| file_name(it.as_ref())));
    link(&mut gathered, &mut outline, symbol, language, &known)?;
    let (library, files) = gathered.laid_out()?;
    Ok(Sources::bundle(&text, &library, &files))
}
