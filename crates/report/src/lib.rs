//! Turns runs into answers. `docs/guides/reports.md` says what counts.

mod agreement;
mod arms;
mod board;
mod cohorts;
mod compare;
mod cost;
mod expert;
mod failures;
mod metric;
mod notes;
mod page;
mod paper;
mod pilot;
mod rejudged;
mod report;
mod rows;
mod scores;
mod sections;
mod selection;
mod series;
mod study;
mod text;
mod turns;

pub use compare::{Comparison, FactorStudy};
pub use cost::{Cache, Weights};
pub use failures::Tally;
pub use notes::wasted;
pub use page::{Forest, page};
pub use paper::{Chart, Paper, Plot};
pub use pilot::{Detectable, Pilot, TrialCost};
pub use report::{Report, ReportOptions};
pub use scores::{Scores, Share};
pub use sections::Detail;
pub use selection::{Condition, Grouping};
pub use series::Figure;
pub use study::{Scoring, Study};
pub use text::{Block, count, grouped, is_terminal_control, markdown};

/// Of the JSON that `report` and `compare` print.
const SCHEMA: u32 = 1;
