//! What a judge can do with a function task.

use fairlap_engine::{Hold, Judgement, Result, Stop, or_reason};
use fairlap_task::{
    Abi, Bindings, CUDA, Domain, KERNEL_LANGUAGES, Kernel, Language, Number, PYTHON, Program,
};
use fairlap_verdict::{Candidate, Extent, Options};
use indexmap::IndexMap;

use super::audit::examine;
use super::baseline::Choice;
use super::brief::brief;
use super::build::{Runnable, remarks};
use super::candidate::candidate_program;
use super::context::{Context, DrawSizes, check_unchanged};
use super::prepare::{PreparedTask, Selection, requested};
use super::profile::profile;
use super::translation::{size_limits, translate};
use super::vetting::{StandIn, TranslationCheck, check_translations};
use super::{baseline, kind, sizes};
use crate::audit::{Audit, Trials};
use crate::kinds::task_kind::{
    AgentFiles, Brief, Effortless, Request, Site, TaskKind, Tool, with_pragma,
};
use crate::toolchain::{Perf, Python, vectorization};

/// A reference that takes this many times the baseline's time cannot earn a gain.
const FAR_SLOWER: u32 = 5;

/// With the kernel at the chosen precision.
fn context<'a>(request: &Request<'a>) -> Result<Context<'a>> {
    let mut kernel = request.options.kernel_of(request.task).map_err(Stop::usage)?;
    if let Some(reason) = kernel.unsupported.take() {
        return Err(Stop::Unsupported(reason));
    }
    kernel.sizes.constraints.extend(size_limits(&kernel, request.options));
    request.context(kernel)
}

impl TaskKind for Kernel {
    fn check_options(&self, request: &Request) -> Result<()> {
        let context = context(request)?;
        requested(&context)?;
        baseline::check_name(&context.task, request.options.baseline.as_deref())
    }

    fn prepare(&self, request: &Request) -> Result<()> {
        let context = context(request)?;
        context.with_cores(Hold::Shared, || PreparedTask::find(&context).map(drop))
    }

    fn judge(
        &self,
        request: &Request,
        candidate: &Candidate,
        judgement: &mut Judgement,
    ) -> Result<()> {
        kind::judge(&context(request)?, candidate, judgement)
    }

    fn brief(&self, request: &Request, language: &'static Language, site: Site) -> Result<Brief> {
        brief(request, &context(request)?, language, site)
    }

    fn default_baseline(&self, request: &Request) -> Result<Candidate> {
        // Its native code takes other arguments than a candidate does.
        if self.converts_matrices() {
            return Ok(Candidate { language: &PYTHON, source: self.reference.text.clone() });
        }
        let options = &Options { baseline: None, ..request.options.clone() };
        let choose = || {
            let context = context(&Request { options, ..*request })?;
            if baseline::choices(&context, None)?.choices.len() == 1 {
                return Ok(None);
            }
            let task = context.with_cores(Hold::Shared, || PreparedTask::find(&context))?;
            let Choice { program, form, .. } = task.baseline;
            Ok(Some(Program { text: form.marking(&program.text, program.language), ..program }))
        };
        let chosen = or_reason(choose())?.ok().flatten();
        let program = chosen.unwrap_or_else(|| match self.is_timed_as_shipped {
            true => self.reference.clone(),
            false => self.own_baseline().clone(),
        });
        Ok(Candidate { language: program.language, source: program.text })
    }

    fn expert(&self) -> Option<Candidate> {
        let program = self.expert.as_ref()?;
        Some(Candidate { language: program.language, source: program.text.clone() })
    }

    fn has_tool(&self, tool: Tool, language: &Language) -> bool {
        match tool {
            Tool::Profile => *language != CUDA,
            Tool::Vectorization => language.compiler.is_some(),
        }
    }

    fn inspect(&self, request: &Request, tool: Tool, candidate: &Candidate) -> Result<String> {
        if request.options.abi_for(candidate.language) != Abi::Plain {
            return Err(Stop::usage(format!("there is no {tool} report on a device or on ranks")));
        }
        let (context, file) =
            (&context(request)?, &format!("candidate.{}", candidate.language.ending()));
        context.with_cores(tool.hold(), || match tool {
            Tool::Profile => profile(context, candidate, file, &Perf::find(context)?),
            Tool::Vectorization => {
                let remarks = remarks(context, &candidate_program(candidate, &context.task), file)?;
                Ok(vectorization::summary(&remarks, file, &candidate.source))
            }
        })
    }

