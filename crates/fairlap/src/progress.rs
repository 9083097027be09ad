//! Shows on standard error what is going on. A log gets the notes alone.

use fairlap_judge::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::failure::Result;
use crate::output;

/// Longer ids push their own line out, and not every other.
const WIDEST_COLUMN: usize = 48;

pub(crate) fn column_width<'a>(ids: impl Iterator<Item = &'a str>) -> usize {
    ids.map(|it| it.chars().count()).max().unwrap_or(0).min(WIDEST_COLUMN)
}

pub(crate) struct Status(ProgressBar);

impl Status {
    pub(crate) fn line() -> Self {
        Self::new(ProgressBar::no_length(), "{spinner:.cyan} {wide_msg}")
    }

    pub(crate) fn counting(total: usize) -> Self {
        let template = "{bar:24.cyan/dim} {pos}/{len}{prefix}, {eta} left  {wide_msg}";
        Self::new(ProgressBar::new(total as u64), template)
    }

    /// It redraws only when told something: a ticking thread would run beside the timed calls.
    fn new(bar: ProgressBar, template: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        Self(bar.with_style(style).with_finish(ProgressFinish::AndClear))
    }

    pub(crate) fn show(&self, subject: &str, progress: Progress) {
        match progress {
            Progress::Stage(stage) => {
                self.0.set_message(output::plain(&format!("{subject}: {stage}")))
            }
            Progress::Note(note) => self.note(note),
        }
        self.0.tick();
    }

    pub(crate) fn note(&self, text: &str) {
        self.0.suspend(|| output::note(text));
    }

    /// Prints one item's result, as a note where standard output is kept for JSON.
    pub(crate) fn finish_item(&self, text: &str, is_note: bool) -> Result<()> {
        self.advance();
        if is_note {
            self.note(text);
            return Ok(());
        }
        self.0.suspend(|| output::print(text))
    }

    /// Each is left out while it is 0.
    pub(crate) fn tally(&self, failed: usize, tokens: u64) {
        let parts =
            [(failed as u64, "failed"), (tokens, "tokens")].into_iter().filter(|it| it.0 > 0);
        let tally: String = parts
            .map(|(number, what)| format!(", {} {what}", output::grouped(number as f64)))
            .collect();
        if tally != self.0.prefix() {
            self.0.set_prefix(tally);
        }
    }

    pub(crate) fn advance(&self) {
        self.0.inc(1);
    }

    /// Takes steps off the total, so that they do not count towards the time left.
    pub(crate) fn skip(&self, steps: usize) {
        self.0.dec_length(steps as u64);
    }
}
