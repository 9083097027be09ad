use serde_json::json;

use crate::failure::{Exit, Result};
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A suite, an id prefix, a glob, SUITE@TAG or a path [default: all suites]
    selector: Option<String>,
    /// Print an array of objects with id, kind, title and tags
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result {
    let catalog = super::catalog()?;
    let entries = match &arguments.selector {
        Some(selector) => catalog.select(selector)?,
        None => catalog.all(),
    };
    if arguments.json {
        let objects = entries
            .iter()
            .map(|it| json!({ "id": it.id, "kind": it.kind, "title": it.title, "tags": it.tags }));
        output::print_json(&objects.collect::<Vec<_>>())?;
    } else {
        output::print(&output::table(entries.iter().map(|it| [it.id.clone(), it.title.clone()])))?;
        output::note(&output::count(entries.len(), "task"));
    }
    Ok(Exit::Done)
}
