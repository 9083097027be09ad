//! The top level of the source. What cannot be translated there matters only if the kernel uses it.

use std::rc::Rc;

use ruff_python_ast::Stmt;

use super::names::Mentions;
use super::value::Value;
use super::{Lowerer, Refusal, Result};

impl<'a> Lowerer<'a> {
    pub(super) fn module(&mut self, body: &'a [Stmt]) -> Result<()> {
        for stmt in body {
            let Err(refusal) = self.attempt(|this| this.statement(stmt)) else { continue };
            // After `import *`, any name may mean anything.
            if stmt.is_import_from_stmt() {
                return Err(refusal);
            }
            self.spoil(stmt, body, refusal.into());
        }
        Ok(())
    }

    /// Refuses every name that a statement may have changed, itself or through a function.
    fn spoil(&mut self, stmt: &'a Stmt, module: &'a [Stmt], refusal: Rc<Refusal>) {
        let Mentions { mut assigned, read, .. } = Mentions::of(std::slice::from_ref(stmt));
        let names = &mut self.frames[self.frame].names;
        let used: Vec<_> = read.iter().filter_map(|it| names.get(it)).collect();
        let calls = used.iter().any(|it| matches!(it, Value::Function(_)));
        if calls {
            assigned.extend(Mentions::of(module).global);
        }
        if calls || used.into_iter().any(is_mutable) {
            assigned.extend(names.iter().filter(|it| is_mutable(it.1)).map(|it| *it.0));
        }
        names.extend(assigned.into_iter().map(|it| (it, Value::Refused(refusal.clone()))));
    }
}

fn is_mutable(value: &Value) -> bool {
    match value {
        Value::List(_) => true,
        Value::Tuple(items) => items.iter().any(is_mutable),
        _ => value.holds(&|it| it.rank() > 0),
    }
}
