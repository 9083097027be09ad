//! Finds the arrays of 16-bit floats that can be converted at each load or store.

use std::collections::HashMap;

use crate::ir::{Access, Buffer, Expr, Function, Parameter, Stmt};
use crate::kernel::{Half, Kernel};

/// With the names of the others. To read back what was stored would round it too early.
pub(crate) fn split(kernel: &Kernel, function: &Function) -> (HashMap<Buffer, Half>, Vec<String>) {
    let (mut direct, mut widened) = (HashMap::new(), Vec::new());
    for (argument, parameter) in kernel.arguments.iter().zip(&function.parameters) {
        let (Some(&half), Parameter::Array { buffer, .. }) =
            (kernel.halves.get(&argument.name), parameter)
        else {
            continue;
        };
        if may_read_back(&function.body, *buffer) {
            widened.push(argument.name.clone());
        } else {
            direct.insert(*buffer, half);
        }
    }
    (direct, widened)
}

/// Whether a load can meet a value that the same run of the block has stored.
fn may_read_back(block: &[Stmt], buffer: Buffer) -> bool {
    let Some(first) = block.iter().position(|it| stores(it, buffer).next().is_some()) else {
        return false;
    };
    if block[first + 1..].iter().any(|it| loads(it, buffer).next().is_some()) {
        return true;
    }
    let statement = &block[first];
    let Some(read) = loads(statement, buffer).next() else { return false };
    match statement {
        Stmt::Store(..) => false,
        // Each pass must keep to an element of its own.
        Stmt::For(repeated) => {
            let mut accesses = loads(statement, buffer).chain(stores(statement, buffer));
            !accesses.all(|it| it == read)
                || !read.indices.contains(&Expr::Var(repeated.counter))
                || may_read_back(&repeated.body, buffer)
        }
        Stmt::If(_, yes, no) => [yes, no].iter().any(|it| may_read_back(it, buffer)),
        _ => true,
    }
}

fn loads(statement: &Stmt, buffer: Buffer) -> impl Iterator<Item = &Access> {
    let all = statement.nodes().flat_map(Stmt::exprs).flat_map(Expr::loads);
    all.filter(move |access| access.buffer == buffer)
}

fn stores(statement: &Stmt, buffer: Buffer) -> impl Iterator<Item = &Access> {
    statement.nodes().filter_map(move |it| match it {
        Stmt::Store(access, _) if access.buffer == buffer => Some(access),
        _ => None,
    })
}
