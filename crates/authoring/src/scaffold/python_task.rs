//! A Python task around a function that stays where it is.

use std::path::{Component, Path, PathBuf};

use fairlap_task::formats::own::MANIFEST;
use fairlap_task::python::{Function, Module};
use fairlap_task::text::absolute;
use fairlap_task::{Code, Error, NamedFunction, RECORDED_FILE, REFERENCE_FILE, Result};
use indexmap::IndexMap;

use super::writing::{Scaffold, write_new};

/// A hint with one of these in it is of no array of numbers.
const OTHER_TYPES: [&str; 16] = [
    "str",
    "bytes",
    "bytearray",
    "dict",
    "Dict",
    "Mapping",
    "set",
    "Set",
    "frozenset",
    "Counter",
    "DataFrame",
    "Series",
    "Iterable",
    "Iterator",
    "Callable",
    "object",
];

/// Whether its hints or its defaults show that a kernel's arrays cannot stand for its arguments.
pub(super) fn takes_other_values(function: &Function) -> bool {
    function.parameters.iter().any(|parameter| {
        let hint = parameter.annotation.as_deref().unwrap_or_default();
        let mut words = hint.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let is_text = parameter.default.as_ref().is_some_and(|it| it.ends_with(['"', '\'']));
        is_text || words.any(|word| OTHER_TYPES.contains(&word))
    })
}

/// Writes the task into `dir`. It never overwrites.
pub fn scaffold_python(
    dir: &Path,
    function: &NamedFunction,
    recorded: Option<Vec<u8>>,
) -> Result<Scaffold> {
    let NamedFunction { place, symbol } = function;
    let whole = std::path::absolute(dir).map_err(|error| Error::io("create", dir, &error))?;
    let whole = absolute(dir).unwrap_or(whole);
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let paths =
        place.import_paths.iter().map(|path| quoted(&relative(path, &whole).to_string_lossy()));
    let manifest = format!(
        "format = 1
kind = \"python\"
symbol = {}
module = {}
import_paths = [{}]

# With inputs() in {REFERENCE_FILE}: the range that is timed, for each of its sizes.
# [sizes]
# n = [800, 1000]
",
        quoted(symbol),
        quoted(&place.module),
        Vec::from_iter(paths).join(", "),
    );
    let task = function.task(symbol, None)?;
    let module = task.python().and_then(|it| Module::parse(&it.source, dir).ok());
    let parameters =
        module.as_ref().and_then(|it| it.function(symbol)).map(|it| &it.parameters[..]);
    let needed = parameters.into_iter().flatten().filter(|parameter| parameter.default.is_none());
    let items = Vec::from_iter(needed.map(|parameter| format!("\"{}\": ...", parameter.name)));
    let source =
        if recorded.is_some() { "the recorded calls" } else { "the function's type hints" };
    let hooks = format!(
        "
# Without inputs(), inputs come from {source}. `rng` is a NumPy generator.
# def inputs(rng, n):
#     return {{{}}}

# For a function with several right answers. It replaces the comparison of the result.
# def check(inputs, output):
#     return ...
",
        items.join(", ")
    );
    let mut files = IndexMap::from([
        (MANIFEST.to_owned(), Code::from(manifest)),
        (REFERENCE_FILE.to_owned(), function.reference().between("", &hooks)),
    ]);
    files.extend(recorded.map(|calls| (RECORDED_FILE.to_owned(), calls.into())));
    Ok(Scaffold { files: write_new(dir, &files)?, notes: Vec::new(), cautious: None })
}

/// Both are absolute.
fn relative(path: &Path, base: &Path) -> PathBuf {
    let shared =
        path.components().zip(base.components()).take_while(|(one, other)| one == other).count();
    let up = base.components().skip(shared).map(|_| Component::ParentDir);
    let steps = PathBuf::from_iter(up.chain(path.components().skip(shared)));
    if steps.as_os_str().is_empty() { ".".into() } else { steps }
}
