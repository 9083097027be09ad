//! Compiles a function's source, or a program of ours, and keeps the result.

use std::fs;
use std::path::PathBuf;

use fairlap_engine::{Context, Entry, Result, Stop, machine, unless_fault};
use fairlap_sandbox::Scratch;
use fairlap_task::{
    Abi, Api, Code, Compiler, Driver, Kernel, Language, Program, WRAPPER_ENTRY, language,
};
use fairlap_verdict::{Parallelizer, Status};
use serde::{Deserialize, Serialize};

use super::compiler::Installed;
use super::form::{Form, USUAL_ENTRY, Variant};
use super::mpi::Mpi;
use super::sources::{ENTRY_POINTER, Layout};
use super::{autopar, gpu, linking};

/// For a function task.
pub(crate) type KernelContext<'a> = Context<'a, Kernel>;

pub(crate) const BINARY: &str = "binary";
/// Otherwise a library's own functions are neither inlined nor called directly, and its names
/// yield to the system's.
pub(crate) const AS_LIBRARY: [&str; 4] =
    ["-fPIC", "-shared", "-fno-semantic-interposition", "-Wl,-Bsymbolic"];
/// A folder of headers within a build's own, and the one file in it.
const VECTOR_MATH: (&str, &str) = ("vector-math", "bits/math-vector.h");

#[derive(Serialize, Deserialize)]
pub(crate) struct Built {
    /// A library's exported entry, or a program's loader.
    pub(crate) start: String,
    pub(crate) needed: Vec<PathBuf>,
}

/// One compiler with its flags, which are the same for every author.
pub(crate) struct Recipe<'a> {
    context: &'a KernelContext<'a>,
    pub(crate) tools: Installed,
    pub(crate) flags: Vec<String>,
    /// These follow the source file.
    link_flags: Vec<String>,
    abi: Abi,
}

/// A C program of ours, with the files that it needs.
pub(crate) fn build_tool(context: &KernelContext, source: &str) -> Result<(PathBuf, Vec<PathBuf>)> {
    let built = Recipe::for_program(context, &language::C)?.build_program("tool.c", source);
    let (tool, built) = built.map_err(|stop| stop.blame("building fairlap's launcher"))?;
    Ok((tool, built.needed))
}

pub(crate) fn compiler_of(language: &Language) -> &Compiler {
    language.compiler.as_ref().expect("only compiled languages are built")
}

pub(crate) fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|&item| item.to_owned()).collect()
}

fn allowed_libraries(context: &KernelContext) -> Vec<String> {
    context.options.libraries.iter().map(|name| format!("-l{name}")).collect()
}

fn gcc_libraries(context: &KernelContext) -> Vec<String> {
    [strings(&["-Wl,--as-needed"]), allowed_libraries(context)].concat()
}

impl<'a> Recipe<'a> {
    pub(crate) fn for_program(context: &'a KernelContext, language: &Language) -> Result<Self> {
        let link_flags = match compiler_of(language).driver {
            // glibc opens libgcc_s when a thread exits early.
            Driver::Gcc => {
                [gcc_libraries(context), strings(&["-ldl", "-lm", "-Wl,--no-as-needed", "-lgcc_s"])]
                    .concat()
            }
            _ => strings(&["-ldl", "-lm"]),
        };
        let tools = Installed::find(compiler_of(language))?;
        Ok(Self { context, tools, flags: strings(&["-O1"]), link_flags, abi: Abi::Plain })
    }

    /// With the headers and libraries of a device or of MPI.
    pub(crate) fn placed(
        mut self,
        abi: Abi,
        capability: Option<&str>,
        language: &Language,
    ) -> Result<Self> {
        self.abi = abi;
        match self.abi {
            Abi::Plain => {}
            Abi::Mpi => {
                let mpi = Mpi::find(language)?;
                self.flags.extend(mpi.flags);
                self.link_flags.extend(mpi.link_flags);
                self.tools.readable.extend(mpi.folders);
            }
            Abi::Device { api: Api::OpenCl, .. } => {
                self.flags.push("-DCL_TARGET_OPENCL_VERSION=300".to_owned());
                self.flags.push("-DCL_USE_DEPRECATED_OPENCL_1_2_APIS".to_owned());
                self.link_flags.push("-lOpenCL".to_owned());
            }
            Abi::Device { .. } => {
                let driver = compiler_of(language).driver;
                self.flags.extend(gpu::flags(&self.tools, driver, capability));
                if driver == Driver::Nvcc && capability.is_some() {
                    self.link_flags.extend(gpu::driver_flags());
                    self.tools.readable.extend(gpu::driver_folder());
                }
            }
        }
        Ok(self)
    }

