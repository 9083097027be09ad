//! How a language writes each part of a wrapper. Values are expressions, and the rest statements.

use fairlap_task::prototype::{Function, Type};

use crate::scaffold::draft::DraftArg;

/// An array that results are appended to, by the names of its parts in the wrapper.
pub(super) struct Sink {
    pub array: String,
    pub room: String,
    pub used: String,
    /// For a digest of what does not fit. Floats cannot be compared so, and have none.
    pub beyond: Option<String>,
}

/// What lies between the wrapper's braces.
pub(super) struct Body<'a> {
    pub before: &'a [String],
    pub arguments: &'a [String],
    pub after: &'a [String],
    /// The output that says whether the function threw.
    pub threw: Option<String>,
}

/// Holds what the function returned.
pub(super) const RESULT: &str = "fairlap_result";

pub(super) trait Dialect {
    fn number(&self, declared: &Type, value: &str) -> String;
    fn choice(&self, declared: &Type, variants: &[String], index: &str) -> String;
    /// The element of an array at the index of [`Self::list`].
    fn element(&self, array: &str) -> String;
    fn pointer(&self, to: &Type, array: &str) -> String;
    /// An array of a fixed size, as a field of a struct or by itself.
    fn fixed(&self, declared: &Type, array: &str) -> String;
    fn record(&self, declared: &Type, fields: &[(&str, &Type, String)]) -> String;
    fn view(&self, declared: &Type, array: &str, length: &str) -> String;
    fn copy(&self, declared: &Type, array: &str, length: &str) -> String;
    /// A container that only points at the array, for a function that cannot change it.
    fn lend(&self, declared: &Type, array: &str, length: &str) -> Option<String>;
    fn row(&self, array: &str, columns: &str) -> String;
    fn list(&self, of: &Type, length: &str, element: &str) -> String;
    fn words(&self, of: &Type, array: &str, length: &str) -> String;
    fn some(&self, value: &str) -> String;
    fn bind(&self, local: &str, declared: &Type, value: &str) -> String;
    /// How a local is passed as this parameter.
    fn pass(&self, local: &str, parameter: &Type, is_lent: bool) -> String;

    fn start_sink(&self, sink: &Sink) -> String;
    fn store(&self, array: &str, value: &str) -> String;
    fn put_one(&self, sink: &Sink, value: &str) -> String;
    fn put_many(&self, sink: &Sink, start: &str, count: &str) -> String;
    /// The address and the length of a container or a fixed array.
    fn contents(&self, declared: &Type, place: &str) -> (String, String);
    fn index_of(&self, declared: &Type, variants: &[String], place: &str) -> String;
    /// The opening of a loop, and the place of its item.
    fn each(&self, place: &str, item: &str) -> (String, String);
    /// Whether an option or a result holds a value, the opening of a block, and the value's place there.
    fn if_held(&self, declared: &Type, place: &str, item: &str) -> [String; 3];
    fn error_digest(&self, place: &str) -> String;
    fn part(&self, place: &str, index: usize) -> String;
    /// Where a pointer points, among these arrays.
    fn position(&self, pointer: &str, arrays: &[String]) -> String;

    fn file(&self, function: &Function, args: &[DraftArg], body: &Body) -> String;
}

pub(super) fn indented(lines: &[String], mut depth: usize) -> String {
    let mut text = String::new();
    for line in lines {
        depth -= usize::from(line.starts_with('}'));
        text += &format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    text
}

pub(super) const HEADING: &str = "\
// Written by `fairlap new`. It follows the reference and each candidate, takes the `args` of
// task.toml, and calls the function as its author declared it. It is timed with the call.
";
