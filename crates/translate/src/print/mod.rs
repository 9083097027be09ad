use crate::ir::Function;

pub(crate) fn c(_: &Function) -> String {
    unreachable!("nothing is lowered yet")
}

pub(crate) fn fortran(_: &Function) -> String {
    unreachable!("nothing is lowered yet")
}
