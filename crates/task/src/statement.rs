//! What an agent is told about a task.

use itertools::Itertools;

use crate::error::listed;
use crate::patch::{Change, JUNIT, Repository};
use crate::placement_notes::placement_notes;
use crate::{
    Abi, Arg, Bindings, C, Code, Domain, Draw, Driver, FORTRAN, Harness, Kernel, Language, Matrix,
    PYTHON, Precision, PythonCall, RUST, Role, Task, Tolerance, Translator, Values, signature,
    starting_code,
};

const RULES: &str = "\
- Every call gets new inputs, and every call's outputs are checked, timed calls included.
- Calls are timed warm, and in total: over several sizes, and values of other signs and scales.
- Sizes vary, so handle small and odd ones too. Arrays are contiguous and row-major.
- Write every element of an `out` array, which starts with arbitrary contents.
- Leave inputs unchanged.
- Integers must match exactly.
- You may reorder floating-point arithmetic, but not lower its precision.
- You may use threads. All work must be done when the call returns.
- There is no network, and no file to read.";

/// Markdown that holds all that is needed to write a candidate in `language`.
pub fn statement(
    task: &Task,
    kernel: &Kernel,
    language: &'static Language,
    translate: &Translator,
    ranks: usize,
) -> String {
    let start = starting_code(kernel, language, translate);
    let goal = format!(
        "Write one {} file that computes the same outputs as the reference, as fast as possible. \
         By default, it is timed against {}.",
        language.title,
        baseline(kernel, translate)
    );
    let reference = &kernel.reference;
    let mut parts = vec!["## Arguments".into(), argument_table(kernel)];
    parts.extend(["## Sizes".into(), sizes(kernel)]);
    parts.extend(["## Reference".into(), fenced(&reference.text, reference.language.name)]);
    for (name, text) in &kernel.headers {
        parts.extend([format!("You may include `{name}`:"), fenced(text, "c")]);
    }
    parts.extend(["## Signature".into(), fenced(&signature(kernel, language), language.name)]);
    parts.extend(calling_notes(kernel, language));
    parts.extend(placement_notes(kernel, language, ranks));
    parts.extend(["## Rules".into(), rules(kernel), "## Starting code".into()]);
    parts.push(match start == reference.text {
        true => "Start from the reference above.".into(),
        false => fenced(&start, language.name),
    });
    parts.extend(unseen_baselines(kernel, language, &start, translate));
    page(task, &goal, &parts)
}

fn page(task: &Task, goal: &str, parts: &[String]) -> String {
    let title = format!("# {}", task.title);
    let opening = [&title, task.description.trim(), goal].into_iter();
    opening.chain(parts.iter().map(String::as_str)).filter(|it| !it.is_empty()).join("\n\n") + "\n"
}

const MODULE_RULES: &str = "\
- `ModelNew` is built with `get_init_inputs()` and called with `get_inputs()`, as `Model` is, in \
training mode and without gradients. It may use the problem's imports and constants.
- Both are built after the same secret seed. Create the same parameters in the same order, or under \
the same names. Use each one: those that start as constants get other values.
- Every call gets new inputs of these shapes, with other signs and scales too. Every call's output \
is checked, timed calls included.
- Leave inputs unchanged, and return tensors of the same shape and type.
- You may reorder floating-point arithmetic, but not lower its precision.
- You may use threads. All work must be done when the call returns.
- There is no network, and no file to read.";
const ON_CPU: &str = "\
- It runs on the CPU. You may use PyTorch's operators, and C++ through \
`torch.utils.cpp_extension.load_inline`, which optimizes only with `extra_cflags` such as `-O3`. \
Triton kernels are checked, but not timed.";
const ON_GPU: &str = "\
- It runs on an NVIDIA GPU, where its inputs and parameters are, with TF32 off. You may use \
PyTorch's operators, Triton, and CUDA through `torch.utils.cpp_extension.load_inline`. The clock \
runs until every stream is idle.";

/// Markdown for a PyTorch problem. `text` is its file at the size that will be judged.
pub fn module_statement(task: &Task, text: &str, precision: Precision, is_on_gpu: bool) -> String {
    let goal = format!(
        "Write one Python file that defines `ModelNew`, a `torch.nn.Module` that computes the same \
         outputs as `Model`, as fast as possible. Floating-point inputs and parameters are \
         {precision}. By default, it is timed against `Model` in eager mode."
    );
    let (title, problem) = (&task.title, fenced(text, PYTHON.name));
    let place = if is_on_gpu { ON_GPU } else { ON_CPU };
    format!(
        "# {title}\n\n{goal}\n\n## Problem\n\n{problem}\n\n## Rules\n\n{MODULE_RULES}\n{place}\n"
    )
}

