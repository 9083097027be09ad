//! The headers that C or C++ includes, and the sources that it must be linked with.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use fairlap_task::prototype::tokens::text_at;
use fairlap_task::prototype::{Function, Outline};
use fairlap_task::text::{file_name, file_stem, words};
use fairlap_task::{C, Code, Language, Result, is_c_source, read_code};
use itertools::Itertools;

use super::gathered::{Gathered, MOST_FILES, files_below};
use super::reach::reached;

const HEADER_FOLDERS: [&str; 5] = ["", "include", "inc", "src", "lib"];
const PROJECT_FILES: [&str; 5] = [".git", "CMakeLists.txt", "Makefile", "meson.build", "configure"];
const NOT_LIBRARY: [&str; 5] = ["test", "bench", "fuzz", "example", "demo"];

/// The file's folder and those above it that are likely to be of the same project, nearest first.
fn project_folders(main: &Path) -> Vec<&Path> {
    let above = main.ancestors().skip(1).take(6).filter(|it| it.components().count() > 2);
    let above = Vec::from_iter(above.take_while_inclusive(|it| !it.join(".git").exists()));
    let top =
        above.iter().rposition(|folder| PROJECT_FILES.iter().any(|it| folder.join(it).exists()));
    above.into_iter().take(top.unwrap_or(0).max(1) + 1).collect()
}

/// Each name, and whether it is in quotes.
fn included(text: &str) -> impl Iterator<Item = (&str, bool)> {
    text.lines().filter_map(|line| {
        let rest =
            line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?.trim_start();
        Some((rest.strip_prefix(['"', '<'])?.split(['"', '>']).next()?, rest.starts_with('"')))
    })
}

pub(super) fn add_headers(gathered: &mut Gathered, file: &Path, text: &str) -> Result<()> {
    let main = gathered.main.clone();
    let folders = project_folders(&main).into_iter().cartesian_product(HEADER_FOLDERS);
    let folders = Vec::from_iter(folders.map(|(above, name)| above.join(name)));
    for (name, is_quoted) in included(text) {
        let is_systems = Path::new("/usr/include").join(name).exists();
        let beside = Some(file.with_file_name(name)).filter(|it| is_quoted && it.is_file());
        let holds_it = |folder: &&PathBuf| folder.join(name).is_file();
        let may_be_own = beside.is_none() && (is_quoted || name.contains('.'));
        let folder = folders.iter().find(holds_it).filter(|_| may_be_own);
        let found = beside.or(folder.map(|it| it.join(name))).and_then(|it| it.canonicalize().ok());
        let Some(path) = found else {
            if is_quoted && !is_systems && file == main {
                gathered
                    .notes
                    .push(format!("`{name}` was not found near the file, and so was not copied"));
            }
            continue;
        };
        let folder = folder.map(|it| it.components().collect::<PathBuf>());
        gathered.include.extend(folder.filter(|it| !gathered.include.contains(it)));
        if path != main && !gathered.files.contains_key(&path) && gathered.files.len() < MOST_FILES
        {
            let text = read_code(&path)?;
            gathered.files.insert(path.clone(), text.clone());
            add_headers(gathered, &path, &text)?;
        }
    }
    Ok(())
}

/// The sources that may be of the same library. Those with a header's name come first.
fn neighbours(gathered: &Gathered) -> Vec<(PathBuf, Code)> {
    let files = gathered.files.keys().chain([&gathered.main]);
    let beside = files.filter_map(|it| it.parent()).unique().flat_map(|it| files_below(it, 1));
    let below = project_folders(&gathered.main).into_iter().cartesian_product(["src", "lib"]);
    let below = below.flat_map(|(above, name)| files_below(&above.join(name), 3).collect_vec());
    let is_library = |path: &PathBuf| {
        is_c_source(&file_name(path))
            && *path != gathered.main
            && gathered.within.as_ref().is_none_or(|it| path.starts_with(it))
            && !NOT_LIBRARY.iter().any(|it| file_name(path).contains(it))
    };
    let mut paths =
        Vec::from_iter(beside.chain(below).filter(is_library).unique().take(MOST_FILES));
    paths.sort_by_key(|path| gathered.files.keys().all(|it| file_stem(it) != file_stem(path)));
    paths.into_iter().filter_map(|path| read_code(&path).ok().map(|text| (path, text))).collect()
}

pub(super) fn add_sources(
    gathered: &mut Gathered,
    outline: &mut Outline,
    symbol: &str,
    known: &[String],
) -> Result<()> {
    let main_text = read_code(&gathered.main)?;
    let own = outline.functions.iter().filter(|it| it.name == symbol && !it.is_foreign);
    let start = Vec::from_iter(own.flat_map(|it| it.body.clone()));
    let mut left = neighbours(gathered);
    loop {
        let code = reached(&start, outline);
        let named: HashSet<_> = code.iter().map(|it| it.text.as_str()).collect();
        let called = (0..code.len()).filter(|at| text_at(&code, at + 1) == "(");
        let called: HashSet<_> = called.map(|at| text_at(&code, at)).collect();
        let lines = gathered.files.values().chain([&main_text]).flat_map(|it| it.lines());
        let external: HashSet<_> =
            lines.filter(|it| it.contains("extern")).flat_map(words).collect();
        let in_headers: HashSet<_> = gathered.files.values().flat_map(|it| words(it)).collect();
        let is_defined = |function: &Function| {
            outline
                .functions
                .iter()
                .any(|it| it.name == function.name && it.qualifier == function.qualifier)
        };
        let is_needed = |(path, text): &(PathBuf, Code)| {
            let is_known = known.contains(&file_name(path));
            let is_ours = |name: &str| {
                gathered.files.keys().any(|it| file_name(it) == file_name(name.as_ref()))
            };
            let shares_a_header = included(text).any(|(name, _)| is_ours(name));
            let is_wanted = |name: &str| {
                (called.contains(name) || external.contains(name) && named.contains(name))
                    && (shares_a_header || !in_headers.contains(name))
            };
            if gathered.files.contains_key(path) || !(is_known || words(text).any(is_wanted)) {
                return false;
            }
            let offered = Outline::of(text, Language::of_file(path).unwrap_or(&C));
            let exported = || offered.functions.iter().filter(|it| !it.is_private);
            let is_of_named_type = |it: &&Function| {
                words(&it.qualifier).last().is_none_or(|it| in_headers.contains(it))
            };
            let is_new = |name: &&String| {
                !outline.variables.contains(name) && external.contains(name.as_str())
            };
            // A program, or another version of the function itself.
            !exported().any(|it| it.name == "main" || it.name == symbol && it.qualifier.is_empty())
                && (is_known
                    || exported()
                        .filter(is_of_named_type)
                        .any(|it| is_wanted(&it.name) && !is_defined(it))
                    || offered.variables.iter().filter(is_new).any(|it| is_wanted(it)))
        };
        let Some(at) = left.iter().position(is_needed) else { return Ok(()) };
        let (path, text) = left.remove(at);
        add_headers(gathered, &path, &text)?;
        let added = gathered.outline(&text, Language::of_file(&path).unwrap_or(&C));
        outline
            .functions
            .extend(added.functions.into_iter().map(|it| Function { is_foreign: true, ..it }));
        outline.variables.extend(added.variables);
        outline.definitions.extend(added.definitions);
        gathered.files.insert(path.clone(), text);
        gathered.sources.push(path);
    }
}
