//! What an agent is given, for a task of any kind.

use fairlap_task::{
    Language, PYTHON, Task, Work, module_statement, patch_statement, program_statement,
    starting_code, statement,
};

use crate::{Device, Error, Judge, Progress, placement, pytorch, translate};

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
        let language = self.options.language_for(task, wish);
        let (statement, starting_code, entry) = match &task.work {
            Work::Function(_) => {
                let kernel = self.options.kernel_of(task).map_err(Error::Usage)?;
                if let Some(cause) = placement::objection(&kernel, language, &self.options) {
                    return Err(Error::Usage(cause));
                }
                let kernel = kernel.with_abi(self.options.abi_for(language));
                let translated =
                    |language| Some(translate(task, language, &self.options).ok()?.source);
                let entry =
                    if *language == PYTHON { &kernel.python.function } else { &kernel.symbol };
                (
                    statement(
                        task,
                        &kernel,
                        language,
                        &translated,
                        self.options.ranks.unwrap_or(1),
                    ),
                    starting_code(&kernel, language, &translated),
                    Some(entry.clone()),
                )
            }
            Work::Module(module) => {
                let text = self.problem(task, module, progress)?;
                let precision = self.options.precision_of(task).map_err(Error::Usage)?;
                (
                    module_statement(task, &text, precision, self.options.device == Device::Cuda),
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
