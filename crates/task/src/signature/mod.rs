//! A kernel's entry as each language writes it.

mod fortran;
mod forwarding;
mod names;
mod parameters;
mod widening;

use crate::prototype::Outline;
use crate::{
    Abi, Api, C, CPP, CUDA, Code, DType, FORTRAN, HIP, Kernel, Language, PYTHON, RUST, Role,
};
pub use forwarding::with_returning_entry;
pub use names::is_python_keyword;
pub(crate) use parameters::{Slot, slots};
use parameters::{extent, return_type, wrap};
pub use widening::with_half_entry;

fn is_cpp(language: &Language) -> bool {
    [&CPP, &CUDA, &HIP].contains(&language)
}

/// The entry's declaration, without a body.
pub fn signature(kernel: &Kernel, language: &'static Language) -> String {
    if *language == FORTRAN {
        return fortran::procedure(kernel, false);
    }
    let end = if *language == C || is_cpp(language) { ";" } else { "" };
    own_head(kernel).unwrap_or_else(|| head(kernel, language)) + end
}

/// Behind a wrapper, the function is declared as in the reference.
fn own_head(kernel: &Kernel) -> Option<String> {
    let outline = Outline::in_library(
        &kernel.reference.text,
        kernel.wrapper.as_ref()?.language,
        &kernel.headers,
    );
    let own = outline.functions.into_iter().filter(|it| it.name == kernel.symbol && !it.is_foreign);
    let heads = Vec::from_iter(own.map(|it| it.head));
    Some(if heads.is_empty() { format!("{}(...)", kernel.symbol) } else { heads.join(";\n") })
}

/// Gives a task's reference in another language, where it can.
pub type Translator<'a> = dyn Fn(&'static Language) -> Option<Code> + 'a;

/// The task's own code where a candidate could be a copy of it, else its translation, else an
/// empty function.
pub fn starting_code(kernel: &Kernel, language: &'static Language, translate: &Translator) -> Code {
    let entry = if *language == PYTHON { &kernel.python.function } else { &kernel.symbol };
    let is_plain = kernel.abi == Abi::Plain && (*language == PYTHON || !kernel.converts_matrices());
    let mut given = kernel.baseline.iter().chain([&kernel.reference]).filter(|_| is_plain);
    if let Some(program) = given.find(|it| it.language == language && it.entry == *entry) {
        return program.text.clone();
    }
    if is_plain
        && *kernel.reference.language == PYTHON
        && let Some(text) = translate(language)
    {
        return text;
    }
    empty_function(kernel, language).into()
}

fn empty_function(kernel: &Kernel, language: &Language) -> String {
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
    let includes = match (is_cpp(language), is_complex) {
        (true, true) => "#include <complex>\n#include <cstdint>",
        (true, false) => "#include <cstdint>",
        (false, _) => "#include <stdbool.h>\n#include <stdint.h>",
    };
    let library = match kernel.abi {
        Abi::Plain | Abi::Device { api: Api::Cuda, .. } => "",
        Abi::Mpi => "#include <mpi.h>\n",
        Abi::Device { api: Api::Hip, .. } => "#include <hip/hip_runtime.h>\n",
        Abi::Device { api: Api::OpenCl, .. } => "#include <CL/cl.h>\n",
    };
    let body = if returns { "    return 0;\n" } else { "" };
    let helpers = if *language == C || *language == CPP { conversions(kernel) } else { "" };
    format!("{library}{includes}\n{helpers}\n{head} {{\n{body}}}\n")
}

/// The conversions that C needs for this kernel's arrays.
fn conversions(kernel: &Kernel) -> &'static str {
    let has_bfloat16 = kernel.args.iter().any(|arg| arg.dtype == DType::BF16);
    if has_bfloat16 { include_str!("bfloat16.h") } else { "" }
}

fn head(kernel: &Kernel, language: &Language) -> String {
    if *language == PYTHON {
        let opening = format!("def {}(", kernel.python.function);
        return wrap(&opening, &python_parameters(kernel), "):", "");
    }
    let slots = slots(kernel);
    let named = slots.iter().zip(names::usable(&slots, language, &kernel.symbol));
    if *language == RUST {
        let parameters: Vec<_> = named.map(|(slot, name)| rust_parameter(slot, &name)).collect();
        let raw = if names::is_reserved(&kernel.symbol, language) { "r#" } else { "" };
        let opening = format!("pub unsafe extern \"C\" fn {raw}{}(", kernel.symbol);
        let result = return_type(kernel).map(|it| format!(" -> {}", rust_type(it)));
        let head = wrap(&opening, &parameters, &format!("){}", result.unwrap_or_default()), "");
        return format!("#[unsafe(no_mangle)]\n{head}");
    }
    let parameters: Vec<_> = named.map(|(slot, name)| c_parameter(slot, &name, language)).collect();
    let linkage = if is_cpp(language) { "extern \"C\" " } else { "" };
    let result = return_type(kernel).map_or("void", |it| c_type(it, language));
    wrap(&format!("{linkage}{result} {}(", kernel.symbol), &parameters, ")", "")
}

/// On ranks, it takes the arguments of the C ABI, sizes included.
fn python_parameters(kernel: &Kernel) -> Vec<String> {
    if kernel.abi != Abi::Mpi {
        return kernel.python.parameters.clone();
    }
    let keywords = ["*", "comm"].into_iter().chain(kernel.workspace.then_some("workspace"));
    let passed = kernel.args.iter().filter(|arg| kernel.passes(arg));
    passed.map(|arg| &*arg.name).chain(keywords).map(str::to_owned).collect()
}

fn c_type(dtype: DType, language: &Language) -> &'static str {
    match dtype {
        DType::C64 if is_cpp(language) => "std::complex<float>",
        DType::C128 if is_cpp(language) => "std::complex<double>",
        _ => dtype.c_name(),
    }
}

fn c_parameter(slot: &Slot, name: &str, language: &Language) -> String {
    let element = c_type(slot.dtype, language);
    match (&slot.shape, slot.role) {
        _ if let Some(handle) = slot.handle => format!("{handle} {name}"),
        (None, _) => format!("{element} {name}"),
        (Some(_), Role::In) => format!("const {element} *{name}"),
        (Some(_), _) => format!("{element} *{name}"),
    }
}

fn rust_type(dtype: DType) -> String {
    match dtype.float_part() {
        Some(part) if part.is_half() => DType::U16.to_string(),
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
