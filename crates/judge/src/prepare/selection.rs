//! Picks the baseline: the fastest contender that agrees with the reference.

use fairlap_task::{Bindings, SizeSpace};

use super::race::{Finish, race};
use super::{Prepared, Preparer, ladder, requested};
use crate::baseline::{self, Contender, Lineup};
use crate::context::Context;
use crate::inputs::{Family, Inputs, Variation};
use crate::oracle::{Oracle, StandIn};
use crate::stop::{Result, Stop, or_reason, unless_fault};
use crate::toolchain::Runnable;
use crate::{Origin, Parallelizer, Progress, translation};

pub(crate) struct Selection<'a> {
    context: &'a Context<'a>,
    reference: &'a Runnable,
    stand_in: &'a StandIn,
    /// The leader comes first.
    field: Vec<Entrant<'a>>,
    /// Why the others are out.
    dropped: Vec<String>,
}

struct Entrant<'a> {
    /// Its place in the lineup.
    index: usize,
    contender: &'a Contender,
    /// `None` for the reference.
    built: Option<Runnable>,
    is_vetted: bool,
}

impl<'a> Selection<'a> {
    pub(crate) fn new(
        context: &'a Context,
        lineup: &'a Lineup,
        reference: &'a Runnable,
        stand_in: &'a StandIn,
    ) -> Result<Self> {
        let mut selection = Self {
            context,
            reference,
            stand_in,
            field: Vec::new(),
            dropped: lineup.absent.clone(),
        };
        for (index, contender) in lineup.contenders.iter().enumerate() {
            let built =
                match (!contender.is_reference).then(|| contender.build(context)).transpose() {
                    // The task's own code is the author's to mend.
                    Err(stop) if lineup.contenders.len() == 1 && !contender.is_derived() => {
                        return Err(stop.blame("building the baseline"));
                    }
                    built => or_reason(built)?,
                };
            match built {
                Ok(built) => selection.field.push(Entrant {
                    index,
                    contender,
                    built,
                    is_vetted: !contender.is_derived(),
                }),
                Err(reason) => {
                    selection.note_dropped(contender, &format!("it does not build: {reason}"))
                }
            }
        }
        Ok(selection)
    }

    pub(crate) fn prepare(mut self) -> Result<Prepared> {
        let requested = requested(self.context)?;
        loop {
            let timed = self.settle(requested.as_ref(), ladder(&self.context.kernel))?;
            let Entrant { index, contender, .. } = self.field[0];
            (self.context.progress)(Progress::Stage("preparing the task (once)"));
            let may_fail =
                !contender.is_reference && (contender.is_derived() || self.field.len() > 1);
            let outcome = self.preparer()?.prepare(timed, index, contender.record());
            match outcome {
                Err(Stop::JudgeError(reason) | Stop::Fault(_, reason)) if may_fail => {
                    self.drop_leader(&reason)
                }
                Err(stop) => return Err(stop),
                Ok(mut prepared) => {
                    let is_default = baseline::is_default(self.context.options.baseline.as_deref());
                    prepared.baseline.fallback = self.dropped.pop().filter(|_| is_default);
                    return Ok(prepared);
                }
            }
        }
    }

    /// Puts the fastest entrant that passes first, and gives the sizes that suit it.
    pub(crate) fn settle(
        &mut self,
        requested: Option<&SizeSpace>,
        ladder: &[Bindings],
    ) -> Result<SizeSpace> {
        // Sizes that suit the reference are too small to tell compiled programs apart.
        let mut races = if self.field.len() > 2 && requested.is_none() { 2 } else { 1 };
        let mut fitted: Option<(usize, SizeSpace)> = None;
        loop {
            self.vet_leader()?;
            let leader = self.field[0].index;
            let space = match (fitted.take(), requested) {
                (Some((fitted_to, space)), _) if fitted_to == leader => return Ok(space),
                (_, Some(space)) => space.clone(),
                (_, None) => self.preparer()?.fit(ladder)?,
            };
            if races == 0 || self.field.len() == 1 {
                return Ok(space);
            }
            self.rank(&space)?;
            (races, fitted) = (races - 1, Some((leader, space)));
        }
    }

