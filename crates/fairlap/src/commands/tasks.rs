use std::collections::HashSet;
use std::path::PathBuf;

use fairlap_task::Language;

use crate::failure::{Exit, Result};
use crate::judge_flags::parse_language;
use crate::{harbor, output};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A suite, an id prefix, a glob or a path, then any @TAG or @one-per-family [default: all suites]
    selector: Option<String>,
    /// Print an array of objects with id, kind, title, tags and family
    #[arg(long)]
    json: bool,
    /// Write a task folder in this format for each, with fairlap as its verifier
    #[arg(long, value_name = "FORMAT", value_parser = ["harbor"], conflicts_with = "json")]
    export: Option<String>,
    /// The folder to export to, which must be new or empty [default: harbor-tasks]
    #[arg(long, value_name = "DIR", requires = "export")]
    out: Option<PathBuf>,
    /// The language to ask for, where an exported task leaves a choice
    #[arg(long, value_parser = parse_language, requires = "export")]
    lang: Option<&'static Language>,
}

pub(crate) fn run(arguments: &Arguments) -> Result {
    let catalog = super::catalog()?;
    let entries = match &arguments.selector {
        Some(selector) => catalog.select(selector)?,
        None => catalog.all(),
    };
    if arguments.export.is_some() {
        let out = arguments.out.as_deref().unwrap_or("harbor-tasks".as_ref());
        super::make_empty_folder(out)?;
        return harbor::export(&entries, arguments.lang, out);
    } else if arguments.json {
        output::print_json(&entries)?;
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
