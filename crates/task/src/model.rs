//! What a task is, whichever suite it came from.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{
    Abi, Code, DType, Expr, FileInPlace, Harness, Language, Library, MODULE_PRECISIONS, Module,
    Number, Pinned, Precision, PythonFunction, Repository, Sizes, Tolerance,
};

#[derive(Clone, Debug)]
pub struct Task {
    /// `SUITE/ID`, or the folder's name for a task given by its path.
    pub id: String,
    pub title: String,
    pub description: String,
    /// Names the optimization that it calls for, so an agent sees it only on request.
    pub hint: Option<String>,
    pub tags: Vec<String>,
    /// Shared by tasks that are one problem at different sizes.
    pub family: Option<String>,
    /// Covers every file that decides a verdict, and no path.
    pub hash: String,
    pub work: Work,
}

/// What a candidate has to match.
#[derive(Clone, Debug)]
pub enum Work {
    Function(Box<Kernel>),
    Python(Box<PythonFunction>),
    Module(Box<Module>),
    Program(Arc<Harness>),
    Patch(Arc<Repository>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Kernel,
    Program,
    Patch,
    Python,
}

/// A function that the judge's worker calls.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Every value of a call, sizes included, in the order of the C ABI.
    pub args: Vec<Arg>,
    /// The index in `args` of the function's return value: an output of shape `[1]` that is not
    /// passed.
    pub returns: Option<usize>,
    /// What a native candidate exports.
    pub symbol: String,
    /// Whether `uint8_t *workspace, int64_t workspace_size` follow the arguments.
    pub workspace: bool,
    pub python: PythonCall,
    pub sizes: Sizes,
    pub initializer: Option<Initializer>,
    /// Stored inputs that every verdict tries: folders of `.npy` files, and `.npz` files.
    pub cases: Vec<PathBuf>,
    /// `check(inputs, outputs)`, which replaces the comparison where answers are not unique.
    pub checker: Option<Program>,
    pub reference: Program,
    pub baseline: Option<Program>,
    /// In CUDA or HIP, for arrays that are on the device.
    pub gpu_baseline: Option<Program>,
    pub expert: Option<Program>,
    /// Headers, and the files of `library`, by their paths. Every native build may include them.
    pub headers: IndexMap<String, Code>,
    /// Built with each program in the reference's language.
    pub library: Option<Library>,
    /// Follows the text of each program, takes `args`, and calls `symbol` as its author declared it.
    pub wrapper: Option<Program>,
    /// Added to every C, C++ and Fortran build.
    pub cflags: Vec<String>,
    /// Whether the reference is the baseline, built as its user would build it. Otherwise the task
    /// is a benchmark's, and has the strongest baseline that its own code gives.
    pub is_timed_as_shipped: bool,
    /// The author's own bound, which replaces the calibrated one.
    pub tolerance: Option<Tolerance>,
    /// The default comes first.
    pub precisions: Vec<Precision>,
    pub published: Published,
    pub abi: Abi,
    pub passing: Passing,
    /// Why it cannot be judged on any machine.
    pub unsupported: Option<String>,
    pub decomposition: Option<Decomposition>,
    pub pinned: Pinned,
}

