//! The loop IR: one function of scalar statements over dense row-major buffers.
//!
//! It has no declarations. A variable belongs to the innermost block that holds all of its uses,
//! and carries nothing from one run of that block to the next. Names are wishes: they may repeat,
//! or be words that a language reserves.

mod build;
mod expr;
mod types;

pub(crate) use build::exactly;
pub(crate) use expr::{Access, Buffer, Expr, Op, Var};
pub(crate) use types::Class;
pub use types::Type;

#[derive(Clone, Debug)]
pub(crate) struct Storage {
    pub(crate) name: String,
    /// At least 0 each. They read no memory, and keep their values while the buffer is in use. An
    /// argument's use scalar arguments only, and are empty where it has no axes or unknown ones.
    pub(crate) extents: Vec<Expr>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Parameter {
    /// Passed by value, and may be assigned to.
    Scalar(Var),
    /// No two overlap.
    Array { buffer: Buffer, is_written: bool },
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Function {
    pub(crate) symbol: String,
    /// Sentences for the top of the file. They may hold any text, a user's included.
    pub(crate) preface: Vec<String>,
    pub(crate) parameters: Vec<Parameter>,
    /// This and `buffers` also list some that nothing uses.
    pub(crate) var_names: Vec<String>,
    pub(crate) buffers: Vec<Storage>,
    /// Whether there is signed arithmetic on data, which has to wrap around. Arithmetic on sizes
    /// and indices never overflows.
    pub(crate) may_overflow: bool,
    pub(crate) body: Vec<Stmt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(pub(crate) usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stmt {
    Assign(Var, Expr),
    Store(Access, Expr),
    For(Loop),
    While(Expr, Vec<Stmt>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    /// `Exit` with its label goes on after it, from any depth.
    Block(Label, Vec<Stmt>),
    Exit(Label),
    /// Of the innermost loop.
    Break,
    Continue,
    Return,
    /// Aborts with the message, which may hold any text, unless the condition holds.
    Require(Expr, String),
    /// Comes before every other use of a local buffer, in the block that holds them all. Its
    /// elements start undefined.
    Allocate(Buffer),
    /// Gives an allocated buffer the present values of its extents, and loses its elements.
    Resize(Buffer),
    /// Stands once on every path from `Allocate` out of its block.
    Free(Buffer),
    Comment(String),
    /// Gone before anything is printed.
    Draft(Draft),
}

/// Python's `for counter in range(start, stop, step)`. All are `I64`; the bounds read no memory,
/// and the body changes neither them nor the counter, which nothing else uses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Loop {
    pub(crate) counter: Var,
    pub(crate) start: Expr,
    pub(crate) stop: Expr,
    /// Never 0.
    pub(crate) step: Expr,
    /// Whether the step is positive, where that is known.
    pub(crate) ascends: Option<bool>,
    /// Whether it stands for an array operation, and not for a loop in the source.
    pub(crate) is_implied: bool,
    pub(crate) body: Vec<Stmt>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Draft {
    /// Stands for statements that are not known yet.
    Hole(usize),
    /// Of every element, between buffers of one type and shape.
    Copy { to: Buffer, from: Buffer },
    /// `copy` has just been filled from `of`, where NumPy may have kept one array for both.
    Shares { copy: Buffer, of: Option<Buffer> },
    /// The source, at this line, changes the buffer in place.
    Mutates(Buffer, usize),
}

impl Loop {
    pub(crate) fn implied(counter: Var, extent: &Expr, body: Vec<Stmt>) -> Self {
        let (start, stop, step) = (Expr::index(0), extent.unclamped().clone(), Expr::index(1));
        Self { counter, start, stop, step, ascends: Some(true), is_implied: true, body }
    }
}

impl Stmt {
    /// Whether it is or holds the jump. An inner loop's `Break` and `Continue` are its own.
    pub(crate) fn takes(&self, jump: &Self) -> bool {
        match (self, jump) {
            (Self::For(_) | Self::While(..), Self::Break | Self::Continue) => false,
            _ => self == jump || self.blocks().into_iter().flatten().any(|it| it.takes(jump)),
        }
    }

    /// The expressions of this statement itself, without those of its blocks.
    pub(crate) fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Assign(_, it) | Self::While(it, _) | Self::If(it, ..) | Self::Require(it, _) => {
                vec![it]
            }
            Self::Store(access, value) => access.indices.iter().chain([value]).collect(),
            Self::For(it) => vec![&it.start, &it.stop, &it.step],
            _ => Vec::new(),
        }
    }

    pub(crate) fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Assign(_, it) | Self::While(it, _) | Self::If(it, ..) | Self::Require(it, _) => {
                vec![it]
            }
            Self::Store(access, value) => access.indices.iter_mut().chain([value]).collect(),
            Self::For(it) => vec![&mut it.start, &mut it.stop, &mut it.step],
            _ => Vec::new(),
        }
    }

    pub(crate) fn blocks(&self) -> Vec<&Vec<Stmt>> {
        match self {
            Self::For(Loop { body, .. }) | Self::While(_, body) | Self::Block(_, body) => {
                vec![body]
            }
            Self::If(_, then, otherwise) => vec![then, otherwise],
            _ => Vec::new(),
        }
    }

    pub(crate) fn blocks_mut(&mut self) -> Vec<&mut Vec<Stmt>> {
        match self {
            Self::For(Loop { body, .. }) | Self::While(_, body) | Self::Block(_, body) => {
                vec![body]
            }
            Self::If(_, then, otherwise) => vec![then, otherwise],
            _ => Vec::new(),
        }
    }

    /// This statement, then all within it.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Stmt> {
        let mut open = vec![self];
        std::iter::from_fn(move || {
            open.pop().inspect(|it| open.extend(it.blocks().into_iter().flatten().rev()))
        })
    }