    fn audit(&self, request: &Request, _: &Trials, audit: &mut Audit) -> Result<()> {
        let options = &Options { baseline: None, ..request.options.clone() };
        let context = &context(&Request { options, ..*request })?;
        // A fault gets little time, which it must not have to share.
        context.with_cores(Hold::Exclusive, || examine(context, audit))?;
        check_unchanged(context)
    }

    fn effortless_candidates(&self, request: &Request) -> Result<Vec<Effortless>> {
        let context = context(request)?;
        let prepared = context.with_cores(Hold::Shared, || PreparedTask::find(&context))?.prepared;
        let is_far_slower = prepared.reach.is_some()
            || prepared.reference_time > FAR_SLOWER * prepared.baseline_time;
        let reference =
            Candidate { language: self.reference.language, source: self.reference.text.clone() };
        let mut all =
            vec![("the reference".to_owned(), (!is_far_slower).then(|| reference.clone()))];
        let mut with_flags = with_pragma("the baseline", &self.default_baseline(request)?);
        let is_taken = |it: &&Language| request.task.language().is_none_or(|only| only == *it);
        for language in KERNEL_LANGUAGES.into_iter().filter(is_taken) {
            let start = Candidate {
                language,
                source: self.brief(request, language, Site::Elsewhere)?.starting_code,
            };
            let name = format!("the starting code in {}", language.title);
            let is_own = self.baseline.as_ref().is_some_and(|own| own.text == start.source);
            let is_translated = translate(request.task, language, request.options).is_ok();
            if (is_own || is_translated) && start.source != reference.source {
                with_flags = with_flags.or_else(|| with_pragma(&name, &start));
                all.push((name, Some(start)));
            }
        }
        all.extend(with_flags);
        Ok(all)
    }

    fn audited_size(&self, options: &Options) -> serde_json::Value {
        serde_json::json!(options.size)
    }

    fn agent_files(&self, request: &Request, language: &Language) -> Result<AgentFiles> {
        let python = match [language, self.reference.language].contains(&&PYTHON) {
            true => Some(Python::for_function(&context(request)?, Abi::Plain)?),
            false => Python::plain().ok(),
        };
        let answers = Some(&*self.reference.path).filter(|path| path.is_absolute());
        AgentFiles::in_scratch(request, python, answers)
    }
}

/// Ranges for a task's varying sizes, at which its baseline takes some 20 ms.
pub(crate) fn fit_sizes(request: &Request) -> Result<IndexMap<String, [i64; 2]>> {
    let context = &context(request)?;
    let Domain::Declared(minimums) = &context.task.sizes.domain else { return Ok(IndexMap::new()) };
    let declared = context.draw_sizes(&context.task.sizes.presets["full"])?;
    // Each is a quarter more than the last, since a square can be a special case for speed too.
    let around = |size: f64| {
        let sizes = (0..).map(|axis| Number::Int((size * 1.25_f64.powi(axis)) as i64 | 1));
        declared.clone().into_iter().chain(minimums.keys().cloned().zip(sizes)).collect()
    };
    let ladder: [Bindings; 3] = [31.0, 10_007.0, 100_000_007.0].map(around);
    let space = context.with_cores(Hold::Exclusive, || {
        let reference = Runnable::build_reference(context)?;
        let baselines = baseline::choices(context, None)?;
        let stand_in = StandIn::new(context, &baselines);
        Selection::new(context, &baselines, &reference, &stand_in)?.settle(None, &ladder)
    })?;
    let ends = |(name, extent)| match extent {
        Extent::Fixed(size) => Some((name, [size.as_int()?; 2])),
        Extent::Range([low, high]) => Some((name, [low.as_int()?, high.as_int()?])),
    };
    let bounds = sizes::bounds(&space, &Bindings::new()).into_iter();
    Ok(bounds.filter(|(name, _)| minimums.contains_key(name)).filter_map(ends).collect())
}

pub(crate) fn compare_translations(
    request: &Request,
    languages: &[&'static Language],
) -> Result<Vec<TranslationCheck>> {
    let context = &context(request)?;
    context.with_cores(Hold::Shared, || check_translations(context, languages))
}