/// How some arguments, by name, differ from the rule that all code gets them whole and as they are.
#[derive(Clone, Debug, Default)]
pub struct Passing {
    /// The only native code that is passed it. Python gets its `parameters`.
    pub only_to: IndexMap<String, Receiver>,
    /// Arrays of indexes, which count from 1 for a candidate in Fortran.
    pub indexes: Vec<String>,
    /// For an output of which only the start counts, the output that holds that length.
    pub lengths: IndexMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receiver {
    /// Native code has it as a constant.
    Nobody,
    /// The task's own code, which keeps the default sparse format.
    Task,
    Candidate,
}

#[derive(Clone, Debug)]
pub struct Arg {
    pub name: String,
    /// The type at the task's default precision.
    pub dtype: DType,
    /// `None` for a scalar. An initializer's arrays keep the shapes that it gave them.
    pub shape: Option<Vec<Expr>>,
    pub role: Role,
    /// Where the value comes from, unless the initializer gives one.
    pub values: Values,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    In,
    Out,
    InOut,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// The size or configuration value of the same name.
    Symbol,
    Constant(Number),
    /// Any finite value of a moderate scale.
    Any,
    /// Both ends are inclusive.
    Range(Expr, Expr),
    Positive,
    Negative,
    /// Each of `0..length` once.
    Permutation,
    /// Only the initializer can give it.
    Initialized,
}

/// Source code with the function to call in it.
#[derive(Clone, Debug)]
pub struct Program {
    /// For messages; an embedded task's files are not on disk.
    pub path: PathBuf,
    pub language: &'static Language,
    pub text: Code,
    /// The exported symbol, or the Python function.
    pub entry: String,
    /// The dotted name to import it by, where it must be loaded as part of a package.
    pub module: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct PythonCall {
    /// What a Python candidate defines.
    pub function: String,
    /// Positional parameters: each names an argument or one of `matrices`.
    pub parameters: Vec<String>,
    /// The outputs that returned values go to, when exactly this many are returned.
    pub returns: Vec<String>,
    pub matrices: Vec<Matrix>,
    /// Whether the task's own code needs Python 3.12.
    pub needs_recent_python: bool,
    /// Packages of the task's whose modules are imported without their `__init__.py`.
    pub bare_packages: Vec<String>,
    /// Enums that are made up where their package is not installed: values by dotted path.
    pub enums: IndexMap<String, Vec<String>>,
    /// `sys.path` entries for the task's own code. Never a candidate's.
    pub import_paths: Vec<PathBuf>,
    /// Folders that the task's own code may read. Never a candidate.
    pub readable: Vec<PathBuf>,
    /// Those of their files that the task's hash covers.
    pub files_in_place: Vec<FileInPlace>,
    /// Where the task's own code runs, if it names data files.
    pub data_folder: Option<PathBuf>,
    /// Modules made up for all Python code: by name, attributes that are NumPy types.
    pub type_modules: IndexMap<String, IndexMap<String, DType>>,
}

/// A SciPy matrix that native code sees as its buffers.
#[derive(Clone, Debug, Serialize)]
pub struct Matrix {
    pub name: String,
    /// `csr`, `csc` or `coo`.
    pub format: String,
    pub shape: Vec<Expr>,
    /// Argument names by role: `indptr`, `indices`, `data`, `row`, `col`.
    pub buffers: IndexMap<String, String>,
    /// The other format in which a candidate gets it, as the arguments `NAME_ROLE`.
    pub converted_to: Option<SparseFormat>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SparseFormat {
    /// `csr`, `csc`, `coo`, `bsr`, `dia` or `ell`.
    pub name: String,
    /// The edge of a block of `bsr`.
    pub block: Option<i64>,
}

/// Python code that makes inputs.
#[derive(Clone, Debug)]
pub struct Initializer {
    pub program: Program,
    pub convention: Convention,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Convention {
    /// `inputs(rng, **sizes)` returns a dict, whose arrays must have the declared shapes.
    Dict,
    /// Takes `parameters` (symbols, else `defaults`) and returns a tuple that binds to `results`.
    /// `datatype`, `rng` and `keywords` are passed where the signature has them.
    Tuple {
        parameters: Vec<String>,
        defaults: IndexMap<String, Number>,
        keywords: IndexMap<String, serde_json::Value>,
        results: Vec<String>,
        helpers: Box<Helpers>,
    },
}

/// What a suite has of its own for its initializers. Classes are named by their dotted paths.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Helpers {
    /// Takes a seed, and stands in for NumPy's generator as `rng`.
    pub generator: Option<String>,
    /// Its `for_seed(seed, scenarios)` is passed as `perturbation`.
    pub perturbation: Option<String>,
    pub scenarios: Vec<String>,
}

/// How the suite's own harness makes inputs, for `--rules published`.
#[derive(Clone, Debug, Default)]
pub struct Published {
    /// The public seed. Without one, inputs are drawn as under strict rules.
    pub seed: Option<u64>,
    /// Declared arrays in the order of their NumPy streams.
    pub streams: Vec<Stream>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Stream {
    pub array: String,
    /// `uniform`, `normal`, `lognormal`, `exponential`, `gamma`, `beta` or `laplace`.
    pub distribution: String,
    /// `positive`, `nonneg`, `negative`, `nonpos`, `[low, high]`, or null.
    pub domain: serde_json::Value,
}

/// What a task suggests, for any number of ranks.
#[derive(Clone, Debug, Default)]
pub struct Decomposition {
    /// For each dimension of the grid of ranks, the sizes whose axes are split along it.
    pub dimensions: Vec<Vec<String>>,
    pub scheme: Scheme,
    pub block_size: usize,
    /// The work grows as this power of those sizes.
    pub work_exponent: f64,
    /// The size behind each axis, for arrays whose shape does not say.
    pub axes: IndexMap<String, Vec<String>>,
    /// For arrays that do not follow `dimensions`: the one size along which each is split, if any.
    pub splits: IndexMap<String, Option<String>>,
    pub expert: Option<Program>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scheme {
    #[default]
    Block,
    Cyclic,
    BlockCyclic,
}

impl Task {
    pub fn kind(&self) -> Kind {
        match &self.work {
            Work::Function(_) | Work::Module(_) => Kind::Kernel,
            Work::Python(_) => Kind::Python,
            Work::Program(_) => Kind::Program,
            Work::Patch(_) => Kind::Patch,
        }
    }

