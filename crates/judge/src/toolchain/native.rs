//! Builds a shared library, and the worker program that will load it.

use std::fs;
use std::path::PathBuf;

use fairlap_sandbox::Scratch;
use fairlap_task::{Compiler, Driver, Language, Program, language};
use serde::{Deserialize, Serialize};

use super::{Author, Form, Installed, USUAL_ENTRY, autopar, linking};
use crate::cache::Entry;
use crate::context::Context;
use crate::inspect::vectorization;
use crate::stop::{Result, Stop, unless_fault};
use crate::{Parallelizer, Status, machine, worker};

const BINARY: &str = "binary";
/// A pointer to the function, added to C or C++ that does not export it with the C ABI.
const ENTRY_POINTER: &str = "fairlap_entry";

pub(crate) struct Native {
    pub(crate) worker: PathBuf,
    pub(crate) library: PathBuf,
    pub(crate) entry: String,
    /// The system's files that the two need.
    pub(crate) needed: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Built {
    /// A library's exported entry, or a program's loader.
    start: String,
    needed: Vec<PathBuf>,
}

/// One compiler with its flags, which are the same for every author.
struct Recipe<'a> {
    context: &'a Context<'a>,
    tools: Installed,
    flags: Vec<String>,
    /// These follow the source file.
    link_flags: Vec<String>,
}

pub(super) fn build(
    context: &Context,
    program: &Program,
    author: Author,
    form: Form,
) -> Result<Native> {
    let recipe = Recipe::for_library(context, program.language, form)?;
    let (worker, host) = build_worker(context)?;
    let shelf = if author == Author::Task { "task-builds" } else { "candidate-builds" };
    let file = format!("{}.{}", file_stem(program, author), program.language.ending());
    let key = (&file, &program.text, &program.entry, &context.kernel.headers);
    let (library, built) = recipe.cached(shelf, &key, |folder| {
        let (binary, entry) = recipe.compile_library(folder, &file, program)?;
        let needed =
            linking::needed_files(context, &recipe.tools, folder, host.start.as_ref(), BINARY)?;
        Ok((binary, Built { start: entry, needed }))
    })?;
    Ok(Native { worker, library, entry: built.start, needed: [host.needed, built.needed].concat() })
}

/// What the compiler says of vectorizing the program, whose file it calls `file`.
pub(crate) fn remarks(context: &Context, program: &Program, file: &str) -> Result<String> {
    let mut recipe = Recipe::for_library(context, program.language, Form::Annotated)?;
    recipe.flags.extend(vectorization::ask(&mut recipe.tools));
    recipe.run_compiler(&Scratch::new()?, file, &program.text)
}

fn file_stem(program: &Program, author: Author) -> &str {
    let own = program.path.file_stem().and_then(|it| it.to_str());
    let is_plain = |stem: &&str| stem.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    own.filter(is_plain).unwrap_or(if author == Author::Task { "reference" } else { "candidate" })
}

/// It names every allowed library, so that a missing one shows here and not in a candidate.
fn build_worker(context: &Context) -> Result<(PathBuf, Built)> {
    let recipe = Recipe {
        context,
        tools: Installed::find(compiler_of(&language::C))?,
        flags: vec!["-O1".to_owned()],
        // glibc opens libgcc_s when a thread exits early.
        link_flags: [gcc_libraries(context), strings(&["-ldl", "-Wl,--no-as-needed", "-lgcc_s"])]
            .concat(),
    };
    let source = worker::native_source(&context.kernel);
    let built = recipe.cached("workers", &source, |folder| {
        let binary = recipe.compile(folder, "worker.c", &source)?;
        let loader = linking::parse(&binary)?.interpreter.unwrap_or_default().to_owned();
        let needed =
            linking::needed_files(context, &recipe.tools, folder, loader.as_ref(), BINARY)?;
        Ok((binary, Built { start: loader, needed }))
    });
    let missing = || context.options.libraries.iter().find(|name| !recipe.tools.can_link(name));
    built.map_err(|stop| match stop {
        Stop::Fault(..) if let Some(name) = missing() => Stop::Unsupported(format!(
            "`{name}` is an allowed library, but there is no lib{name}.so; install its -dev package"
        )),
        Stop::Fault(_, output) => Stop::Unsupported(format!(
            "the C compiler cannot build fairlap's worker. Is libc6-dev installed?\n{output}"
        )),
        other => other,
    })
}

fn compiler_of(language: &Language) -> &Compiler {
    language.compiler.as_ref().expect("only compiled languages are built")
}

fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|&item| item.to_owned()).collect()
}

fn gcc_libraries(context: &Context) -> Vec<String> {
    let names = context.options.libraries.iter().map(|name| format!("-l{name}"));
    ["-Wl,--as-needed".to_owned()].into_iter().chain(names).collect()
}

