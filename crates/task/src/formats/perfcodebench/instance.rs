//! `instance.json`: what a task says about itself, and how it is built and run.

use std::path::Path;

use serde::Deserialize;

use crate::{CPP, Error, Language, Result, Step, read_text};

pub(super) const MANIFEST: &str = "instance.json";
const OUTPUT: &str = "{build_dir}/bench";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Instance {
    pub(super) title: String,
    pub(super) goal: String,
    pub(super) correctness_rule: String,
    pub(super) allowed_external_includes: Vec<String>,
    solution_filename: Option<String>,
    build: Build,
    run: Run,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Build {
    skip: bool,
    copy_sources_to_build: Vec<String>,
    command: Option<Vec<String>>,
    compiler: Option<String>,
    cxxflags: Vec<String>,
    sources: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Run {
    argv: Vec<String>,
}

impl Instance {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let file = folder.join(MANIFEST);
        serde_json::from_str(&read_text(&file)?).map_err(|error| {
            let cause = error.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            Error::new(cause, "correct this JSON, or check the file out again")
                .at(&file, error.line())
        })
    }

    pub(super) fn solution_name(&self) -> &str {
        self.solution_filename.as_deref().unwrap_or("solution.cpp")
    }

    pub(super) fn language(&self) -> Result<&'static Language> {
        let name = self.solution_name();
        let language = Language::of_file(Path::new(name)).filter(|it| it.is_for_programs());
        language.filter(|_| !name.contains('/')).ok_or_else(|| {
            let remedy = "name one file that ends in .c, .cpp, .cu, .go, .java or .py";
            Error::new(format!("`solution_filename` is `{name}`"), remedy)
        })
    }

    pub(super) fn build(&self) -> Result<Option<Step>> {
        let Build { skip, copy_sources_to_build, command, compiler, cxxflags, sources } =
            &self.build;
        if *skip {
            return Ok(None);
        }
        let listed = || {
            let compiler = compiler.as_deref().or(CPP.compiler.as_ref().map(|it| it.program))?;
            let words = [&[compiler.into()], &cxxflags[..], sources, &["-o".into(), OUTPUT.into()]];
            (!sources.is_empty()).then(|| words.concat())
        };
        let remedy = "give it `command`, or `compiler` and `sources`, or `\"skip\": true`";
        // A copy is built where its original lies.
        let original = |word: String| {
            let copy = word.strip_prefix("{build_dir}/");
            let is_copied = |it: &&String| copy.is_some_and(|copy| Path::new(it).ends_with(copy));
            copy_sources_to_build.iter().find(is_copied).cloned().unwrap_or(word)
        };
        let words = command.clone().or_else(listed).unwrap_or_default();
        let step = Step::of(&words.into_iter().map(original).collect::<Vec<_>>());
        step.map(Some).ok_or_else(|| Error::new("`build` does not say how to build", remedy))
    }

    pub(super) fn run(&self) -> Step {
        Step::of(&self.run.argv)
            .unwrap_or_else(|| Step { program: OUTPUT.into(), ..Step::default() })
    }
}
