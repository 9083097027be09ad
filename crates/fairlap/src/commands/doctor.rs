use console::style;
use fairlap_judge::Home;
use fairlap_judge::doctor::{Observation, examine};

use crate::failure::{Exit, Result};
use crate::output::{self, plain};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Print an array of objects with topic, name, detail and remedy
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result {
    let observations = examine(&Home::from_environment()?);
    if arguments.json {
        return output::print_json(&observations).map(|()| Exit::Done);
    }
    let width = observations.iter().map(|it| it.name.len()).max().unwrap_or(0);
    let mut text = String::new();
    for group in observations.chunk_by(|one, other| one.topic == other.topic) {
        text += &format!("{}\n", style(group[0].topic).bold());
        for Observation { name, detail, remedy, .. } in group {
            let mark = if remedy.is_some() { style("!").yellow() } else { style("✓").green() };
            text += &format!("  {mark} {name:width$}  {}\n", plain(detail));
            if let Some(remedy) = remedy {
                text += &format!("    {:width$}  → {}\n", "", plain(remedy));
            }
        }
        text += "\n";
    }
    output::finish(&text)
}
