//! Honest ways to build the same source, which round differently.

use fairlap_task::{C, Language, RUST};

const REORDERING: [&str; 4] =
    ["-fassociative-math", "-freciprocal-math", "-fno-signed-zeros", "-fno-trapping-math"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Variant {
    /// Also the quickest to build.
    Unfused,
    Clang,
    Reordered,
    Threaded,
}

impl Variant {
    pub(crate) const ALL: [Self; 4] = [Self::Unfused, Self::Clang, Self::Reordered, Self::Threaded];

    pub(crate) fn suits(self, language: &Language) -> bool {
        if self == Self::Clang { *language == C } else { *language != RUST }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Unfused => "built with -O1 and no fused multiply-adds",
            Self::Clang => "built by Clang",
            Self::Reordered => "with its sums reordered",
            Self::Threaded => "with its loops and sums split among threads",
        }
    }

    /// They follow the language's own.
    pub(super) fn flags(self) -> Vec<&'static str> {
        match self {
            Self::Unfused => vec!["-O1", "-ffp-contract=off"],
            Self::Clang => Vec::new(),
            Self::Reordered => REORDERING.into(),
            Self::Threaded => [&REORDERING[..], &["-ftree-parallelize-loops=3"]].concat(),
        }
    }
}
