//! A Python candidate with several files, as the one text that is stored and sent.

use std::path::Path;

use crate::python::Module;
use crate::text::{children, file_name};
use crate::{Code, Error, Result, listed, read_code};

/// Each further file starts with a line of these around its name.
pub(crate) const MARKS: (&str, &str) = ("# ===== FILE: ", " =====");
const ENDINGS: [&str; 9] = ["py", "pyx", "pxd", "pxi", "c", "cpp", "cc", "h", "hpp"];
const MAIN_FILES: [&str; 2] = ["solver.py", "candidate.py"];

pub struct Bundle {
    pub main: Code,
    pub others: Vec<(String, Code)>,
}

impl Bundle {
    /// The error is for the candidate's author.
    pub fn split(text: &Code) -> std::result::Result<Self, String> {
        let (mut main, mut files) = parts(text, MARKS);
        if let Some((name, _)) = files.iter().find(|(name, _)| !is_allowed(name)) {
            let endings = listed(ENDINGS.map(|ending| format!(".{ending}")));
            return Err(format!(
                "`{name}` cannot name a file; use a plain name that ends in one of {endings}"
            ));
        }
        // An author may name the main file too.
        if let Some(at) = files.iter().position(|(name, _)| MAIN_FILES.contains(&&**name)) {
            main = [main.bytes(), files.remove(at).1.bytes()].concat().into();
        }
        Ok(Self { main, others: files })
    }

    /// The source files directly in a folder. The main one defines `symbol`.
    pub fn read(folder: &Path, symbol: &str) -> Result<Code> {
        let is_generated = |file: &Path| {
            file.extension().is_some_and(|it| it == "c" || it == "cpp")
                && file.with_extension("pyx").exists()
        };
        let paths = children(folder).into_iter();
        let paths =
            paths.filter(|it| it.is_file() && is_allowed(&file_name(it)) && !is_generated(it));
        let read = |file: std::path::PathBuf| Ok((file_name(&file), read_code(&file)?));
        let mut files = paths.map(read).collect::<Result<Vec<_>>>()?;
        let defines = |(name, text): &(String, Code)| {
            name.ends_with(".py")
                && Module::parse(text, name.as_ref()).is_ok_and(|it| it.function(symbol).is_some())
        };
        let is_named = |(name, _): &(String, Code)| MAIN_FILES.contains(&&**name);
        let Some(at) = files.iter().position(is_named).or_else(|| files.iter().position(defines))
        else {
            let remedy = format!("define `{symbol}` in one, or name the main file solver.py");
            return Err(Error::new("none of its files is the candidate", remedy).at(folder, None));
        };
        let main = files.remove(at).1;
        Ok(joined(&main, files, MARKS))
    }
}

/// The text before the first line with these marks, and each file after it by its name.
pub(crate) fn parts(text: &Code, marks: (&str, &str)) -> (Code, Vec<(String, Code)>) {
    let mut files = vec![(String::new(), Vec::new())];
    for line in text.bytes().split_inclusive(|byte| *byte == b'\n') {
        let trimmed = str::from_utf8(line).unwrap_or_default().trim_end();
        match trimmed.strip_prefix(marks.0).and_then(|it| it.strip_suffix(marks.1)) {
            Some(name) => files.push((name.to_owned(), Vec::new())),
            None => files.last_mut().expect("there is a first").1.extend_from_slice(line),
        }
    }
    let mut files = Vec::from_iter(files.into_iter().map(|(name, it)| (name, Code::from(it))));
    (files.remove(0).1, files)
}

pub(crate) fn joined(
    main: &Code,
    others: impl IntoIterator<Item = (String, Code)>,
    marks: (&str, &str),
) -> Code {
    let mut text = main.bytes().to_vec();
    for (name, contents) in others {
        text.extend(format!("\n{}{name}{}\n", marks.0, marks.1).bytes());
        text.extend(contents.bytes());
    }
    text.into()
}

fn is_allowed(name: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    name.split_once('.').is_some_and(|(stem, ending)| {
        (1..100).contains(&stem.len()) && stem.chars().all(is_plain) && ENDINGS.contains(&ending)
    })
}
