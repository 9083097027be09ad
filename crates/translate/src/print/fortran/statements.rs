//! Fortran's statements.

use itertools::Itertools;

use super::{Printer, type_name};
use crate::ir::{Buffer, Expr, Loop, Op, Stmt, Type};

impl Printer<'_> {
    pub(super) fn block(&mut self, body: &[Stmt]) {
        let scope = self.names.enter();
        self.lines.depth += 1;
        for statement in body {
            for var in self.scopes.starting_at(statement) {
                self.names.declare_var(var, &scalar(var.ty));
            }
            if let Stmt::Allocate(buffer) = statement {
                self.declare_buffer(*buffer);
            }
            let temporaries = self.names.enter();
            self.statement(statement);
            self.names.leave(temporaries);
        }
        self.lines.depth -= 1;
        self.names.leave(scope);
    }

    fn statement(&mut self, statement: &Stmt) {
        let last_line = match statement {
            Stmt::Assign(var, value) => {
                let place = self.names.var(*var).to_owned();
                return self.assign(&place, value);
            }
            Stmt::Store(access, value) => {
                let place = self.element(access).text;
                return self.assign(&place, value);
            }
            Stmt::For(it) => self.for_loop(it),
            Stmt::While(condition, body) => self.while_loop(condition, body),
            Stmt::If(condition, then, otherwise) => self.branches(condition, then, otherwise),
            Stmt::Block(label, body) => {
                let name = self.names.unique("inlined");
                self.labels.insert(*label, name.clone());
                self.headed(&format!("{name}: block"), body);
                format!("end block {name}")
            }
            Stmt::Exit(label) => format!("exit {}", self.labels[label]),
            Stmt::Break => "exit".into(),
            Stmt::Continue => "cycle".into(),
            Stmt::Return => "return".into(),
            Stmt::Require(condition, message) => {
                self.names.note_call("achar");
                let fails = self.expr(&condition.clone().under(Op::Not));
                format!("if ({fails}) error stop {}", string(message))
            }
            Stmt::Allocate(it) | Stmt::Free(it) if self.scopes.size_on_stack(*it).is_some() => {
                return;
            }
            Stmt::Allocate(buffer) => {
                let bounds = self.bounds(*buffer);
                format!("allocate ({}({bounds}))", self.names.buffer(*buffer))
            }
            Stmt::Resize(buffer) => {
                self.statement(&Stmt::Free(*buffer));
                return self.statement(&Stmt::Allocate(*buffer));
            }
            Stmt::Free(buffer) => format!("deallocate ({})", self.names.buffer(*buffer)),
            Stmt::Comment(text) => return self.lines.comment(text),
            Stmt::Draft(draft) => unreachable!("{draft:?} is left in a finished function"),
        };
        self.lines.code(&last_line);
    }

    fn headed(&mut self, head: &str, body: &[Stmt]) {
        self.lines.code(head);
        self.block(body);
    }

    /// Works out an expression that needs `if` statements ahead of the statement that uses it.
    pub(super) fn temporary(&mut self, value: &Expr) -> String {
        let wish = if value.ty() == Type::Bool { "holds" } else { "chosen" };
        let name = self.names.declare(wish, &scalar(value.ty()));
        self.assign(&name, value);
        name
    }

    fn assign(&mut self, place: &str, value: &Expr) {
        if !needs_branch(value) {
            let value = self.expr(value);
            return self.lines.code(&format!("{place} = {value}"));
        }
        let (yes, no) = match value {
            Expr::Op(Op::And, _, operands) => (&operands[1], &Expr::bool(false)),
            Expr::Op(Op::Or, _, operands) => (&Expr::bool(true), &operands[1]),
            _ => (&value.operands()[1], &value.operands()[2]),
        };
        let condition = self.expr(&value.operands()[0]);
        for (head, value) in [(format!("if ({condition}) then"), yes), ("else".into(), no)] {
            self.lines.code(&head);
            self.lines.depth += 1;
            self.assign(place, value);
            self.lines.depth -= 1;
        }
        self.lines.code("end if");
    }

    /// Like the other compound statements, this gives its last line.
    fn branches(&mut self, condition: &Expr, then: &[Stmt], mut otherwise: &[Stmt]) -> String {
        let condition = self.expr(condition);
        match (then, otherwise) {
            ([Stmt::Break], []) => return format!("if ({condition}) exit"),
            ([Stmt::Continue], []) => return format!("if ({condition}) cycle"),
            _ => self.headed(&format!("if ({condition}) then"), then),
        }
        while let [only @ Stmt::If(condition, then, rest)] = otherwise
            && self.scopes.starting_at(only).is_empty()
            && !self.needs_statements(condition)
        {
            let condition = self.expr(condition);
            self.headed(&format!("else if ({condition}) then"), then);
            otherwise = rest;
        }
        if !otherwise.is_empty() {
            self.headed("else", otherwise);
        }
        "end if".into()
    }

    fn while_loop(&mut self, condition: &Expr, body: &[Stmt]) -> String {
        if *condition == Expr::bool(true) {
            self.lines.code("do");
        } else if self.needs_statements(condition) {
            self.lines.code("do");
            self.lines.depth += 1;
            let is_over = self.expr(&condition.clone().under(Op::Not));
            self.lines.code(&format!("if ({is_over}) exit"));
            self.lines.depth -= 1;
        } else {
            let condition = self.expr(condition);
            self.lines.code(&format!("do while ({condition})"));
        }
        self.block(body);
        "end do".into()
    }

    fn for_loop(&mut self, it: &Loop) -> String {
        let last = match it.step.as_int().map(|step| step > 0).or(it.ascends) {
            Some(ascends) => plus(&it.stop, if ascends { -1 } else { 1 }),
            None => {
                let ascends = Expr::Op(Op::Gt, Type::Bool, vec![it.step.clone(), Expr::index(0)]);
                let ends = vec![ascends, plus(&it.stop, -1), plus(&it.stop, 1)];
                Expr::Op(Op::Where, Type::I64, ends)
            }
        };
        let mut range = format!("{}, {}", self.index(&it.start), self.index(&last));
        if it.step.as_int() != Some(1) {
            range += &format!(", {}", self.index(&it.step));
        }
        let counter = self.names.declare_counter(it.counter, &scalar(Type::I64));
        self.headed(&format!("do {counter} = {range}"), &it.body);
        "end do".into()
    }

    fn declare_buffer(&mut self, buffer: Buffer) {
        let is_flat = !self.keeps_dimensions(buffer);
        self.is_flat[buffer.id] = is_flat;
        let ty = type_name(buffer.ty);
        let kind = if self.scopes.size_on_stack(buffer).is_some() {
            format!("{ty}:({})", self.bounds(buffer))
        } else {
            let rank = if is_flat { 1 } else { self.function.extents(buffer).len() };
            format!("{ty}, allocatable:({})", vec![":"; rank].join(", "))
        };
        self.names.declare_buffer(buffer, &kind);
    }

    pub(super) fn bounds(&mut self, buffer: Buffer) -> String {
        let mut extents = self.function.extents(buffer).to_vec();
        if self.is_flat[buffer.id] {
            extents = vec![Expr::product(&extents)];
        }
        extents.iter().rev().map(|it| format!("0:{}", self.index(&plus(it, -1)))).join(", ")
    }

    fn needs_statements(&self, expr: &Expr) -> bool {
        expr.contains(&|it| match it {
            Expr::Load(access) if self.is_flat[access.buffer.id] => {
                self.function.extents(access.buffer).iter().any(|it| it.contains(&needs_branch))
            }
            _ => needs_branch(it),
        })
    }
}

