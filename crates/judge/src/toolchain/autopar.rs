//! Builds in which the compiler looks for loops to run in parallel.

use std::process;
use std::sync::LazyLock;

use fairlap_engine::{Result, Stop};
use fairlap_task::{Code, Compiler, Driver, FORTRAN, Language, NATIVE_CPU, Program};
use fairlap_verdict::Parallelizer;

use super::compiler::Installed;
use super::system::ask;

/// A comment in the first line. It takes no value, so no source can choose its own options.
const MARK: &str = "fairlap: autopar";

pub(super) static CLANG: Compiler = Compiler {
    program: "clang",
    variable: "FAIRLAP_CLANG",
    remedy: "apt-get install clang",
    flags: &["-std=gnu2x", "-O3", NATIVE_CPU, "-fno-math-errno", "-fwrapv", "-w"],
    driver: Driver::Gcc,
};

/// With its pattern matching, Polly takes tens of seconds to compile a matrix product.
const POLLY: [&str; 3] = ["-polly", "-polly-parallel", "-polly-pattern-matching-based-opts=false"];

/// The same source, asking for GCC's parallelizer.
pub(crate) fn marked(source: &Code, language: &Language) -> Code {
    source.between(&format!("{} {MARK}\n", if *language == FORTRAN { "!" } else { "//" }), "")
}

pub(crate) fn is_marked(program: &Program) -> bool {
    let is_gcc = program.language.compiler.as_ref().is_some_and(|it| it.driver == Driver::Gcc);
    let mark = marked(&Code::default(), program.language);
    is_gcc && program.text.lines().next() == Some(mark.trim_end())
}

pub(crate) fn flags(parallelizer: Parallelizer, cores: usize) -> Vec<String> {
    match parallelizer {
        Parallelizer::Gcc => vec![format!("-ftree-parallelize-loops={cores}")],
        Parallelizer::Polly => {
            POLLY.iter().flat_map(|it| ["-mllvm", it]).map(str::to_owned).collect()
        }
    }
}

/// Clang, if it was built with Polly.
pub(crate) fn polly() -> Result<Installed> {
    static HAS_POLLY: LazyLock<bool> = LazyLock::new(|| {
        Installed::find(&CLANG).is_ok_and(|clang| {
            let mut command = process::Command::new(clang.program);
            command.args(flags(Parallelizer::Polly, 1));
            ask(command.args(["-S", "-o", "-", "-x", "c", "/dev/null"])).is_ok()
        })
    });
    let clang = Installed::find(&CLANG)?;
    if !*HAS_POLLY {
        let message =
            format!("{} has no Polly; name another clang in {}", clang.version, CLANG.variable);
        return Err(Stop::Unsupported(message));
    }
    Ok(clang)
}
