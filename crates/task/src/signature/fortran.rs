//! A kernel's entry as a `bind(C)` procedure.

use indexmap::IndexMap;

use super::{Slot, extent, names, return_type, slots, wrap};
use crate::{Abi, DType, FORTRAN, Kernel, Role};

pub(super) fn procedure(kernel: &Kernel, with_body: bool) -> String {
    let slots = slots(kernel);
    let name = names::fit_for_fortran(&kernel.symbol, 0);
    let dummies = names::usable(&slots, &FORTRAN, &name);
    let named = || slots.iter().zip(&dummies);
    let is_size = |slot: &Slot| {
        slot.shape.is_none() && slot.dtype.float_part().is_none() && slot.dtype != DType::Bool
    };
    let in_scope = named().filter(|(slot, _)| is_size(slot));
    let in_scope: IndexMap<_, _> =
        in_scope.map(|(slot, dummy)| (slot.name.as_str(), dummy.as_str())).collect();

    let keyword = if kernel.returns.is_some() { "function" } else { "subroutine" };
    let closing = format!(") bind(C, name=\"{}\")", kernel.symbol);
    let mut lines = vec![wrap(&format!("{keyword} {name}("), &dummies, &closing, " &")];
    lines.push("  use iso_c_binding".into());
    if kernel.abi == Abi::Mpi {
        lines.push("  use mpi".into());
    }
    lines.push("  implicit none".into());
    // Scalars first: an extent may only use what is already declared.
    for (slot, dummy) in named().filter(|(slot, _)| slot.shape.is_none()) {
        lines.push(format!("  {}, value :: {dummy}", type_name(slot.dtype)));
    }
    for (slot, dummy) in named() {
        let Some(shape) = &slot.shape else { continue };
        let intent = if slot.role == Role::In { "in" } else { "inout" };
        let extents: Option<Vec<_>> = shape.iter().rev().map(|it| extent(it, &in_scope)).collect();
        let extents = extents.filter(|it| !it.is_empty()).map_or("*".into(), |it| it.join(", "));
        lines.push(format!("  {}, intent({intent}) :: {dummy}({extents})", type_name(slot.dtype)));
    }
    if let Some(dtype) = return_type(kernel) {
        lines.push(format!("  {} :: {name}", type_name(dtype)));
        let zero = if dtype == DType::Bool { ".false." } else { "0" };
        lines.extend(with_body.then(|| format!("  {name} = {zero}")));
    }
    lines.push(format!("end {keyword}"));
    lines.join("\n")
}

/// Fortran has no unsigned integers and no floats of 16 bits; signed integers hold their bits.
pub(super) fn type_name(dtype: DType) -> String {
    match dtype {
        DType::F32 => "real(c_float)".into(),
        DType::F64 => "real(c_double)".into(),
        DType::C64 => "complex(c_float_complex)".into(),
        DType::C128 => "complex(c_double_complex)".into(),
        DType::Bool => "logical(c_bool)".into(),
        _ => format!("integer(c_int{}_t)", 8 * dtype.bytes()),
    }
}
