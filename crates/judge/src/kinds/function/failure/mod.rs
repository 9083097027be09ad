//! An input on which the candidate fails: made simpler, put into words, and saved.

mod saving;
mod simpler;
mod source_line;

use std::rc::Rc;

use fairlap_engine::Result;
use fairlap_task::{Arg, Kernel, Role};
use itertools::Itertools;
pub(super) use saving::save;
use simpler::Step;
pub(super) use source_line::name_source_line;

use super::inputs::Inputs;
use crate::arrays::{Case, Layout, Value};

/// A call is printed if none of its arrays has more elements than the first, nor all than the second.
const MOST_PRINTED: (usize, usize) = (20, 80);

pub(super) struct Failure {
    case: Rc<Case>,
    layout: Layout,
    expected: Vec<Value>,
    /// `None` where the call did not return.
    actual: Option<Vec<Value>>,
    /// What is yet to be tried, last first.
    steps: Vec<Step>,
}

impl Failure {
    pub(super) fn new(
        kernel: &Kernel,
        call: (Rc<Case>, Layout),
        expected: Vec<Value>,
        actual: Option<Vec<Value>>,
    ) -> Self {
        let (case, layout) = call;
        Self {
            steps: simpler::steps(kernel, &case, is_printable(&case)),
            case,
            layout,
            expected,
            actual,
        }
    }

    pub(super) fn simpler_case(
        &mut self,
        kernel: &Kernel,
        inputs: &mut Inputs,
    ) -> Result<Option<Case>> {
        simpler::next_case(&mut self.steps, &self.case, kernel, inputs)
    }

    /// A line for each array, or nothing where they are too large.
    pub(super) fn printed(&self, kernel: &Kernel) -> String {
        if !is_printable(&self.case) {
            return String::new();
        }
        let line = |remark: &str, (arg, value): (&Arg, &Value)| {
            let shape = value.shape.as_deref()?;
            Some(format!("\n  {}{remark} = {}", arg.name, nested(value, shape, 0)))
        };
        let outputs = || kernel.args.iter().filter(|arg| arg.is_output());
        let inputs =
            kernel.args.iter().zip(&self.case.values).filter(|(arg, _)| arg.role != Role::Out);
        let expected = outputs().zip(&self.expected).filter_map(|it| line(", expected", it));
        let actual =
            outputs().zip(self.actual.iter().flatten()).filter_map(|it| line(", actual", it));
        inputs.filter_map(|it| line("", it)).chain(expected).chain(actual).collect()
    }
}

fn is_printable(case: &Case) -> bool {
    let lengths = || case.values.iter().map(Value::len);
    lengths().all(|it| it <= MOST_PRINTED.0) && lengths().sum::<usize>() <= MOST_PRINTED.1
}

/// The part of this shape that starts at the element `first`.
fn nested(value: &Value, shape: &[usize], first: usize) -> String {
    let Some((&extent, rest)) = shape.split_first() else { return value.show(first) };
    let stride: usize = rest.iter().product();
    format!("[{}]", (0..extent).map(|index| nested(value, rest, first + index * stride)).join(", "))
}