    pub(crate) fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Stmt)) {
        visit(self);
        self.blocks_mut().into_iter().flatten().for_each(|it| it.walk_mut(visit));
    }
}

impl Function {
    pub(crate) fn extents(&self, buffer: Buffer) -> &[Expr] {
        &self.buffers[buffer.id].extents
    }

    /// How far an element is from its buffer's start.
    pub(crate) fn offset(&self, access: &Access) -> Expr {
        match &access.indices[..] {
            [offset] => offset.clone(),
            indices => row_major(indices, self.extents(access.buffer)),
        }
    }

    pub(crate) fn new_var(&mut self, name: &str, ty: Type) -> Var {
        self.var_names.push(name.to_owned());
        Var { id: self.var_names.len() - 1, ty }
    }
}

pub(crate) fn row_major(indices: &[Expr], extents: &[Expr]) -> Expr {
    let op = |op, left, right| Expr::Op(op, Type::I64, vec![left, right]);
    indices.iter().zip(extents).fold(Expr::index(0), |outer, (index, extent)| {
        let rows = match (outer.as_int(), extent.as_int()) {
            (Some(0), _) => return index.clone(),
            (Some(outer), Some(extent)) => Expr::index(outer * extent),
            (Some(1), _) => extent.clone(),
            (_, Some(1)) => outer,
            _ => op(Op::Mul, outer, extent.clone()),
        };
        match (rows.as_int(), index.as_int()) {
            (Some(rows), Some(index)) => Expr::index(rows + index),
            (_, Some(0)) => rows,
            _ => op(Op::Add, rows, index.clone()),
        }
    })
}

/// Where `replace` gives statements, they take the place of the one that it was shown.
pub(crate) fn replace_each(
    block: &mut Vec<Stmt>,
    replace: &mut impl FnMut(&mut Stmt) -> Option<Vec<Stmt>>,
) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(|it| replace_each(it, replace));
        block.extend(replace(&mut stmt).unwrap_or_else(|| vec![stmt]));
    }
}

pub(crate) fn rewrite_exprs(
    function: &mut Function,
    body: &mut [Stmt],
    visit: &mut impl FnMut(&mut Expr),
) {
    function.buffers.iter_mut().flat_map(|it| &mut it.extents).for_each(|it| it.rewrite(visit));
    for stmt in body {
        stmt.walk_mut(&mut |it| it.exprs_mut().into_iter().for_each(|it| it.rewrite(visit)));
    }
}
