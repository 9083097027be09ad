//! C, C++ and CUDA: the recipe's flags, on one source at a time.

use std::path::{Path, PathBuf};

use fairlap_engine::{Entry, Result};
use fairlap_task::{C, CUDA, Code, Driver, Language};
use fairlap_verdict::Rules;

use super::builder::{BUILD, Builder, Executable, Host, TASK, Toolchain, fill, folder_of, word};
use crate::kinds::program::context::Context;
use crate::toolchain::{AS_LIBRARY, Author, Installed, SETTINGS_IN_C, gpu, strings, vectorization};

const LAUNCHER: &str = include_str!("../runtime/launcher.c");
/// Otherwise each use of a library's thread-local variable is a slow call. Arm does this anyway.
const FAST_THREAD_LOCALS: &str = "-mtls-dialect=gnu2";

const BUILD_FOLDERS: [&str; 3] = ["bin", "include", "libexec"];

pub(super) struct Native;

#[derive(Default)]
struct Recipe {
    flags: Vec<String>,
    /// These follow the objects.
    link_flags: Vec<String>,
    /// Those of outside libraries.
    sources: Vec<String>,
    /// The program's file name.
    output: String,
}

impl Recipe {
    fn of(builder: &Builder) -> Self {
        let (mut recipe, places) = (Self::default(), builder.places());
        let mut arguments = builder.recipe();
        while let Some(argument) = arguments.next() {
            let filled = places.fill(argument);
            if argument == "-o" {
                recipe.output = arguments.next().map(|it| places.fill(it)).unwrap_or_default();
            } else if ["-l", "-L", "-Xlinker"].contains(&argument.as_str()) {
                recipe.link_flags.push(filled);
                recipe.link_flags.extend(arguments.next().map(|it| places.fill(it)));
            } else if ["-l", "-L", "-Wl,"].iter().any(|it| argument.starts_with(it))
                || argument.ends_with(".a")
            {
                recipe.link_flags.push(filled);
            } else if argument.starts_with('-') || Language::of_file(Path::new(argument)).is_none()
            {
                recipe.flags.push(filled);
            } else if ![builder.main_path(), builder.solution_path()].contains(&filled) {
                recipe.sources.push(filled);
            }
        }
        // The driver would otherwise compile the recipe's PTX again in every process.
        let context = builder.context;
        let capability = context.task.gpu.as_ref().and_then(|gpu| gpu.capability.as_deref());
        if let Some(capability) = capability.filter(|_| context.options.rules == Rules::Strict) {
            recipe.flags.extend(gpu::target_flags(Driver::Nvcc, capability));
        }
        recipe
    }

    fn command(&self, extra: &[&str], inputs: &[String], output: &str) -> Vec<String> {
        let libraries = if extra.contains(&"-c") { &[][..] } else { &self.link_flags };
        [&self.flags[..], &strings(extra), inputs, &strings(&["-o", output]), libraries].concat()
    }

    /// The objects of the outside libraries, which all tasks that use them share.
    fn objects(&self, builder: &Builder) -> Result<Vec<String>> {
        let extra = if *builder.task.language == CUDA { &["-c"][..] } else { &["-c", "-fPIC"] };
        let object = |source: &String| {
            let command = self.command(extra, std::slice::from_ref(source), "library.o");
            let key = (&command, builder.identity());
            let entry = Entry::new(&builder.context.home.cache, "task-builds", &key);
            let kept = fill(&entry, "", &[], |folder| {
                let built = builder.compile(folder, &command, &[]);
                built.map_err(|stop| stop.blame(&format!("building {source}")))
            })?;
            Ok(word(&kept.join("library.o")))
        };
        self.sources.iter().map(object).collect()
    }
}

/// The folder of what the command builds from one source and these objects.
fn compiled(
    builder: &Builder,
    author: Author,
    command: &[String],
    source: (&str, &Code),
    objects: &[String],
) -> Result<PathBuf> {
    let objects: Vec<_> = objects.iter().map(Path::new).collect();
    builder.cached(author, &command, &[source], |it| builder.compile(it, command, &objects))
}

