//! C's statements and declarations.

use super::expressions::is_promoted;
use super::{Printer, helpers, type_name};
use crate::ir::{Buffer, Expr, Loop, Op, Stmt, Type};
use crate::kernel::Half;
use crate::print::phrase::{Binding, Phrase, symbol};

impl Printer<'_> {
    pub(super) fn block(&mut self, body: &[Stmt]) {
        let scope = self.names.enter();
        self.lines.depth += 1;
        body.iter().for_each(|it| self.declare_and_print(it));
        self.lines.depth -= 1;
        self.names.leave(scope);
    }

    fn declare_and_print(&mut self, statement: &Stmt) {
        let mut initialized = None;
        for var in self.scopes.starting_at(statement) {
            let declaration = format!("{} {}", type_name(var.ty), self.names.declare_var(var, ""));
            match statement {
                Stmt::Assign(target, value) if *target == var => {
                    let qualifier = if self.scopes.is_assigned_once(var) { "const " } else { "" };
                    initialized = Some((format!("{qualifier}{declaration}"), value));
                }
                _ => self.lines.code(&format!("{declaration};")),
            }
        }
        match initialized {
            Some((declaration, value)) => {
                let value = self.unwrapped(value);
                self.lines.code(&format!("{declaration} = {value};"));
            }
            None => self.statement(statement),
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        let last_line = match statement {
            Stmt::Assign(var, value) => self.assignment(&Expr::Var(*var), value),
            Stmt::Store(access, value) if let Some(&half) = self.halves.get(&access.buffer) => {
                let narrow = if half == Half::Bfloat16 { "to_bf16" } else { "(_Float16)(float)" };
                format!("{} = {narrow}({});", self.element(access), self.unwrapped(value))
            }
            Stmt::Store(access, value) => self.assignment(&Expr::Load(access.clone()), value),
            Stmt::For(it) => self.for_loop(it),
            Stmt::While(condition, body) => {
                let condition = self.expr(condition);
                self.braced(&format!("while ({condition}) {{"), body)
            }
            Stmt::If(condition, then, otherwise) => self.branches(condition, then, otherwise),
            Stmt::Block(label, body) => {
                let name = self.names.unique("done");
                self.labels.insert(*label, name.clone());
                format!("{} {name}:;", self.braced("{", body))
            }
            Stmt::Exit(label) => format!("goto {};", self.labels[label]),
            Stmt::Break => "break;".into(),
            Stmt::Continue => "continue;".into(),
            Stmt::Return => "return;".into(),
            Stmt::Require(condition, message) => {
                let arguments = [self.expr(condition), Phrase::atom(string(message))];
                format!("{};", self.call_helper(helpers::REQUIRE, Type::I64, &arguments))
            }
            Stmt::Allocate(buffer) => {
                let (ty, name) = (type_name(buffer.ty), self.names.declare_buffer(*buffer, ""));
                match self.scopes.size_on_stack(*buffer) {
                    Some(size) => format!("{ty} {name}[{size}];"),
                    None => format!("{ty} *restrict {name} = {};", self.allocation(*buffer)),
                }
            }
            Stmt::Resize(buffer) => {
                self.statement(&Stmt::Free(*buffer));
                let allocation = self.allocation(*buffer);
                format!("{} = {allocation};", self.names.buffer(*buffer))
            }
            Stmt::Free(buffer) if self.scopes.size_on_stack(*buffer).is_some() => return,
            Stmt::Free(buffer) => {
                self.names.note_call("free");
                format!("free({});", self.names.buffer(*buffer))
            }
            Stmt::Comment(text) => return self.lines.comment(text),
            Stmt::Draft(draft) => unreachable!("{draft:?} is left in a finished function"),
        };
        self.lines.code(&last_line);
    }

    /// Like the other compound statements, this gives its last line.
    fn braced(&mut self, head: &str, body: &[Stmt]) -> String {
        self.lines.code(head);
        self.block(body);
        "}".into()
    }

    fn branches(&mut self, condition: &Expr, then: &[Stmt], mut otherwise: &[Stmt]) -> String {
        let condition = self.expr(condition);
        let end = self.braced(&format!("if ({condition}) {{"), then);
        while let [only @ Stmt::If(condition, then, rest)] = otherwise
            && self.scopes.starting_at(only).is_empty()
        {
            let condition = self.expr(condition);
            self.braced(&format!("}} else if ({condition}) {{"), then);
            otherwise = rest;
        }
        if otherwise.is_empty() { end } else { self.braced("} else {", otherwise) }
    }

    fn for_loop(&mut self, it: &Loop) -> String {
        let scope = self.names.enter();
        let counter = self.names.declare_counter(it.counter, "");
        let (start, stop) = (self.expr(&it.start), self.expr(&it.stop).at_least(Binding::Sum));
        let step = self.expr(&it.step).at_least(Binding::Sum);
        let condition = match it.step.as_int().map(|step| step > 0).or(it.ascends) {
            Some(true) => format!("{counter} < {stop}"),
            Some(false) if it.stop.as_int() == Some(-1) => format!("{counter} >= 0"),
            Some(false) => format!("{counter} > {stop}"),
            None => format!("{step} > 0 ? {counter} < {stop} : {counter} > {stop}"),
        };
        let advance = match it.step.as_int() {
            Some(1) => "++".into(),
            Some(-1) => "--".into(),
            Some(step) if step < 0 => format!(" -= {}", -step),
            _ => format!(" += {step}"),
        };
        let head = format!("for (int64_t {counter} = {start}; {condition}; {counter}{advance}) {{");
        let end = self.braced(&head, &it.body);
        self.names.leave(scope);
        end
    }

    fn assignment(&mut self, target: &Expr, value: &Expr) -> String {
        use Op::{Add, BitAnd, BitOr, BitXor, Div, Mul, Quotient, Sub};
        let place = self.expr(target);
        if let Expr::Op(op, ty, operands) = value
            && let [left, right] = &operands[..]
            && left == target
            && (matches!(op, Add | Sub | Div | Quotient | BitAnd | BitOr | BitXor)
                || *op == Mul && !is_promoted(*ty))
        {
            return format!("{place} {}= {};", symbol(*op).0, self.expr(right));
        }
        format!("{place} = {};", self.unwrapped(value))
    }

    fn allocation(&mut self, buffer: Buffer) -> Phrase {
        let count = self.expr(&Expr::product(self.function.extents(buffer)));
        let size = Phrase::atom(format!("sizeof({})", type_name(buffer.ty)));
        self.call_helper(helpers::ALLOCATE, Type::I64, &[count, size])
    }
}

fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => literal.extend(['\\', letter]),
            // Two of them may start a trigraph.
            '?' if literal.ends_with('?') => literal += "\\?",
            '\n' => literal += "\\n",
            _ if letter.is_ascii_control() => literal += &format!("\\{:03o}", u32::from(letter)),
            _ => literal.push(letter),
        }
    }
    literal + "\""
}
