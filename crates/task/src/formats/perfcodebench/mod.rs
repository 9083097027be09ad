//! Reads PerfCodeBench's task folders, in a checkout or on their own.

mod family;
mod instance;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use instance::{Instance, MANIFEST};

use crate::hash::hash_texts;
use crate::text::{children, file_name, file_stem};
use crate::{CUDA, Code, Error, Harness, Language, Result, Task, Work, read_code};

const TASKS_FOLDER: &str = "executable_tasks";
const HARNESS_FOLDER: &str = "harness";
const HEADER_ENDINGS: [&str; 4] = ["h", "hpp", "hh", "cuh"];

/// The task that `path` is, or those in a checkout or a folder of tasks.
pub(crate) fn folders(path: &Path) -> Vec<PathBuf> {
    let is_task = |folder: &PathBuf| folder.join(MANIFEST).is_file();
    let folder = path.parent().filter(|_| file_name(path) == MANIFEST).unwrap_or(path).to_owned();
    if is_task(&folder) {
        return vec![folder];
    }
    let tasks = Some(folder.join(TASKS_FOLDER)).filter(|it| it.is_dir()).unwrap_or(folder);
    children(&tasks).into_iter().filter(is_task).collect()
}

fn solution(folder: &Path, variant: &str, instance: &Instance) -> PathBuf {
    folder.join(variant).join(instance.solution_name())
}

/// The title, the tags and the family.
pub(crate) fn summary(folder: &Path) -> (String, Vec<String>, Option<String>) {
    let Ok(instance) = Instance::read(folder) else { return Default::default() };
    let baseline = read_code(&solution(folder, "baseline", &instance)).ok();
    (title(folder, &instance), tags(&instance), baseline.map(family::of))
}

fn title(folder: &Path, instance: &Instance) -> String {
    if instance.title.is_empty() { file_name(folder) } else { instance.title.clone() }
}

fn tags(instance: &Instance) -> Vec<String> {
    let Ok(language) = instance.language() else { return Vec::new() };
    let is_external =
        instance.build().is_ok_and(|it| it.is_some_and(|it| it.outside_paths().count() > 0));
    let device = if *language == CUDA { "gpu" } else { "cpu" };
    let needs = if is_external { "external" } else { "toolchain-only" };
    [language.name, device, needs].map(str::to_owned).into()
}

pub(crate) fn load(folder: &Path, id: &str) -> Result<Task> {
    let instance = Instance::read(folder)?;
    let in_manifest = |error: Error| error.at(folder.join(MANIFEST), None);
    let language = instance.language().map_err(in_manifest)?;
    let build = instance.build().map_err(in_manifest)?;
    if build.is_none() && language.compiler.is_some() {
        let cause = format!("`build` is skipped, but {} must be built", language.title);
        return Err(in_manifest(Error::new(cause, "give it a `command`")));
    }
    let relative =
        |file: &Path| file.strip_prefix(folder).unwrap_or(file).to_string_lossy().into_owned();
    let main = main_file(folder, language)?;
    let mut named = build.iter().flat_map(|it| &it.arguments);
    let is_other_source =
        |path: &&str| Language::of_file(Path::new(path)).is_some() && folder.join(path) != main;
    if let Some(other) = named.find_map(|it| it.strip_prefix("{task_dir}/").filter(is_other_source))
    {
        let cause = format!("`build` names {other}, but a task's only source is its main program");
        return Err(in_manifest(Error::new(
            cause,
            "move that code into the main program or a header",
        )));
    }
    let is_header = |file: &PathBuf| {
        HEADER_ENDINGS.iter().any(|it| file.extension().is_some_and(|ending| ending == *it))
    };
    let headers = [children(folder), children(&folder.join(HARNESS_FOLDER))].concat();
    let headers =
        headers.into_iter().filter(is_header).map(|it| Ok((relative(&it), read_code(&it)?)));
    let expert = Some(solution(folder, "reference", &instance)).filter(|it| it.exists());
    let above = folder.parent().unwrap_or(folder);
    let harness = Harness {
        language,
        main_path: relative(&main),
        main: read_code(&main)?,
        headers: headers.collect::<Result<IndexMap<_, _>>>()?,
        solution_name: instance.solution_name().to_owned(),
        baseline: read_code(&solution(folder, "baseline", &instance))?,
        expert: expert.map(|it| read_code(&it)).transpose()?,
        build,
        run: instance.run(),
        root: above.parent().filter(|_| above.ends_with(TASKS_FOLDER)).unwrap_or(above).to_owned(),
        correctness_rule: instance.correctness_rule.clone(),
        allowed_includes: instance.allowed_external_includes.clone(),
    };
    Ok(Task {
        id: id.to_owned(),
        title: title(folder, &instance),
        description: instance.goal.clone(),
        tags: tags(&instance),
        hint: None,
        family: Some(family::of(&harness.baseline)),
        hash: hash(&harness),
        work: Work::Program(harness.into()),
    })
}

fn main_file(folder: &Path, language: &Language) -> Result<PathBuf> {
    let place = folder.join(HARNESS_FOLDER);
    let mut files = children(&place);
    files.retain(|it| Language::of_file(it) == Some(language) && !file_name(it).starts_with('.'));
    let is_usual =
        |it: &&PathBuf| file_stem(it).replace('_', "").eq_ignore_ascii_case("benchmarkmain");
    let only = files.first().filter(|_| files.len() == 1);
    files.iter().find(is_usual).or(only).cloned().ok_or_else(|| {
        let remedy = format!("put it there as benchmark_main.{}", language.ending());
        Error::new(format!("there is no main program in {}", language.title), remedy)
            .at(place, None)
    })
}

fn hash(harness: &Harness) -> String {
    let steps = harness.build.iter().chain([&harness.run]);
    let words = steps.flat_map(|step| {
        let variables = step.environment.iter().flat_map(|(name, value)| [name, value]);
        variables.chain([&step.program]).chain(&step.arguments)
    });
    let headers = harness.headers.iter().flat_map(|(path, text)| [path.as_bytes(), text.bytes()]);
    let sources = [&harness.main, &harness.baseline].into_iter().chain(&harness.expert);
    let files = [harness.solution_name.as_bytes()].into_iter().chain(sources.map(Code::bytes));
    hash_texts(files.chain(headers).chain(words.map(String::as_bytes)))
}
