//! Picks the baseline: the fastest choice that agrees with the reference.

use fairlap_engine::{Result, Stop, Stopwatch, or_reason, unless_fault};
use fairlap_task::{Bindings, SizeSpace};
use fairlap_verdict::{Origin, Parallelizer};
use itertools::Itertools;

use super::prepared::Prepared;
use super::preparer::Preparer;
use super::race::{Finish, race};
use super::steps::SLOW_INITIALIZER;
use super::timed_size::{fitting_ladder, requested};
use crate::arrays::Distribution;
use crate::kinds::function::baseline::{self, Baselines, Choice};
use crate::kinds::function::build::Runnable;
use crate::kinds::function::context::{Context, DrawSizes};
use crate::kinds::function::inputs::{Inputs, Variation};
use crate::kinds::function::oracle::Oracle;
use crate::kinds::function::vetting::{StandIn, vet};
use crate::kinds::function::worker::SharedArena;
use crate::toolchain::{Author, Form};

/// Sizes that were fitted to one program suit another that is up to this much faster.
const WITHOUT_REFITTING: f64 = 1.5;

pub(crate) struct Selection<'a> {
    context: &'a Context<'a>,
    reference: &'a Runnable,
    stand_in: &'a StandIn,
    /// The fastest comes first.
    remaining: Vec<BuiltChoice<'a>>,
    /// Why the others are out.
    dropped: Vec<String>,
    /// Why the plain translation to C is, if it is.
    without_c: Option<String>,
    is_default: bool,
    arena: SharedArena,
}

struct BuiltChoice<'a> {
    /// Its place in the baselines.
    index: usize,
    choice: &'a Choice,
    /// `None` for the reference.
    built: Option<Runnable>,
    is_vetted: bool,
}

/// `None` for the reference. The stand-in is built too, and left in the cache.
fn build_all(
    context: &Context,
    baselines: &Baselines,
    stand_in: &StandIn,
) -> Vec<Result<Option<Runnable>>> {
    let choices =
        baselines.choices.iter().map(|it| (!it.is_reference).then_some((&it.program, it.form)));
    let is_needed = baselines.choices.iter().any(|it| it.origin == Origin::Translation);
    let checked = stand_in.program.as_ref().ok().filter(|_| is_needed).map(|it| (it, Form::Plain));
    context.build_side_by_side(&Vec::from_iter(choices.chain([checked])), |context, job| {
        job.map(|(program, form)| Runnable::build_as(context, program, Author::Task, form))
            .transpose()
    })
}

impl<'a> Selection<'a> {
    pub(crate) fn new(
        context: &'a Context,
        baselines: &'a Baselines,
        reference: &'a Runnable,
        stand_in: &'a StandIn,
    ) -> Result<Self> {
        let dropped = baselines.absent.clone();
        let has_c = baselines.choices.iter().any(Choice::is_plain_c_translation);
        let without_c = dropped.first().filter(|_| !has_c).cloned();
        let is_default = baseline::is_default(context.options.baseline.as_deref());
        let (remaining, arena) = (Vec::new(), SharedArena::default());
        let mut selection =
            Self { context, reference, stand_in, remaining, dropped, without_c, is_default, arena };
        let all = build_all(context, baselines, stand_in);
        for (index, (choice, built)) in baselines.choices.iter().zip(all).enumerate() {
            let built = match built {
                // The task's own code is the author's to mend.
                Err(stop)
                    if (is_default || baselines.choices.len() == 1) && !choice.is_derived() =>
                {
                    return Err(stop.blame("building the baseline"));
                }
                built => or_reason(built)?,
            };
            let is_vetted = !choice.is_derived();
            match built {
                Ok(built) => {
                    selection.remaining.push(BuiltChoice { index, choice, built, is_vetted })
                }
                Err(reason) => {
                    selection.note_dropped(choice, &format!("it does not build: {reason}"))
                }
            }
        }
        Ok(selection)
    }

