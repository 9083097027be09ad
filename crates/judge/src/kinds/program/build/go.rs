//! Go: the compiler and the linker that `go build` would run, on a standard library built once.
//!
//! `go build` itself needs a cache that it can write to, through which candidates could reach each other.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fairlap_engine::{Entry, Result, Stop};
use fairlap_sandbox::Scratch;
use fairlap_task::Code;

use super::builder::{BUILD, Builder, Executable, Host, Toolchain, word};
use crate::kinds::program::harness::entry_name;
use crate::toolchain::{Author, ask, strings};

const PACKAGE: &str = "fairlap/harness";
const SETTINGS: [(&str, &str); 4] =
    [("CGO_ENABLED", "0"), ("GOTOOLCHAIN", "local"), ("GOFLAGS", ""), ("GOENV", "off")];

pub(super) struct Go;

struct Tools {
    programs: PathBuf,
    standard_library: PathBuf,
}

impl Tools {
    fn find(builder: &Builder) -> Result<Self> {
        let is_unknown =
            |it: &&String| it.starts_with('-') && !["-o", "-trimpath"].contains(&&it[..]);
        if let Some(flag) = builder.recipe().find(is_unknown) {
            return Err(Stop::Unsupported(format!(
                "fairlap cannot pass `{flag}` to `go build`; take it out of the task's recipe"
            )));
        }
        let entry = Entry::new(&builder.context.home.cache, "go", &builder.tools.identity);
        let programs =
            entry.load().map_or_else(|| Self::export_standard_library(builder, &entry), Ok)?;
        Ok(Self { programs, standard_library: entry.path().to_owned() })
    }

    /// Only Go's own code is built here, so it needs no sandbox. Gives the folder of Go's tools.
    fn export_standard_library(builder: &Builder, entry: &Entry) -> Result<PathBuf> {
        builder.context.stage("building Go's standard library, once");
        let folder = Scratch::new()?;
        let go = |arguments: &[&str]| {
            let mut command = Command::new(&builder.tools.program);
            command.args(arguments).current_dir(folder.path());
            command.env("GOCACHE", folder.path().join("cache")).envs(SETTINGS);
            ask(&mut command)
                .map_err(|cause| Stop::Unsupported(format!("`go {}` fails: {cause}", arguments[0])))
        };
        let listing = go(&["list", "-export", "-f", "{{.ImportPath}} {{.Export}}", "std"])?;
        let archives =
            listing.lines().filter_map(|it| it.split_once(' ')).filter(|it| !it.1.is_empty());
        let read = |(package, file)| {
            Ok((format!("{package}.a"), fs::read(file).map_err(Stop::io("read", Path::new(file)))?))
        };
        let archives: Vec<_> = archives.map(read).collect::<Result<_>>()?;
        let programs = PathBuf::from(go(&["env", "GOTOOLDIR"])?);
        entry.store_files(&programs, &archives)?;
        entry.trim_section(2);
        Ok(programs)
    }

    /// `flag` is how the tool takes a folder of packages.
    fn run(
        &self,
        builder: &Builder,
        folder: &Scratch,
        (tool, flag): (&str, &str),
        arguments: &[&str],
        host: Option<&Path>,
    ) -> Result<()> {
        let packages: Vec<_> = [&*self.standard_library].into_iter().chain(host).collect();
        let searched = packages.iter().flat_map(|it| [flag.to_owned(), word(it)]);
        let arguments: Vec<_> = searched.chain(strings(arguments)).collect();
        let readable = [&packages[..], &[&self.programs]].concat();
        builder.run_tool(folder, &self.programs.join(tool), &arguments, &readable)
    }
}

const COMPILE: (&str, &str) = ("compile", "-I");
const LINK: (&str, &str) = ("link", "-L");

impl Toolchain for Go {
    fn build_host(&self, builder: &Builder, text: &Code, has_gate: bool) -> Result<PathBuf> {
        let (tools, main) = (Tools::find(builder)?, builder.main_path());
        builder.cached(Author::Task, &has_gate, &[(&main, text)], |folder| {
            if !has_gate {
                return Ok(());
            }
            let archive = folder.path().join(format!("{BUILD}/{PACKAGE}.a"));
            fs::create_dir_all(archive.parent().unwrap_or(&archive))
                .map_err(Stop::io("make", &archive))?;
            let arguments = ["-p", PACKAGE, "-complete", "-pack", "-o", &word(&archive), &main];
            tools.run(builder, folder, COMPILE, &arguments, None)
        })
    }

    fn link(
        &self,
        builder: &Builder,
        host: &Host,
        solution: &Code,
        author: Author,
    ) -> Result<Executable> {
        let (tools, main, source) =
            (Tools::find(builder)?, builder.main_path(), builder.solution_path());
        let entry = entry_name(builder.task).filter(|_| host.has_gate);
        let resume = entry.map(|it| format!("package main\nimport fairlap \"{PACKAGE}\"\nfunc main() {{ fairlap.Resume({it}) }}\n"));
        let resume = resume.map(Code::from);
        // The directive could set another package's variables, and so run code before the gate.
        let solution = solution
            .edited(solution.match_indices("//go:linkname").map(|(at, _)| (at..at + 2, "// ")));
        let files = [(&main[..], resume.as_ref().unwrap_or(&host.text)), (&source, &solution)];
        let output = builder.recipe().skip_while(|it| *it != "-o").nth(1);
        let output = output.map(|it| builder.places().fill(it)).unwrap_or_default();
        let packages = host.has_gate.then_some(&*host.folder);
        let folder = builder.cached(author, &host.folder, &files, |folder| {
            let arguments = ["-p", "main", "-complete", "-pack", "-o", "main.a", &main, &source];
            tools.run(builder, folder, COMPILE, &arguments, packages)?;
            tools.run(builder, folder, LINK, &["-w", "-o", &output, "main.a"], packages)
        })?;
        Ok(builder.executable([&folder; 3], None))
    }
}
