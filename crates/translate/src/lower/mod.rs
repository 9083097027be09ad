//! Runs a Python function on symbols. Shapes, types, tuples and calls are worked out now; what
//! depends on the data is left behind as statements.

mod arguments;
mod arithmetic;
mod assign;
mod attribute;
mod branch;
mod broadcast;
mod builtins;
mod call;
mod comprehension;
mod emit;
mod entry;
mod expression;
mod form;
mod index;
mod integers;
mod join;
mod logic;
mod loops;
mod module;
mod names;
mod primitive;
mod reduce;
mod sequence;
mod shape;
mod statement;
mod store;
mod ufuncs;
mod unroll;
mod value;
mod widen;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

pub(crate) use entry::lower;
use form::Join;
use names::Liveness;
use value::{Cause, Refusal, Value};

use crate::Kernel;
use crate::facts::{Facts, Mark};
use crate::ir::{Buffer, Function, Stmt, Var};

type Result<T> = std::result::Result<T, Box<Refusal>>;

/// Whether the next statement can be reached.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Left,
}

/// The names of one call, comprehension or module.
#[derive(Default)]
struct Frame<'a> {
    names: HashMap<&'a str, Value<'a>>,
    parent: Option<usize>,
    liveness: Rc<Liveness<'a>>,
    /// Whether this is our own Python, whose arrays stay recipes and whose indices are in range.
    is_library: bool,
    /// A place in `Lowerer::joins`, as the exits are.
    on_return: Option<usize>,
    exits: Exits,
}

#[derive(Clone, Copy, Default)]
struct Exits {
    on_break: Option<usize>,
    on_continue: Option<usize>,
}

struct Lowerer<'a> {
    kernel: &'a Kernel,
    is_checked: bool,
    /// The innermost `&` or `%` that this is an operand of: they say whether overflow matters.
    within: Option<ruff_python_ast::Operator>,
    line_starts: Vec<usize>,
    /// Of the user's source, also while the library runs.
    line: usize,

    function: Function,
    /// The block being written.
    block: Vec<Stmt>,
    holes: Vec<Vec<Stmt>>,
    facts: Facts,
    /// The facts from before the outermost loop or branch that is open.
    unconditional: Option<Mark>,
    /// Values without a name in the source, which take the first that they are given.
    nameless_vars: HashSet<Var>,
    nameless_buffers: HashSet<Buffer>,
    /// Their extents are valid wherever their variables are.
    movable: HashSet<Buffer>,
    /// NumPy may have stored them in another order than by rows.
    permuted: HashSet<Buffer>,
    /// The module's own, which outlive a call.
    lasting: std::ops::Range<usize>,
    written: HashSet<Buffer>,

    frames: Vec<Frame<'a>>,
    frame: usize,
    liveness: HashMap<*const ruff_python_ast::Stmt, Rc<Liveness<'a>>>,
    joins: Vec<Join<'a>>,
    /// Changes where code may run more or less often than what came before it.
    epoch: usize,
    /// Counts expressions, and so also makes labels and epochs.
    steps: usize,
    depth: usize,
}

impl Lowerer<'_> {
    fn fail<T>(&self, cause: Cause, reason: impl Into<String>) -> Result<T> {
        Err(Box::new(Refusal { line: self.line, reason: reason.into(), cause }))
    }

    /// For what Python or NumPy would refuse too.
    fn invalid<T>(&self, reason: impl Into<String>) -> Result<T> {
        self.fail(Cause::Unsupported, reason)
    }

    fn unsupported<T>(&self, construct: impl std::fmt::Display) -> Result<T> {
        self.invalid(format!("{construct} is not supported"))
    }

    fn is_library(&self) -> bool {
        self.frames[self.frame].is_library
    }

    fn move_to(&mut self, node: &impl ruff_text_size::Ranged) {
        if !self.is_library() {
            self.line = self.line_starts.partition_point(|&it| it <= node.start().to_usize());
        }
    }

    fn fresh_number(&mut self) -> usize {
        self.steps += 1;
        self.steps
    }

    /// On failure, everything is as it was before.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (frame, epoch, mark) = (self.frame, self.epoch, self.facts.mark());
        let (depth, unconditional) = (self.depth, self.unconditional);
        let Frame { ref names, exits, .. } = self.frames[frame];
        let names = names.clone();
        let edges = self.edge_counts();
        match self.nested(work) {
            Ok((block, result)) => {
                self.block.extend(block);
                Ok(result)
            }
            Err(refusal) => {
                (self.frame, self.epoch, self.depth) = (frame, epoch, depth);
                self.unconditional = unconditional;
                self.facts.forget(mark);
                self.frames[frame].names = names;
                self.frames[frame].exits = exits;
                self.rewind_joins(&edges);
                Err(refusal)
            }
        }
    }
}
