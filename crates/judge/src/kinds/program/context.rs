//! What the steps of a program's verdict share.

use std::rc::Rc;

use fairlap_task::Harness;

use crate::transports::device::Accelerator;

pub(super) type Context<'a> = fairlap_engine::Context<'a, Setting<'a>>;

#[derive(Clone)]
pub(super) struct Setting<'a> {
    pub(super) harness: &'a Harness,
    pub(super) gpu: Option<Rc<Accelerator>>,
}
