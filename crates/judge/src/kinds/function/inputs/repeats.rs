//! Spares the calls of an initializer that makes the same values each time.

use fairlap_engine::Result;
use fairlap_task::Bindings;
use indexmap::IndexMap;

use crate::arrays::Value;

/// Less is made in no time, and more would weigh on the verdict's memory.
const WORTH_KEEPING: std::ops::Range<usize> = 1 << 20..64 << 20;

type Made = IndexMap<String, Value>;

#[derive(Default)]
pub(super) struct Repeats {
    last: Option<(Bindings, Made)>,
    has_repeated: bool,
}

impl Repeats {
    /// Calls `make`, until it has given the same values twice in a row at these sizes.
    pub(super) fn get(
        &mut self,
        sizes: &Bindings,
        make: impl FnOnce() -> Result<Made>,
    ) -> Result<Made> {
        let last = self.last.as_ref().filter(|it| it.0 == *sizes).map(|it| &it.1);
        if let Some(last) = last.filter(|_| self.has_repeated) {
            return Ok(last.clone());
        }
        let made = make()?;
        if WORTH_KEEPING.contains(&made.values().map(|it| it.bytes().len()).sum()) {
            self.has_repeated = last == Some(&made);
            self.last = Some((sizes.clone(), made.clone()));
        }
        Ok(made)
    }
}

#[cfg(test)]
mod tests {
    use fairlap_task::{DType, Number};

    use super::*;

    /// How often an initializer is called for these sizes; `number` gives each call's values.
    fn calls(sizes: &[usize], number: fn(i64) -> i64) -> i64 {
        let (mut repeats, mut calls) = (Repeats::default(), 0);
        for &size in sizes {
            let make = || {
                calls += 1;
                let mut value = Value::zeroed(DType::I8, Some(vec![size]));
                value.set_all(Number::Int(number(calls)));
                Ok(Made::from([("x".to_owned(), value)]))
            };
            let sizes = Bindings::from([("n".to_owned(), Number::Int(size as i64))]);
            assert_eq!(repeats.get(&sizes, make).unwrap()["x"].len(), size);
        }
        calls
    }

    #[test]
    fn only_values_that_have_repeated_at_this_size_are_kept() {
        let (small, large, larger) = (8, 1 << 20, 2 << 20);
        assert_eq!(calls(&[large, large, small, large, large], |_| 7), 3);
        assert_eq!(calls(&[large; 4], |call| call), 4);
        assert_eq!(calls(&[large, large, larger, large], |_| 7), 4);
    }
}
