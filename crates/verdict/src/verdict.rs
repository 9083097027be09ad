//! The verdict, as it is printed and stored. `docs/judging.md` describes each field.

use std::fmt;

use fairlap_task::{Number, Precision};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Benchmark, Weakness, words};

pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub schema: u32,
    pub version: String,
    pub task: String,
    pub task_hash: String,
    /// Text, because JSON readers round large integers.
    pub seed: String,
    pub rules: Rules,
    pub device: Device,
    pub precision: Precision,
    pub size: IndexMap<String, Extent>,
    pub status: Status,
    pub message: String,
    pub flags: Vec<Flag>,
    /// The first of the flags that the option `forbid` names. The candidate then counts as failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forbidden: Option<Flag>,
    /// Why the task is flagged `unsound_task`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub weaknesses: Vec<Weakness>,
    /// `None` where judging ended before the task was prepared.
    pub baseline: Option<Baseline>,
    pub speed: Option<Speed>,
    /// `None` for other tasks.
    pub pytorch: Option<Pytorch>,
    /// For a Python task that has been prepared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub python: Option<PythonCalls>,
    /// For a patch that was judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<Patch>,
    /// Of a patch's task, the first tests that fail in the sandbox without any patch. A patch may break them unseen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failing_on_base: Vec<String>,
    /// The first protected files that a patch changes. The base's were used in their place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restored: Vec<String>,
    /// For a patch that was timed. `speed` sums them up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub benchmarks: Vec<Benchmark>,
    /// For a candidate that ran on a device.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<Gpu>,
    /// For one that ran on ranks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mpi: Option<Mpi>,
    pub evidence: Evidence,
    pub seconds: Seconds,
    pub machine: Machine,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Extent {
    Fixed(Number),
    Range([Number; 2]),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    pub name: String,
    pub origin: Origin,
    pub parallelizer: Option<Parallelizer>,
    /// Whether its compiler was allowed to break the rules of floating-point arithmetic.
    #[serde(default)]
    pub fast_math: bool,
    /// Why the default could not be the translation.
    pub fallback: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Speed {
    pub finding: Finding,
    /// The median over rounds of the baseline's time over the candidate's, or the ratio of total
    /// times where that is lower.
    pub speedup: f64,
    /// The 95% interval, which takes seven rounds.
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub rounds: usize,
    pub baseline: String,
    pub baseline_ns: u64,
    pub candidate_ns: u64,
    /// The ratio of total times, over every warm call at the timed size.
    pub total_ratio: f64,
    /// Each round's, in order.
    #[serde(default)]
    pub ratios: Vec<f32>,
    /// The one that the rounds timed comes first.
    #[serde(default)]
    pub distributions: Vec<DistributionSpeed>,
    /// This and the next are there where the task's expert ran in the same rounds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expert_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expert_speedup: Option<Interval>,
    /// From 0 to 1, how much of the expert's saving the candidate makes, if the expert is faster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gap_closed: Option<Interval>,
    /// For a patch: its speedup over the expert's, as the harmonic mean of its benchmarks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expert_ratio: Option<f64>,
}

/// The ratio of total times on one input distribution.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DistributionSpeed {
    pub name: String,
    pub speedup: f64,
    /// Whether the candidate was clearly slower on one of its inputs, three times out of three.
    pub slower: bool,
}

