//! Whose code is built, and how.

use fairlap_task::{C, Language, RUST};
use fairlap_verdict::Parallelizer;

const REORDERING: [&str; 4] =
    ["-fassociative-math", "-freciprocal-math", "-fno-signed-zeros", "-fno-trapping-math"];

/// What a candidate may call its function, whatever the task calls it.
pub(crate) const USUAL_ENTRY: &str = "kernel";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Author {
    Task,
    Candidate,
}

/// What is done to a program beyond its language's usual build.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Plain,
    Parallel(Parallelizer),
    Numba,
    /// With its source lines, for a profile.
    Annotated,
    Varied(Variant),
}

/// Honest ways to build the same source, which round differently.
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
