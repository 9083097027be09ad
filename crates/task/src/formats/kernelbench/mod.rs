//! Reads KernelBench's problem files, in a checkout or on their own.

mod pretrained;

use std::path::{Path, PathBuf};

use ruff_python_ast::Stmt;

use crate::hash::hash_texts;
use crate::module::constants;
use crate::text::{self, file_name, file_stem};
use crate::{Error, Module, Result, Task, Work, python, read_code};

const LEVELS_FOLDER: &str = "KernelBench";
/// Beside the problems. An expert has the name of its problem.
const EXPERTS_FOLDER: &str = "experts";
const REQUIRED: [(&str, &str); 3] = [
    ("Model", "a torch.nn.Module"),
    ("get_inputs", "a function that returns a list of arguments for forward()"),
    ("get_init_inputs", "a function that returns a list of arguments for the constructor"),
];
/// By level, the problems that KernelBench offers as a cross-section.
const REPRESENTATIVE: [&[u32]; 3] = [
    &[1, 3, 6, 18, 23, 26, 33, 36, 40, 42, 48, 54, 57, 65, 77, 82, 86, 87],
    &[1, 2, 8, 18, 23, 28, 33, 43],
    &[1, 5, 8, 11, 20, 21, 33, 38, 43],
];

/// The level and the number by which KernelBench knows a problem, from a path or an id that ends
/// as `level2/14_Name` does.
pub fn level_and_number(problem: &Path) -> Option<(u32, u32)> {
    level(problem.parent()?).zip(number(problem))
}

fn level(folder: &Path) -> Option<u32> {
    file_name(folder).strip_prefix("level")?.parse().ok()
}

fn number(file: &Path) -> Option<u32> {
    file_name(file).split_once('_')?.0.parse().ok()
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut found = text::children(folder);
    found.sort_by_key(|path| (level(path), number(path)));
    found
}

fn is_python(file: &Path) -> bool {
    file.extension().is_some_and(|it| it.eq_ignore_ascii_case("py")) && file.is_file()
}

/// The problems in a checkout, or in a folder of levels, with their ids.
pub(crate) fn in_levels(path: &Path) -> Vec<(String, PathBuf)> {
    let folders = [children(path), children(&path.join(LEVELS_FOLDER))].concat();
    let files = folders.iter().filter(|it| level(it).is_some()).flat_map(|it| children(it));
    let named =
        |file: PathBuf| Some((format!("{}/{}", file_name(file.parent()?), file_stem(&file)), file));
    files.filter(|it| is_python(it) && number(it).is_some()).filter_map(named).collect()
}

/// The problem that `path` is, or those that lie directly in it.
pub(crate) fn loose(path: &Path) -> Vec<(String, PathBuf)> {
    let is_named = path.is_file();
    // A file that was named is let through when it comes close, so that loading says what it lacks.
    let fits = |text: &str| match is_named {
        true => REQUIRED.iter().any(|(name, _)| text.contains(name)),
        false => text.contains("get_inputs") && !text.contains("ModelNew"),
    };
    let is_problem = |file: &PathBuf| is_python(file) && fits(&read_code(file).unwrap_or_default());
    let files = if is_named { vec![path.to_owned()] } else { children(path) };
    files.into_iter().filter(is_problem).map(|it| (file_stem(&it), it)).collect()
}

/// The title and the tags.
pub(crate) fn summary(file: &Path) -> (String, Vec<String>) {
    let stem = file_stem(file);
    let name = stem.split_once('_').filter(|_| number(file).is_some()).map_or(&*stem, |it| it.1);
    let mut tags = Vec::new();
    if let Some((level, number)) = level_and_number(file) {
        tags.push(format!("level{level}"));
        let chosen = REPRESENTATIVE.get((level as usize).wrapping_sub(1));
        tags.extend(chosen.filter(|it| it.contains(&number)).map(|_| "representative".to_owned()));
    }
    (name.split('_').filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" "), tags)
}

pub(crate) fn load(file: &Path, id: &str) -> Result<Task> {
    let text = read_code(file)?;
    let parsed = python::parse(&text, file)?;
    let body = parsed.suite();
    let is_defined = |name| body.iter().any(|it| defines(it, name));
    if let Some((name, what)) = REQUIRED.iter().find(|(name, _)| !is_defined(name)) {
        let remedy = match is_defined("ModelNew") {
            true => "it defines `ModelNew`, as a candidate does; the problem comes first".into(),
            false => format!("a PyTorch problem defines `{name}` as {what}"),
        };
        return Err(Error::new(format!("it does not define `{name}`"), remedy).at(file, None));
    }
    let (title, tags) = summary(file);
    let (constants, pretrained) = (constants(body, &text), pretrained::names(body));
    let expert = file.with_file_name(EXPERTS_FOLDER).join(file_name(file));
    let expert = expert.is_file().then(|| read_code(&expert)).transpose()?;
    Ok(Task {
        id: id.to_owned(),
        title,
        description: String::new(),
        tags,
        hint: None,
        family: None,
        hash: hash_texts([&text]),
        work: Work::Module(Box::new(Module {
            text,
            constants,
            pretrained,
            expert,
            pinned: Default::default(),
        })),
    })
}

fn defines(statement: &Stmt, name: &str) -> bool {
    match statement {
        Stmt::ClassDef(it) => it.name.as_str() == name,
        Stmt::FunctionDef(it) => it.name.as_str() == name,
        Stmt::Assign(it) => {
            it.targets.iter().any(|it| it.as_name_expr().is_some_and(|it| it.id == name))
        }
        Stmt::ImportFrom(it) => {
            it.names.iter().any(|it| it.asname.as_ref().unwrap_or(&it.name).as_str() == name)
        }
        _ => false,
    }
}