    /// The code that a candidate replaces. A patch is its own difference.
    pub fn original(&self) -> Option<(&'static Language, &Code)> {
        match &self.work {
            Work::Function(kernel) => Some(kernel.own_baseline()).map(|it| (it.language, &it.text)),
            Work::Python(function) => Some((&crate::PYTHON, &function.source)),
            Work::Module(module) => Some((&crate::PYTHON, &module.text)),
            Work::Program(harness) => Some((harness.language, &harness.baseline)),
            Work::Patch(_) => None,
        }
    }

    /// Only the sizes and the baseline of a function or a module depend on the machine.
    pub fn pin(&mut self, pinned: Pinned) {
        match &mut self.work {
            Work::Function(kernel) => kernel.pinned = pinned,
            Work::Python(function) => function.pinned = pinned,
            Work::Module(module) => module.pinned = pinned,
            Work::Program(_) | Work::Patch(_) => {}
        }
    }

    pub fn pinned(&self) -> Option<&Pinned> {
        match &self.work {
            Work::Function(kernel) => Some(&kernel.pinned),
            Work::Python(function) => Some(&function.pinned),
            Work::Module(module) => Some(&module.pinned),
            Work::Program(_) | Work::Patch(_) => None,
        }
    }

    pub fn python(&self) -> Option<&PythonFunction> {
        if let Work::Python(function) = &self.work { Some(function) } else { None }
    }

    pub fn function(&self) -> Option<&Kernel> {
        if let Work::Function(kernel) = &self.work { Some(kernel) } else { None }
    }

    pub fn module(&self) -> Option<&Module> {
        if let Work::Module(module) = &self.work { Some(module) } else { None }
    }

    pub fn harness(&self) -> Option<&Harness> {
        if let Work::Program(harness) = &self.work { Some(harness) } else { None }
    }

    pub fn repository(&self) -> Option<&Repository> {
        if let Work::Patch(repository) = &self.work { Some(repository) } else { None }
    }

