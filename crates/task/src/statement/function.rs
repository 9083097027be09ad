//! The statement of a function task.

use itertools::Itertools;

use super::arguments::{argument_table, array_notes, sizes};
use super::conditions::Conditions;
use super::markdown::{fenced, page};
use super::placement::placement_notes;
use crate::library::MARKS;
use crate::{
    Abi, C, Code, Driver, FORTRAN, Kernel, Language, Library, PYTHON, PythonCall, RUST, Task,
    Tolerance, Translator, listed, signature, starting_code,
};

const RULES: &str = "\
- Arrays are contiguous and row-major.
- Write every element of an `out` array, which starts with arbitrary contents.
- Integers must match exactly.
- You may reorder floating-point arithmetic, but not lower its precision.
- All work must be done when the call returns.
- There is no network, and no file to read.";

const FRESH: &str =
    "- Every call gets new inputs, and every call's outputs are checked, timed calls included.";
const FIXED: &str = "- Every call's outputs are checked, timed calls included.";
const VARIED: &str = "\
- Calls are timed warm, and in total, and may have values of other signs and scales.
- Sizes vary, so handle small and odd ones too.
";

const IN_FORTRAN: &str = "Extents are in reverse order, since arrays are row-major. Unsigned \
    integers arrive as signed ones with the same bits.";
const WORKSPACE: &str = "`workspace` is null, unless a comment of the form \
    `workspace_bytes = EXPRESSION` over the sizes asks for that much zeroed scratch memory.";

/// Markdown that holds all that is needed to write a candidate in `language`.
pub fn function_statement(
    task: &Task,
    kernel: &Kernel,
    language: &'static Language,
    translate: &Translator,
    ranks: usize,
    conditions: &Conditions,
) -> String {
    let start = starting_code(kernel, language, translate);
    let goal = format!(
        "Write one {} file that computes the same outputs as the reference, as fast as possible.",
        language.title
    );
    let reference = &kernel.reference;
    let mut parts = vec!["## Arguments".into(), argument_table(kernel, language)];
    parts.extend(array_notes(kernel, language));
    parts.extend(["## Sizes".into(), sizes(kernel, conditions)]);
    parts.extend(["## Reference".into(), fenced(&reference.text, reference.language.name)]);
    parts.extend(other_files(kernel));
    parts.extend(["## Signature".into(), fenced(&signature(kernel, language), language.name)]);
    parts.extend(calling_notes(kernel, language));
    parts.extend(placement_notes(kernel, language, ranks));
    parts.extend(["## Rules".into(), rules(kernel, conditions)]);
    let building = building(kernel, language, conditions);
    parts.extend([
        conditions.section(&usual_baseline(kernel, translate), building),
        "## Starting code".into(),
    ]);
    parts.push(match start == reference.text {
        true => "Start from the reference above.".into(),
        false => fenced(&start, language.name),
    });
    let baselines = match conditions.baseline {
        Some(_) => Vec::from_iter(conditions.baseline_code.clone()),
        None => likely_baselines(kernel, translate),
    };
    let mut unseen =
        baselines.iter().filter(|(_, text)| ![&start, &reference.text].contains(&text)).peekable();
    parts.extend(unseen.peek().map(|_| "## Code to beat".to_owned()));
    parts.extend(unseen.map(|(language, text)| fenced(text, language.name)));
    page(task, &goal, &parts)
}

fn other_files(kernel: &Kernel) -> Vec<String> {
    let mut parts = Vec::new();
    let language = kernel.reference.language.name;
    for (name, text) in &kernel.headers {
        parts.extend(match name.strip_prefix(&Library::path("")) {
            Some(name) => [format!("Its library has `{name}`:"), fenced(text, language)],
            None => [format!("You may include `{name}`:"), fenced(text, "c")],
        });
    }
    parts.extend(kernel.library.iter().map(|library| {
        format!(
            "Your file takes the place of `{}`. To replace another file or add one, append a line \
            `{}PATH{}` and then its text.",
            library.file, MARKS.0, MARKS.1
        )
    }));
    if let Some(wrapper) = &kernel.wrapper {
        let note = "This wrapper is appended to your file. It gets the arguments above, and calls your function:";
        parts.extend([note.into(), fenced(&wrapper.text, language)]);
    }
    parts
}

