//! Finds the arrays of 16-bit floats that can be converted at each load or store.

use std::collections::{HashMap, HashSet};

use crate::ir::{Buffer, Function, Parameter, Stmt};
use crate::kernel::{Half, Kernel};

/// With the names of the others. To read back what was stored would round it too early.
pub(crate) fn split(kernel: &Kernel, function: &Function) -> (HashMap<Buffer, Half>, Vec<String>) {
    let (mut loaded, mut stored) = (HashSet::new(), HashSet::new());
    for statement in function.body.iter().flat_map(Stmt::nodes) {
        loaded.extend(statement.exprs().iter().flat_map(|it| it.loads()).map(|it| it.buffer));
        if let Stmt::Store(access, _) = statement {
            stored.insert(access.buffer);
        }
    }
    let (mut direct, mut widened) = (HashMap::new(), Vec::new());
    for (argument, parameter) in kernel.arguments.iter().zip(&function.parameters) {
        let (Some(&half), Parameter::Array { buffer, .. }) =
            (kernel.halves.get(&argument.name), parameter)
        else {
            continue;
        };
        if loaded.contains(buffer) && stored.contains(buffer) {
            widened.push(argument.name.clone());
        } else {
            direct.insert(*buffer, half);
        }
    }
    (direct, widened)
}