impl<'a> Recipe<'a> {
    fn for_library(context: &'a Context, language: &Language, form: Form) -> Result<Self> {
        let parallelizer = if let Form::Parallel(tool) = form { Some(tool) } else { None };
        let is_polly = parallelizer == Some(Parallelizer::Polly);
        let compiler = if is_polly { &autopar::CLANG } else { compiler_of(language) };
        let mut flags = strings(compiler.flags);
        flags.extend(parallelizer.into_iter().flat_map(|it| autopar::flags(it, context.cores)));
        let link_flags = match compiler.driver {
            Driver::Gcc => {
                // Otherwise a library's own functions are neither inlined nor called directly.
                flags.extend(strings(&[
                    "-fPIC",
                    "-shared",
                    "-fno-semantic-interposition",
                    "-Wl,-Bsymbolic",
                ]));
                flags.extend(strings(&["-Wl,-z,defs", "-fmax-errors=10", "-I."]));
                let (libraries, others) =
                    context.kernel.cflags.iter().cloned().partition(|it| it.starts_with("-l"));
                flags.extend::<Vec<_>>(others);
                let runtime = if is_polly { &["-lgomp", "-lm"][..] } else { &["-lm"] };
                [gcc_libraries(context), libraries, strings(runtime)].concat()
            }
            Driver::Go | Driver::Javac | Driver::Nvcc => unreachable!("no kernel is in these"),
            Driver::Rustc => {
                flags.extend(strings(&[
                    "--crate-type=cdylib",
                    "--crate-name=kernel",
                    "--cap-lints=allow",
                ]));
                flags.extend(strings(&["-Cstrip=symbols", "-Clink-arg=-Wl,-z,defs"]));
                flags.push(format!(
                    "-Clinker={}",
                    Installed::find(compiler_of(&language::C))?.program.display()
                ));
                context.options.libraries.iter().map(|name| format!("-l{name}")).collect()
            }
        };
        if form == Form::Annotated {
            flags.retain(|it| !it.starts_with("-Cstrip"));
            flags.push("-g".to_owned());
        }
        Ok(Self { context, tools: Installed::find(compiler)?, flags, link_flags })
    }

    fn cached(
        &self,
        shelf: &str,
        key: &impl Serialize,
        make: impl FnOnce(&Scratch) -> Result<(Vec<u8>, Built)>,
    ) -> Result<(PathBuf, Built)> {
        let key =
            (key, &self.tools.identity, &self.flags, &self.link_flags, machine::cpu_identity());
        let entry = Entry::new(&self.context.home.cache, shelf, &key);
        let binary = entry.path().join(BINARY);
        if let Some(built) = entry.load::<Built>() {
            // An upgrade of the system can move a library.
            if binary.exists() && built.needed.iter().all(|file| file.exists()) {
                return Ok((binary, built));
            }
            let _ = fs::remove_dir_all(entry.path());
        }
        let (contents, built) = make(&Scratch::new()?)?;
        entry.store(&built, &[(BINARY, &contents)])?;
        Ok((binary, built))
    }

    fn compile(&self, folder: &Scratch, file: &str, text: &str) -> Result<Vec<u8>> {
        self.run_compiler(folder, file, text)?;
        let path = folder.path().join(BINARY);
        fs::read(&path).map_err(Stop::io("read", &path))
    }

    /// Gives what it printed.
    fn run_compiler(&self, folder: &Scratch, file: &str, text: &str) -> Result<String> {
        let headers = self.context.kernel.headers.iter().map(|(name, text)| (&**name, &**text));
        for (name, text) in headers.chain([(file, text)]) {
            let path = folder.path().join(name);
            fs::write(&path, text).map_err(Stop::io("write", &path))?;
        }
        let arguments =
            [&self.flags[..], &strings(&["-o", BINARY, file]), &self.link_flags].concat();
        self.tools.run(self.context, folder, &self.tools.program, &arguments)
    }

    /// Gives the library and the name that it exports.
    fn compile_library(
        &self,
        folder: &Scratch,
        file: &str,
        program: &Program,
    ) -> Result<(Vec<u8>, String)> {
        let binary =
            self.compile(folder, file, &program.text).map_err(|stop| self.explain(stop, file))?;
        let elf = linking::parse(&binary)?;
        let of_task = self
            .context
            .kernel
            .cflags
            .iter()
            .filter_map(|flag| Some(flag.strip_prefix("-l")?.to_owned()));
        linking::check_libraries(
            &elf,
            &of_task.chain(self.context.options.libraries.clone()).collect::<Vec<_>>(),
        )?;
        let names = [&program.entry, USUAL_ENTRY];
        if let Some(name) = names.iter().find(|name| linking::exports(&elf, name)) {
            return Ok((binary, (*name).to_owned()));
        }
        if [&language::C, &language::CPP].contains(&program.language) {
            for name in names.iter().filter(|name| program.text.contains(**name)) {
                let text = format!("{}\nvoid *{ENTRY_POINTER} = (void *){name};\n", program.text);
                if let Some(binary) = unless_fault(self.compile(folder, file, &text))? {
                    return Ok((binary, ENTRY_POINTER.to_owned()));
                }
            }
        }
        let signature = fairlap_task::signature(&self.context.kernel, program.language);
        Err(Stop::Fault(
            Status::BuildError,
            format!("{file} exports no `{}`. It must define:\n{signature}", program.entry),
        ))
    }

    /// A compiler that cannot build an empty file is at fault itself.
    fn explain(&self, stop: Stop, file: &str) -> Stop {
        let Stop::Fault(status, mut output) = stop else { return stop };
        let empty =
            Scratch::new().map_err(Stop::from).and_then(|folder| self.compile(&folder, file, "\n"));
        if let Err(stop) = empty {
            return stop.blame(&format!("{} with the task's flags", self.tools.program.display()));
        }
        if output.contains("undefined reference") || output.contains("undefined symbol") {
            output = format!("{output}\n{}", linking::LIBRARY_HINT);
        }
        Stop::Fault(status, output)
    }
}
