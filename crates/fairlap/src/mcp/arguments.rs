//! The tools, as a client is told of them. An agent gets no option that would weaken a verdict.

use rmcp::model::{Tool, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Listing {
    /// A suite, an id prefix or a glob, then any @TAG. By default, all tasks.
    pub(super) selector: Option<String>,
    /// How many tasks to skip, for the next part of a long list.
    #[serde(default)]
    pub(super) offset: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Question {
    /// An id from list_tasks.
    pub(super) task: String,
    /// Where the task leaves a choice: c, cpp, fortran, rust or python.
    pub(super) language: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Solution {
    /// An id from list_tasks.
    pub(super) task: String,
    /// The whole source file, or for a patch task the diff.
    pub(super) source: String,
    /// By default, the one that show names when it is given none.
    pub(super) language: Option<String>,
}

pub(crate) fn tools(keeps_submissions: bool) -> Vec<Tool> {
    let mut submit = tool::<Solution>(
        "submit",
        "Hands a solution in, and gives its final verdict, with any hidden tests.",
    );
    submit.annotations = submit.annotations.map(|it| it.read_only(!keeps_submissions));
    vec![
        tool::<Listing>("list_tasks", "Lists the tasks, with their ids and titles."),
        tool::<Question>("show", "Gives a task's statement, signature and starting code."),
        tool::<Solution>(
            "check",
            "Builds a solution, checks it on secret inputs, and times it against the baseline.",
        ),
        tool::<Solution>("profile", fairlap_judge::Tool::Profile.purpose()),
        submit,
    ]
}

fn tool<T: JsonSchema>(name: &'static str, purpose: &'static str) -> Tool {
    let mut schema = SchemaSettings::draft2020_12().into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    let annotations = ToolAnnotations::new().read_only(true).open_world(false);
    Tool::new(name, purpose, schema.as_object().cloned().unwrap_or_default()).annotate(annotations)
}
