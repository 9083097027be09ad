//! Builds in which the compiler looks for loops to run in parallel.

use std::process;
use std::sync::LazyLock;

use fairlap_engine::{Result, Stop};
use fairlap_task::{Compiler, Driver, NATIVE_CPU};
use fairlap_verdict::Parallelizer;

use super::compiler::Installed;
use super::system::ask;

pub(super) static CLANG: Compiler = Compiler {
    program: "clang",
    variable: "FAIRLAP_CLANG",
    remedy: "apt-get install clang",
    flags: &["-std=gnu2x", "-O3", NATIVE_CPU, "-fno-math-errno", "-fwrapv", "-w"],
    driver: Driver::Gcc,
};

/// With its pattern matching, Polly takes tens of seconds to compile a matrix product.
const POLLY: [&str; 3] = ["-polly", "-polly-parallel", "-polly-pattern-matching-based-opts=false"];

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
