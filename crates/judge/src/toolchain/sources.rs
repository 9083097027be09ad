//! Lays out a program's files for the compiler: with the task's wrapper, headers and library.

use fairlap_task::{C, CPP, Code, Kernel, Language, Library, RUST, Sources, WRAPPER_ENTRY};
use indexmap::IndexMap;

use super::form::USUAL_ENTRY;

/// A pointer to the function, added to C or C++ that does not export it with the C ABI.
pub(super) const ENTRY_POINTER: &str = "fairlap_entry";
const EXPORTS_FILE: &str = "exports.map";

pub(super) struct Layout {
    pub(super) files: IndexMap<String, Code>,
    /// What the compiler is told of them.
    pub(super) arguments: Vec<String>,
    /// Of Rust, in place of the usual one.
    pub(super) edition: Option<String>,
}

impl Layout {
    /// One file of ours.
    pub(super) fn alone(file: &str, text: &Code) -> Self {
        let files = IndexMap::from([(file.to_owned(), text.clone())]);
        Self { files, arguments: vec![file.to_owned()], edition: None }
    }

    /// `text` is saved as `file`, and `addition` follows it there. The error is for its author.
    pub(super) fn of(
        kernel: &Kernel,
        language: &Language,
        file: &str,
        text: &Code,
        addition: &str,
    ) -> Result<Self, String> {
        let library = kernel.library.as_ref().filter(|_| language == kernel.reference.language);
        let Sources { main, library, mut files } = Sources::of(text, library, &kernel.headers)?;
        let mut main = main.between("", addition);
        if let Some(wrapper) = &kernel.wrapper {
            let start = match *language == RUST {
                true => "\n".to_owned(),
                false => format!("\n#line 1 \"wrapper.{}\"\n", language.ending()),
            };
            main = [main.bytes(), start.as_bytes(), wrapper.text.bytes()].concat().into();
        }
        let (mut arguments, mut place, mut edition) =
            (vec![file.to_owned()], file.to_owned(), None);
        match library {
            Some(library) if *language == RUST => {
                place = Library::path(&library.file);
                arguments = vec![Library::path(library.root.as_ref().unwrap_or(&library.file))];
                arguments
                    .extend(library.features.iter().map(|it| format!("--cfg=feature=\"{it}\"")));
                edition = library.edition;
            }
            Some(library) => {
                // A library's other functions may need what is not there, and are left out.
                let exported =
                    [WRAPPER_ENTRY, ENTRY_POINTER, USUAL_ENTRY, &kernel.symbol].join("; ");
                files.insert(
                    EXPORTS_FILE.into(),
                    format!("{{ global: {exported}; local: *; }};").into(),
                );
                arguments.extend(["-ffunction-sections", "-fdata-sections"].map(String::from));
                arguments.push(format!("-Wl,--gc-sections,--version-script={EXPORTS_FILE}"));
                arguments.push(format!("-iquote{}", Library::path(library.own_folder())));
                arguments
                    .extend(library.include.iter().map(|it| format!("-I{}", Library::path(it))));
                for source in &library.sources {
                    let is_c = Language::of_file(source.as_ref()) == Some(&C);
                    // g++ would take a file in C for C++.
                    arguments.push(if is_c && *language == CPP { "-xc" } else { "-xnone" }.into());
                    arguments.push(Library::path(source));
                }
                // Its folder must exist for a path through it, and a header may be included back.
                files.entry(Library::path(&library.file)).or_default();
            }
            None => {}
        }
        files.insert(place, main);
        Ok(Self { files, arguments, edition })
    }
}
