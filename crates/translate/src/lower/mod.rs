use crate::ir::Function;
use crate::{Kernel, Unsupported};

pub(crate) fn lower(kernel: &Kernel, _is_checked: bool) -> Result<Function, Unsupported> {
    Err(Unsupported {
        file: kernel.file.clone(),
        line: 1,
        reason: "no construct is supported yet".into(),
    })
}
