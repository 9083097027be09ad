//! The steps of one verdict on a PyTorch problem, in order.

use std::time::{Duration, Instant};

use rand::RngExt;
use serde_json::json;

use super::build::{Build, Built, Program};
use super::constants::{Constant, Pairing};
use super::contest::{Contest, Side};
use super::fit::{Fit, requested};
use super::inputs::PUBLISHED_SEED;
use super::referee::Referee;
use super::reference::Reference;
use super::study::Study;
use super::worker::{Setup, Worker};
use super::{BaselineName, Bench, Context, FORMAT, Warm, call_timeout, environment};
use crate::bound::Settled;
use crate::prepare::PREPARING_SEED;
use crate::steps::{SHORTEST_CALL_NS, take_cores};
use crate::stop::{Result, Stop, or_reason};
use crate::{
    Baseline, CacheState, Candidate, Clock, Extent, Flag, Freshness, Gpu, Judgement,
    MatmulPrecision, Origin, Progress, Pytorch, Residency, Rules, Status, Weights, Workers, rounds,
};

/// Rounds that decide which baseline is `best`.
const RACE_ROUNDS: usize = 3;
const MOST_NAMED: usize = 4;

/// Fills in the verdict as far as judging gets. With a place for a `profile`, that replaces the timing.
pub(crate) fn assess(
    context: &Context,
    warm: &Warm,
    candidate: &Candidate,
    judgement: &mut Judgement,
    profile: Option<&mut String>,
) -> Result<()> {
    let (verdict, options) = (&mut judgement.verdict, context.options);
    let stage = |text: &str| (context.progress)(Progress::Stage(text));
    if candidate.language.compiler.is_some() {
        return Err(Stop::usage(format!(
            "a candidate for a PyTorch problem is a Python file that defines ModelNew, not {}; \
             it can build C++ with torch.utils.cpp_extension.load_inline",
            candidate.language.title
        )));
    }
    let baseline_name = BaselineName::parse(options.baseline.as_deref())?;
    verdict.evidence.workers = Workers::Forked;
    let facts = verdict.pytorch.insert(Pytorch {
        size: requested(context.kernel, options)?.0,
        matmul: MatmulPrecision::Ieee,
        weights: Weights::Seed,
        outside_share: None,
    });
    let bench = &Bench::new(context, warm)?;
    verdict.machine.compiler = environment::python(context)?.version;
    if let Some(gpu) = context.gpu.get() {
        let (residency, cache) = (Residency::Device, CacheState::Flushed);
        verdict.gpu = Some(Gpu { name: gpu.name.clone(), residency, cache });
        verdict.evidence.clock = Clock::Bounded;
    }

    let _cores = take_cores(context)?;
    let started = Instant::now();
    // With a public seed, every machine finds the same families and tolerances.
    let public = context.with_seed(PREPARING_SEED);
    let preparing = &Bench {
        context: &public,
        pretrained: bench.pretrained.clone(),
        masks: bench.masks.clone(),
        tools: bench.tools.clone(),
        ..*bench
    };
    let fit = &Fit::find(preparing)?;
    verdict.size = fit.values.iter().map(|(name, &it)| (name.clone(), Extent::Fixed(it))).collect();
    fit.check_memory(bench)?;
    let study = &Study::find(preparing, fit)?;
    verdict.seconds.prepare = started.elapsed().as_secs_f64();
    judgement.prepared =
        Some(json!({ "format": FORMAT, "pytorch": { "fit": fit, "study": study } }));
    verdict.flags.clone_from(&study.flags);
    verdict.weaknesses.clone_from(&study.weaknesses);
    verdict.flags.extend(fit.without_dropout.then_some(Flag::NoDropout));
    if study.has_fixed_inputs || options.rules == Rules::Published {
        verdict.evidence.inputs = Freshness::Fixed;
    }

    stage("starting PyTorch");
    let seed = match options.rules {
        Rules::Strict => context.seeds.rng().random::<u32>().into(),
        Rules::Published => PUBLISHED_SEED,
    };
    // Most candidates have all of the reference's parameters, so this worker usually stays.
    let likely = Pairing::of(&study.constants, &study.constants).reference;
    let mut own = Setup { varied: Some(likely), ..fit.setup(context.kernel, seed) };
    let mut reference = Reference::start(bench, own.clone(), study.input_room)?;
    let usual = call_timeout(context, Some(study));
    let program = Program::Candidate(&candidate.source);
    let build = Build::new(bench, fit, program);
    // Only a build shows which of the candidate's parameters start as constants.
    let is_built = program.may_compile() || program.may_need_more() || !study.constants.is_empty();
    let built = match is_built {
        true => build.finish(Some(&mut reference), usual + 4 * study.load_time)?,
        false => Built::default(),
    };
    context.seeds.skip_ahead();
    let Pairing { reference: varied, candidate } = Pairing::of(&study.constants, &built.constants);
    verdict.flags.extend((varied.len() < study.constants.len()).then_some(Flag::ConstantWeights));
    if own.varied.as_ref() != Some(&varied) {
        own.varied = Some(varied.clone());
        reference = Reference::start(bench, own.clone(), study.input_room)?;
    }
    let mut side = Side {
        setup: Setup {
            varied: Some(candidate),
            is_interpreted: built.is_interpreted,
            ..build.setup(&own)
        },
        start_timeout: build.timeout(usual + 4 * study.load_time),
        call_timeout: if built.is_interpreted { build.timeout(usual) } else { usual },
    };

    stage("checking");
    let mut contest = Contest::new(Referee { bench, study, reference })?;
    let may_copy = study.has_weights && options.rules == Rules::Strict;
    let checked = check(&mut contest, &mut side, may_copy.then_some(&varied));
    verdict.seconds.setup = contest.longest_setup.as_secs_f64();
    facts.weights = if side.setup.by_name.is_some() { Weights::Name } else { Weights::Seed };
    let worker = checked.map_err(|stop| with_weights_hint(stop, study, &varied))?;
    if let Some(profile) = profile {
        return contest.profile(worker, &side).map(|it| *profile = it);
    }
    if built.is_interpreted {
        verdict.flags.push(Flag::Interpreted);
        return Ok(());
    }
    if let Some(trace) = contest.trace(worker, &side)? {
        facts.outside_share = Some(trace.outside_share.clamp(0.0, 1.0));
        verdict.flags.extend(trace.is_library_only.then_some(Flag::LibraryOnly));
    }
    if options.check_only {
        return Ok(());
    }

    let (name, baseline) = choose_baseline(bench, fit, &own, baseline_name, &mut contest)?;
    context.seeds.skip_ahead();
    let described =
        Baseline { name: name.into(), origin: Origin::Task, parallelizer: None, fallback: None };
    verdict.baseline = Some(described);
    let (sides, sources) = ([&baseline, &side], contest.sources());
    // A worker cannot tell these from timed rounds, and so cannot take a shortcut that is only right
    // on the timed family.
    for &decoy in sources[1..].iter().filter(|_| options.rules == Rules::Strict) {
        contest.round(sides, decoy)?;
    }
    let settle = if bench.masks.is_some() { Settled::bounded } else { Settled::on_trust };
    let mut laps = Vec::new();
    let speed = rounds::measure_all(options, name, |round| {
        stage(&format!("timing, round {round}"));
        laps.push(contest.round(sides, sources[0])?);
        Ok(Some(settle(&laps).rounds))
    });
    verdict.seconds.setup = contest.longest_setup.as_secs_f64();
    verdict.speed = speed?;
    verdict.flags.extend(settle(&laps).has_untimed_work.then_some(Flag::UntimedWork));
    let is_short = |it: &crate::Speed| it.baseline_ns.min(it.candidate_ns) < SHORTEST_CALL_NS;
    verdict.flags.extend(verdict.speed.as_ref().filter(|it| is_short(it)).map(|_| Flag::TooShort));
    Ok(())
}

