//! Statements.

use ruff_python_ast::{self as ast, Stmt};

use super::value::{Body, Value};
use super::{Flow, Lowerer, Result};
use crate::ir;

impl<'a> Lowerer<'a> {
    pub(super) fn statements(&mut self, body: &'a [Stmt]) -> Result<Flow> {
        for stmt in body {
            if self.statement(stmt)? == Flow::Left {
                return Ok(Flow::Left);
            }
        }
        Ok(Flow::Next)
    }

    pub(super) fn statement(&mut self, stmt: &'a Stmt) -> Result<Flow> {
        self.move_to(stmt);
        let exits = self.frames[self.frame].exits;
        match stmt {
            Stmt::Assign(it) => self.assignment(&it.targets, &it.value)?,
            Stmt::AnnAssign(it) if let Some(value) = &it.value => {
                self.assignment(std::slice::from_ref(&it.target), value)?;
            }
            Stmt::AugAssign(it) => self.augmented(it)?,
            Stmt::Expr(it) => drop(self.eval(&it.value)?),
            Stmt::If(it) => return self.clauses(stmt, &it.test, &it.body, &it.elif_else_clauses),
            Stmt::For(it) if it.orelse.is_empty() => return self.for_loop(stmt, it),
            Stmt::While(it) if it.orelse.is_empty() => return self.while_loop(stmt, it),
            Stmt::Break(_) => return self.jump(exits.on_break, ir::Stmt::Break),
            Stmt::Continue(_) => return self.jump(exits.on_continue, ir::Stmt::Continue),
            Stmt::Return(it) if let Some(join) = self.frames[self.frame].on_return => {
                let value = it.value.as_ref().map_or(Ok(Value::None), |it| self.eval(it))?;
                self.arrive(join, Some(value));
                return Ok(Flow::Left);
            }
            Stmt::Raise(it) => return self.raise_statement(it),
            Stmt::Assert(it) => {
                let test = self.condition(&it.test)?;
                let message = it.msg.as_deref().and_then(text);
                self.expect(test, message.unwrap_or("an assertion fails"))?;
            }
            Stmt::FunctionDef(it) => self.define(it)?,
            Stmt::Import(it) => {
                for ast::Alias { name, asname, .. } in &it.names {
                    let top = name.as_str().split('.').next().unwrap_or_default();
                    let (bound, path) =
                        asname.as_ref().map_or((top, top), |it| (it.as_str(), name.as_str()));
                    self.rebind(bound, Some(Value::Path(path.into())));
                }
            }
            // The library's files share one namespace.
            Stmt::ImportFrom(_) if self.is_library() => {}
            Stmt::ImportFrom(it) => self.import_from(it)?,
            Stmt::With(it) if it.items.iter().all(|it| self.only_silences(it)) => {
                return self.statements(&it.body);
            }
            Stmt::Delete(it) if it.targets.iter().all(ast::Expr::is_name_expr) => {}
            Stmt::Pass(_) | Stmt::AnnAssign(_) => {}
            _ => return self.unsupported(construct(stmt)),
        }
        Ok(Flow::Next)
    }

    fn jump(&mut self, join: Option<usize>, stmt: ir::Stmt) -> Result<Flow> {
        let Some(join) = join else {
            return self.unsupported("`break` in a loop over `np.ndindex`");
        };
        self.arrive(join, None);
        self.block.extend(self.joins[join].jump.is_none().then_some(stmt));
        Ok(Flow::Left)
    }

    fn raise_statement(&mut self, it: &'a ast::StmtRaise) -> Result<Flow> {
        let call = it.exc.as_ref().and_then(|it| it.as_call_expr());
        let message = call.and_then(|it| text(it.arguments.args.first()?));
        let reason = match message {
            Some(message) if self.is_library() => message.to_owned(),
            Some(message) => format!("`raise`: {message}"),
            None => "`raise`".to_owned(),
        };
        let class = call.and_then(|it| it.func.as_name_expr());
        if self.is_library() && class.is_some_and(|it| it.id == "NotImplementedError") {
            return self.unsupported(reason);
        }
        let own_joins = &self.joins[self.frames[self.frame].on_return.unwrap_or(0)..];
        if own_joins.iter().any(|it| !it.edges.is_empty()) {
            Ok(self.abort(&reason))
        } else {
            self.raise(&reason)
        }
    }

    fn define(&mut self, it: &'a ast::StmtFunctionDef) -> Result<()> {
        let name = it.name.as_str();
        if !it.decorator_list.iter().all(|it| self.only_compiles(&it.expression)) || it.is_async {
            return self.unsupported(format!("the decorator or `async` of `{name}`"));
        }
        let function = self.closure(name, Some(&it.parameters), Body::Statements(&it.body))?;
        self.rebind(name, Some(function));
        Ok(())
    }

    fn import_from(&mut self, it: &'a ast::StmtImportFrom) -> Result<()> {
        let module = it.module.as_ref().map_or("", |it| it.as_str());
        for ast::Alias { name, asname, .. } in &it.names {
            if name == "*" {
                return self.unsupported("`import *`");
            }
            let value = self.resolve(&format!("{}{module}.{name}", ".".repeat(it.level as usize)));
            self.rebind(asname.as_ref().unwrap_or(name).as_str(), Some(value));
        }
        Ok(())
    }

    fn only_silences(&mut self, item: &'a ast::WithItem) -> bool {
        let called = item.context_expr.as_call_expr().map(|it| self.eval(&it.func));
        matches!(called, Some(Ok(Value::Path(path))) if &*path == "numpy.errstate")
    }

    fn only_compiles(&mut self, decorator: &'a ast::Expr) -> bool {
        let name = decorator.as_call_expr().map_or(decorator, |it| &it.func);
        matches!(self.eval(name), Ok(Value::Path(path)) if ["numba.jit", "numba.njit"].contains(&&*path))
    }
}

fn text(expr: &ast::Expr) -> Option<&str> {
    Some(expr.as_string_literal_expr()?.value.to_str())
}

fn construct(stmt: &Stmt) -> &'static str {
    match stmt {
        Stmt::For(_) | Stmt::While(_) => "`else` after a loop",
        Stmt::ClassDef(_) => "`class`",
        Stmt::Try(_) => "`try`",
        Stmt::With(_) => "`with`",
        Stmt::Match(_) => "`match`",
        Stmt::Global(_) => "`global`",
        Stmt::Nonlocal(_) => "`nonlocal`",
        Stmt::Delete(_) => "`del` of an item",
        Stmt::Return(_) => "`return` outside a function",
        _ => "this statement",
    }
}
