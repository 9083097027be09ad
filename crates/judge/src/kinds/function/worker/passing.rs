//! Changes a call's arguments and outputs where the task says that a program sees them otherwise.

use fairlap_task::{Arg, Kernel};

use crate::arrays::{Case, Value};

pub(super) fn counted_from_one(kernel: &Kernel, case: &Case) -> Case {
    let mut case = case.clone();
    shift_indexes(kernel, kernel.args.iter().zip(&mut case.values), 1);
    case
}

pub(super) fn count_from_zero(kernel: &Kernel, outputs: &mut [Value]) {
    shift_indexes(kernel, output_args(kernel).zip(outputs), -1);
}

fn shift_indexes<'a>(
    kernel: &Kernel,
    values: impl Iterator<Item = (&'a Arg, &'a mut Value)>,
    step: i128,
) {
    for (_, value) in values.filter(|(arg, _)| kernel.passing.indexes.contains(&arg.name)) {
        value.add(step);
    }
}

/// What lies beyond an output's length is no part of the answer. The length itself is compared.
pub(super) fn clear_unused(kernel: &Kernel, outputs: &mut [Value]) {
    let count = outputs.len();
    let place = |name: &String| output_args(kernel).take(count).position(|arg| arg.name == *name);
    for (array, length) in &kernel.passing.lengths {
        let Some((array, length)) = place(array).zip(place(length)) else { continue };
        let used = outputs[length].floats().next().unwrap_or(0.0) as usize;
        let array = &mut outputs[array];
        let start = used.min(array.len()) * array.dtype.bytes();
        array.bytes_mut()[start..].fill(0);
    }
}

fn output_args(kernel: &Kernel) -> impl Iterator<Item = &Arg> {
    kernel.args.iter().filter(|arg| arg.is_output())
}
