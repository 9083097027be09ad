//! Shows on standard error what is going on. A log gets the notes, and now and then a line of progress.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use fairlap_agent::locked;
use fairlap_judge::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::failure::Result;
use crate::output;

/// Longer ids push their own line out, and not every other.
const WIDEST_COLUMN: usize = 48;

pub(crate) fn column_width<'a>(ids: impl Iterator<Item = &'a str>) -> usize {
    ids.map(|it| it.chars().count()).max().unwrap_or(0).min(WIDEST_COLUMN)
}

/// Without a terminal, how long it may be silent, and how often it may say that it waits.
const LINE_INTERVAL: Duration = Duration::from_secs(30);

pub(crate) struct Status {
    bar: ProgressBar,
    last_line: Mutex<Instant>,
    last_wait: Mutex<Option<Instant>>,
}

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
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        Self { bar, last_line: Instant::now().into(), last_wait: None.into() }
    }

    pub(crate) fn show(&self, subject: &str, progress: Progress) {
        match progress {
            Progress::Stage(stage) => {
                self.bar.set_message(output::plain(&format!("{subject}: {stage}")));
                self.log(
                    &self.bar.message(),
                    stage.starts_with("waiting") && !stage.ends_with("other work holds"),
                );
            }
            Progress::Note(note) => self.note(note),
        }
        self.bar.tick();
    }

    /// Writes what a terminal would show, if there is none and a line is due.
    fn log(&self, stage: &str, is_a_wait: bool) {
        if !self.bar.is_hidden() {
            return;
        }
        let is_old = |moment: Instant| moment.elapsed() >= LINE_INTERVAL;
        let mut last_wait = locked(&self.last_wait);
        if is_a_wait && last_wait.is_none_or(is_old) {
            *last_wait = Some(Instant::now());
        } else if !is_old(*locked(&self.last_line)) {
            return;
        }
        let count = self
            .bar
            .length()
            .map(|all| format!("{} of {all}{}; ", self.bar.position(), self.bar.prefix()));
        let line = format!("progress: {}{stage}", count.unwrap_or_default());
        self.note(line.trim_end_matches([';', ' ']));
    }

    pub(crate) fn note(&self, text: &str) {
        *locked(&self.last_line) = Instant::now();
        self.bar.suspend(|| output::note(text));
    }

    /// Prints one item's result, as a note where standard output is kept for JSON.
    pub(crate) fn finish_item(&self, text: &str, is_note: bool) -> Result<()> {
        self.advance();
        if is_note {
            self.note(text);
            return Ok(());
        }
        self.bar.suspend(|| output::print(text))
    }

    /// Each is left out while it is 0.
    pub(crate) fn tally(&self, failed: usize, tokens: u64) {
        let parts =
            [(failed as u64, "failed"), (tokens, "tokens")].into_iter().filter(|it| it.0 > 0);
        let tally: String = parts
            .map(|(number, what)| format!(", {} {what}", output::grouped(number as f64)))
            .collect();
        if tally != self.bar.prefix() {
            self.bar.set_prefix(tally);
        }
        // The last stage may be long over.
        self.log("", false);
    }

    pub(crate) fn advance(&self) {
        self.bar.inc(1);
    }

    /// Takes steps off the total, so that they do not count towards the time left.
    pub(crate) fn skip(&self, steps: usize) {
        self.bar.dec_length(steps as u64);
    }
}
