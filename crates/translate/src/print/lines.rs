//! Indents lines, and breaks the long ones.

const WIDTH: usize = 100;
/// Fortran allows a statement 255 more lines, and a broken line is at least half full.
const MOST_LINES: usize = 120;

pub(super) struct Layout {
    pub(super) indent: &'static str,
    pub(super) comment: &'static str,
    /// Ends a line whose statement goes on.
    pub(super) continuation: &'static str,
}

pub(super) struct Lines {
    layout: &'static Layout,
    pub(super) depth: usize,
    pub(super) text: String,
}

impl Lines {
    pub(super) fn new(layout: &'static Layout, depth: usize) -> Self {
        Self { layout, depth, text: String::new() }
    }

    pub(super) fn blank(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub(super) fn code(&mut self, line: &str) {
        let margin = self.layout.indent.repeat(self.depth);
        let room = WIDTH.saturating_sub(margin.len()).max(WIDTH / 2).max(line.len() / MOST_LINES);
        let (mut start, mut hang) = (0, "");
        let gaps = if line.len() > room { gaps(line) } else { Vec::new() };
        let mut ahead = &gaps[..];
        while line.len() - start + hang.len() > room {
            let end = start + room - hang.len() - self.layout.continuation.len();
            let from = ahead.partition_point(|it| it.at < start + room / 2);
            let within = &ahead[from..ahead.partition_point(|it| it.at <= end).max(from)];
            let best = within.iter().enumerate().rev().min_by_key(|it| it.1.cost);
            let best = from + best.map_or(0, |it| it.0);
            let Some(gap) = ahead.get(best) else { break };
            self.text.extend([&margin, hang, &line[start..gap.at], self.layout.continuation, "\n"]);
            (start, hang, ahead) = (gap.at + 1, "    ", &ahead[best + 1..]);
        }
        self.text.extend([&margin, hang, &line[start..], "\n"]);
    }

    /// Any text stays a comment, also for the preprocessor, which Fortran goes through too.
    pub(super) fn comment(&mut self, text: &str) {
        let text = text.replace("/*", "/ *").replace("??", "? ? ");
        let start = self.layout.indent.repeat(self.depth) + self.layout.comment;
        for paragraph in text.lines() {
            let words = paragraph.split(|it: char| it.is_whitespace() || it.is_control());
            let mut words = words.filter(|it| !it.is_empty()).peekable();
            while words.peek().is_some() {
                let mut line = start.clone();
                while let Some(word) =
                    words.next_if(|it| line == start || line.len() + it.len() < WIDTH)
                {
                    line.extend([" ", word]);
                }
                let end = if line.ends_with('\\') { ".\n" } else { "\n" };
                self.text.extend([&line, end]);
            }
        }
    }
}

/// A space at which a line may break.
struct Gap {
    at: usize,
    cost: usize,
}

/// After commas and before operators, the cheaper the less they tear apart.
fn gaps(line: &str) -> Vec<Gap> {
    let bytes = line.as_bytes();
    let (mut gaps, mut depth, mut in_string, mut is_escaped) = (Vec::new(), 0, false, false);
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth -= 1,
            b' ' if at > 0 => {
                let rank = match (bytes[at - 1], &bytes[at + 1..]) {
                    (b',' | b';', _) => 0,
                    (_, [b'?' | b':' | b'|' | b'&' | b'^' | b'.', ..]) => 1,
                    (_, [b'+' | b'-' | b'<' | b'>', b' ', ..]) => 2,
                    (_, [b'*' | b'/' | b'%', b' ', ..] | [b'"', ..]) => 3,
                    _ => continue,
                };
                gaps.push(Gap { at, cost: 4 * depth + rank });
            }
            _ => {}
        }
    }
    gaps
}
