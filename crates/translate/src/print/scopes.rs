//! Finds where each variable is declared, and how each buffer is used.

use std::collections::HashMap;
use std::ptr;

use crate::ir::{Access, Buffer, Expr, Function, Op, Parameter, Stmt, Type, Var};

/// The most elements of a local buffer that lives on the stack.
const MOST_ON_STACK: i128 = 256;

#[derive(Clone, Copy)]
struct Home {
    var: Var,
    /// The innermost block that holds all uses so far.
    block: usize,
    /// The number of the first statement that uses it.
    first: usize,
}

pub(super) struct Scopes<'a> {
    function: &'a Function,
    /// Blocks and their statements are numbered in the order in which they start.
    blocks: Vec<Vec<(usize, &'a Stmt)>>,
    open: Vec<usize>,
    statement: usize,
    homes: Vec<Option<Home>>,
    /// Parameters and counters are declared by what introduces them.
    is_introduced: Vec<bool>,
    assignments: Vec<usize>,
    is_size: Vec<bool>,
    /// Whether it only ever starts small and moves in small steps.
    is_tally: Vec<bool>,
    is_resized: Vec<bool>,
    has_offsets: Vec<bool>,
    declarations: HashMap<*const Stmt, Vec<Var>>,
}

impl<'a> Scopes<'a> {
    pub(super) fn of(function: &'a Function) -> Self {
        let (vars, buffers) = (function.var_names.len(), function.buffers.len());
        let mut scopes = Self {
            function,
            blocks: Vec::new(),
            open: Vec::new(),
            statement: 0,
            homes: vec![None; vars],
            is_introduced: vec![false; vars],
            assignments: vec![0; vars],
            is_size: vec![false; vars],
            is_tally: vec![true; vars],
            is_resized: vec![false; buffers],
            has_offsets: vec![false; buffers],
            declarations: HashMap::new(),
        };
        for parameter in &function.parameters {
            match *parameter {
                Parameter::Scalar(var) => scopes.is_introduced[var.id] = true,
                Parameter::Array { buffer, .. } => scopes.note_sizes(buffer),
            }
        }
        scopes.visit_block(&function.body);
        for home in scopes.homes.iter().flatten().filter(|it| !scopes.is_introduced[it.var.id]) {
            let block = &scopes.blocks[home.block];
            let (_, statement) = block[block.partition_point(|it| it.0 <= home.first) - 1];
            scopes.declarations.entry(statement).or_default().push(home.var);
        }
        scopes
    }

    /// The variables whose scope starts at this statement and ends with its block.
    pub(super) fn starting_at(&self, statement: &Stmt) -> Vec<Var> {
        self.declarations.get(&ptr::from_ref(statement)).cloned().unwrap_or_default()
    }

    pub(super) fn is_assigned_once(&self, var: Var) -> bool {
        self.assignments[var.id] == 1
    }

    /// Whether it is made only of sizes, counters and small constants, and so cannot overflow.
    pub(super) fn is_modest(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Var(var) => {
                self.is_size[var.id] || self.is_tally[var.id] && !self.is_introduced[var.id]
            }
            Expr::Op(op, Type::I64, operands) if !matches!(op, Op::ShiftLeft | Op::Pow) => {
                is_small(expr) || operands.iter().all(|it| self.is_modest(it))
            }
            _ => is_small(expr),
        }
    }

    /// Whether some access has a single offset in place of one index for each extent.
    pub(super) fn has_offsets(&self, buffer: Buffer) -> bool {
        self.has_offsets[buffer.id]
    }

    /// The number of elements of a local buffer that needs no allocation.
    pub(super) fn size_on_stack(&self, buffer: Buffer) -> Option<i128> {
        let mut extents = self.function.extents(buffer).iter();
        let size = extents.try_fold(1, |size, it| it.as_int()?.checked_mul(size))?;
        ((1..=MOST_ON_STACK).contains(&size) && !self.is_resized[buffer.id]).then_some(size)
    }

    fn visit_block(&mut self, body: &'a [Stmt]) {
        let block = self.blocks.len();
        self.blocks.push(Vec::with_capacity(body.len()));
        self.open.push(block);
        for statement in body {
            self.statement += 1;
            self.blocks[block].push((self.statement, statement));
            statement.exprs().into_iter().for_each(|it| self.visit_expr(it));
            match statement {
                Stmt::Assign(var, value) => {
                    self.is_tally[var.id] &= is_small(value) || is_small_step(*var, value);
                    self.assignments[var.id] += 1;
                    self.visit_var(*var);
                }
                Stmt::Store(access, _) => self.visit_access(access),
                Stmt::For(it) => {
                    self.is_introduced[it.counter.id] = true;
                    self.is_size[it.counter.id] = true;
                }
                Stmt::Allocate(buffer) | Stmt::Resize(buffer) => {
                    self.is_resized[buffer.id] |= matches!(statement, Stmt::Resize(_));
                    self.note_sizes(*buffer);
                    self.visit_extents(*buffer);
                }
                _ => {}
            }
            statement.blocks().into_iter().for_each(|it| self.visit_block(it));
        }
        self.open.pop();
    }

    fn visit_expr(&mut self, expr: &Expr) {
        for node in expr.nodes() {
            match node {
                Expr::Var(var) => self.visit_var(*var),
                Expr::Load(access) => self.visit_access(access),
                _ => {}
            }
        }
    }

    fn visit_access(&mut self, access: &Access) {
        let rank = self.function.extents(access.buffer).len();
        self.has_offsets[access.buffer.id] |= access.indices.len() != rank;
        self.visit_extents(access.buffer);
    }

    fn visit_extents(&mut self, buffer: Buffer) {
        self.function.extents(buffer).iter().for_each(|it| self.visit_expr(it));
    }

    fn visit_var(&mut self, var: Var) {
        let here = Home { var, block: usize::MAX, first: self.statement };
        let home = self.homes[var.id].get_or_insert(here);
        // A block that is still open, and started no later than the home, holds the home.
        home.block = self.open[self.open.partition_point(|&it| it <= home.block) - 1];
    }

    fn note_sizes(&mut self, buffer: Buffer) {
        for var in self.function.extents(buffer).iter().flat_map(Expr::vars) {
            self.is_size[var.id] = true;
        }
    }
}

fn is_small(expr: &Expr) -> bool {
    match expr {
        Expr::Op(Op::Cast, _, operands) => operands[0].ty() == Type::Bool,
        _ => expr.as_int().is_some_and(|it| it.abs() <= u16::MAX.into()),
    }
}

fn is_small_step(var: Var, value: &Expr) -> bool {
    match (value, value.operands()) {
        (Expr::Op(Op::Add | Op::Sub, ..), [old, step]) => *old == Expr::Var(var) && is_small(step),
        _ => false,
    }
}
