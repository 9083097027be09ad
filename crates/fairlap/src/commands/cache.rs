use fairlap_judge::{Cache, Home, Section};
use indicatif::BinaryBytes;
use serde_json::json;

use crate::failure::{Exit, Result};
use crate::output::{self, grouped, plain, table};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the folder, the limit, and each section's name, entries and bytes
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Remove all builds and prepared tasks. The findings of audits stay
    Clear,
}

pub(crate) fn run(arguments: &Arguments) -> Result {
    let cache = Cache::open(&Home::from_environment()?)?;
    let (sections, folder) = (cache.sections(), cache.folder.to_string_lossy());
    let total = BinaryBytes(sections.iter().map(|it| it.bytes).sum());
    if arguments.action.is_some() {
        cache.clear()?;
        return output::finish(&format!("Removed {total} from {}.", plain(&folder)));
    }
    if arguments.json {
        let all = json!({ "folder": folder, "limit": cache.limit, "sections": sections });
        return output::print_json(&all).map(|()| Exit::Done);
    }
    let row = |Section { name, entries, bytes }: &Section| {
        [name.clone(), grouped(*entries as f64), BinaryBytes(*bytes).to_string()]
    };
    let heading = ["section", "entries", "size"].map(str::to_owned);
    let rows = table([heading].into_iter().chain(sections.iter().map(row)));
    let rows = if sections.is_empty() { "" } else { &rows };
    output::finish(&format!(
        "{} holds {total} of {}.\n\n{rows}",
        plain(&folder),
        BinaryBytes(cache.limit)
    ))
}
