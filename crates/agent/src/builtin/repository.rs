//! Shows a repository to a model that has no shell.

use std::fs;

use fairlap_judge::AgentCommand;
use fairlap_task::fenced;

use crate::Result;
use crate::session::Session;

const MOST_BYTES: u64 = 120_000;
const MOST_NAMES: usize = 500;

/// Files that the statement names come first, then the smallest.
pub(super) fn show(session: &Session) -> Result<String> {
    let workplace = session.workplace()?;
    let agent_command = AgentCommand {
        line: "git ls-files -z 2>/dev/null",
        variables: &[],
        port: 0,
        kept_bytes: 16 << 20,
        deadline: &**session.meter,
    };
    let (listing, statement) = (workplace.run(&agent_command)?.text(), &session.brief.statement);
    let size = |name: &str| {
        let facts = fs::symlink_metadata(workplace.folder.join(name)).ok()?;
        facts.is_file().then_some(facts.len())
    };
    let mut files: Vec<_> =
        listing.split('\0').filter_map(|name| Some((name, size(name)?))).collect();
    files.sort_by_key(|&(name, size)| {
        (!statement.contains(name.rsplit('/').next().unwrap_or(name)), size)
    });

    let (mut shown, mut others, mut left) = (Vec::new(), Vec::new(), MOST_BYTES);
    for (name, size) in files {
        match (size <= left).then(|| fs::read_to_string(workplace.folder.join(name))) {
            Some(Ok(text)) if !text.contains('\0') => {
                left -= size;
                shown.push(format!("`{name}`:\n\n{}", fenced(&text, "")));
            }
            _ => others.push(name),
        }
    }
    shown.sort();
    others.truncate(MOST_NAMES);
    if !others.is_empty() {
        shown.push(format!("Not shown: {}", fairlap_task::listed(others)));
    }
    Ok(shown.join("\n\n"))
}
