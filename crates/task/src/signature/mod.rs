//! A kernel's entry as each language writes it.

mod fortran;
mod forwarding;
mod names;

use crate::{C, CPP, DType, Expr, FORTRAN, Kernel, Language, PYTHON, RUST, Role};
pub use forwarding::with_returning_entry;
pub(crate) use names::is_python_keyword;

const LINE_WIDTH: usize = 100;

/// One parameter of the C ABI.
pub(crate) struct Slot {
    pub name: String,
    pub dtype: DType,
    pub shape: Option<Vec<Expr>>,
    pub role: Role,
}

/// The arguments without the return value, then the workspace pair.
pub(crate) fn slots(kernel: &Kernel) -> Vec<Slot> {
    let slot = |name: &str, dtype, shape, role| Slot { name: name.into(), dtype, shape, role };
    let passed = kernel.args.iter().enumerate().filter(|(at, _)| kernel.returns != Some(*at));
    let mut slots: Vec<_> =
        passed.map(|(_, it)| slot(&it.name, it.dtype, it.shape.clone(), it.role)).collect();
    if kernel.workspace {
        slots.push(slot("workspace", DType::U8, Some(Vec::new()), Role::InOut));
        slots.push(slot("workspace_size", DType::I64, None, Role::In));
    }
    slots
}

fn return_type(kernel: &Kernel) -> Option<DType> {
    Some(kernel.args.get(kernel.returns?)?.dtype)
}

/// The entry's declaration, without a body.
pub fn signature(kernel: &Kernel, language: &'static Language) -> String {
    if *language == FORTRAN {
        return fortran::procedure(kernel, false);
    }
    let end = if *language == C || *language == CPP { ";" } else { "" };
    head(kernel, language) + end
}

/// Gives a task's reference in another language, where it can.
pub type Translator<'a> = dyn Fn(&'static Language) -> Option<String> + 'a;

/// The task's own code where a candidate could be a copy of it, else its translation, else an
/// empty function.
pub fn starting_code(
    kernel: &Kernel,
    language: &'static Language,
    translate: &Translator,
) -> String {
    let entry = if *language == PYTHON { &kernel.python.function } else { &kernel.symbol };
    let mut given = kernel.baseline.iter().chain([&kernel.reference]);
    if let Some(program) = given.find(|it| it.language == language && it.entry == *entry) {
        return program.text.clone();
    }
    if let Some(text) =
        (*kernel.reference.language == PYTHON).then(|| translate(language)).flatten()
    {
        return text;
    }
    if *language == FORTRAN {
        return fortran::procedure(kernel, true) + "\n";
    }
    let (head, returns) = (head(kernel, language), kernel.returns.is_some());
    if *language == PYTHON {
        return format!("import numpy as np\n\n\n{head}\n    pass\n");
    }
    if *language == RUST {
        return format!("{head} {{\n{}}}\n", if returns { "    Default::default()\n" } else { "" });
    }
    let is_complex = kernel.args.iter().any(|arg| matches!(arg.dtype, DType::C64 | DType::C128));
    let includes = match (*language == CPP, is_complex) {
        (true, true) => "#include <complex>\n#include <cstdint>",
        (true, false) => "#include <cstdint>",
        (false, _) => "#include <stdbool.h>\n#include <stdint.h>",
    };
    format!("{includes}\n\n{head} {{\n{}}}\n", if returns { "    return 0;\n" } else { "" })
}

fn head(kernel: &Kernel, language: &Language) -> String {
    if *language == PYTHON {
        return wrap(
            &format!("def {}(", kernel.python.function),
            &kernel.python.parameters,
            "):",
            "",
        );
    }
    let slots = slots(kernel);
    let named = slots.iter().zip(names::usable(&slots, language, &kernel.symbol));
    if *language == RUST {
        let parameters: Vec<_> = named.map(|(slot, name)| rust_parameter(slot, &name)).collect();
        let raw = if names::is_reserved(&kernel.symbol, language) { "r#" } else { "" };
        let opening = format!("pub unsafe extern \"C\" fn {raw}{}(", kernel.symbol);
        let result =
            return_type(kernel).map(|it| format!(" -> {}", rust_type(it))).unwrap_or_default();
        return format!(
            "#[unsafe(no_mangle)]\n{}",
            wrap(&opening, &parameters, &format!("){result}"), "")
        );
    }
    let parameters: Vec<_> = named.map(|(slot, name)| c_parameter(slot, &name, language)).collect();
    let linkage = if *language == CPP { "extern \"C\" " } else { "" };
    let result = return_type(kernel).map_or("void", |it| c_type(it, language));
    wrap(&format!("{linkage}{result} {}(", kernel.symbol), &parameters, ")", "")
}

fn c_type(dtype: DType, language: &Language) -> &'static str {
    match dtype {
        DType::C64 if *language == CPP => "std::complex<float>",
        DType::C128 if *language == CPP => "std::complex<double>",
        _ => dtype.c_name(),
    }
}

fn c_parameter(slot: &Slot, name: &str, language: &Language) -> String {
    let element = c_type(slot.dtype, language);
    match (&slot.shape, slot.role) {
        (None, _) => format!("{element} {name}"),
        (Some(_), Role::In) => format!("const {element} *{name}"),
        (Some(_), _) => format!("{element} *{name}"),
    }
}

fn rust_type(dtype: DType) -> String {
    match dtype.float_part() {
        Some(part) if part != dtype => format!("[{part}; 2]"),
        _ => dtype.to_string(),
    }
}

fn rust_parameter(slot: &Slot, name: &str) -> String {
    let pointer = match (&slot.shape, slot.role) {
        (None, _) => "",
        (Some(_), Role::In) => "*const ",
        (Some(_), _) => "*mut ",
    };
    format!("{name}: {pointer}{}", rust_type(slot.dtype))
}

/// Fills lines with a list, ending each broken line with `continuation`.
fn wrap(opening: &str, items: &[String], closing: &str, continuation: &str) -> String {
    let mut text = opening.to_owned();
    for (at, item) in items.iter().enumerate() {
        let used = text.len() - text.rfind('\n').map_or(0, |at| at + 1);
        let tail = if at + 1 == items.len() { closing.len() } else { 1 + continuation.len() };
        if at > 0 && used + 2 + item.len() + tail > LINE_WIDTH {
            text += &format!(",{continuation}\n        ");
        } else if at > 0 {
            text += ", ";
        }
        text += item;
    }
    text + closing
}
