//! What an agent is given, for a task of any kind.

use fairlap_task::{
    KERNEL_LANGUAGES, Language, PYTHON, Task, Work, module_statement, patch_statement,
    program_statement, starting_code, statement,
};

use crate::{Error, Judge, Progress, pytorch, translate};

#[derive(Clone)]
pub struct Brief {
    pub statement: String,
    pub language: &'static Language,
    /// Empty for a patch.
    pub starting_code: String,
    /// A name that every candidate holds, where one is known.
    pub entry: Option<String>,
}

impl Judge {
    /// `wish` counts only where the task takes several languages.
    pub fn brief(
        &self,
        task: &Task,
        wish: Option<&'static Language>,
        progress: &dyn Fn(Progress),
    ) -> Result<Brief, Error> {
        let language = task.language_given(wish);
        let (statement, starting_code, entry) = match &task.work {
            Work::Function(_) if !KERNEL_LANGUAGES.contains(&language) => {
                let known = KERNEL_LANGUAGES.map(|it| it.name).join(", ");
                return Err(Error::Usage(format!(
                    "a kernel cannot be written in {}; choose one of {known}",
                    language.title
                )));
            }
            Work::Function(_) => {
                let kernel = self.options.kernel_of(task).map_err(Error::Usage)?;
                let translated =
                    |language| Some(translate(task, language, &self.options).ok()?.source);
                let entry =
                    if *language == PYTHON { &kernel.python.function } else { &kernel.symbol };
                (
                    statement(task, &kernel, language, &translated),
                    starting_code(&kernel, language, &translated),
                    Some(entry.clone()),
                )
            }
            Work::Module(module) => {
                let text = self.problem(task, module, progress)?;
                let precision = self.options.precision_of(task).map_err(Error::Usage)?;
                (
                    module_statement(task, &text, precision),
                    pytorch::unchanged(&text),
                    Some("ModelNew".to_owned()),
                )
            }
            Work::Program(harness) => {
                (program_statement(task, harness), harness.baseline.clone(), None)
            }
            Work::Patch(repository) => (patch_statement(task, repository), String::new(), None),
        };
        Ok(Brief { statement, language, starting_code, entry })
    }
}
