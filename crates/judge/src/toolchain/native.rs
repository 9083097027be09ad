//! Builds a shared library, and the worker program that will load it.

use std::fs;
use std::path::PathBuf;

use fairlap_sandbox::Scratch;
use fairlap_task::{Abi, Api, Compiler, Driver, Language, Program, language};
use serde::{Deserialize, Serialize};

use super::{Author, Form, Installed, Mpi, USUAL_ENTRY, Variant, autopar, gpu, linking};
use crate::cache::Entry;
use crate::context::Context;
use crate::device::Accelerator;
use crate::inspect::vectorization;
use crate::placement::Placement;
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
    abi: Abi,
}

pub(super) fn build(
    context: &Context,
    program: &Program,
    author: Author,
    form: Form,
    placement: &Placement,
) -> Result<Native> {
    let recipe = Recipe::for_library(context, program.language, form)?
        .placed(placement, program.language)?;
    let (worker, host) = build_worker(context, placement)?;
    let shelf = if author == Author::Task { "task-builds" } else { "candidate-builds" };
    let file = format!("{}.{}", file_stem(program, author), program.language.ending());
    let key = (&file, &program.text, &program.entry, &context.kernel.headers);
    let (library, built) = recipe.cached(shelf, &key, |folder| {
        let (binary, entry) = recipe.compile_library(folder, &file, program)?;
        let needed =
            linking::needed_files(context, &recipe.tools, folder, host.start.as_ref(), BINARY)?;
        Ok((binary, Built { start: entry, needed }))
    })?;
    let mut needed = [host.needed, built.needed].concat();
    needed.sort();
    needed.dedup();
    Ok(Native { worker, library, entry: built.start, needed })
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

/// A C program of ours, with the files that it needs.
pub(crate) fn build_tool(context: &Context, source: &str) -> Result<(PathBuf, Vec<PathBuf>)> {
    let built = Recipe::for_program(context, &language::C)?.build_program("tool.c", source);
    built
        .map(|(tool, it)| (tool, it.needed))
        .map_err(|stop| stop.blame("building fairlap's launcher"))
}

/// The library with which PyTorch's workers mask and digest on a GPU.
pub(crate) fn build_masks<K>(context: &Context<K>, accelerator: &Accelerator) -> Result<PathBuf> {
    let tools = Installed::find(compiler_of(&language::CUDA))?;
    let mut flags = gpu::flags(&tools, Driver::Nvcc, Some(accelerator));
    // PyTorch brings a runtime of its own, which may be of another version.
    flags.retain(|it| !it.starts_with("-cudart"));
    flags.extend(strings(&["-O3", "-shared", "-Xcompiler=-fPIC", "-o", BINARY, "masks.cu"]));
    let source = worker::gpu_masks(Api::Cuda);
    let entry = Entry::new(&context.home.cache, "workers", &(&source, &tools.identity, &flags));
    if entry.load::<()>().is_none() {
        let folder = Scratch::new()?;
        let [file, binary] = ["masks.cu", BINARY].map(|it| folder.path().join(it));
        fs::write(&file, source).map_err(Stop::io("write", &file))?;
        tools
            .run(context, &folder, &tools.program, &flags)
            .map_err(|it| it.blame("building fairlap's GPU code"))?;
        entry.store(&(), &[(BINARY, &fs::read(&binary).map_err(Stop::io("read", &binary))?)])?;
    }
    Ok(entry.path().join(BINARY))
}

/// It names every allowed library, so that a missing one shows here and not in a candidate.
fn build_worker(context: &Context, placement: &Placement) -> Result<(PathBuf, Built)> {
    let language = placement.abi().languages()[0];
    let mut recipe = Recipe::for_program(context, language)?.placed(placement, language)?;
    if placement.abi().has_queue() {
        recipe.flags.push("-rdynamic".to_owned());
    }
    let source = worker::native_source(&context.kernel.with_abi(placement.abi()));
    let built = recipe.build_program(&format!("worker.{}", language.ending()), &source);
    let package = if placement.abi().has_queue() { "ocl-icd-opencl-dev" } else { "libc6-dev" };
    let missing = || context.options.libraries.iter().find(|name| !recipe.tools.can_link(name));
    built.map_err(|stop| match stop {
        Stop::Fault(..) if let Some(name) = missing() => Stop::Unsupported(format!(
            "`{name}` is an allowed library, but there is no lib{name}.so; install its -dev package"
        )),
        Stop::Fault(_, output) => Stop::Unsupported(format!(
            "the {} compiler cannot build fairlap's worker. Is {package} installed?\n{output}",
            language.title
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
    fn for_program(context: &'a Context, language: &Language) -> Result<Self> {
        let link_flags = match compiler_of(language).driver {
            // glibc opens libgcc_s when a thread exits early.
            Driver::Gcc => {
                [gcc_libraries(context), strings(&["-ldl", "-Wl,--no-as-needed", "-lgcc_s"])]
                    .concat()
            }
            _ => strings(&["-ldl"]),
        };
        let tools = Installed::find(compiler_of(language))?;
        Ok(Self { context, tools, flags: strings(&["-O1"]), link_flags, abi: Abi::Plain })
    }

    /// With the headers and libraries of a device or of MPI.
    fn placed(mut self, placement: &Placement, language: &Language) -> Result<Self> {
        self.abi = placement.abi();
        match self.abi {
            Abi::Plain => {}
            Abi::Mpi => {
                let mpi = Mpi::find(language)?;
                self.flags.extend(mpi.flags);
                self.link_flags.extend(mpi.link_flags);
                self.tools.readable.extend(mpi.folders);
            }
            Abi::Device { api: Api::OpenCl, .. } => {
                self.flags.extend(strings(&[
                    "-DCL_TARGET_OPENCL_VERSION=300",
                    "-DCL_USE_DEPRECATED_OPENCL_1_2_APIS",
                ]));
                self.link_flags.push("-lOpenCL".to_owned());
            }
            Abi::Device { .. } => {
                let driver = compiler_of(language).driver;
                self.flags.extend(gpu::flags(&self.tools, driver, placement.accelerator()));
            }
        }
        Ok(self)
    }

    fn build_program(&self, file: &str, source: &str) -> Result<(PathBuf, Built)> {
        self.cached("workers", &source, |folder| {
            let binary = self.compile(folder, file, source)?;
            let loader = linking::parse(&binary)?.interpreter.unwrap_or_default().to_owned();
            let needed =
                linking::needed_files(self.context, &self.tools, folder, loader.as_ref(), BINARY)?;
            Ok((binary, Built { start: loader, needed }))
        })
    }

    fn for_library(context: &'a Context, language: &Language, form: Form) -> Result<Self> {
        let parallelizer = if let Form::Parallel(tool) = form { Some(tool) } else { None };
        let is_polly = parallelizer == Some(Parallelizer::Polly);
        let is_clang = is_polly || form == Form::Varied(Variant::Clang);
        let compiler = if is_clang { &autopar::CLANG } else { compiler_of(language) };
        let mut flags = strings(compiler.flags);
        flags.extend(parallelizer.into_iter().flat_map(|it| autopar::flags(it, context.cores)));
        if let Form::Varied(variant) = form {
            flags.extend(strings(&variant.flags()));
        }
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
            Driver::Nvcc | Driver::Hipcc => {
                flags.extend(strings(gpu::library_flags(compiler.driver)));
                context.options.libraries.iter().map(|name| format!("-l{name}")).collect()
            }
            Driver::Go | Driver::Javac => unreachable!("no kernel is in these"),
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
        Ok(Self { context, tools: Installed::find(compiler)?, flags, link_flags, abi: Abi::Plain })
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
        let linked = self
            .link_flags
            .iter()
            .chain(&self.context.kernel.cflags)
            .filter_map(|it| it.strip_prefix("-l"));
        let runtimes =
            ["cudart", "amdhip64"].into_iter().filter(|_| matches!(self.abi, Abi::Device { .. }));
        // A name allows all that start with it, which these would make too many.
        let allowed = linked.filter(|it| !linking::is_runtime(it)).chain(runtimes);
        linking::check_libraries(&elf, &Vec::from_iter(allowed.map(str::to_owned)))?;
        let names = [&program.entry, USUAL_ENTRY];
        if let Some(name) = names.iter().find(|name| linking::exports(&elf, name)) {
            return Ok((binary, (*name).to_owned()));
        }
        if [&language::C, &language::CPP, &language::CUDA, &language::HIP]
            .contains(&program.language)
        {
            for name in names.iter().filter(|name| program.text.contains(**name)) {
                let text = format!("{}\nvoid *{ENTRY_POINTER} = (void *){name};\n", program.text);
                if let Some(binary) = unless_fault(self.compile(folder, file, &text))? {
                    return Ok((binary, ENTRY_POINTER.to_owned()));
                }
            }
        }
        let signature =
            fairlap_task::signature(&self.context.kernel.with_abi(self.abi), program.language);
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