    pub(crate) fn build_program(&self, file: &str, source: &str) -> Result<(PathBuf, Built)> {
        self.cached("workers", &source, |folder| {
            let binary = self.compile(folder, &Layout::alone(file, &source.into()))?;
            let loader = linking::parse(&binary)?.interpreter.unwrap_or_default().to_owned();
            let needed =
                linking::needed_files(self.context, &self.tools, folder, loader.as_ref(), BINARY)?;
            Ok((binary, Built { start: loader, needed }))
        })
    }

    pub(crate) fn for_library(
        context: &'a KernelContext,
        language: &Language,
        form: Form,
    ) -> Result<Self> {
        let parallelizer = if let Form::Parallel(tool) = form { Some(tool) } else { None };
        let is_polly = parallelizer == Some(Parallelizer::Polly);
        let is_clang = is_polly || form == Form::Varied(Variant::Clang);
        let compiler = if is_clang { &autopar::CLANG } else { compiler_of(language) };
        let mut flags = strings(compiler.flags);
        flags.extend(parallelizer.into_iter().flat_map(|it| autopar::flags(it, context.cores)));
        if let Form::Varied(variant) = form {
            flags.extend(strings(&variant.flags()));
        }
        if form == Form::FastMath {
            flags.push("-Ofast".to_owned());
        }
        let link_flags = match compiler.driver {
            Driver::Gcc => {
                if !context.task.is_timed_as_shipped && *language != language::FORTRAN {
                    flags.push(format!("-isystem{}", VECTOR_MATH.0));
                }
                flags.extend(strings(&AS_LIBRARY));
                flags.extend(strings(&["-Wl,-z,defs", "-fmax-errors=10", "-I."]));
                let (libraries, others) = context
                    .task
                    .added_flags()
                    .map(str::to_owned)
                    .partition(|it| it.starts_with("-l"));
                flags.extend::<Vec<_>>(others);
                let runtime = if is_polly { &["-lgomp", "-lm"][..] } else { &["-lm"] };
                [gcc_libraries(context), libraries, strings(runtime)].concat()
            }
            Driver::Nvcc | Driver::Hipcc => {
                flags.extend(strings(gpu::library_flags(compiler.driver)));
                allowed_libraries(context)
            }
            Driver::Go | Driver::Javac => unreachable!("no kernel is in these"),
            Driver::Rustc => {
                flags.extend(strings(&["--crate-type=cdylib", "--crate-name=kernel"]));
                flags.extend(strings(&["--cap-lints=allow", "-Cstrip=symbols"]));
                flags.push("-Clink-arg=-Wl,-z,defs".to_owned());
                let linker = Installed::find(compiler_of(&language::C))?.program;
                flags.push(format!("-Clinker={}", linker.display()));
                allowed_libraries(context)
            }
        };
        if form == Form::Annotated {
            flags.retain(|it| !it.starts_with("-Cstrip"));
            flags.push("-g".to_owned());
        }
        Ok(Self { context, tools: Installed::find(compiler)?, flags, link_flags, abi: Abi::Plain })
    }

    pub(crate) fn cached(
        &self,
        section: &str,
        key: &impl Serialize,
        make: impl FnOnce(&Scratch) -> Result<(Vec<u8>, Built)>,
    ) -> Result<(PathBuf, Built)> {
        let key =
            (key, &self.tools.identity, &self.flags, &self.link_flags, machine::cpu_identity());
        let entry = Entry::new(&self.context.home.cache, section, &key);
        let binary = entry.path().join(BINARY);
        if let Some(built) = entry.load::<Built>() {
            // An upgrade of the system can move a library.
            if binary.exists() && built.needed.iter().all(|file| file.exists()) {
                return Ok((binary, built));
            }
            let _ = fs::remove_dir_all(entry.path());
        }
        let (contents, built) = make(&Scratch::new()?)?;
        entry.store_files(&built, &[(BINARY, &contents)])?;
        Ok((binary, built))
    }

    fn compile(&self, folder: &Scratch, layout: &Layout) -> Result<Vec<u8>> {
        self.run_on(folder, layout)?;
        let path = folder.path().join(BINARY);
        fs::read(&path).map_err(Stop::io("read", &path))
    }

