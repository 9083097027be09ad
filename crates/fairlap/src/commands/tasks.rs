use std::collections::HashSet;

use serde_json::json;

use crate::failure::{Exit, Result};
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A suite, an id prefix, a glob or a path, then any @TAG or @one-per-family [default: all suites]
    selector: Option<String>,
    /// Print an array of objects with id, kind, title, tags and family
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
            .map(|it| json!({ "id": it.id, "kind": it.kind, "title": it.title, "tags": it.tags, "family": it.family }));
        output::print_json(&objects.collect::<Vec<_>>())?;
    } else {
        output::print(&output::table(entries.iter().map(|it| [it.id.clone(), it.title.clone()])))?;
        let families: HashSet<_> =
            entries.iter().map(|it| it.family.as_ref().unwrap_or(&it.id)).collect();
        let mut note = output::count(entries.len(), "task");
        if families.len() < entries.len() {
            let problems = output::count(families.len(), "problem");
            note += &format!(": {problems} at different sizes (@one-per-family takes one of each)");
        }
        output::note(&note);
    }
    Ok(Exit::Done)
}