    pub(crate) fn prepare(mut self) -> Result<Prepared> {
        let requested = requested(self.context)?;
        loop {
            let timed = self.settle(requested.as_ref(), &fitting_ladder(&self.context.task))?;
            let BuiltChoice { index, choice, .. } = self.remaining[0];
            self.context.stage("preparing the task (once)");
            let has_others = self.remaining.len() > 1 && !self.is_default;
            let may_fail = !choice.is_reference && (choice.is_derived() || has_others);
            let outcome = self.preparer()?.prepare(timed, index, choice.record());
            match outcome {
                Err(Stop::JudgeError(reason) | Stop::Fault(_, reason)) if may_fail => {
                    self.drop_fastest(&reason)
                }
                Err(stop) => return Err(stop),
                Ok(mut prepared) => {
                    let has_only_numpy =
                        choice.is_reference && self.context.task.baseline.is_none();
                    prepared.baseline.fallback =
                        self.without_c.filter(|_| self.is_default && has_only_numpy);
                    return Ok(prepared);
                }
            }
        }
    }

    /// Puts the fastest choice that passes first, and gives the sizes that suit it.
    pub(crate) fn settle(
        &mut self,
        requested: Option<&SizeSpace>,
        ladder: &[Bindings],
    ) -> Result<SizeSpace> {
        // Sizes that suit the reference are too small to tell compiled programs apart.
        let mut races = if self.remaining.len() > 2 && requested.is_none() { 2 } else { 1 };
        // With the choices that it suits.
        let mut fitted: Option<(Vec<usize>, SizeSpace)> = None;
        loop {
            self.vet_fastest()?;
            let fastest = self.remaining[0].index;
            let space = match (fitted.take(), requested) {
                (Some((suited, space)), _) if suited.contains(&fastest) => return Ok(space),
                (_, Some(space)) => space.clone(),
                (_, None) => self.preparer()?.with_fitter(ladder, |fitter| fitter.fit())?,
            };
            if races == 0 || self.remaining.len() == 1 {
                return Ok(space);
            }
            (races, fitted) = (races - 1, Some((self.rank(&space, requested.is_none())?, space)));
        }
    }

    fn vet_fastest(&mut self) -> Result<()> {
        while let Some(fastest) = self.remaining.first() {
            if fastest.is_vetted {
                return Ok(());
            }
            self.context
                .stage(&format!("comparing `{}` with the reference (once)", fastest.choice.name));
            self.vet_all()?;
        }
        let asked = self.context.options.baseline.as_deref().unwrap_or("baseline");
        self.dropped.dedup();
        Err(Stop::Unsupported(format!(
            "the baseline `{asked}` cannot be used for this task; choose another --baseline\n{}",
            self.dropped.join("\n")
        )))
    }

    /// In one go, since the reference's calls take most of the time.
    fn vet_all(&mut self) -> Result<()> {
        let (context, reference, stand_in) = (self.context, self.reference, self.stand_in);
        let unvetted = Vec::from_iter(self.remaining.iter().filter(|it| !it.is_vetted));
        let programs = Vec::from_iter(unvetted.iter().map(|it| self.runnable(it)));
        let (objections, of_stand_in) = if unvetted
            .iter()
            .any(|it| it.choice.origin == Origin::Translation)
        {
            (stand_in.vet(context, reference, &programs)?, stand_in.get(context, reference)?.err())
        } else {
            (vet(context, reference, &programs)?, None)
        };
        let mut objections = objections.into_iter();
        for built_choice in std::mem::take(&mut self.remaining) {
            let choice = built_choice.choice;
            let shared = of_stand_in.filter(|_| choice.origin == Origin::Translation);
            let own = if built_choice.is_vetted { None } else { objections.next().flatten() };
            match own.or_else(|| shared.map(|it| format!("with run-time checks, {it}"))) {
                Some(objection) => self.note_dropped(choice, &objection),
                None => self.remaining.push(BuiltChoice { is_vetted: true, ..built_choice }),
            }
        }
        Ok(())
    }

