//! What Python values are while translating: numbers and arrays are expressions, and all else is
//! known.

use std::cell::RefCell;
use std::rc::Rc;

use ruff_python_ast as ast;

use crate::facts::neat;
use crate::ir::{Access, Buffer, Class, Expr, Op, Type, Var};

#[derive(Clone)]
pub(super) enum Value<'a> {
    Array(Rc<Array>),
    None,
    Ellipsis,
    Text(Rc<str>),
    Tuple(Rc<[Value<'a>]>),
    List(Rc<List<'a>>),
    Slice(Rc<[Value<'a>; 3]>),
    Range(Rc<[Expr; 3]>),
    /// Of `zip` and `enumerate`.
    Zip(Rc<[Value<'a>]>),
    Generator(Rc<Generator<'a>>),
    /// Of `np.ndindex`.
    Grid(Rc<[Expr]>),
    Type(Type),
    /// A module, something in one, or a built-in, by its dotted name.
    Path(Rc<str>),
    Function(Rc<Closure<'a>>),
    Method(Rc<(Value<'a>, &'a str)>),
    /// A SciPy matrix: its format, shape, values and two index arrays.
    Sparse(Rc<[Value<'a>]>),
    /// Counts only if it is used.
    Refused(Rc<Refusal>),
}

pub(super) struct List<'a> {
    pub(super) items: RefCell<Vec<Value<'a>>>,
    /// See `Lowerer::epoch`.
    pub(super) epoch: usize,
}

/// `(item for target in source)`, whose items are worked out as they are asked for.
pub(super) struct Generator<'a> {
    pub(super) item: &'a ast::Expr,
    pub(super) target: &'a ast::Expr,
    pub(super) source: Value<'a>,
    pub(super) is_short: bool,
    pub(super) frame: usize,
}

pub(super) struct Closure<'a> {
    pub(super) name: &'a str,
    pub(super) parameters: Option<&'a ast::Parameters>,
    pub(super) defaults: Vec<(&'a str, Value<'a>)>,
    pub(super) body: Body<'a>,
    /// The frame that defined it.
    pub(super) frame: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Body<'a> {
    Statements(&'a [ast::Stmt]),
    Lambda(&'a ast::Expr),
}

/// An array as the recipe for one element, which costs nothing until it is stored or reduced. With
/// no axes it is a number.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Array {
    pub(super) shape: Vec<Expr>,
    pub(super) element: Expr,
    pub(super) origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Origin {
    /// A Python number, which takes its type from the other operand.
    Python,
    /// An integer or a `bool` that has this NumPy type on some paths through the program, and another on others.
    Unsettled(Type),
    Computed,
    /// An array without axes. It is read as a number, so it cannot be changed in place.
    Boxed,
    /// Each element is a different one of a buffer's, and follows it when that changes.
    View,
}

impl Array {
    pub(super) fn scalar(element: Expr, origin: Origin) -> Self {
        Self { shape: Vec::new(), element, origin }
    }

    pub(super) fn computed(shape: Vec<Expr>, element: Expr) -> Self {
        Self { shape, element, origin: Origin::Computed }
    }

    pub(super) fn whole(buffer: Buffer, shape: Vec<Expr>) -> Self {
        let element = Expr::Load(Access { buffer, indices: axes(shape.len()) });
        Self { shape, element, origin: Origin::View }
    }

    pub(super) fn ty(&self) -> Type {
        self.element.ty()
    }

    pub(super) fn rank(&self) -> usize {
        self.shape.len()
    }

    pub(super) fn is_weak(&self) -> bool {
        matches!(self.origin, Origin::Python | Origin::Unsettled(_))
    }

    pub(super) fn access(&self) -> Option<&Access> {
        if let Expr::Load(access) = &self.element { Some(access) } else { None }
    }

    pub(super) fn viewed(&self) -> Option<Buffer> {
        self.access().filter(|_| self.origin == Origin::View).map(|it| it.buffer)
    }

    /// A number's axes, if any, are those of an array that it is helping to describe.
    pub(super) fn at(&self, position: &[Expr]) -> Expr {
        if self.rank() == 0 { self.element.clone() } else { substitute(&self.element, position) }
    }

    /// The same elements under another shape; `position` gives the old axes by the new.
    pub(super) fn rearranged(&self, shape: Vec<Expr>, position: &[Expr]) -> Self {
        let is_view = self.origin == Origin::View && !shape.is_empty();
        let origin = if is_view { Origin::View } else { Origin::Computed };
        Self { shape, element: self.at(position), origin }
    }

    /// NumPy's `astype`.
    pub(super) fn cast(&self, ty: Type) -> Self {
        Self::computed(self.shape.clone(), self.element.clone().cast(ty))
    }
}

pub(super) fn axes(rank: usize) -> Vec<Expr> {
    (0..rank).map(Expr::Axis).collect()
}

pub(super) fn has_axis(expr: &Expr) -> bool {
    expr.contains(&|it| matches!(it, Expr::Axis(_)))
}

pub(super) fn reads(expr: &Expr, buffer: Buffer) -> bool {
    expr.loads().any(|it| it.buffer == buffer)
}

fn substitute(expr: &Expr, position: &[Expr]) -> Expr {
    let operands = || expr.operands().iter().map(|it| substitute(it, position));
    match expr {
        Expr::Axis(axis) => position[*axis].clone(),
        _ if !has_axis(expr) => expr.clone(),
        Expr::Load(Access { buffer, .. }) => {
            Expr::Load(Access { buffer: *buffer, indices: operands().map(neat).collect() })
        }
        Expr::Op(Op::Cast, ty, _) => Expr::Op(Op::Cast, *ty, operands().collect()),
        Expr::Op(op, ..) => Expr::new(*op, operands().collect()),
        _ => expr.clone(),
    }
}

impl From<Array> for Value<'_> {
    fn from(array: Array) -> Self {
        Self::Array(Rc::new(array))
    }
}

impl<'a> FromIterator<Value<'a>> for Value<'a> {
    fn from_iter<T: IntoIterator<Item = Self>>(items: T) -> Self {
        Self::Tuple(items.into_iter().collect())
    }
}

impl Value<'_> {
    pub(super) fn python(number: Expr) -> Self {
        Array::scalar(number, Origin::Python).into()
    }

    pub(super) fn int(value: usize) -> Self {
        Self::python(Expr::index(value as i128))
    }

    pub(super) fn bool(value: bool) -> Self {
        Self::python(Expr::bool(value))
    }

    pub(super) fn numbers(numbers: &[Expr]) -> Self {
        numbers.iter().cloned().map(Self::python).collect()
    }

    pub(super) fn as_array(&self) -> Option<&Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    pub(super) fn as_scalar(&self) -> Option<&Array> {
        self.as_array().filter(|it| it.rank() == 0)
    }

    /// The items of a tuple or a list.
    pub(super) fn members(&self) -> Option<Vec<Self>> {
        match self {
            Self::Tuple(items) => Some(items.to_vec()),
            Self::List(list) => Some(list.items.borrow().clone()),
            _ => None,
        }
    }

    /// Whether it is or holds such an array.
    pub(super) fn holds(&self, test: &impl Fn(&Array) -> bool) -> bool {
        match self {
            Self::Array(array) => test(array),
            Self::Tuple(items) | Self::Zip(items) => items.iter().any(|it| it.holds(test)),
            Self::Method(method) => method.0.holds(test),
            _ => false,
        }
    }

    /// Whether both are certainly the same.
    pub(super) fn is(&self, other: &Self) -> bool {
        let all = |one: &[Self], other: &[Self]| {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| one.is(other))
        };
        match (self, other) {
            (Self::None, Self::None) | (Self::Ellipsis, Self::Ellipsis) => true,
            (Self::Array(one), Self::Array(other)) => one == other,
            (Self::Text(one), Self::Text(other)) | (Self::Path(one), Self::Path(other)) => {
                one == other
            }
            (Self::Tuple(one), Self::Tuple(other)) | (Self::Sparse(one), Self::Sparse(other)) => {
                all(one, other)
            }
            (Self::Type(one), Self::Type(other)) => one == other,
            (Self::List(one), Self::List(other)) => Rc::ptr_eq(one, other),
            (Self::Slice(one), Self::Slice(other)) => Rc::ptr_eq(one, other),
            (Self::Range(one), Self::Range(other)) => Rc::ptr_eq(one, other),
            (Self::Function(one), Self::Function(other)) => Rc::ptr_eq(one, other),
            _ => false,
        }
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Array(it) if it.rank() > 0 => format!("an array of {}", it.ty().numpy_name()),
            Self::Array(it) if it.ty().class() >= Class::Real => "a floating-point number".into(),
            Self::Array(_) => "an integer".into(),
            Self::None => "`None`".into(),
            Self::Ellipsis => "`...`".into(),
            Self::Text(text) => format!("the string {text:?}"),
            Self::Tuple(_) => "a tuple".into(),
            Self::List(_) => "a list".into(),
            Self::Slice(_) => "a slice".into(),
            Self::Range(_) | Self::Zip(_) | Self::Generator(_) | Self::Grid(_) => {
                "an iterator".into()
            }
            Self::Type(ty) => format!("`np.{}`", ty.numpy_name()),
            Self::Path(path) => format!("`{}`", spelled(path)),
            Self::Function(_) | Self::Method(_) => "a function".into(),
            Self::Sparse(_) => "a sparse matrix".into(),
            Self::Refused(refusal) => refusal.reason.clone(),
        }
    }
}

/// As people write it.
pub(super) fn spelled(path: &str) -> String {
    path.strip_prefix("numpy.").map_or(path.to_owned(), |name| format!("np.{name}"))
}

#[derive(Clone)]
pub(super) struct Refusal {
    pub(super) line: usize,
    pub(super) reason: String,
    pub(super) cause: Cause,
}

#[derive(Clone, PartialEq)]
pub(super) enum Cause {
    Unsupported,
    /// It would help to know these variables, or to unroll a loop.
    Unknown(Vec<Var>),
    /// A name has values that no one variable holds. It may help to take a first iteration apart.
    Conflict,
    /// The source raises here: no fault of ours, if that is only on some paths.
    Raised,
}

#[derive(Default)]
pub(super) struct Arguments<'a> {
    pub(super) positional: Vec<Value<'a>>,
    pub(super) named: Vec<(&'a str, Value<'a>)>,
}

impl<'a> Arguments<'a> {
    pub(super) fn take(&mut self, name: &str) -> Option<Value<'a>> {
        let at = self.named.iter().position(|it| it.0 == name)?;
        Some(self.named.remove(at).1)
    }
}

impl<'a> From<Vec<Value<'a>>> for Arguments<'a> {
    fn from(positional: Vec<Value<'a>>) -> Self {
        Self { positional, named: Vec::new() }
    }
}