    fn vet_leader(&mut self) -> Result<()> {
        while let Some(leader) = self.field.first() {
            if leader.is_vetted {
                return Ok(());
            }
            (self.context.progress)(Progress::Stage(&format!(
                "comparing `{}` with the reference (once)",
                leader.contender.name
            )));
            let (context, reference, programs) =
                (self.context, self.reference, [self.runnable(leader)]);
            let objection = match leader.contender.origin {
                Origin::Task => translation::vet(context, reference, &programs)?.remove(0),
                Origin::Translation => {
                    match self.stand_in.vet(context, reference, &programs)?.remove(0) {
                        None => self
                            .stand_in
                            .get(context, reference)?
                            .err()
                            .map(|it| format!("with run-time checks, {it}")),
                        objection => objection,
                    }
                }
            };
            match objection {
                Some(objection) => self.drop_leader(&objection),
                None => self.field[0].is_vetted = true,
            }
        }
        let asked = self.context.options.baseline.as_deref().unwrap_or_default();
        self.dropped.dedup();
        Err(Stop::Unsupported(format!(
            "the baseline `{asked}` cannot be used for this task; choose another --baseline\n{}",
            self.dropped.join("\n")
        )))
    }

    fn rank(&mut self, space: &SizeSpace) -> Result<()> {
        (self.context.progress)(Progress::Stage("choosing the baseline (once)"));
        let mut inputs = Inputs::new(self.context, Variation::Seeded);
        // Preparing will say what is wrong with an input that cannot be made.
        let Some(case) =
            unless_fault(inputs.make(&self.context.draw_sizes(space)?, Family::Mixed))?
        else {
            return Ok(());
        };
        let programs: Vec<_> = self.field.iter().map(|it| self.runnable(it)).collect();
        let finishes = race(self.context, &programs, &case)?;
        let mut ranked: Vec<_> = finishes.into_iter().zip(self.field.drain(..)).collect();
        // An input that the reference refuses, or that nothing takes, tells nothing.
        let has_failed = |(finish, _): &(Finish, Entrant)| matches!(finish, Finish::Failed(_));
        let is_telling = !ranked.iter().all(has_failed)
            && !ranked.iter().any(|it| it.1.contender.is_reference && has_failed(it));
        if is_telling {
            ranked.sort_by(|one, other| one.0.cmp(&other.0));
        }
        for (finish, entrant) in ranked {
            match finish {
                Finish::Failed(reason) if is_telling => {
                    self.note_dropped(entrant.contender, &format!("it fails {reason}"))
                }
                _ => self.field.push(entrant),
            }
        }
        Ok(())
    }

    fn preparer(&self) -> Result<Preparer<'_>> {
        let leader = &self.field[0];
        let oracle = leader
            .built
            .as_ref()
            .map(|_| Oracle::new(self.context, self.reference).with_stand_in(self.stand_in, None));
        let guard = match leader.contender.origin {
            Origin::Translation => self.stand_in.get(self.context, self.reference)?.ok(),
            Origin::Task => None,
        };
        Ok(Preparer::new(self.context, self.runnable(leader), oracle, guard))
    }

    fn runnable<'b>(&'b self, entrant: &'b Entrant) -> &'b Runnable {
        entrant.built.as_ref().unwrap_or(self.reference)
    }

    fn drop_leader(&mut self, reason: &str) {
        let entrant = self.field.remove(0);
        self.note_dropped(entrant.contender, reason);
    }

    fn note_dropped(&mut self, contender: &Contender, reason: &str) {
        let reason = match contender.record().parallelizer {
            Some(Parallelizer::Gcc) => format!("with GCC, {reason}"),
            Some(Parallelizer::Polly) => format!("with Polly, {reason}"),
            None => reason.to_owned(),
        };
        self.dropped.push(reason);
    }
}