/// In CUDA, harness and solution share one runtime, which keeps the error of a launch.
fn as_library(builder: &Builder, for_linker: &str) -> Vec<String> {
    if *builder.task.language != CUDA {
        return [strings(&AS_LIBRARY), vec![format!("-Wl,{for_linker}")]].concat();
    }
    let own = ["-shared", "-Xcompiler=-fPIC", &format!("-Xlinker=-Bsymbolic,{for_linker}")];
    [strings(&own), gpu::flags(&builder.tools, Driver::Nvcc, None)].concat()
}

impl Toolchain for Native {
    fn build_host(&self, builder: &Builder, text: &Code, has_gate: bool) -> Result<PathBuf> {
        let (recipe, main) = (Recipe::of(builder), builder.main_path());
        let (objects, source) = (recipe.objects(builder)?, std::slice::from_ref(&main));
        let command = if has_gate {
            // It loads the libraries that a solution may need, before the clock runs.
            let extra = as_library(builder, "-z,lazy,--no-as-needed");
            let extra = Vec::from_iter(extra.iter().map(String::as_str));
            recipe.command(&extra, &[source, &objects].concat(), &format!("{BUILD}/harness.so"))
        } else {
            recipe.command(&["-c"], source, &format!("{BUILD}/harness.o"))
        };
        compiled(builder, Author::Task, &command, (&main, text), &objects)
    }

    fn link(
        &self,
        builder: &Builder,
        host: &Host,
        solution: &Code,
        author: Author,
    ) -> Result<Executable> {
        let (recipe, source) = (Recipe::of(builder), builder.solution_path());
        let mut objects = recipe.objects(builder)?;
        let with_source = |objects: &[String]| [std::slice::from_ref(&source), objects].concat();
        if !host.has_gate {
            objects.insert(0, word(&host.folder.join("harness.o")));
            let command = recipe.command(&[], &with_source(&objects), &recipe.output);
            let folder = compiled(builder, author, &command, (&source, solution), &objects)?;
            return Ok(builder.executable([&folder; 3], None));
        }
        let extra = as_library(builder, "-z,defs");
        let mut extra = Vec::from_iter(extra.iter().map(String::as_str));
        let takes_dialect = cfg!(target_arch = "x86_64")
            && !builder.version().contains("clang")
            && *builder.task.language != CUDA;
        extra.extend(takes_dialect.then_some(FAST_THREAD_LOCALS));
        let command =
            recipe.command(&extra, &with_source(&objects), &format!("{BUILD}/solution.so"));
        let folder = compiled(builder, author, &command, (&source, solution), &objects)?;
        let launcher = launcher(builder)?;
        let mut executable = builder
            .executable([&host.folder, &folder, &launcher], Some(&launcher.join("launcher")));
        let libraries = [host.folder.join("harness.so"), folder.join("solution.so")];
        executable.arguments.splice(1..1, libraries.map(Into::into));
        // Each folder costs a mount at every start, and one that runs needs only libraries.
        executable.readable.retain(|it| !BUILD_FOLDERS.iter().any(|name| it.ends_with(name)));
        Ok(executable)
    }
}

/// What the compiler says of vectorizing a solution.
pub(crate) fn remarks(context: &Context, solution: &Code) -> Result<String> {
    let mut builder = Builder::new(context)?;
    let flags = vectorization::report_flags(&mut builder.tools);
    let source = builder.solution_path();
    let mut command = Recipe::of(&builder).command(&["-c"], &strings(&[&source]), "solution.o");
    command.extend(flags);
    let headers = builder.task.headers.iter().map(|(path, text)| (format!("{TASK}/{path}"), text));
    let folder = folder_of(headers.chain([(source, solution)]))?;
    builder.tools.run(context, &folder, &builder.tools.program, &command)
}

fn launcher(builder: &Builder) -> Result<PathBuf> {
    let gcc = Installed::find(C.compiler.as_ref().expect("C is compiled"))?;
    let source = [SETTINGS_IN_C, LAUNCHER].concat();
    let entry = Entry::new(&builder.context.home.cache, "workers", &(&source, &gcc.identity));
    fill(&entry, "", &[("launcher.c", &source.into())], |folder| {
        let arguments = strings(&[
            "-O1",
            "-rdynamic",
            "-Wl,-z,now",
            "launcher.c",
            "-o",
            "launcher",
            "-ldl",
            "-lm",
        ]);
        let built = gcc.run(builder.context, folder, &gcc.program, &arguments);
        built.map(drop).map_err(|stop| stop.blame("building fairlap's launcher"))
    })
}
