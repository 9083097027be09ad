//! The data that goes into and comes out of the judge. Reading it needs no judge.

mod benchmark;
mod candidate;
mod grade;
mod option_values;
mod options;
mod rounding;
mod verdict;
mod weakness;
mod words;

pub use benchmark::Benchmark;
pub use candidate::Candidate;
pub use grade::{Grade, best};
pub use option_values::{Requirement, SizeChoice, one_of, parse_bytes};
pub use options::{HELP_HEADING, OptionOverrides, Options};
pub use rounding::rounded;
pub use verdict::{
    Authority, Baseline, CacheState, Clock, Confinement, Device, DistributionSpeed, Evidence,
    Extent, Finding, Flag, Freshness, Gpu, InputSource, Interval, Machine, MatmulPrecision, Mpi,
    Origin, Parallelizer, Patch, ProblemSize, PythonCalls, Pytorch, Residency, Rules, SCHEMA,
    SandboxStrength, Seconds, Secrecy, Speed, Status, Tally, Verdict, Weights, Workers,
};
pub use weakness::Weakness;
