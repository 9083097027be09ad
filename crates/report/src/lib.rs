//! Turns runs into answers. `docs/reports.md` defines each figure.

mod agreement;
mod arms;
mod board;
mod compare;
mod cost;
mod expert;
mod failures;

mod metric;
mod notes;
mod page;
mod rejudged;
mod report;
mod scores;
mod selection;
mod series;
mod study;
mod text;
mod turns;

pub use compare::{Comparison, FactorStudy};
pub use cost::{Cache, Weights};
pub use page::page;
pub use report::{Report, Wishes};
pub use scores::{Scores, Share};
pub use selection::{Condition, Grouping};
pub use study::{Scoring, Study};
pub use text::{Block, Detail, count, is_steering, markdown, rounded};

/// Of the JSON that `report` and `compare` print.
const SCHEMA: u32 = 1;
