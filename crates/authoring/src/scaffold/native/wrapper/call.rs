//! One call as it is put together: the task's arguments, and the wrapper's statements.

use fairlap_task::prototype::tokens::{Token, spell, tokenize};
use fairlap_task::prototype::{Form, Function, Outline, Parameter, Passing, Type};
use fairlap_task::{C, DType, Error, Language, RUST};
use indexmap::IndexMap;

use super::dialect::Dialect;
use crate::scaffold::draft::{Care, DraftArg, fresh_name};
use crate::scaffold::interval::Scope;
use crate::scaffold::native::texts::Text;

pub(super) enum Argument {
    /// Its shape or its range is yet to be guessed from the code.
    Open(Parameter),
    Settled(DraftArg),
    /// A scalar that tells the length of this array's axis, once that is guessed.
    LengthOf(String, usize),
}

/// Stand in an expression for the room that an output gets, until the inputs' shapes are known.
pub(super) const BUFFER_ROOM: &str = "{buffer}";
pub(super) const TIGHT_ROOM: &str = "{tight}";
pub(super) const BYTES_ROOM: &str = "{bytes}";
pub(super) const NUMBERS_ROOM: &str = "{numbers}";

pub(super) struct Call<'a> {
    pub function: &'a Function,
    pub outline: &'a Outline,
    pub language: &'static Language,
    pub dialect: &'a dyn Dialect,
    /// All that the function may run.
    pub code: &'a [Token],
    pub care: Care,
    /// The function's body, with the task's arguments in place of fields and lengths.
    pub body: Vec<Token>,
    pub arguments: IndexMap<String, Argument>,
    /// Axes that the code does not see, since it takes a struct for one element.
    pub inner_axes: IndexMap<String, Vec<String>>,
    /// Extents that replace an array's first one.
    pub uneven: IndexMap<String, String>,
    /// Lengths that are to be another's.
    pub ties: IndexMap<String, String>,
    /// Arrays of Rust's `char`.
    pub characters: Vec<String>,
    pub texts: Vec<Text>,
    /// Of fields that count the filled part of an array beside them: the array's name, theirs, and
    /// whether a NUL follows that part.
    pub fills: Vec<(String, String, bool)>,
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// Whether the function can be called as it is, with the task's arguments.
    pub is_plain: bool,
    pub notes: Vec<String>,
}

/// Numbers of one type that lie side by side.
pub(super) struct Block {
    pub dtype: DType,
    pub axes: Vec<i64>,
}

impl Block {
    pub(super) fn count(&self) -> i64 {
        self.axes.iter().product()
    }
}

/// How the wrapper names an argument, so that it hides none of the user's names.
pub(super) fn passed(name: &str) -> String {
    format!("arg_{name}")
}

impl Call<'_> {
    pub(super) fn fresh(&self, base: &str) -> String {
        fresh_name(base, self.arguments.keys())
    }

    pub(super) fn settle(&mut self, arg: DraftArg) {
        self.arguments.insert(arg.name.clone(), Argument::Settled(arg));
    }

    /// A scalar that always has this value.
    pub(super) fn tell(&mut self, name: &str, dtype: DType, value: &str) {
        self.settle(DraftArg {
            range: Some([value.into(), value.into()]),
            ..DraftArg::scalar(name, dtype)
        });
    }

    pub(super) fn open_scalar(&mut self, name: &str, dtype: DType) {
        let parameter = Parameter::of(name, "", Type::new("", Form::Number(dtype)));
        self.arguments.insert(name.into(), Argument::Open(parameter));
    }

    /// An empty extent is left to the code.
    pub(super) fn open_array(
        &mut self,
        name: &str,
        dtype: DType,
        extents: &[&str],
        read_only: bool,
    ) {
        let extents = extents.iter().map(|it| tokenize(it, &C)).collect();
        let (name, dtype, passing) = (name.to_owned(), Some(dtype), Passing::Pointer);
        let parameter = Parameter {
            name: name.clone(),
            dtype,
            passing,
            read_only,
            extents,
            ..Parameter::default()
        };
        self.arguments.insert(name, Argument::Open(parameter));
    }

    /// In the body, and says whether it was there.
    pub(super) fn rewrite(&mut self, old: &str, new: &str) -> bool {
        let (old, new) = (tokenize(old, &C), tokenize(new, &C));
        let (mut at, mut is_found) = (0, false);
        while !old.is_empty() && at + old.len() <= self.body.len() {
            let is_member = at > 0 && [".", "->"].contains(&self.body[at - 1].text.as_str());
            if !is_member && self.body[at..].iter().zip(&old).all(|(a, b)| a.text == b.text) {
                self.body.splice(at..at + old.len(), new.clone());
                (at, is_found) = (at + new.len(), true);
            } else {
                at += 1;
            }
        }
        is_found
    }

    pub(super) fn constant(&self, extent: &[Token]) -> Option<i64> {
        let value = Scope::new(&self.outline.constants).evaluate(extent)?.high.as_constant();
        // `sizeof` is taken for 1 there.
        value.filter(|it| (1..1 << 28).contains(it) && !spell(extent).contains("sizeof"))
    }

    /// A number, or an array or a struct of numbers of one type.
    pub(super) fn block(&self, declared: &Type) -> Option<Block> {
        match &declared.form {
            Form::Array(of, extent) => {
                let mut block = self.block(of)?;
                block.axes.insert(0, self.constant(extent)?);
                Some(block).filter(|it| it.axes.len() < 4 && it.axes.iter().all(|it| *it < 1 << 20))
            }
            Form::Record(fields) => {
                let blocks =
                    fields.iter().map(|it| self.block(&it.1)).collect::<Option<Vec<_>>>()?;
                let dtype = blocks.first()?.dtype;
                let count = blocks.iter().map(Block::count).fold(0, i64::saturating_add);
                (count < 1 << 20 && blocks.iter().all(|it| it.dtype == dtype))
                    .then(|| Block { dtype, axes: vec![count] })
            }
            _ => Some(Block { dtype: declared.dtype()?, axes: Vec::new() }),
        }
    }

    /// Clearing it does not count, since code does that only to ask the C library for errors.
    pub(super) fn sets_errno(&self) -> bool {
        let is_set = |it: &[Token]| it[0].text == "errno" && it[1].text == "=" && it[2].text != "0";
        *self.language != RUST && self.code.windows(3).any(is_set)
    }

    /// `what` is a parameter, or a part of one.
    pub(super) fn refusal(&self, action: &str, what: &str) -> Error {
        let cause = format!("cannot {action} {what} of `{}`", self.function.name);
        let remedy = "add a function to the file that calls it, and takes and returns only numbers, text, \
            arrays and plain structs; name that with --symbol";
        Error::new(cause, remedy)
    }
}
