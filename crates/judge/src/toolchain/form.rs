//! Whose code is built, and how.

use fairlap_task::{C, Code, Driver, FORTRAN, Language, Program, RUST};
use fairlap_verdict::Parallelizer;

const REORDERING: [&str; 4] =
    ["-fassociative-math", "-freciprocal-math", "-fno-signed-zeros", "-fno-trapping-math"];

/// Comments that ask for a build, in the first line. They take no value, so no source can choose
/// its own options.
const MARKS: [(&str, Form); 2] = [
    ("fairlap: autopar", Form::Parallel(Parallelizer::Gcc)),
    ("fairlap: fast-math", Form::FastMath),
];
/// What C and C++ can write for the flags of [`Form::FastMath`].
pub(crate) const FAST_MATH_PRAGMA: &str = "#pragma GCC optimize(\"Ofast\")\n";

/// Such a build must be faster by this factor to be the baseline, so that noise does not choose it.
pub(crate) const FAST_MATH_HANDICAP: f64 = 1.06;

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
    FastMath,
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

impl Form {
    /// The same source, asking for this form where a comment can.
    pub(crate) fn marking(self, source: &Code, language: &Language) -> Code {
        let Some((mark, _)) = MARKS.iter().find(|(_, form)| *form == self) else {
            return source.clone();
        };
        source.between(&format!("{} {mark}\n", if *language == FORTRAN { "!" } else { "//" }), "")
    }

    pub(crate) fn asked_by(program: &Program) -> Self {
        let is_marked = |form: &Self| {
            let mark = form.marking(&Code::default(), program.language);
            is_built_by_gcc(program.language)
                && program.text.lines().next() == Some(mark.trim_end())
        };
        MARKS.into_iter().map(|(_, form)| form).find(is_marked).unwrap_or(Self::Plain)
    }
}

pub(crate) fn is_built_by_gcc(language: &Language) -> bool {
    language.compiler.as_ref().is_some_and(|compiler| compiler.driver == Driver::Gcc)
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
