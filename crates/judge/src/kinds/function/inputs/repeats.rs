//! Spares the calls of an initializer that makes the same values each time.

use fairlap_engine::Result;
use fairlap_task::Bindings;
use indexmap::IndexMap;

use crate::arrays::Value;

/// More would weigh on the verdict's memory.
const MOST_KEPT: usize = 64 << 20;
const FEWEST_TELLING: usize = 256;

type Made = IndexMap<String, Value>;

#[derive(Default)]
pub(super) struct Repeats {
    last: Option<(Bindings, Made)>,
    has_repeated: bool,
}

impl Repeats {
    /// Calls `make`, once for each new size after it has given the same values twice in a row.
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
        if made.values().map(|it| it.byte_count()).sum::<usize>() < MOST_KEPT {
            // A few values can be the same by chance.
            let is_telling = made.values().any(|it| it.len() >= FEWEST_TELLING);
            self.has_repeated |= is_telling && last == Some(&made);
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
    fn values_are_kept_once_many_have_repeated() {
        let (small, large, larger) = (8, 1 << 10, 2 << 10);
        assert_eq!(calls(&[large, large, large, larger, larger], |_| 7), 3);
        assert_eq!(calls(&[large; 4], |call| call), 4);
        assert_eq!(calls(&[small; 4], |_| 7), 4);
    }
}
