//! What an outside agent is: any command line, or a harness that a data file describes.

mod file;
mod named_files;

use std::path::Path;

use fairlap_task::listed;
use fairlap_task::text::file_stem;
use file::Harness;
pub(crate) use file::{harness_names, is_harness_file};
use named_files::NamedFiles;
use serde_json::{Value, json};

use crate::model::Model;
use crate::wire::{CHAT, RESPONSES};
use crate::{Mistake, Settings};

pub(crate) struct Outside {
    pub(crate) name: String,
    pub(crate) harness: Harness,
    /// `None` for a bare command.
    pub(crate) hash: Option<String>,
    pub(crate) files: NamedFiles,
    /// The set-up's key that names the program.
    pub(crate) key: &'static str,
}

impl Outside {
    pub(crate) fn new(
        name: &str,
        settings: &Settings,
        model: Option<&mut Model>,
        folder: &Path,
    ) -> Result<Self, Mistake> {
        if name == "command" {
            let remedy = "give it a shell line that writes the solution";
            let lack = || Mistake::new("agent", "the agent `command` needs a `command`", remedy);
            let command =
                settings.command.clone().filter(|it| !it.trim().is_empty()).ok_or_else(lack)?;
            let files = NamedFiles::of(&command, folder);
            let harness = Harness::bare(command);
            return Ok(Self { name: name.to_owned(), harness, hash: None, files, key: "command" });
        }
        let (mut harness, hash) = Harness::load(name, folder).map_err(Mistake::within("agent"))?;
        if let Some(model) = model {
            let speaks = |provider: &str| harness.providers.iter().any(|it| it == provider);
            if model.provider.name == CHAT.name && !speaks(CHAT.name) && speaks(RESPONSES.name) {
                model.provider = &RESPONSES;
            } else if !speaks(model.provider.name) {
                let remedy = format!(
                    "give it a model of {}; a `base_url` may lead to any server that has that format",
                    listed(&harness.providers)
                );
                let cause = format!("`{name}` does not speak the format `{}`", model.provider.name);
                return Err(Mistake::new("model", cause, remedy));
            }
        }
        let program = settings.program.as_ref().unwrap_or(&harness.program);
        harness.program =
            if program.components().count() > 1 { folder.join(program) } else { program.clone() };
        let name = file_stem(name.as_ref());
        let key = if settings.program.is_some() { "program" } else { "agent" };
        Ok(Self { name, harness, hash: Some(hash), files: NamedFiles::default(), key })
    }

    pub(crate) fn definition(&self) -> Value {
        match &self.hash {
            Some(hash) => json!({ "harness_hash": hash }),
            None => json!({ "command": self.harness.command, "files": self.files.hashes() }),
        }
    }
}