    /// The only language that it takes, if it has one.
    pub fn language(&self) -> Option<&'static Language> {
        match &self.work {
            Work::Program(harness) => Some(harness.language),
            Work::Patch(_) => Some(&crate::DIFF),
            Work::Python(_) => Some(&crate::PYTHON),
            Work::Function(kernel) => kernel.wrapper.as_ref().map(|it| it.language),
            Work::Module(_) => None,
        }
    }

    /// What an agent is to write. Only a function leaves a choice.
    pub fn language_given(&self, wish: Option<&'static Language>) -> &'static Language {
        let Some(kernel) = self.function().filter(|it| it.wrapper.is_none()) else {
            return self.language().unwrap_or(&crate::PYTHON);
        };
        let of_baseline = Some(kernel.own_baseline().language).filter(|it| it.compiler.is_some());
        wish.or(of_baseline).unwrap_or(&crate::C)
    }

    /// The default comes first.
    pub fn precisions(&self) -> &[Precision] {
        match &self.work {
            Work::Function(kernel) => &kernel.precisions,
            Work::Module(_) => &MODULE_PRECISIONS,
            // Its types are its own.
            Work::Python(_) | Work::Program(_) | Work::Patch(_) => &[Precision::Fp64],
        }
    }
}

impl Kernel {
    /// What C, C++ and Fortran get beyond their language's flags. A benchmark's task has those of
    /// HPCAgent-Bench, so that no candidate gains by asking for them.
    pub fn added_flags(&self) -> impl Iterator<Item = &str> {
        let of_benchmarks = ["-fno-trapping-math", "-fno-signed-zeros"].into_iter();
        let own = self.cflags.iter().map(String::as_str);
        of_benchmarks.filter(|_| !self.is_timed_as_shipped).chain(own)
    }

    /// As its candidate sees it. The task's own code stays plain.
    pub fn with_abi(&self, abi: Abi) -> Self {
        let mut kernel = Self { abi, ..self.clone() };
        if abi == Abi::Mpi {
            kernel.symbol = format!("{}_mpi", self.symbol.trim_end_matches("_fp64"));
            kernel.python.function = "kernel_mpi".to_owned();
        }
        kernel
    }

    /// Whether native code takes this argument: a candidate's, unless this is [`Self::for_own_code`].
    pub fn passes(&self, arg: &Arg) -> bool {
        self.passing.only_to.get(&arg.name).is_none_or(|it| *it == Receiver::Candidate)
    }

    /// As the task's own native code sees it.
    pub fn for_own_code(&self) -> Self {
        let mut kernel = self.clone();
        kernel.passing.only_to.retain(|_, receiver| *receiver != Receiver::Task);
        kernel.passing.only_to.values_mut().for_each(|receiver| *receiver = Receiver::Nobody);
        kernel
    }

    /// Whether a candidate gets a matrix in another format than the task's own code does.
    pub fn converts_matrices(&self) -> bool {
        self.python.matrices.iter().any(|matrix| matrix.converted_to.is_some())
    }

    /// What the task itself offers as a baseline.
    pub fn own_baseline(&self) -> &Program {
        self.baseline.as_ref().unwrap_or(&self.reference)
    }

    /// The same kernel with every floating-point argument at another precision.
    pub fn at_precision(&self, precision: Precision) -> Kernel {
        let mut kernel = self.clone();
        if self.precisions.first() != Some(&precision) {
            for dtype in kernel.python.type_modules.values_mut().flat_map(IndexMap::values_mut) {
                *dtype = dtype.at_precision(precision.working());
            }
            // Only arrays have 16 bits.
            let is_half = precision.float().is_half();
            for arg in kernel.args.iter_mut().filter(|arg| arg.shape.is_some() || !is_half) {
                arg.dtype = arg.dtype.at_precision(precision);
            }
        }
        kernel
    }
}

impl Arg {
    pub fn is_output(&self) -> bool {
        self.role != Role::In
    }
}