/// A candidate that makes its layers in another order has other weights. It gets a second check with
/// the reference's, and the check that got further counts.
fn check<'a>(
    contest: &mut Contest<'a>,
    side: &mut Side,
    copyable: Option<&[Constant]>,
) -> Result<Worker<'a>> {
    let first = contest.check(side);
    if copyable.is_none() || !matches!(first, Err(Stop::Fault(Status::WrongAnswer, _))) {
        return first;
    }
    let passed = contest.passed;
    side.setup.by_name = copyable.map(Vec::from);
    match contest.check(side) {
        Err(Stop::Fault(..)) if contest.passed <= passed => {
            side.setup.by_name = None;
            first
        }
        second => second,
    }
}

fn with_weights_hint(stop: Stop, study: &Study, varied: &[Constant]) -> Stop {
    let is_varied = |it: &&Constant| varied.iter().any(|other| other.index == it.index);
    let names = study.constants.iter().filter(is_varied).map(|it| &it.name[..]);
    let mut names: Vec<_> = names.filter(|it| !it.is_empty()).collect();
    if names.len() > MOST_NAMED {
        names.splice(MOST_NAMED.., ["…"]);
    }
    match stop {
        Stop::Fault(Status::WrongAnswer, message) if !names.is_empty() => {
            let hint =
                format!("These parameters do not have their starting values: {}", names.join(", "));
            Stop::Fault(Status::WrongAnswer, format!("{message}\n{hint}"))
        }
        other => other,
    }
}

fn choose_baseline(
    bench: &Bench,
    fit: &Fit,
    own: &Setup,
    name: BaselineName,
    contest: &mut Contest,
) -> Result<(&'static str, Side)> {
    let timeout = bench.context.trusted_timeout();
    let eager = Side { setup: own.clone(), start_timeout: timeout, call_timeout: timeout };
    let compile = |contest: &mut Contest| {
        let build = Build::new(bench, fit, Program::Compiled);
        let side = Side { setup: build.setup(own), start_timeout: build.timeout(timeout), ..eager };
        let checked = build
            .finish(Some(&mut contest.referee.reference), timeout)
            .and_then(|_| contest.check(&side));
        checked.map(|_| side).map_err(|stop| stop.blame("the baseline `compile`"))
    };
    let is_compiled = match name {
        BaselineName::Eager => false,
        BaselineName::Compile => true,
        BaselineName::Best => {
            let key = (fit, bench.precision, bench.context.options.rules, bench.context.cores);
            bench.cached("pytorch-races", &key, || {
                let Ok(compiled) = or_reason(compile(contest))? else { return Ok(false) };
                let (source, mut least) = (contest.sources()[0], [Duration::MAX; 2]);
                for _ in 0..RACE_ROUNDS {
                    let Ok(round) = or_reason(contest.round([&eager, &compiled], source))? else {
                        return Ok(false);
                    };
                    least = [
                        least[0].min(round.baseline.window()),
                        least[1].min(round.candidate.window()),
                    ];
                }
                Ok(least[1] < least[0])
            })?
        }
    };
    Ok(if is_compiled { ("compile", compile(contest)?) } else { ("eager", eager) })
}