fn usual_baseline(kernel: &Kernel, translate: &Translator) -> String {
    let is_python = *kernel.reference.language == PYTHON;
    let own = kernel
        .baseline
        .as_ref()
        .map(|own| format!("the task's own baseline in {}", own.language.title));
    let translations =
        (is_python && translate(&C).is_some()).then(|| "its translations".to_owned());
    let others = Vec::from_iter(translations.into_iter().chain(own));
    let fast_math = "with `-Ofast` where that is faster and still right";
    match &others[..] {
        _ if kernel.is_timed_as_shipped => "the reference".into(),
        [] if is_python || *kernel.reference.language == RUST => "the reference".into(),
        [] => format!("the reference, built {fast_math}"),
        _ => {
            format!("the fastest of the reference and {}, built {fast_math}", others.join(" and "))
        }
    }
}

/// The code that may be far faster than the reference.
fn likely_baselines(kernel: &Kernel, translate: &Translator) -> Vec<(&'static Language, Code)> {
    let own = kernel.baseline.iter().map(|own| (own.language, own.text.clone()));
    let translation = (*kernel.reference.language == PYTHON).then(|| translate(&C)).flatten();
    own.chain(translation.map(|text| (&C, text))).filter(|_| !kernel.is_timed_as_shipped).collect()
}

fn calling_notes(kernel: &Kernel, language: &Language) -> Vec<String> {
    let mut notes = Vec::new();
    if *language == PYTHON && kernel.abi == Abi::Mpi {
        notes.push("Arrays are NumPy arrays. Write the outputs in place.".into());
    } else if *language == PYTHON {
        let PythonCall { parameters, returns, .. } = &kernel.python;
        notes.push("Arrays are NumPy arrays. You may import NumPy and Numba.".into());
        notes.push(match returns.iter().all(|name| parameters.contains(name)) {
            true => "Write the outputs in place.".into(),
            false => format!("Return {}.", listed(returns)),
        });
    } else if *language == FORTRAN {
        notes.push(IN_FORTRAN.into());
    }
    if language.compiler.is_some() && kernel.workspace {
        notes.push(WORKSPACE.into());
    }
    notes
}

fn building(kernel: &Kernel, language: &Language, conditions: &Conditions) -> Vec<String> {
    let Some(compiler) = &language.compiler else { return Vec::new() };
    let extra = kernel.added_flags().filter(|_| compiler.driver == Driver::Gcc);
    let flags = compiler.flags.iter().copied().chain(extra).join(" ");
    let mut lines =
        vec![format!("It is built as a shared library with `{} {flags}`.", compiler.program)];
    if compiler.driver == Driver::Gcc && !kernel.is_timed_as_shipped {
        lines.push("Loops may call the vector math library for `exp`, `sin` and the like.".into());
    }
    lines.push(match &conditions.libraries[..] {
        [] => {
            "It is linked to no library beyond those of the language and its compiler.".to_owned()
        }
        names => format!("It is also linked to {}.", listed(names)),
    });
    lines
}

fn rules(kernel: &Kernel, conditions: &Conditions) -> String {
    let mut rules = match &conditions.scratch[..] {
        [] => format!("{RULES}\n- Leave inputs unchanged."),
        names => format!("{RULES}\n- Leave inputs unchanged, except for {}.", listed(names)),
    };
    let inputs = if conditions.is_published || conditions.has_fixed_inputs { FIXED } else { FRESH };
    rules
        .insert_str(0, &format!("{inputs}\n{}", if conditions.is_published { "" } else { VARIED }));
    if let Some(Tolerance { atol, rtol }) = kernel.tolerance {
        rules += &format!("\n- Each element must be within `{atol:e} + {rtol:e} * |expected|`.");
    }
    if kernel.checker.is_some() {
        rules += "\n- Answers are not unique: the task's `check` function decides.";
    }
    rules
}