    fn lay_out(&self, file: &str, program: &Program, addition: &str) -> Result<Layout> {
        Layout::of(&self.context.task, program.language, file, &program.text, addition)
            .map_err(|cause| Stop::Fault(Status::BuildError, cause))
    }

    /// Gives what it printed.
    pub(crate) fn run_compiler(
        &self,
        folder: &Scratch,
        file: &str,
        program: &Program,
    ) -> Result<String> {
        self.run_on(folder, &self.lay_out(file, program, "")?)
    }

    fn run_on(&self, folder: &Scratch, layout: &Layout) -> Result<String> {
        let vector_math = format!("{}/{}", VECTOR_MATH.0, VECTOR_MATH.1);
        let declarations = Code::from(include_str!("math-vector.h"));
        for (name, text) in layout.files.iter().chain([(&vector_math, &declarations)]) {
            let path = folder.path().join(name);
            let written = fs::create_dir_all(path.parent().unwrap_or(&path))
                .and_then(|()| fs::write(&path, text));
            written.map_err(Stop::io("write", &path))?;
        }
        let mut flags = self.flags.clone();
        if let Some(edition) = &layout.edition {
            flags.retain(|it| !it.starts_with("--edition"));
            flags.push(format!("--edition={edition}"));
        }
        let arguments =
            [&flags[..], &strings(&["-o", BINARY]), &layout.arguments, &self.link_flags].concat();
        self.tools.run(self.context, folder, &self.tools.program, &arguments)
    }

    /// Gives the library and the name that it exports.
    pub(crate) fn compile_library(
        &self,
        folder: &Scratch,
        file: &str,
        program: &Program,
    ) -> Result<(Vec<u8>, String)> {
        let layout = self.lay_out(file, program, "")?;
        let binary = self.compile(folder, &layout).map_err(|stop| self.explain(stop, file))?;
        let elf = linking::parse(&binary)?;
        let flags = self.link_flags.iter().chain(&self.context.task.cflags);
        let linked = flags.filter_map(|it| it.strip_prefix("-l"));
        let runtimes =
            ["cuda", "amdhip64"].into_iter().filter(|_| matches!(self.abi, Abi::Device { .. }));
        // A name allows all that start with it, which these would make too many.
        let allowed = linked.filter(|it| !linking::is_runtime(it)).chain(runtimes);
        linking::check_libraries(&elf, &Vec::from_iter(allowed.map(str::to_owned)))?;
        let entry = &self.context.task.wrapper.as_ref().unwrap_or(program).entry;
        let names = [entry, USUAL_ENTRY];
        if let Some(name) = names.iter().find(|name| linking::exports(&elf, name)) {
            return Ok((binary, (*name).to_owned()));
        }
        let like_c = [&language::C, &language::CPP, &language::CUDA, &language::HIP];
        if like_c.contains(&program.language) {
            for name in names.iter().filter(|name| program.text.contains(**name)) {
                let pointer = format!("\nvoid *{ENTRY_POINTER} = (void *){name};\n");
                let layout = self.lay_out(file, program, &pointer)?;
                if let Some(binary) = unless_fault(self.compile(folder, &layout))? {
                    return Ok((binary, ENTRY_POINTER.to_owned()));
                }
            }
        }
        let signature =
            fairlap_task::signature(&self.context.task.with_abi(self.abi), program.language);
        let cause = format!("{file} exports no `{}`. It must define:\n{signature}", program.entry);
        Err(Stop::Fault(Status::BuildError, cause))
    }

    /// A compiler that cannot build an empty file is at fault itself.
    fn explain(&self, stop: Stop, file: &str) -> Stop {
        let Stop::Fault(status, mut output) = stop else { return stop };
        let folder = Scratch::new().map_err(Stop::from);
        if let Err(stop) =
            folder.and_then(|folder| self.compile(&folder, &Layout::alone(file, &"\n".into())))
        {
            return stop.blame(&format!("{} with the task's flags", self.tools.program.display()));
        }
        if output.contains("undefined reference") || output.contains("undefined symbol") {
            output = format!("{output}\n{}", linking::LIBRARY_HINT);
        }
        let task = &self.context.task;
        if task.wrapper.is_some() && (output.contains("wrapper.") || output.contains(WRAPPER_ENTRY))
        {
            let signature = fairlap_task::signature(task, task.reference.language);
            output = format!("{output}\nThe task's wrapper calls:\n{signature}");
        }
        Stop::Fault(status, output)
    }
}
