//! Whether a program's entry takes what the judge will pass.

use crate::prototype::{Function, Outline, Parameter, Passing};
use crate::python::Module;
use crate::signature::{Slot, slots};
use crate::{Abi, DType, Kernel, PYTHON, Program};

/// Says `line N: ...` only when it is sure that the entry's parameters disagree with the task's.
pub fn signature_mismatch(kernel: &Kernel, program: &Program) -> Option<String> {
    disagreement(kernel, program).map(|(line, cause)| format!("line {line}: {cause}"))
}

pub(crate) fn disagreement(kernel: &Kernel, program: &Program) -> Option<(usize, String)> {
    if *program.language == PYTHON {
        return in_python(kernel, program).filter(|_| kernel.abi == Abi::Plain);
    } else if kernel.abi.has_queue()
        || kernel.wrapper.as_ref().is_some_and(|it| it.entry != program.entry)
    {
        return None;
    }
    let outline = Outline::of(&program.text, program.language);
    let causes =
        outline.exporting(&program.entry).map(|it| Some((it.line, in_native(kernel, it)?)));
    // One overload that fits is enough.
    causes.collect::<Option<Vec<_>>>()?.into_iter().next()
}

fn wrong_count<'a>(function: &str, taken: usize, passed: impl Iterator<Item = &'a str>) -> String {
    let passed: Vec<_> = passed.collect();
    let plural = if taken == 1 { "" } else { "s" };
    let (count, names) = (passed.len(), passed.join(", "));
    format!("`{function}` takes {taken} parameter{plural}, but is passed {count}: {names}")
}

fn in_python(kernel: &Kernel, program: &Program) -> Option<(usize, String)> {
    let module = Module::parse(&program.text, &program.path).ok()?;
    let function = module.function(&program.entry).filter(|it| !it.open_ended)?;
    let passed = &kernel.python.parameters;
    let most = function.parameters.len();
    let least = function.parameters.iter().filter(|it| it.default.is_none()).count();
    let cause = || wrong_count(&function.name, most, passed.iter().map(String::as_str));
    (!(least..=most).contains(&passed.len())).then(|| (function.line, cause()))
}

fn in_native(kernel: &Kernel, function: &Function) -> Option<String> {
    if function.open_ended {
        return None;
    }
    let slots = slots(kernel);
    let required = slots.len() - if kernel.workspace { 2 } else { 0 };
    let taken = function.parameters.len();
    if taken != slots.len() && taken != required {
        return Some(wrong_count(&function.name, taken, slots.iter().map(|it| it.name.as_str())));
    }
    let mut pairs = function.parameters.iter().zip(&slots[..required]).zip(1..);
    if let Some(((parameter, slot), position)) = pairs.find(|((it, slot), _)| !fits(it, slot)) {
        let form = if slot.shape.is_some() { "as a pointer to" } else { "by value as" };
        return Some(format!(
            "parameter {position} of `{}` is `{}`, but `{}` is passed {form} {}",
            function.name, parameter.spelling, slot.name, slot.dtype
        ));
    }
    let wanted = kernel.args.get(kernel.returns?)?.dtype;
    let given = match &function.result {
        Some(result) => result.dtype.filter(|it| !same_width_and_family(*it, wanted))?.to_string(),
        None => "nothing".into(),
    };
    Some(format!("`{}` returns {given}, but must return {wanted}", function.name))
}

fn fits(parameter: &Parameter, slot: &Slot) -> bool {
    let is_array = slot.shape.is_some();
    if parameter.passing != Passing::Unknown && (parameter.passing == Passing::Value) == is_array {
        return false;
    }
    let Some(declared) = parameter.dtype else {
        return true;
    };
    let sign_matters =
        is_array && !parameter.any_sign && ![declared, slot.dtype].contains(&DType::Bool);
    let reads_parts = is_array && slot.dtype.float_part() == Some(declared);
    let reads_pairs = is_array
        && declared.float_part() == Some(slot.dtype)
        && parameter.spelling.contains("; 2]");
    declared == slot.dtype
        || (slot.dtype.is_half() && declared.bytes() == slot.dtype.bytes())
        || reads_parts
        || reads_pairs
        || (!sign_matters && same_width_and_family(declared, slot.dtype))
}

fn same_width_and_family(left: DType, right: DType) -> bool {
    left.bytes() == right.bytes() && left.float_part() == right.float_part()
}
