//! What a Python file offers to its callers.

use itertools::Itertools;
use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::Ranged;

pub(super) struct Definition {
    /// With its classes, as in `Tensor.to_dense`.
    pub(super) name: String,
    /// A function's parameters and result.
    pub(super) signature: String,
}

struct Collector<'a> {
    text: &'a str,
    scope: String,
    is_in_function: bool,
    found: Vec<Definition>,
}

/// Functions, classes, constants and attributes; nothing that is local to a function.
pub(super) fn definitions(text: &str) -> Vec<Definition> {
    let mut collector =
        Collector { text, scope: String::new(), is_in_function: false, found: Vec::new() };
    if let Ok(parsed) = fairlap_task::python::parse(text, "".as_ref()) {
        collector.visit_body(parsed.suite());
    }
    collector.found
}

impl Collector<'_> {
    fn add(&mut self, name: &str, signature: &str) {
        let signature = signature.split_whitespace().join(" ");
        let signature = signature.replace("( ", "(").replace(", )", ")").replace(" )", ")");
        self.found.push(Definition { name: format!("{}{name}", self.scope), signature });
    }

    fn add_target(&mut self, target: &Expr) {
        match target {
            Expr::Name(it) if !self.is_in_function => self.add(&it.id, ""),
            Expr::Attribute(it) if it.value.as_name_expr().is_some_and(|it| it.id == "self") => {
                self.add(&it.attr, "")
            }
            _ => {}
        }
    }
}

impl<'a> StatementVisitor<'a> for Collector<'_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let text = self.text;
        match statement {
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) if self.is_in_function => {}
            Stmt::FunctionDef(it) => {
                let end = it.returns.as_ref().map_or(it.parameters.end(), |it| it.end());
                self.add(&it.name, &text[it.parameters.start().into()..end.into()]);
                self.is_in_function = true;
                self.visit_body(&it.body);
                self.is_in_function = false;
            }
            Stmt::ClassDef(it) => {
                self.add(&it.name, "");
                let inner = format!("{}{}.", self.scope, it.name);
                let outer = std::mem::replace(&mut self.scope, inner);
                self.visit_body(&it.body);
                self.scope = outer;
            }
            Stmt::Assign(it) => it.targets.iter().for_each(|it| self.add_target(it)),
            Stmt::AnnAssign(it) => self.add_target(&it.target),
            _ => walk_stmt(self, statement),
        }
    }
}
