//! The table of languages: a new one is a new row.

use std::path::Path;

#[derive(Debug, PartialEq, Eq)]
pub struct Language {
    /// As `--lang` takes it.
    pub name: &'static str,
    pub title: &'static str,
    /// File endings, the usual one first. Each also serves as a name.
    pub endings: &'static [&'static str],
    /// `None` for Python, which a worker imports as it is.
    pub compiler: Option<Compiler>,
}

/// How one source file becomes a shared library.
#[derive(Debug, PartialEq, Eq)]
pub struct Compiler {
    pub program: &'static str,
    /// Names another program to use.
    pub variable: &'static str,
    /// How to get it.
    pub remedy: &'static str,
    pub flags: &'static [&'static str],
    pub driver: Driver,
}

/// Whose command line the compiler takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    Gcc,
    Rustc,
}

/// Stands in `flags` for the option that targets this very processor.
pub const NATIVE_CPU: &str =
    if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" };

pub static C: Language = Language {
    name: "c",
    title: "C",
    endings: &["c"],
    compiler: Some(Compiler {
        program: "gcc",
        variable: "FAIRLAP_CC",
        remedy: "apt-get install gcc libc6-dev",
        flags: &["-std=gnu2x", "-O3", NATIVE_CPU, "-fopenmp", "-fno-math-errno"],
        driver: Driver::Gcc,
    }),
};

pub static CPP: Language = Language {
    name: "cpp",
    title: "C++",
    endings: &["cpp", "cc", "cxx", "c++"],
    compiler: Some(Compiler {
        program: "g++",
        variable: "FAIRLAP_CXX",
        remedy: "apt-get install g++",
        flags: &["-std=gnu++20", "-O3", NATIVE_CPU, "-fopenmp", "-fno-math-errno"],
        driver: Driver::Gcc,
    }),
};

pub static FORTRAN: Language = Language {
    name: "fortran",
    title: "Fortran",
    endings: &["f90", "f95", "f03", "f08"],
    compiler: Some(Compiler {
        program: "gfortran",
        variable: "FAIRLAP_FC",
        remedy: "apt-get install gfortran",
        flags: &[
            "-cpp",
            "-ffree-line-length-none",
            "-O3",
            NATIVE_CPU,
            "-fopenmp",
            "-fno-math-errno",
        ],
        driver: Driver::Gcc,
    }),
};

pub static RUST: Language = Language {
    name: "rust",
    title: "Rust",
    endings: &["rs"],
    compiler: Some(Compiler {
        program: "rustc",
        variable: "FAIRLAP_RUSTC",
        remedy: "install Rust with rustup (rustup.rs)",
        // The 2021 edition takes both `#[no_mangle]` and `#[unsafe(no_mangle)]`.
        flags: &["--edition=2021", "-Copt-level=3", "-Ctarget-cpu=native", "-Cpanic=abort"],
        driver: Driver::Rustc,
    }),
};

pub static PYTHON: Language =
    Language { name: "python", title: "Python", endings: &["py"], compiler: None };

pub static LANGUAGES: [&Language; 5] = [&C, &CPP, &FORTRAN, &RUST, &PYTHON];

impl Language {
    /// By name or file ending, in any case.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.to_lowercase();
        let matches = |it: &&Self| it.name == name || it.endings.contains(&name.as_str());
        LANGUAGES.into_iter().find(matches)
    }

    pub fn of_file(path: &Path) -> Option<&'static Self> {
        Self::named(path.extension()?.to_str()?)
    }

    pub fn ending(&self) -> &'static str {
        self.endings[0]
    }
}
