//! The parameters and the result of a kernel's entry, in any language.

use indexmap::IndexMap;

use crate::prototype::tokens::tokenize;
use crate::{Abi, DType, Expr, Kernel, PYTHON, Role};

const LINE_WIDTH: usize = 100;

/// One parameter of the C ABI.
pub(crate) struct Slot {
    pub name: String,
    pub dtype: DType,
    pub shape: Option<Vec<Expr>>,
    pub role: Role,
    /// Its type in C, where a library names it.
    pub handle: Option<&'static str>,
}

/// The arguments without the return value, then any communicator, workspace pair and queue.
pub(crate) fn slots(kernel: &Kernel) -> Vec<Slot> {
    let in_buffers = kernel.abi.has_queue() && kernel.abi.is_resident();
    let slot = |name: &str, dtype, shape: Option<_>, role| {
        let handle = (in_buffers && shape.is_some()).then_some("cl_mem");
        Slot { name: name.into(), dtype, shape, role, handle }
    };
    let handle = |name, kind| Slot { handle: Some(kind), ..slot(name, DType::I32, None, Role::In) };
    let passed = kernel
        .args
        .iter()
        .enumerate()
        .filter(|(at, arg)| kernel.returns != Some(*at) && kernel.passes(arg));
    let mut slots: Vec<_> =
        passed.map(|(_, it)| slot(&it.name, it.dtype, it.shape.clone(), it.role)).collect();
    slots.extend((kernel.abi == Abi::Mpi).then(|| handle("comm", "MPI_Fint")));
    if kernel.workspace {
        slots.push(slot("workspace", DType::U8, Some(Vec::new()), Role::InOut));
        slots.push(slot("workspace_size", DType::I64, None, Role::In));
    }
    slots.extend(kernel.abi.has_queue().then(|| handle("queue", "cl_command_queue")));
    slots
}

pub(super) fn return_type(kernel: &Kernel) -> Option<DType> {
    Some(kernel.args.get(kernel.returns?)?.dtype)
}

/// Fills lines with a list, ending each broken line with `continuation`.
pub(super) fn wrap(opening: &str, items: &[String], closing: &str, continuation: &str) -> String {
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

/// `None` where it uses a name that is not passed, or an operator that Fortran lacks.
pub(super) fn extent(expr: &Expr, in_scope: &IndexMap<&str, &str>) -> Option<String> {
    let mut text = String::new();
    for token in tokenize(&expr.to_string(), &PYTHON) {
        match token.text.as_str() {
            "-" if text.is_empty() || text.ends_with(' ') => return None,
            // Rounding differs only below zero, where there is no array.
            "//" => text += " / ",
            operator @ ("+" | "-" | "*" | "**") => text += &format!(" {operator} "),
            bracket @ ("(" | ")") => text += bracket,
            number if number.parse::<i32>().is_ok() => text += number,
            name => text += in_scope.get(name)?,
        }
    }
    Some(text)
}