const PROGRAM_RULES: &str = "\
- Keep the entry point's name and signature. The task's harness calls it several times in a process.
- Every call gets new inputs, whose sizes need not be round, and every answer is checked.
- Where the entry point takes a number of repetitions, it is timed with 1.
- Loading and the first calls warm your code up, and are not timed.
- You may use threads. All work must be done when the call returns.
- There is no network, and no file to read.";

/// Markdown for a program task. The harness and the expert's solution stay unseen.
pub fn program_statement(task: &Task, harness: &Harness) -> String {
    let Harness { language, solution_name, correctness_rule, allowed_includes, .. } = harness;
    let goal = format!(
        "Write `{solution_name}`, one {} file that replaces the baseline, gives the same answer, \
         and is as fast as possible. {correctness_rule}",
        language.title
    );
    let mut parts = Vec::new();
    for (path, text) in &harness.headers {
        let name = path.rsplit('/').next().unwrap_or(path);
        parts.extend([format!("You may include `{name}`:"), fenced(text, language.name)]);
    }
    parts.extend(["## Baseline".into(), fenced(&harness.baseline, language.name)]);
    let libraries = match &allowed_includes[..] {
        [] => "- Use the standard library alone.".into(),
        names => format!("- Beside the standard library, you may use {}.", listed(names)),
    };
    let build = harness.build.iter().map(|step| {
        let is_flag = |it: &&String| {
            it.starts_with('-') && !it.contains('{') && !["-o", "-d", "-I"].contains(&&it[..])
        };
        let mut words = [&step.program].into_iter().chain(step.arguments.iter().filter(is_flag));
        format!("- It is built with `{}`.", words.join(" "))
    });
    let mut rules = [PROGRAM_RULES.into(), libraries].into_iter().chain(build);
    parts.extend(["## Rules".into(), rules.join("\n")]);
    page(task, goal.trim(), &parts)
}

