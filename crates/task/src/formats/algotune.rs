//! Reads the tasks of an AlgoTune checkout.

use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use ruff_python_ast::Stmt;
use ruff_text_size::Ranged;
use serde_json::Value;

use crate::hash::hash_texts;
use crate::text::{children, file_name};
use crate::{
    Code, Draw, Error, Number, Pinned, PythonFunction, REFERENCE_FILE, Result, Sizes, Task, Work,
    python, read_code, read_text,
};

pub(crate) const TASKS_FOLDER: &str = "AlgoTuneTasks";
const BASE_FILE: &str = "base.py";
const SIZES_FILE: &str = "reports/generation.json";
const PINS_FILE: &str = "requirements.txt";
const DESCRIPTION_FILE: &str = "description.txt";
/// It lists the tasks of "AlgoTune Lite".
const LAUNCHER_FILE: &str = "aws/launch-batch.sh";
/// What a task needs besides its own folder.
pub(crate) const SHARED_FILES: [&str; 3] = ["AlgoTuneTasks/base.py", SIZES_FILE, PINS_FILE];

/// The task folders at or below a checkout, its folder of tasks, or one task.
pub(crate) fn folders(path: &Path) -> Vec<PathBuf> {
    let is_task = |folder: &PathBuf| source_file(folder).is_file();
    let is_list = |it: &Path| it.ends_with(TASKS_FOLDER) && it.join(BASE_FILE).is_file();
    let mut found = match [path.join(TASKS_FOLDER), path.to_owned()].iter().find(|it| is_list(it)) {
        Some(list) => children(list),
        None if path.parent().is_some_and(is_list) => vec![path.to_owned()],
        None => Vec::new(),
    };
    found.retain(is_task);
    found
}

pub(crate) fn checkout_of(folder: &Path) -> &Path {
    folder.ancestors().nth(2).unwrap_or(folder)
}

fn source_file(folder: &Path) -> PathBuf {
    folder.join(file_name(folder) + ".py")
}

/// The title and the tags.
pub(crate) fn summary(folder: &Path) -> (String, Vec<String>) {
    let name = file_name(folder);
    let description = read_text(&folder.join(DESCRIPTION_FILE)).unwrap_or_default();
    let category = description.lines().filter_map(|line| line.trim().strip_prefix("Category:"));
    let mut tags = Vec::from_iter(category.map(|it| it.trim().to_owned()));
    let launcher = read_text(&checkout_of(folder).join(LAUNCHER_FILE)).unwrap_or_default();
    let lite = launcher.split_once("PRESET_TASKS=(").and_then(|(_, rest)| rest.split_once(')'));
    if lite.is_some_and(|(names, _)| names.split_whitespace().any(|it| it == name)) {
        tags.push("lite".to_owned());
    }
    (name.replace('_', " "), tags)
}

pub(crate) fn load(folder: &Path, id: &str) -> Result<Task> {
    let (file, checkout) = (source_file(folder), checkout_of(folder));
    let text = read_code(&file)?;
    let size = size_of(checkout, &file_name(folder))?;
    let sizes = IndexMap::from([("n".to_owned(), Draw::Fixed(Number::Int(size)))]);
    let (title, tags) = summary(folder);
    let description = read_text(&folder.join(DESCRIPTION_FILE))?;
    let lines = description.lines().filter(|line| !line.trim().starts_with("Category:"));
    Ok(Task {
        id: id.to_owned(),
        title,
        description: Vec::from_iter(lines).join("\n"),
        hint: None,
        tags,
        family: None,
        hash: hash_texts([text.bytes(), size.to_string().as_bytes()]),
        work: Work::Python(Box::new(PythonFunction {
            symbol: "solve".to_owned(),
            source: without_generator(&text, &file)?,
            files: IndexMap::from([(REFERENCE_FILE.to_owned(), text)]),
            place: None,
            sizes: Sizes::declared(sizes, IndexMap::new()),
            may_be_empty: Vec::new(),
            tolerance: None,
            expert: None,
            algotune_pins: Some(pins(checkout)),
            pinned: Pinned::default(),
        })),
    })
}

fn size_of(checkout: &Path, name: &str) -> Result<i64> {
    let file = checkout.join(SIZES_FILE);
    let sizes = serde_json::from_str::<Value>(&read_text(&file)?).unwrap_or_default();
    let remedy = format!("add an entry such as \"{name}\": {{\"n\": 100}}");
    let missing = || Error::new(format!("it gives no size for `{name}`"), remedy).at(&file, None);
    sizes[name]["n"].as_i64().ok_or_else(missing)
}

/// Only plain versions are taken, so that the file can name no other index.
fn pins(checkout: &Path) -> Vec<String> {
    let text = read_text(&checkout.join(PINS_FILE)).unwrap_or_default();
    let is_word = |it: &str| {
        it.starts_with(char::is_alphanumeric)
            && it.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter))
    };
    let is_pin =
        |line: &&str| line.split_once("==").is_some_and(|it| is_word(it.0) && is_word(it.1));
    text.lines().map(str::trim).filter(is_pin).map(str::to_owned).collect()
}

/// AlgoTune does not show its agents how problems are made.
fn without_generator(text: &Code, file: &Path) -> Result<Code> {
    let parsed = python::parse(text, file)?;
    let classes = parsed.suite().iter().filter_map(Stmt::as_class_def_stmt);
    let methods = classes.flat_map(|class| &class.body).filter_map(Stmt::as_function_def_stmt);
    let bodies = methods.filter(|it| it.name.as_str() == "generate_problem").filter_map(|it| {
        let range: Range<usize> = it.body.first()?.start().into()..it.end().into();
        Some((range, "..."))
    });
    Ok(text.edited(bodies))
}
