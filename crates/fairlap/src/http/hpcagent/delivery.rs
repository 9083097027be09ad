//! Makes one source file of what HPCAgent-Bench's agents send.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::Path;

use fairlap_task::{C, CPP, Code, FORTRAN, Language, read_code};
use itertools::Itertools;
use rustix::fs::{Mode, OFlags};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::service::{Refusal, Result};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Delivery {
    source: Option<String>,
    /// In place of `source`: a file in the judge's `--shared` folder.
    source_file: Option<String>,
    /// Refused: the judge builds what it times.
    library: Option<String>,
    /// `-D` counts. Libraries are those that the judge allows.
    build: Option<Vec<String>>,
    workspace_bytes: Option<Workspace>,
    /// For CUDA and HIP: the kernels, which are put before `source`.
    device_source: Option<String>,
    requests: Option<Requests>,
    /// How the arrays are dealt out to ranks.
    distribution: Option<serde_json::Map<String, serde_json::Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Requests {
    #[serde(default)]
    operations: Vec<Operation>,
}

/// Casts and other layouts are refused, since code that asks for them would misread its arrays.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Operation {
    Format { to: String },
}

/// Bytes, or an expression over the sizes.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a number of bytes, or an expression")]
enum Workspace {
    Bytes(u64),
    Expression(String),
}

impl Delivery {
    pub(super) fn sparse_format(&self) -> Result<Option<&str>> {
        let operations = self.requests.iter().flat_map(|requests| &requests.operations);
        let formats = operations.map(|Operation::Format { to }| to.as_str()).unique();
        formats.at_most_one().map_err(|_| bad("all sparse arrays must ask for the same format"))
    }

    pub(super) fn source(self, language: &Language, shared: Option<&Path>) -> Result<Code> {
        let source = match (self.source, self.source_file, self.library) {
            (Some(source), None, None) => language.tidy(&source),
            (None, Some(file), None) => read_shared(&file, shared)?,
            (None, None, Some(_)) => {
                return Err(bad("this judge takes no `library`; send its `source`"));
            }
            _ => return Err(bad("give either `source` or `source_file`")),
        };
        let one_line = |text: &str| text.replace(['\n', '\r'], " ");
        let mut head = self.device_source.map(|text| text + "\n#line 1\n").unwrap_or_default();
        if [&C, &CPP, &FORTRAN].contains(&language) {
            for definition in self.build.iter().flatten().filter_map(|it| it.strip_prefix("-D")) {
                let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
                head += &format!("#define {} {}\n#line 1\n", one_line(name), one_line(value));
            }
        }
        let mut tail = String::new();
        let mark = match language {
            it if *it == FORTRAN => "!",
            it if it.compiler.is_none() => "#",
            _ => "//",
        };
        if let Some(distribution) = self.distribution {
            tail += &format!("\n{mark} distribution = {}\n", serde_json::Value::from(distribution));
        }
        if let Some(workspace) = self.workspace_bytes {
            let bytes = match workspace {
                Workspace::Bytes(bytes) => bytes.to_string(),
                Workspace::Expression(text) => one_line(&text),
            };
            tail += &format!("\n{mark} workspace_bytes = {bytes}\n");
        }
        Ok(source.between(&head, &tail))
    }
}

fn bad(message: &str) -> Refusal {
    Refusal::BadInput(message.to_owned())
}

/// The agent can change that folder at any time, so it is the open file whose place is checked.
fn read_shared(name: &str, shared: Option<&Path>) -> Result<Code> {
    let remedy = "this judge reads no files; send `source`, or start it with --shared DIR";
    let shared = shared.ok_or_else(|| bad(remedy))?;
    let read = || {
        let file =
            rustix::fs::open(shared.join(name), OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        let file = File::from(file.ok()?);
        let held = format!("/proc/self/fd/{}", file.as_raw_fd());
        let is_inside = fs::read_link(&held).ok()?.starts_with(shared);
        (is_inside && file.metadata().ok()?.is_file()).then(|| read_code(held.as_ref()).ok())?
    };
    read().ok_or_else(|| bad(&format!("`source_file` must be a text file in {}", shared.display())))
}