/// `merge`, `.and.` and `.or.` may work out an operand that is not needed.
pub(super) fn needs_branch(expr: &Expr) -> bool {
    let may_fault = |it: &Expr| match it {
        Expr::Op(Op::Quotient | Op::Remainder, _, operands) => operands[1].as_int().is_none(),
        _ => matches!(it, Expr::Load(_) | Expr::Op(Op::Checked, ..)),
    };
    matches!(expr, Expr::Op(Op::Select | Op::And | Op::Or, _, operands)
        if operands[1..].iter().any(|it| it.contains(&may_fault)))
}

/// The kind of declaration of a local scalar.
fn scalar(ty: Type) -> String {
    type_name(ty) + ":"
}

/// Folds `amount` into a constant that ends the expression.
fn plus(expr: &Expr, amount: i128) -> Expr {
    match (expr, expr.operands()) {
        (Expr::Int(value, _), _) => Expr::index(value + amount),
        (Expr::Op(Op::Add, ..), [rest, Expr::Int(value, _)]) => plus(rest, amount + value),
        (Expr::Op(Op::Sub, ..), [rest, Expr::Int(value, _)]) => plus(rest, amount - value),
        _ if amount == 0 => expr.clone(),
        _ => {
            let op = if amount > 0 { Op::Add } else { Op::Sub };
            Expr::Op(op, Type::I64, vec![expr.clone(), Expr::index(amount.abs())])
        }
    }
}

/// Fortran has no escapes, and its preprocessor would take a backslash for one.
fn string(text: &str) -> String {
    let text = text.replace(char::is_control, " ").replace('"', "\"\"");
    format!("\"{}\"", text.replace('\\', "\" // achar(92) // \""))
}
