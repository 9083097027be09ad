//! What a source's imports call for: packages to install, and modules to import ahead.

use fairlap_task::python::Module;

/// The fork server is not confined, so it imports nothing but these. Each takes long to import.
const PRELOADS: [&str; 37] = [
    "numpy",
    "pandas",
    "networkx",
    "sympy",
    "mpmath",
    "cvxpy",
    "numba",
    "faiss",
    "hdbscan",
    "highspy",
    "osqp",
    "ot",
    "jax",
    "diffrax",
    "ortools.sat.python.cp_model",
    "pysat.solvers",
    "scipy",
    "scipy.fft",
    "scipy.fftpack",
    "scipy.integrate",
    "scipy.interpolate",
    "scipy.linalg",
    "scipy.ndimage",
    "scipy.optimize",
    "scipy.signal",
    "scipy.sparse",
    "scipy.sparse.csgraph",
    "scipy.sparse.linalg",
    "scipy.spatial",
    "scipy.special",
    "scipy.stats",
    "sklearn",
    "sklearn.cluster",
    "sklearn.decomposition",
    "sklearn.linear_model",
    "sklearn.metrics",
    "sklearn.neighbors",
];
const NUMBA_READY: &str = "fairlap_worker.python.with_numba";
/// What AlgoTune offers its solvers, by the name that imports it.
const OF_ALGOTUNE: [(&str, &[&str]); 27] = [
    ("numpy", &["numpy"]),
    ("scipy", &["scipy"]),
    ("numba", &["numba", "scipy"]),
    ("pandas", &["pandas"]),
    // Tasks name these solvers in text.
    ("cvxpy", &["cvxpy", "ecos", "highspy"]),
    ("ecos", &["ecos"]),
    ("osqp", &["osqp"]),
    ("scs", &["scs"]),
    ("clarabel", &["clarabel"]),
    ("highspy", &["highspy"]),
    ("ortools", &["ortools"]),
    ("pulp", &["pulp"]),
    ("pyomo", &["pyomo"]),
    ("pysat", &["python-sat"]),
    ("networkx", &["networkx", "scipy"]),
    ("sklearn", &["scikit-learn"]),
    ("threadpoolctl", &["threadpoolctl"]),
    ("hdbscan", &["hdbscan"]),
    ("faiss", &["faiss-cpu"]),
    ("ot", &["pot"]),
    ("sympy", &["sympy"]),
    ("mpmath", &["mpmath"]),
    ("cryptography", &["cryptography"]),
    ("jax", &["jax"]),
    ("diffrax", &["diffrax"]),
    ("dask", &["dask"]),
    ("psutil", &["psutil"]),
];

/// Dotted names.
#[derive(Clone, Default)]
pub(super) struct Imports(Vec<String>);

impl Imports {
    /// A source that does not parse has none, and fails as it is loaded.
    pub(super) fn add(&mut self, source: &str) {
        self.0.extend(Module::parse(source, "".as_ref()).into_iter().flat_map(|it| it.imports));
    }

    pub(super) fn has(&self, module: &str) -> bool {
        let is_within = |rest: &str| rest.is_empty() || rest.starts_with('.');
        self.0.iter().any(|name| name.strip_prefix(module).is_some_and(is_within))
    }

    /// `own` are the user's top-level modules, which may stand in front of a library's.
    pub(super) fn preloads(&self, own: &[String]) -> Vec<&'static str> {
        let is_own = |module: &str| own.iter().any(|it| Some(&**it) == module.split('.').next());
        let mut modules =
            Vec::from_iter(PRELOADS.into_iter().filter(|it| self.has(it) && !is_own(it)));
        modules.extend(modules.contains(&"numba").then_some(NUMBA_READY));
        modules
    }

    pub(super) fn algotune_packages(&self) -> Vec<&'static str> {
        let needed = OF_ALGOTUNE.iter().filter(|(module, _)| self.has(module));
        let mut packages =
            Vec::from_iter(needed.flat_map(|(_, packages)| packages.iter().copied()));
        packages.push("numpy");
        packages.sort_unstable();
        packages.dedup();
        packages
    }
}

/// The package that a failure to load asks for, if AlgoTune offers it and we do not.
pub(super) fn too_large_to_install(message: &str) -> Option<&'static str> {
    ["torch", "dace"]
        .into_iter()
        .find(|name| message.ends_with(&format!("No module named '{name}'")))
}
