//! GitHub's Markdown, in which names stay text.

use itertools::Itertools;

use super::{Block, is_terminal_control};

pub fn markdown(blocks: &[Block]) -> String {
    let line =
        |cells: &[String]| format!("| {} |\n", cells.iter().map(|it| escaped(it)).join(" | "));
    let mut text = String::new();
    for (index, block) in blocks.iter().enumerate() {
        text += &match block {
            Block::Heading(title) => format!("### {}\n", escaped(title)),
            Block::Table(rows) => {
                let rule = format!("|{}\n", " --- |".repeat(rows[0].len()));
                line(&rows[0]) + &rule + &rows[1..].iter().map(|it| line(it)).collect::<String>()
            }
            Block::Note(note) => format!("- {}\n", escaped(note)),
            Block::Conclusion(sentence) => format!("> {}\n", escaped(sentence)),
        };
        if !matches!((block, blocks.get(index + 1)), (Block::Note(_), Some(Block::Note(_)))) {
            text.push('\n');
        }
    }
    text
}

fn escaped(text: &str) -> String {
    let characters: Vec<_> = text.chars().collect();
    let is_letter = |at: Option<usize>| {
        at.and_then(|it| characters.get(it)).is_some_and(|it| it.is_alphanumeric())
    };
    let escape = |(index, &it): (usize, &char)| match it {
        '_' if is_letter(index.checked_sub(1)) && is_letter(Some(index + 1)) => it.to_string(),
        // GitHub would notify whoever has that name, whatever is escaped.
        '@' if !is_letter(index.checked_sub(1)) => "@&#8203;".to_owned(),
        '.' if characters[..index].ends_with(&['w'; 3]) => "\\.".to_owned(),
        ':' if characters.get(index + 1) == Some(&'/') => "\\:".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '#' | '$' => {
            format!("\\{it}")
        }
        _ if is_terminal_control(it) => " ".to_owned(),
        _ => it.to_string(),
    };
    characters.iter().enumerate().map(escape).collect()
}
