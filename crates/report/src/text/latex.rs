//! A LaTeX table, in which names stay text. It needs the package booktabs alone.

use itertools::Itertools;

use super::is_terminal_control;

/// A longer name wraps.
const WIDEST_NAME: usize = 24;

pub(crate) struct LatexTable {
    pub(crate) caption: String,
    /// The first column has names, and the others numbers.
    pub(crate) head: Vec<String>,
    pub(crate) lines: Vec<Line>,
}

pub(crate) enum Line {
    /// Across all columns.
    Title(String),
    /// Each cell, and what stands below it in small type.
    Cells(Vec<(String, String)>),
}

impl LatexTable {
    /// The notes are comments, for the author to weigh.
    pub(crate) fn with_notes<'a>(&self, notes: impl IntoIterator<Item = &'a String>) -> String {
        let comment = |note: &String| {
            format!("% {}\n", note.replace(is_terminal_control, " ").replace("^^", "^ ^"))
        };
        String::from_iter(notes.into_iter().map(comment)) + &self.text()
    }

    fn text(&self) -> String {
        let is_wide = |line: &Line| matches!(line, Line::Cells(cells) if cells[0].0.chars().count() > WIDEST_NAME);
        let wraps = self.lines.iter().any(is_wide);
        let stacked = |(main, small): &(String, String)| match small.is_empty() {
            true => escaped(main),
            false => format!(
                r"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{}\\[-2pt]{{\scriptsize {}}}\end{{tabular}}",
                escaped(main),
                escaped(small)
            ),
        };
        let line = |(index, line): (usize, &Line)| match line {
            Line::Title(title) => {
                let rule = if index > 0 { "\\midrule\n" } else { "" };
                let column =
                    if title.chars().count() > 3 * WIDEST_NAME { r"p{0.8\linewidth}" } else { "l" };
                format!(
                    "{rule}\\multicolumn{{{}}}{{@{{}}{column}}}{{\\emph{{{}}}}} \\\\\n",
                    self.head.len(),
                    escaped(title)
                )
            }
            Line::Cells(cells) => {
                let start = if wraps { r"\raggedright " } else { "" };
                let gap = if cells.iter().any(|it| !it.1.is_empty()) {
                    r" \addlinespace[2pt]"
                } else {
                    ""
                };
                format!("{start}{} \\\\{gap}\n", cells.iter().map(stacked).join(" & "))
            }
        };
        format!(
            "% Needs \\usepackage{{booktabs}}.\n\\begin{{table*}}[t]\n\\centering\\small\\setlength{{\\tabcolsep}}{{4pt}}\n\\caption{{{}}}\n\\medskip\n\
             \\begin{{tabular}}{{@{{}}{}{}@{{}}}}\n\\toprule\n{} \\\\\n\\midrule\n{}\\bottomrule\n\\end{{tabular}}\n\\end{{table*}}\n",
            escaped(&self.caption),
            if wraps { r"p{0.25\linewidth}" } else { "l" },
            "r".repeat(self.head.len() - 1),
            self.head.iter().map(|it| escaped(it)).join(" & "),
            String::from_iter(self.lines.iter().enumerate().map(line)),
        )
    }
}

fn escaped(text: &str) -> String {
    let escape = |(letter, next): (char, char)| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        '\\' => r"\textbackslash{}".to_owned(),
        '~' => r"\textasciitilde{}".to_owned(),
        '^' => r"\textasciicircum{}".to_owned(),
        '<' => r"\textless{}".to_owned(),
        '>' => r"\textgreater{}".to_owned(),
        '|' => r"\textbar{}".to_owned(),
        '`' => r"\textasciigrave{}".to_owned(),
        '"' => r"\texttt{\char34}".to_owned(),
        '/' => r"/\allowbreak{}".to_owned(),
        '×' => r"$\times$".to_owned(),
        '∞' => r"$\infty$".to_owned(),
        '–' => "--".to_owned(),
        // The first three could be read as part of the last line's `\\`, and the others would join into one sign.
        '[' | '*' | '(' if letter != '(' || !next.is_ascii_digit() => format!("{{{letter}}}"),
        '-' | '\'' | ',' if next == letter => format!("{letter}{{}}"),
        _ if is_terminal_control(letter) => " ".to_owned(),
        _ => letter.to_string(),
    };
    text.chars().chain([' ']).tuple_windows().map(escape).collect()
}