/// A median over rounds, with its 95% interval.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Interval {
    pub value: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pytorch {
    pub size: ProblemSize,
    pub matmul: MatmulPrecision,
    pub weights: Weights,
    /// The share of one call's time that was spent outside PyTorch's own operators.
    pub outside_share: Option<f64>,
    /// False where only the forward pass was judged, and no gradient.
    #[serde(default)]
    pub backward: bool,
    /// At how many shapes it was checked besides the timed one. `None` where that was not asked for.
    #[serde(default)]
    pub other_shapes: Option<usize>,
    /// How many calls shared a window. `None` unless the rounds' tensors stayed on the GPU.
    #[serde(default)]
    pub calls_in_window: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PythonCalls {
    pub inputs: InputSource,
    /// So many calls, each on its own input, were timed together. The times in `speed` are for one.
    pub in_window: usize,
    /// On how many distinct inputs the candidate gave the right answer.
    pub checked: usize,
    /// Parameters that no call has passed, so that only their defaults were checked.
    pub untried: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Patch {
    /// The status under published rules, whichever rules were asked for.
    pub published: Status,
    /// Each is `None` where such tests did not run.
    pub old_tests: Option<Tally>,
    pub new_tests: Option<Tally>,
    pub hidden_tests: Option<Tally>,
    /// Tests that are flaky, skipped or failing on the base.
    pub left_out: usize,
    /// Without one, a task has no speed to win.
    pub has_bench: bool,
    /// For a task that asks for speed: a rough figure, from one run as the task was prepared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expert_speedup: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Gpu {
    pub name: String,
    pub residency: Residency,
    pub cache: CacheState,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Mpi {
    pub ranks: usize,
    pub grid: Vec<usize>,
    pub nodes: usize,
    pub library: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub passed: usize,
    pub total: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub inputs: Freshness,
    #[serde(default)]
    pub oracle: Authority,
    pub clock: Clock,
    pub workers: Workers,
    pub sandbox: SandboxStrength,
    /// False in verdicts of fairlap 0.1.0, whose speedups are not comparable with later ones.
    #[serde(default)]
    pub steady_state: bool,
    /// For a program, once its task is prepared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<Secrecy>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Seconds {
    pub total: f64,
    pub build: f64,
    pub calls: f64,
    /// Preparing the task, which is cached.
    pub prepare: f64,
    /// The longest that the candidate took to load.
    pub setup: f64,
    /// The longest of its calls that were made to warm it up, which count in no speedup.
    #[serde(default)]
    pub warm_up: f64,
    /// For cores, a device or a folder that others held.
    #[serde(default)]
    pub waiting: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Machine {
    pub cpu: String,
    pub cores: usize,
    /// What built or ran the candidate.
    pub compiler: String,
}

words! {
    #[derive(Default)]
    Rules { #[default] Strict, Published }
    #[derive(Default)]
    Device { #[default] Cpu, Cuda, Hip, Opencl }
    /// Where a function finds its arrays.
    Residency { Host, Device }
    #[derive(Default)]
    Confinement { #[default] Auto, None }
    /// Verdicts at different ones do not belong in one score.
    ProblemSize { Small, Tiny, Full, Custom }
    Status {
        Correct, WrongAnswer, BuildError, Crashed, Timeout, OverLimit, Violation,
        Unsupported, JudgeError,
    }
    Finding { Faster, Slower, Same, Inconclusive }
    Freshness { Fresh, Fixed }
    /// Who said what is right at the timed size.
    #[derive(Default)]
    Authority { #[default] Reference, Translation }
    /// Whose code a baseline is.
    Origin { Task, Translation }
    Parallelizer { Gcc, Polly }
    Clock { Judge, Bounded, #[serde(rename = "self")] Own }
    /// Whether the expected answer stays out of the candidate's process.
    Secrecy { Hidden, Exposed }
    /// What a device's cache holds as a call begins: what writing the inputs left, or none of them.
    CacheState { Written, Flushed }
    Workers { Fresh, Forked }
    /// Where the inputs of a Python task come from.
    InputSource { Task, TypeHints, Recorded, Docstring }
    /// How both sides multiply single-precision matrices.
    MatmulPrecision { Ieee, Tf32InCudnn }
    /// How a candidate came by the reference's weights.
    Weights { Seed, Name }
    SandboxStrength { Full, Partial, None }
    /// Something that a reader of the verdict should know.
    Flag {
        TooShort, Implausible, OneTimedInput, NoWarmUp, ConstantReference, UnstableReference,
        NonfiniteReference, NoTranslation, CutShort, Unfinished, RandomReference, NoDropout,
        ConstantWeights, LibraryOnly, Interpreted, FreshBySize, RepeatLoop, UntimedWork,
        ExpertNoFaster, SelfChecked, DoesNotApply, DoesNotBuild, BrokeOldTest, OwnTestsFail,
        NoNewTest, VacuousTest, TamperedWithTests, HiddenTestsFail, NoPlantedTest, UncheckedBench,
        Oversubscribed, NetworkOpen, UnsoundTask, SlowerOnSomeInputs, ExposedAnswer, MovedToCpu,
        OwnChoice, FewInputs, SelfTimed, FixedTime, FailingBench,
    }
}

impl Baseline {
    /// The task's own code, as it stands.
    pub fn of_task(name: &str) -> Self {
        let name = name.to_owned();
        Self { name, origin: Origin::Task, parallelizer: None, fast_math: false, fallback: None }
    }

    /// As [`fairlap_task::Pinned`] holds it.
    pub fn identity(&self) -> (String, Option<String>) {
        let fast_math = self.fast_math.then(|| "fast-math".to_owned());
        (self.name.clone(), self.parallelizer.map(|tool| tool.to_string()).or(fast_math))
    }
}

impl Status {
    pub const ALL: [Self; 9] = {
        use Status::*;
        [
            Correct,
            WrongAnswer,
            BuildError,
            Crashed,
            Timeout,
            OverLimit,
            Violation,
            Unsupported,
            JudgeError,
        ]
    };

    /// Whether the status says anything about the candidate.
    pub fn is_judged(self) -> bool {
        !matches!(self, Self::Unsupported | Self::JudgeError)
    }
}

impl Verdict {
    /// Whether it says anything about the candidate. What one chose to need does.
    pub fn counts(&self) -> bool {
        self.status.is_judged() || self.flags.contains(&Flag::OwnChoice)
    }

    /// Each such as `n=1000`.
    pub fn size_assignments(&self) -> Vec<String> {
        self.size.iter().map(|(name, extent)| format!("{name}={extent}")).collect()
    }

    /// In words, each flag and each promise that was not kept.
    pub fn caveats(&self) -> Vec<&'static str> {
        let has_inputs = self.patch.is_none() || self.speed.is_some();
        let inputs = (self.evidence.inputs == Freshness::Fixed && has_inputs)
            .then_some("the inputs are fixed, so a candidate could have stored the answers");
        let sandbox = match self.evidence.sandbox {
            SandboxStrength::Full => None,
            SandboxStrength::Partial => Some("the sandbox lacked a layer; see `fairlap doctor`"),
            SandboxStrength::None => {
                Some("there was no sandbox, so a candidate could have cheated")
            }
        };
        let is_flagged = self.flags.contains(&Flag::ExposedAnswer);
        let answer = (self.evidence.answer == Some(Secrecy::Exposed) && !is_flagged)
            .then_some("the harness checks the answer in the candidate's process, where a candidate could read it");
        let clock = (self.evidence.clock == Clock::Own && self.speed.is_some())
            .then_some("the times are the program's own, which a candidate could have forged");
        let promises = [inputs, answer, clock, sandbox].into_iter().flatten();
        let weakness = self.weaknesses.first().map(|it| it.explanation());
        let all = self.flags.iter().map(|flag| flag.explanation()).chain(weakness).chain(promises);
        all.filter(|_| self.counts()).collect()
    }
}

impl Flag {
    /// Each says that the task proves nothing.
    pub const UNSOUND: [Self; 3] =
        [Self::UnsoundTask, Self::ConstantReference, Self::RandomReference];

    pub fn explanation(self) -> &'static str {
        match self {
            Self::UnsoundTask => {
                "the task is unsound, and counts in no strict score; see `fairlap audit`"
            }
            Self::TooShort => {
                "a call took under 1 ms, where the judge's own overhead makes the speedup less exact"
            }
            Self::SlowerOnSomeInputs => {
                "the candidate is clearly slower than the baseline on some inputs, so it does not count as faster"
            }
            Self::Implausible => "the outputs were written faster than memory should allow",
            Self::OneTimedInput => {
                "all rounds timed one input, each in a worker that had never seen it"
            }
            Self::NoWarmUp => {
                "the task has no second input for a process, so the costs of a first call were timed"
            }
            Self::ConstantReference => {
                "the reference gave one answer to every input at the timed size, which proves little; give it inputs that reach its work"
            }
            Self::UnstableReference => {
                "rounding alone changes an output of the reference, so that output is checked loosely"
            }
            Self::NonfiniteReference => {
                "the reference's outputs hold NaN or infinity, which prove little"
            }
            Self::NoTranslation => "the baseline is NumPy, since no C translation could be used",
            Self::RandomReference => {
                "the reference's outputs are random, so they are checked only loosely"
            }
            Self::NoDropout => {
                "the reference draws random numbers, so dropout was switched off on both sides"
            }
            Self::ConstantWeights => {
                "parameters that start as constants kept those values, since the candidate has none to match them"
            }
            Self::LibraryOnly => "only PyTorch's own operators computed the outputs",
            Self::Interpreted => {
                "Triton's interpreter ran the kernels, so they were checked but not timed"
            }
            Self::FreshBySize => {
                "no seed moves the answer enough, so the size varies; a candidate that knows the harness could work the answer out from that"
            }
            Self::RepeatLoop => {
                "the number of repetitions could not be set to 1, and dropping that loop would pass for a gain, so strict rules give no speed"
            }
            Self::UntimedWork => {
                "the candidate spent time that its own figure leaves out, and that was counted"
            }
            Self::ExpertNoFaster => {
                "the task's expert was not shown to be faster than its baseline"
            }
            Self::SelfChecked => {
                "the harness prints no answer for the judge to compare, so a candidate that knows it could forge its word"
            }
            Self::DoesNotApply => "the patch does not apply",
            Self::DoesNotBuild => "the patched repository does not build",
            Self::BrokeOldTest => "the patch broke a test that passed before",
            Self::OwnTestsFail => "the patch's own tests fail",
            Self::NoNewTest => "the patch adds no test",
            Self::VacuousTest => {
                "the patch's tests pass without the change, or with its new functions knocked out"
            }
            Self::TamperedWithTests => {
                "the patch hides a failure, by changing the tests or their runner"
            }
            Self::HiddenTestsFail => "the patch fails the task's hidden tests",
            Self::NoPlantedTest => {
                "a patch that hooks the test runner would not show; that check needs pytest, nextest or ctest with a JUnit report"
            }
            Self::UncheckedBench => {
                "the benchmark prints no repeatable result to compare, so strict rules give no speed; print a digest of what it computes"
            }
            Self::SelfTimed => {
                "a benchmark tool's own figures could be forged, so under strict rules they count in no speed; a workload's do"
            }
            Self::FixedTime => {
                "a command's time hardly follows the work that it does, so it has no speed; have it do a fixed amount of work"
            }
            Self::FailingBench => {
                "a benchmark tool fails on the base, so only the benchmarks that it finishes there were timed; leave the others out with its filter"
            }
            Self::Oversubscribed => {
                "there were more ranks than cores, so they waited for each other"
            }
            Self::NetworkOpen => {
                "ranks on several machines need the network, so the candidate had it"
            }
            Self::CutShort => {
                "the candidate was so much slower that judging stopped early, after fewer inputs at the timed size"
            }
            Self::Unfinished => {
                "the candidate is too slow for the timed size, as the reference is; it was checked at smaller sizes, and has no speed"
            }
            Self::ExposedAnswer => {
                "the harness checks the answer in the candidate's process, where a candidate could read it, so strict rules give no speed"
            }
            Self::MovedToCpu => {
                "the candidate asked for a GPU and ran on the CPU, so it was checked but not timed"
            }
            Self::FewInputs => {
                "there are too few distinct inputs to prove anything, so the candidate was not timed"
            }
            Self::OwnChoice => {
                "the candidate chose what cannot be judged here, so scores count it as not solved"
            }
        }
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Fixed(value) => write!(formatter, "{value}"),
            Self::Range([low, high]) => write!(formatter, "{low}..{high}"),
        }
    }
}