fn baseline(kernel: &Kernel, translate: &Translator) -> String {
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

/// The code that may be far faster than what the page shows already. Which of it is the baseline
/// depends on the machine, and a statement must not.
fn unseen_baselines(
    kernel: &Kernel,
    language: &'static Language,
    start: &Code,
    translate: &Translator,
) -> Vec<String> {
    if kernel.is_timed_as_shipped {
        return Vec::new();
    }
    let own = kernel.baseline.as_ref();
    // The two translations are about as fast as each other.
    let starts_from_translation =
        language.compiler.is_some() && translate(language).as_ref() == Some(start);
    let is_python = *kernel.reference.language == PYTHON;
    let translation = (is_python && !starts_from_translation).then(|| translate(&C)).flatten();
    let programs = [
        own.map(|own| ("The task's own baseline:", own.text.clone(), own.language)),
        translation.map(|text| ("The reference's translation to C:", text, &C)),
    ];
    let unseen = programs.into_iter().flatten().filter(|(_, text, _)| text != start);
    let mut parts = Vec::from_iter(
        unseen.flat_map(|(title, text, of)| [title.to_owned(), fenced(&text, of.name)]),
    );
    if !parts.is_empty() {
        parts.insert(0, "## Code to beat".to_owned());
    }
    parts
}

/// It says nothing of hidden tests but that there are some.
pub fn patch_statement(task: &Task, repository: &Repository) -> String {
    let new_test = "Add tests. At least one must fail without your change, and also if the Python functions that you add did nothing.";
    let rules = [
        Some("Change the repository. Your answer is its diff, new files included: `git add -A && git diff --cached --binary`.".to_owned()),
        Some(format!(
            "Every test that passes now must still run and pass. For that, your changes to these are undone: {}.",
            listed(&repository.protection.patterns)
        )),
        Some(if repository.change == Change::Refactor { "Any test that you add must pass." } else { new_test }.to_owned()),
        repository.hidden.as_ref().map(|_| "Further tests, which you do not see, check what is asked above.".to_owned()),
        Some("There is no network when it is built and tested.".to_owned()),
    ];
    let commands = [
        ("It is set up once, before your change, with:", &repository.setup),
        ("It is built with:", &repository.build),
        ("It is tested with:", &Some(repository.test.clone())),
        (
            "This is timed, before and after. It should be as fast as possible, and print the same:",
            &repository.bench,
        ),
    ];
    let command = |(what, line): &(&str, &Option<String>)| {
        let line = line.as_ref()?.replace(JUNIT, "report.xml");
        Some(format!("{what}\n\n{}\n", fenced(&line, "sh")))
    };
    let commands = commands.iter().filter_map(command).join("\n");
    let rules = rules.into_iter().flatten().map(|it| format!("- {it}")).join("\n");
    let request = task.description.trim();
    let title =
        if request.starts_with("# ") { String::new() } else { format!("# {}\n\n", task.title) };
    let request = request.strip_prefix(&format!("{}\n\n", task.title)).unwrap_or(request);
    format!("{title}{request}\n\n## Rules\n\n{rules}\n\n{commands}")
}

pub fn fenced(code: &str, language: &str) -> String {
    let mut fence = String::from("```");
    while code.contains(&fence) {
        fence.push('`');
    }
    format!("{fence}{language}\n{}\n{fence}", code.trim_end())
}

fn argument_table(kernel: &Kernel) -> String {
    let mut rows = kernel.args.iter().enumerate().map(|(at, arg)| {
        let is_returned = kernel.returns == Some(at);
        let shape = match &arg.shape {
            Some(shape) if !is_returned => format!("`[{}]`", shape.iter().join(", ")),
            _ => "scalar".into(),
        };
        let role = match arg.role {
            _ if is_returned => "return value",
            Role::In => "in",
            Role::Out => "out",
            Role::InOut => "inout",
        };
        format!("| `{}` | {} | {shape} | {role} | {} |", arg.name, arg.dtype, values(arg, kernel))
    });
    let rows = rows.join("\n");
    format!("| Name | Type | Shape | Role | Values |\n| --- | --- | --- | --- | --- |\n{rows}")
}

fn values(arg: &Arg, kernel: &Kernel) -> String {
    match &arg.values {
        _ if arg.role == Role::Out => String::new(),
        Values::Symbol => "see Sizes".into(),
        Values::Constant(number) => number.to_string(),
        Values::Any if kernel.initializer.is_some() => "any, unless the task generates them".into(),
        Values::Any => "any".into(),
        Values::Range(low, high) => format!("`{low}` to `{high}`"),
        Values::Positive => "positive".into(),
        Values::Negative => "negative".into(),
        Values::Permutation => "a permutation of its indexes".into(),
        Values::Initialized => "generated by the task".into(),
    }
}

fn assignments(bindings: &Bindings) -> String {
    bindings.iter().map(|(name, value)| format!("`{name}` = {value}")).join(", ")
}

fn sizes(kernel: &Kernel) -> String {
    let sizes = &kernel.sizes;
    let mut lines = Vec::new();
    match &sizes.domain {
        Domain::Declared(minimums) => {
            for (name, draw) in sizes.presets.get("full").into_iter().flatten() {
                lines.extend(match (draw, minimums.get(name)) {
                    (Draw::Range { low, high, .. }, Some(least)) => Some(format!(
                        "- `{name}` is timed from {low} to {high}, and checked down to {least}."
                    )),
                    (Draw::Fixed(value), _) => Some(format!("- `{name}` is always {value}.")),
                    _ => None,
                });
            }
        }
        Domain::Ladder(points) => {
            lines.push("- The judge picks the sizes. These are known to be valid:".into());
            lines.extend(points.iter().map(|point| format!("  - {}", assignments(point))));
        }
    }
    if let Some(timed) = sizes.configurations.first().filter(|row| !row.is_empty()) {
        let others =
            if sizes.configurations.len() > 1 { " Other settings are checked too." } else { "" };
        lines.push(format!("- Timed with {}.{others}", assignments(timed)));
    }
    lines.extend(sizes.constraints.iter().map(|it| format!("- `{it}` always holds.")));
    if lines.is_empty() { "All shapes are fixed.".into() } else { lines.join("\n") }
}

const IN_FORTRAN: &str = "Extents are in reverse order, since arrays are row-major. Unsigned \
    integers arrive as signed ones with the same bits.";
const WORKSPACE: &str = "`workspace` is null, unless a comment of the form \
    `workspace_bytes = EXPRESSION` over the sizes asks for that much zeroed scratch memory.";

fn calling_notes(kernel: &Kernel, language: &Language) -> Vec<String> {
    let mut notes = Vec::new();
    for Matrix { name, format, buffers, .. } in &kernel.python.matrices {
        let buffers = listed(buffers.values());
        notes.push(format!(
            "Python gets `{name}` as one SciPy {format} matrix. Native code gets {buffers}."
        ));
    }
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
    if let Some(compiler) = &language.compiler {
        if kernel.workspace {
            notes.push(WORKSPACE.into());
        }
        let extra = kernel.added_flags().filter(|_| compiler.driver == Driver::Gcc);
        let flags = compiler.flags.iter().copied().chain(extra).join(" ");
        let program = compiler.program;
        notes.push(format!("The file is built as a shared library with `{program} {flags}`."));
        if compiler.driver == Driver::Gcc && !kernel.is_timed_as_shipped {
            notes.push(
                "Loops may call the vector math library for `exp`, `sin` and the like.".into(),
            );
        }
    }
    notes
}

fn rules(kernel: &Kernel) -> String {
    let mut rules = RULES.to_owned();
    if let Some(Tolerance { atol, rtol }) = kernel.tolerance {
        rules += &format!("\n- Each element must be within `{atol:e} + {rtol:e} * |expected|`.");
    }
    if kernel.checker.is_some() {
        rules += "\n- Answers are not unique: the task's `check` function decides.";
    }
    rules
}
