//! What an agent is given for a function task.

use fairlap_engine::{Hold, Result, Stop, or_reason};
use fairlap_task::{Conditions, Language, PYTHON, function_statement, starting_code};
use fairlap_verdict::{Extent, Origin, Parallelizer};

use super::baseline::{self, Choice};
use super::build::tools_version;
use super::context::Context;
use super::gpu_baseline;
use super::inputs::Variation;
use super::prepare::{PreparedTask, requested};
use super::sizes;
use super::translation::translate;
use crate::kinds::task_kind::{Brief, Request, Site};
use crate::toolchain::Form;
use crate::transports::placement::placement_objection;

pub(super) fn brief(
    request: &Request,
    context: &Context,
    language: &'static Language,
    site: Site,
) -> Result<Brief> {
    let Request { task, options, .. } = *request;
    let kernel = options.kernel_of(task).map_err(Stop::usage)?;
    if let Some(cause) = placement_objection(&kernel, language, options) {
        return Err(Stop::usage(cause));
    }
    let kernel = kernel.with_abi(options.abi_for(language));
    let tools = || tools_version(context, language, kernel.abi).map(Some);
    let mut conditions = request.conditions(site, tools)?;
    add_sizes_and_baseline(&mut conditions, context, site)?;
    if let Some(program) = gpu_baseline::of(&context.task, options, language) {
        conditions.baseline = Some("the task's own baseline, on the same GPU".to_owned());
        conditions.baseline_code = Some((program.language, program.text.clone()));
    }

    let translated = |language| Some(translate(task, language, options).ok()?.source);
    let ranks = options.ranks.unwrap_or(1);
    let entry = if *language == PYTHON { &kernel.python.function } else { &kernel.symbol };
    Ok(Brief {
        statement: function_statement(task, &kernel, language, &translated, ranks, &conditions),
        language,
        starting_code: starting_code(&kernel, language, &translated),
        entry: Some(entry.clone()),
    })
}

/// Where the task cannot be prepared, only what the options say. Its verdict will tell why.
fn add_sizes_and_baseline(
    conditions: &mut Conditions,
    context: &Context,
    site: Site,
) -> Result<()> {
    let asked = context.options.baseline.as_deref();
    baseline::check_name(&context.task, asked)?;
    let mut timed = requested(context)?;
    conditions.baseline =
        asked.filter(|_| !baseline::is_default(asked)).map(|name| format!("the baseline `{name}`"));
    let prepare = || context.with_cores(Hold::Shared, || PreparedTask::find(context));
    if site == Site::Here
        && let Ok(PreparedTask { prepared, baseline, .. }) = or_reason(prepare())?
    {
        timed = Some(prepared.timed);
        conditions.has_fixed_inputs = prepared.variation == Variation::Fixed;
        conditions.scratch = prepared.scratch_inputs.into_iter().collect();
        conditions.baseline = Some(describe(&baseline, context));
        let program = baseline.program;
        conditions.baseline_code =
            (baseline.name != "expert").then_some((program.language, program.text));
    }
    let ends = |(name, extent)| match extent {
        Extent::Fixed(value) => (name, [value; 2]),
        Extent::Range(ends) => (name, ends),
    };
    let bounds = timed.map(|space| sizes::bounds(&space, &context.task.sizes.configurations[0]));
    conditions.timed = bounds.map(|bounds| bounds.into_iter().map(ends).collect());
    Ok(())
}

fn describe(choice: &Choice, context: &Context) -> String {
    let language = choice.program.language.title;
    let code = match choice.origin {
        _ if choice.name == "expert" => "an expert's solution".to_owned(),
        Origin::Translation => format!("the reference's translation to {language}"),
        Origin::Task if choice.program.text == context.task.reference.text => {
            "the reference".to_owned()
        }
        Origin::Task => format!("the task's own baseline in {language}"),
    };
    let form = match choice.form {
        Form::FastMath => ", built with `-Ofast`",
        Form::Numba => ", compiled by Numba",
        Form::Parallel(Parallelizer::Gcc) => ", parallelized by GCC",
        Form::Parallel(Parallelizer::Polly) => ", parallelized by Polly",
        Form::Plain | Form::Annotated | Form::Varied(_) => "",
    };
    code + form
}
