//! What an agent hands in.

use fairlap_task::{Code, Language};

#[derive(Clone, Debug)]
pub struct Candidate {
    pub language: &'static Language,
    pub source: Code,
}
