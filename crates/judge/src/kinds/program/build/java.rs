//! Java. Behind a gate the harness is compiled apart, so that no class of a candidate's can stand
//! in for one that the harness names.

use std::fs;
use std::path::{Path, PathBuf};

use fairlap_engine::{Result, Stop};
use fairlap_sandbox::Scratch;
use fairlap_task::Code;
use fairlap_verdict::Status;

use super::builder::{BUILD, Builder, Executable, Host, Toolchain};
use crate::toolchain::{Author, strings};

/// The compiler's own start is most of a build.
const QUICK_START: [&str; 4] =
    ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-J-XX:-UsePerfData", "-J-Xmx1g"];

const STEADY: [&str; 3] = [
    // The heap keeps its pages, and gets new ones in few faults.
    "-XX:MaxHeapFreeRatio=100",
    "-XX:+UseTransparentHugePages",
    // The time of the compiler's threads tells when it has settled, so none of them may end.
    "-XX:-UseDynamicNumberOfCompilerThreads",
];

pub(super) struct Java;

/// The recipe, without the sources that are `left_out`.
fn javac(builder: &Builder, folder: &Scratch, left_out: Option<&str>) -> Result<()> {
    let recipe = builder.recipe().map(|it| builder.places().fill(it));
    let own = strings(&[&QUICK_START[..], &["-encoding", "UTF-8"]].concat());
    let arguments: Vec<_> =
        own.into_iter().chain(recipe.filter(|it| Some(&it[..]) != left_out)).collect();
    builder.compile(folder, &arguments, &[])
}

fn solution_class<'a>(builder: &Builder<'a>) -> &'a str {
    builder.task.solution_name.trim_end_matches(".java")
}

impl Toolchain for Java {
    fn build_host(&self, builder: &Builder, text: &Code, has_gate: bool) -> Result<PathBuf> {
        let (main, source) = (builder.main_path(), builder.solution_path());
        let files = [(&main[..], text), (&source, &builder.task.baseline)];
        builder.cached(Author::Task, &has_gate, &files, |folder| {
            if !has_gate {
                return Ok(());
            }
            javac(builder, folder, None)?;
            let built = folder.path().join(BUILD);
            for class in fs::read_dir(&built).map_err(Stop::io("read", &built))?.flatten() {
                let name = class.file_name().to_string_lossy().into_owned();
                let outer = name.split(['$', '.']).next().unwrap_or_default();
                let is_declared = ["class", "record", "enum", "interface"]
                    .iter()
                    .any(|it| text.contains(&format!("{it} {outer}")));
                if outer == solution_class(builder) || !is_declared {
                    fs::remove_file(class.path()).map_err(Stop::io("remove", &class.path()))?;
                }
            }
            Ok(())
        })
    }

    fn link(
        &self,
        builder: &Builder,
        host: &Host,
        solution: &Code,
        author: Author,
    ) -> Result<Executable> {
        let (main, source) = (builder.main_path(), builder.solution_path());
        let files = [(&source[..], solution), (&main, &host.text)];
        let files = &files[..if host.has_gate { 1 } else { 2 }];
        let folder = builder.cached(author, &"classes", files, |folder| {
            javac(builder, folder, Some(&main[..]).filter(|_| host.has_gate))?;
            let class = solution_class(builder);
            if !folder.path().join(format!("{BUILD}/{class}.class")).exists() {
                let cause = format!("it must define the class {class}, in no package");
                return Err(Stop::Fault(Status::BuildError, cause));
            }
            Ok(())
        })?;
        let class_path = std::env::join_paths([&host.folder, &folder]).map_err(|_| {
            let cause = "Java cannot use a path with a colon; set FAIRLAP_HOME to one without";
            Stop::Unsupported(cause.to_owned())
        })?;
        let program = &builder.tools.program;
        let real = program.canonicalize().map_err(Stop::io("find", program))?;
        let folders = [&host.folder, &folder, Path::new(&class_path)];
        let mut executable = builder.executable(folders, Some(&real.with_file_name("java")));
        // Left to itself, Java sizes its heap by the machine.
        let heap = format!("-XX:MaxRAM={}", builder.context.limits(false).memory_bytes);
        let flags =
            [&*heap, "-XX:MaxRAMPercentage=70", "-XX:-UsePerfData"].into_iter().chain(STEADY);
        executable.arguments.splice(1..1, flags.map(Into::into));
        Ok(executable)
    }
}
