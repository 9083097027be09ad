//! The shapes and bytes of a function's arguments.

use fairlap_engine::{Result, Stop, machine};
use fairlap_task::{Arg, Bindings, DType, Expr, Kernel};
use fairlap_verdict::Status;

pub(crate) fn invalid(cause: String) -> Stop {
    Stop::Fault(Status::Crashed, cause)
}

pub(crate) fn extents(name: &str, shape: &[Expr], sizes: &Bindings) -> Result<Vec<usize>> {
    let extent = |expr: &Expr| {
        let value =
            expr.eval(sizes).map_err(|cause| invalid(format!("the shape of `{name}`: {cause}")))?;
        let extent = value.as_int().and_then(|it| usize::try_from(it).ok());
        extent.ok_or_else(|| {
            invalid(format!("`{expr}` in the shape of `{name}` is {value}; raise [min_sizes]"))
        })
    };
    shape.iter().map(extent).collect()
}

/// Whether it holds a part of a sparse matrix.
pub(crate) fn is_buffer(kernel: &Kernel, arg: &Arg) -> bool {
    kernel.python.matrices.iter().flat_map(|it| it.buffers.values()).any(|it| *it == arg.name)
}

/// Refuses an array of which the judge could not hold its few copies.
pub(crate) fn checked_bytes(name: &str, dtype: DType, shape: &[usize]) -> Result<usize> {
    let bytes = shape.iter().try_fold(dtype.bytes(), |bytes, &extent| bytes.checked_mul(extent));
    bytes.filter(|&bytes| machine::can_hold(bytes)).ok_or_else(|| {
        let cause = format!("`{name}` {shape:?} is too large for this machine's memory");
        Stop::Fault(Status::OverLimit, format!("{cause}; choose a smaller --size"))
    })
}

/// The bytes of all arguments whose shapes follow from the sizes.
pub(crate) fn declared_bytes(args: &[Arg], sizes: &Bindings) -> usize {
    let bytes = |arg: &Arg| {
        let shape = extents(&arg.name, arg.shape.as_ref()?, sizes).ok()?;
        Some(shape.into_iter().fold(arg.dtype.bytes(), usize::saturating_mul))
    };
    args.iter().filter_map(bytes).fold(0, usize::saturating_add)
}