    /// Gives the choices that are about as fast as the one that came first before.
    fn rank(&mut self, space: &SizeSpace, is_fitted: bool) -> Result<Vec<usize>> {
        let former = self.remaining[0].index;
        self.context.stage("choosing the baseline (once)");
        let mut inputs = Inputs::new(self.context, Variation::Seeded);
        // Preparing will say what is wrong with an input that cannot be made.
        let mut draw =
            || unless_fault(inputs.make(&self.context.draw_sizes(space)?, Distribution::Mixed));
        let started = Stopwatch::start();
        let Some(case) = draw()? else { return Ok(vec![former]) };
        let is_slow = started.elapsed() > SLOW_INITIALIZER;
        let draw_again = || if is_slow { Ok(None) } else { draw() };
        let programs: Vec<_> = self.remaining.iter().map(|it| self.runnable(it)).collect();
        // A size that was fitted to the first is quick for it. At any other, Python may take long.
        let mut order = Vec::from_iter(0..programs.len());
        order.sort_by_key(|&at| programs[at].is_python() && !(is_fitted && at == 0));
        let entrants = Vec::from_iter(order.iter().map(|&at| programs[at]));
        let finishes = race(self.context, &entrants, case, draw_again, &self.arena)?;
        let finishes = order.into_iter().zip(finishes).sorted().map(|(_, finish)| finish);
        let mut ranked: Vec<_> = finishes.zip(self.remaining.drain(..)).collect();
        for (finish, built_choice) in &mut ranked {
            if let Finish::In(time) = finish {
                *time = time.mul_f64(built_choice.choice.handicap());
            }
        }
        let is_close = |finish: &Finish| match (&ranked[0].0, finish) {
            (Finish::In(before), Finish::In(time)) => *before < time.mul_f64(WITHOUT_REFITTING),
            _ => false,
        };
        let close = ranked.iter().filter(|it| is_close(&it.0)).map(|it| it.1.index);
        let close = Vec::from_iter(close.chain([former]));
        // An input that the reference refuses, or that nothing takes, tells nothing.
        let has_failed = |(finish, _): &(Finish, BuiltChoice)| matches!(finish, Finish::Failed(_));
        let is_authors = |it: &BuiltChoice| {
            self.is_default && !it.choice.is_derived() && !it.choice.is_reference
        };
        // The task's own code is the author's to mend, and preparing will say how it fails.
        if let Some(at) = ranked.iter().position(|it| is_authors(&it.1) && has_failed(it)) {
            self.remaining = vec![ranked.swap_remove(at).1];
            return Ok(close);
        }
        let is_telling = !ranked.iter().all(has_failed)
            && !ranked.iter().any(|it| it.1.choice.is_reference && has_failed(it));
        if is_telling {
            ranked.sort_by(|one, other| one.0.cmp(&other.0));
        }
        for (finish, built_choice) in ranked {
            match finish {
                Finish::Failed(reason) if is_telling => {
                    self.note_dropped(built_choice.choice, &format!("it fails {reason}"))
                }
                _ => self.remaining.push(built_choice),
            }
        }
        Ok(close)
    }

    fn preparer(&self) -> Result<Preparer<'_>> {
        let fastest = &self.remaining[0];
        let oracle = fastest.built.as_ref().map(|_| Oracle::new(self.context, self.reference));
        let oracle = oracle.map(|it| it.with_stand_in(self.stand_in, None));
        let guard = match fastest.choice.origin {
            Origin::Translation => self.stand_in.get(self.context, self.reference)?.ok(),
            Origin::Task => None,
        };
        Ok(Preparer::new(self.context, self.runnable(fastest), oracle, guard, &self.arena))
    }

    fn runnable<'b>(&'b self, built_choice: &'b BuiltChoice) -> &'b Runnable {
        built_choice.built.as_ref().unwrap_or(self.reference)
    }

    fn drop_fastest(&mut self, reason: &str) {
        let built_choice = self.remaining.remove(0);
        self.note_dropped(built_choice.choice, reason);
    }

    fn note_dropped(&mut self, choice: &Choice, reason: &str) {
        let reason = match choice.record().parallelizer {
            Some(Parallelizer::Gcc) => format!("with GCC, {reason}"),
            Some(Parallelizer::Polly) => format!("with Polly, {reason}"),
            None => reason.to_owned(),
        };
        if choice.is_plain_c_translation() {
            self.without_c = Some(reason.clone());
        }
        self.dropped.push(reason);
    }
}
