//! Moves an array's extreme to one of its ends. A search that skips an end is otherwise wrong only
//! as often as chance puts the answer there.

use fairlap_task::Kernel;

use super::draw::is_drawn;
use crate::arrays::{Case, Value};

#[derive(Clone, Copy)]
pub(crate) struct Peak {
    is_highest: bool,
    /// Counted from the end where it is negative.
    place: isize,
}

impl Peak {
    pub(crate) const LAST: [Self; 2] =
        [Self { is_highest: true, place: -1 }, Self { is_highest: false, place: -1 }];

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let both = |place| [true, false].map(|is_highest| Self { is_highest, place });
        [0, 1, -2, -1].into_iter().flat_map(both)
    }

    /// A swap leaves every value within its distribution.
    pub(crate) fn apply(self, case: &mut Case, kernel: &Kernel) {
        let arrays = kernel.args.iter().zip(&mut case.values).filter(|(arg, _)| is_drawn(arg));
        arrays.for_each(|(_, value)| self.swap_in(value));
    }

    fn swap_in(self, value: &mut Value) {
        let (length, width) = (value.len(), value.dtype.bytes());
        let height =
            |at: &usize| value.float(at * value.parts()) * if self.is_highest { 1.0 } else { -1.0 };
        let Some(peak) = (0..length).max_by(|one, other| height(one).total_cmp(&height(other)))
        else {
            return;
        };
        let place = self.place.rem_euclid(length as isize) as usize;
        (0..width)
            .for_each(|byte| value.bytes_mut().swap(peak * width + byte, place * width + byte));
    }
}

#[cfg(test)]
mod tests {
    use fairlap_task::DType;

    use super::*;

    #[test]
    fn each_end_gets_each_extreme() {
        let after = |peak: Peak| {
            let (mut value, mut numbers) =
                (Value::zeroed(DType::I16, Some(vec![6])), [5, 6, 9, 1, 4, 3].into_iter());
            value.fill_integers(|| numbers.next().unwrap());
            peak.swap_in(&mut value);
            let wanted = if peak.is_highest { 9 } else { 1 };
            value.numbers::<i16>().iter().position(|&it| it == wanted).unwrap()
        };
        assert_eq!(Vec::from_iter(Peak::all().map(after)), [0, 0, 1, 1, 4, 4, 5, 5]);
    }
}
