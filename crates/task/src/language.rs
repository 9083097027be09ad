//! The table of languages: a new one is a new row.

use std::path::Path;

use crate::text::{read_diff, with_plain_ends};
use crate::{Code, Result, read_code};

#[derive(Debug, PartialEq, Eq)]
pub struct Language {
    /// As `--lang` takes it.
    pub name: &'static str,
    pub title: &'static str,
    /// File endings, the usual one first. Each also serves as a name.
    pub endings: &'static [&'static str],
    /// `None` for Python, which a worker imports as it is, and for a diff.
    pub compiler: Option<Compiler>,
}

/// The tool that builds a language.
#[derive(Debug, PartialEq, Eq)]
pub struct Compiler {
    pub program: &'static str,
    /// Names another program to use.
    pub variable: &'static str,
    /// How to get it.
    pub remedy: &'static str,
    /// For a kernel, which becomes a shared library. A program task brings its own.
    pub flags: &'static [&'static str],
    pub driver: Driver,
}

/// Whose command line the compiler takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    Gcc,
    Rustc,
    Go,
    Javac,
    Nvcc,
    Hipcc,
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

pub static GO: Language = Language {
    name: "go",
    title: "Go",
    endings: &["go"],
    compiler: Some(Compiler {
        program: "go",
        variable: "FAIRLAP_GO",
        remedy: "apt-get install golang-go",
        flags: &[],
        driver: Driver::Go,
    }),
};

pub static JAVA: Language = Language {
    name: "java",
    title: "Java",
    endings: &["java"],
    compiler: Some(Compiler {
        program: "javac",
        variable: "FAIRLAP_JAVAC",
        remedy: "apt-get install default-jdk-headless",
        flags: &[],
        driver: Driver::Javac,
    }),
};

pub static CUDA: Language = Language {
    name: "cuda",
    title: "CUDA",
    endings: &["cu"],
    compiler: Some(Compiler {
        program: "nvcc",
        variable: "FAIRLAP_NVCC",
        remedy: "install NVIDIA's CUDA toolkit",
        flags: &["-O3", "-std=c++17"],
        driver: Driver::Nvcc,
    }),
};

pub static HIP: Language = Language {
    name: "hip",
    title: "HIP",
    endings: &["hip"],
    compiler: Some(Compiler {
        program: "hipcc",
        variable: "FAIRLAP_HIPCC",
        remedy: "install AMD's ROCm",
        flags: &["-O3", "-std=c++17"],
        driver: Driver::Hipcc,
    }),
};

/// What a patch task takes, whatever its repository is written in.
pub static DIFF: Language =
    Language { name: "diff", title: "a diff", endings: &["diff", "patch"], compiler: None };

pub static LANGUAGES: [&Language; 10] =
    [&C, &CPP, &FORTRAN, &RUST, &PYTHON, &GO, &JAVA, &CUDA, &HIP, &DIFF];
/// Those in which the judge's workers can call a function on a CPU.
pub static KERNEL_LANGUAGES: [&Language; 5] = [&C, &CPP, &FORTRAN, &RUST, &PYTHON];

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

    pub fn of_kernel_file(path: &Path) -> Option<&'static Self> {
        Self::of_file(path).filter(|it| KERNEL_LANGUAGES.contains(it))
    }

    /// Whether a program task can be written in it.
    pub(crate) fn is_for_programs(&self) -> bool {
        ![&FORTRAN, &RUST, &HIP, &DIFF].contains(&self)
    }

    /// A candidate's file, however it was saved.
    pub fn read(&self, file: &Path) -> Result<Code> {
        if *self == DIFF { read_diff(file) } else { read_code(file) }
    }

    /// As [`Self::read`], for a candidate that is text already.
    pub fn tidy(&self, source: &str) -> Code {
        let source = source.trim_start_matches('\u{feff}').to_owned();
        if *self == DIFF { source.into() } else { with_plain_ends(source).into() }
    }

    pub fn ending(&self) -> &'static str {
        self.endings[0]
    }
}
