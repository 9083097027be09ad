//! Pairs the parameters that start as constants on the two sides, so that both get the same values.

use serde::{Deserialize, Serialize};

/// A parameter that starts as a constant, and that the constructor then leaves as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Constant {
    /// How many parameters were made before it.
    pub(super) index: usize,
    /// Its length and its constant.
    pub(super) kind: String,
    /// Empty where the model does not keep it. In a [`Pairing`], what its values are drawn from.
    pub(super) name: String,
}

/// The parameters to vary on each side.
pub(super) struct Pairing {
    pub(super) reference: Vec<Constant>,
    pub(super) candidate: Vec<Constant>,
}

impl Pairing {
    /// Within a kind, equal sets of names give each parameter values of its own. Otherwise, with equal
    /// counts, all get the same ones, since any may stand for any. With other counts they stay.
    pub(super) fn of(reference: &[Constant], candidate: &[Constant]) -> Self {
        let varied = |own: &[Constant], other: &[Constant]| {
            let pair = |it: &Constant| {
                let (ours, theirs) = (names(own, &it.kind), names(other, &it.kind));
                let is_named = ours == theirs && !ours.contains(&"");
                let name = if is_named { it.name.clone() } else { String::new() };
                (ours.len() == theirs.len()).then(|| Constant { name, ..it.clone() })
            };
            own.iter().filter_map(pair).collect()
        };
        Self { reference: varied(reference, candidate), candidate: varied(candidate, reference) }
    }
}

fn names<'a>(constants: &'a [Constant], kind: &str) -> Vec<&'a str> {
    let mut names: Vec<_> =
        constants.iter().filter(|it| it.kind == kind).map(|it| &*it.name).collect();
    names.sort_unstable();
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    fn constants(named: &[(&str, &str)]) -> Vec<Constant> {
        let constant = |(index, &(kind, name)): (usize, &(&str, &str))| Constant {
            index,
            kind: kind.into(),
            name: name.into(),
        };
        named.iter().enumerate().map(constant).collect()
    }

    #[test]
    fn names_pair_first_then_counts_and_the_rest_stays() {
        let reference = [("ones", "a"), ("ones", "b"), ("zeros", "c"), ("twos", "d")];
        let candidate =
            [("ones", "b"), ("ones", "a"), ("zeros", "renamed"), ("twos", "d"), ("twos", "e")];
        let pairing = Pairing::of(&constants(&reference), &constants(&candidate));
        assert_eq!(pairing.reference, constants(&[("ones", "a"), ("ones", "b"), ("zeros", "")]));
        assert_eq!(pairing.candidate, constants(&[("ones", "b"), ("ones", "a"), ("zeros", "")]));
    }
}
