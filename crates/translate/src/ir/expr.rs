//! Scalar expressions. They have no effects, except that `Op::Checked` may abort.

use super::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Var {
    /// Its place in `Function::var_names`.
    pub(crate) id: usize,
    pub(crate) ty: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Buffer {
    /// Its place in `Function::buffers`.
    pub(crate) id: usize,
    pub(crate) ty: Type,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Expr {
    /// Of an integer type or `Bool`, and within its limits.
    Int(i128, Type),
    /// The bits of an `f64`, which may be infinite or NaN; already rounded where the type is `F32`.
    Real(u64, Type),
    Var(Var),
    /// The position along one axis of an array that is being described. Never printed.
    Axis(usize),
    Load(Access),
    /// With the type of its result.
    Op(Op, Type, Vec<Expr>),
}

/// One element. Indices are `I64`, count from 0 and are row-major.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Access {
    pub(crate) buffer: Buffer,
    /// One for each extent, or a single offset from the buffer's start.
    pub(crate) indices: Vec<Expr>,
}

/// Operands have the result's type, unless it says otherwise here: nothing converts by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Op {
    // Never on `Bool`. Integers wrap around; for signed ones see `Function::may_overflow`.
    Add,
    Sub,
    Mul,
    Neg,
    /// Real or complex.
    Div,
    /// Python's `//` and `%`, on integers and reals. By zero, integers give 0, as in NumPy.
    FloorDiv,
    Mod,
    /// The same, on integers where the dividend is at least 0 and the divisor at least 1.
    Quotient,
    Remainder,
    /// Any type but `Bool`. An integer exponent is at least 0.
    Pow,
    /// Of one operand, which is worked out once.
    Square,
    // On integers and `Bool`. Both operands may be worked out.
    BitAnd,
    BitOr,
    BitXor,
    /// Logical on `Bool`, bitwise on integers.
    Not,
    /// A count below 0 or beyond the width shifts every bit out, as in NumPy.
    ShiftLeft,
    ShiftRight,
    // Give `Bool`, from two operands of one type: not `Bool`, and complex only for `Eq` and `Ne`.
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
    /// On `Bool`. The second operand may be unsafe to work out unless it is needed.
    And,
    Or,
    /// A `Bool`, then two values, of which the other one may be unsafe to work out.
    Select,
    /// The same, where both are safe.
    Where,
    /// NumPy's `astype`: from any type but `Bool` to `Bool` is never asked, nor from complex to
    /// another class. Integers wrap around, and reals are cut towards zero.
    Cast,
    /// On integers and reals; NaN if either is.
    Min,
    Max,
    /// Python's `min` and `max` on reals: the first, unless the second is less, or greater.
    Lesser,
    Greater,
    /// On signed integers and reals; from complex, it gives the type of the parts.
    Abs,
    /// A `double` function of C's `math.h`, on reals: `sqrt cbrt exp exp2 expm1 log log2 log10
    /// log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc tgamma lgamma
    /// floor ceil trunc rint atan2 hypot copysign fmod fmin fmax`. On complex numbers too: `sqrt
    /// exp log sin cos tan sinh cosh tanh`.
    Math(&'static str),
    /// Gives `Bool` from a real.
    IsNan,
    /// From its two parts.
    Complex,
    /// One part of a complex number.
    RealPart,
    ImagPart,
    Conj,
    /// An index and an extent: the index, plus the extent if it is negative.
    Wrap,
    /// An index and an extent: the index, or an abort if it is not in `0..extent`.
    Checked,
}

impl Expr {
    pub(crate) fn index(value: i128) -> Self {
        Self::Int(value, Type::I64)
    }

    pub(crate) fn bool(value: bool) -> Self {
        Self::Int(value.into(), Type::Bool)
    }

    pub(crate) fn ty(&self) -> Type {
        match self {
            Self::Int(_, ty) | Self::Real(_, ty) | Self::Op(_, ty, _) => *ty,
            Self::Var(var) => var.ty,
            Self::Axis(_) => Type::I64,
            Self::Load(access) => access.buffer.ty,
        }
    }

    pub(crate) fn as_int(&self) -> Option<i128> {
        if let Self::Int(value, _) = self { Some(*value) } else { None }
    }

    pub(crate) fn operands(&self) -> &[Expr] {
        match self {
            Self::Load(Access { indices: operands, .. }) | Self::Op(_, _, operands) => operands,
            _ => &[],
        }
    }

    pub(crate) fn operands_mut(&mut self) -> &mut [Expr] {
        match self {
            Self::Load(Access { indices: operands, .. }) | Self::Op(_, _, operands) => operands,
            _ => &mut [],
        }
    }

    /// This expression, then all within it.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Expr> {
        let mut open = vec![self];
        std::iter::from_fn(move || open.pop().inspect(|it| open.extend(it.operands().iter().rev())))
    }

    pub(crate) fn vars(&self) -> impl Iterator<Item = Var> {
        self.nodes().filter_map(|it| if let Self::Var(var) = it { Some(*var) } else { None })
    }

    pub(crate) fn loads(&self) -> impl Iterator<Item = &Access> {
        self.nodes().filter_map(|it| if let Self::Load(access) = it { Some(access) } else { None })
    }

    /// Visits all within this expression, then itself.
    pub(crate) fn rewrite(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        self.operands_mut().iter_mut().for_each(|it| it.rewrite(visit));
        visit(self);
    }

    pub(crate) fn replace(&mut self, old: &Expr, new: &Expr) {
        self.rewrite(&mut |it| {
            if it == old {
                it.clone_from(new);
            }
        });
    }

    pub(crate) fn contains(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.operands().iter().any(|it| it.contains(test))
    }

    pub(crate) fn reads_memory(&self) -> bool {
        self.contains(&|it| matches!(it, Self::Load(_)))
    }
}
