//! An entry that returns its result, around a procedure that writes it to an argument.

use super::{fortran, head, names, slots, wrap};
use crate::{FORTRAN, Kernel, Language};

/// `code`, in C or Fortran, defines the procedure `inner`. That takes every argument of the
/// kernel, the returned one too.
pub fn with_returning_entry(
    kernel: &Kernel,
    language: &Language,
    code: &str,
    inner: &str,
) -> String {
    let Some(at) = kernel.returns else { return code.to_owned() };
    let (dtype, is_fortran) = (kernel.args[at].dtype, *language == FORTRAN);
    let entry =
        if is_fortran { names::fit_for_fortran(&kernel.symbol, 0) } else { kernel.symbol.clone() };
    let mut passed = names::usable(&slots(kernel), language, &entry);
    let mut result = String::from("returned");
    while passed.iter().chain([&entry]).any(|it| it.eq_ignore_ascii_case(&result)) {
        result.push('_');
    }
    passed.insert(at, result.clone());
    if is_fortran {
        // A module gives the entry the procedure's interface.
        let body = [
            format!("  {} :: {result}(1)", fortran::type_name(dtype)),
            wrap(&format!("  call {inner}("), &passed, ")", " &"),
            format!("  {entry} = {result}(1)\nend function"),
        ];
        let uses = format!("  use {inner}_module\n  use iso_c_binding");
        let function = fortran::procedure(kernel, false)
            .replacen("  use iso_c_binding", &uses, 1)
            .replacen("end function", &body.join("\n"), 1);
        return format!("module {inner}_module\ncontains\n\n{code}\nend module\n\n{function}\n");
    }
    let call = wrap(&format!("    {inner}("), &passed, ");", "");
    format!(
        "{code}\n#include <stdbool.h>\n#include <stdint.h>\n\n{} {{\n    {} {result}[1] = {{0}};\n{call}\n    return {result}[0];\n}}\n",
        head(kernel, language),
        dtype.c_name()
    )
}
