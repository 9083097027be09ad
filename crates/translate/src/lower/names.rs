//! Which Python names a statement assigns, and which of them are needed later.

use std::collections::{BTreeSet, HashMap};

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::{Ranged, TextSize};

pub(super) type Names<'a> = BTreeSet<&'a str>;

#[derive(Default)]
pub(super) struct Mentions<'a> {
    pub(super) read: Names<'a>,
    pub(super) assigned: Names<'a>,
    /// Read by nested functions, which may run at any time.
    captured: Names<'a>,
    /// Declared `global` by nested functions.
    pub(super) global: Names<'a>,
}

impl<'a> Mentions<'a> {
    pub(super) fn of(statements: &'a [Stmt]) -> Self {
        let mut mentions = Self::default();
        mentions.visit_body(statements);
        mentions
    }

    pub(super) fn of_expr(expr: &'a Expr) -> Self {
        let mut mentions = Self::default();
        mentions.visit_expr(expr);
        mentions
    }

    fn capture(&mut self, inner: Self) {
        self.captured.extend(inner.read.into_iter().chain(inner.captured));
        self.global.extend(inner.global);
    }
}

impl<'a> Visitor<'a> for Mentions<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        let imported = |alias: &'a ast::Alias| {
            let name = alias.asname.as_ref().unwrap_or(&alias.name).as_str();
            name.split('.').next().unwrap_or(name)
        };
        match stmt {
            Stmt::FunctionDef(it) => {
                self.assigned.insert(it.name.as_str());
                self.visit_parameters(&it.parameters);
                return self.capture(Self::of(&it.body));
            }
            Stmt::ClassDef(it) => return self.assigned.extend([it.name.as_str()]),
            Stmt::Import(it) => self.assigned.extend(it.names.iter().map(imported)),
            Stmt::ImportFrom(it) => self.assigned.extend(it.names.iter().map(imported)),
            Stmt::Global(it) => self.global.extend(it.names.iter().map(ast::Identifier::as_str)),
            Stmt::AugAssign(it) => self.read.extend(Self::of_expr(&it.target).assigned),
            _ => {}
        }
        visitor::walk_stmt(self, stmt);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(it) if it.ctx.is_load() => self.read.extend([it.id.as_str()]),
            Expr::Name(it) => self.assigned.extend([it.id.as_str()]),
            Expr::Lambda(it) => {
                it.parameters.iter().for_each(|it| self.visit_parameters(it));
                self.capture(Self::of_expr(&it.body));
            }
            _ => visitor::walk_expr(self, expr),
        }
    }

    /// Its targets are its own.
    fn visit_comprehension(&mut self, comprehension: &'a ast::Comprehension) {
        self.visit_expr(&comprehension.iter);
        comprehension.ifs.iter().for_each(|it| self.visit_expr(it));
    }
}

/// For one function's body.
#[derive(Default)]
pub(super) struct Liveness<'a> {
    /// By the start of an `if` or a loop: what may be read after it, or in a later iteration.
    live: HashMap<TextSize, Names<'a>>,
    captured: Names<'a>,
    pub(super) locals: Names<'a>,
}

/// What is live where `break` and `continue` lead.
#[derive(Clone, Copy)]
struct Exits<'n, 'a>(&'n Names<'a>, &'n Names<'a>);

impl<'a> Liveness<'a> {
    pub(super) fn of(body: &'a [Stmt]) -> Self {
        let Mentions { assigned, captured, .. } = Mentions::of(body);
        let mut liveness = Self { live: HashMap::new(), captured, locals: assigned };
        let none = Names::new();
        liveness.before(body, Names::new(), Exits(&none, &none), true);
        liveness
    }

    pub(super) fn is_needed(&self, name: &str, around: &Stmt) -> bool {
        self.captured.contains(name)
            || self.live.get(&around.start()).is_none_or(|live| live.contains(name))
    }

    fn before(
        &mut self,
        body: &'a [Stmt],
        mut live: Names<'a>,
        exits: Exits<'_, 'a>,
        is_final: bool,
    ) -> Names<'a> {
        for stmt in body.iter().rev() {
            live = match stmt {
                Stmt::Break(_) => exits.0.clone(),
                Stmt::Continue(_) => exits.1.clone(),
                Stmt::If(it) => {
                    let mut entry = self.before(&it.body, live.clone(), exits, is_final);
                    entry.extend(Mentions::of_expr(&it.test).read);
                    for clause in &it.elif_else_clauses {
                        entry.extend(self.before(&clause.body, live.clone(), exits, is_final));
                        entry.extend(clause.test.iter().flat_map(|it| Mentions::of_expr(it).read));
                    }
                    if it.elif_else_clauses.last().is_none_or(|it| it.test.is_some()) {
                        entry.extend(&live);
                    }
                    self.live.insert(stmt.start(), live);
                    entry
                }
                Stmt::For(it) => {
                    let mut head = self.head(stmt, &it.target, &it.body, live, is_final);
                    head.extend(Mentions::of_expr(&it.iter).read);
                    head
                }
                Stmt::With(it) => self.before(&it.body, live, exits, is_final),
                Stmt::While(it) => self.head(stmt, &it.test, &it.body, live, is_final),
                _ => {
                    let mentions = Mentions::of(std::slice::from_ref(stmt));
                    match stmt {
                        Stmt::Return(_) | Stmt::Raise(_) => live.clear(),
                        Stmt::Assign(_) => live.retain(|it| !mentions.assigned.contains(it)),
                        _ => {}
                    }
                    live.extend(mentions.read);
                    live
                }
            };
        }
        live
    }

    /// One pass finds what is live at the head; only a second is right about what lies within.
    fn head(
        &mut self,
        stmt: &Stmt,
        each_time: &'a Expr,
        body: &'a [Stmt],
        after: Names<'a>,
        is_final: bool,
    ) -> Names<'a> {
        let Mentions { read, assigned, .. } = Mentions::of_expr(each_time);
        let mut head = &after | &read;
        let exposed = self.before(body, head.clone(), Exits(&after, &head), false);
        head.extend(exposed.difference(&assigned));
        if is_final {
            self.before(body, head.clone(), Exits(&after, &head), true);
        }
        self.live.insert(stmt.start(), head.clone());
        head
    }
}
