//! The statement of a PyTorch problem.

use super::conditions::Conditions;
use super::markdown::fenced;
use crate::{PYTHON, Precision, Task};

const RULES: &str = "\
- `ModelNew` is built with `get_init_inputs()` and called with `get_inputs()`, as `Model` is, in \
training mode and {gradients}. It may use the problem's imports and constants.
- Both are built after the same secret seed. Create the same parameters in the same order, or under \
the same names. Use each one: those that start as constants get other values.
- Every call gets new inputs of {shapes}, with other signs and scales too. Every call's output \
is checked, timed calls included.
- Leave inputs unchanged, and return tensors of the same shape and type.
- You may reorder floating-point arithmetic, but not lower its precision.
- All work must be done when the call returns.
- There is no network, and no file to read.";
const BACKWARD: &str = "Each call has a backward pass too, with a new cotangent, and both passes are timed. \
    The gradients of all floating-point inputs and of the parameters are checked. A kernel of your own needs a \
    `torch.autograd.Function`, and parameters keep their layout.";
const ON_CPU: &str = "It runs on the CPU. You may write C++ through \
    `torch.utils.cpp_extension.load_inline`, which optimizes only with `extra_cflags` such as `-O3`. \
    Triton kernels are checked, but not timed.";
const ON_GPU: &str = "It runs on an NVIDIA GPU, where its inputs and parameters are. As in stock PyTorch, \
    convolutions and recurrent layers may use TF32, and matrix products may not. You may write Triton, and CUDA through \
    `torch.utils.cpp_extension.load_inline`. The clock runs until every stream is idle.";

/// `text` is the problem's file at the size that will be judged.
pub fn module_statement(
    task: &Task,
    text: &str,
    precision: Precision,
    is_on_gpu: bool,
    conditions: &Conditions,
) -> String {
    let goal = format!(
        "Write one Python file that defines `ModelNew`, a `torch.nn.Module` that computes the same \
         outputs as `Model`, as fast as possible. Floating-point inputs and parameters are \
         {precision}."
    );
    let operators = match conditions.forbidden.contains_key("library_only") {
        true => "Write a kernel of your own. PyTorch's operators may only do a part of the work.",
        false => "You may use PyTorch's operators.",
    };
    let place = if is_on_gpu { ON_GPU } else { ON_CPU };
    let lines = ["It is timed at the sizes in the file above.", place, operators].map(String::from);
    let lines = lines.into_iter().chain(conditions.has_backward_pass.then(|| BACKWARD.to_owned()));
    let judged = conditions.section("`Model` in eager mode", lines.collect());
    let gradients =
        if conditions.has_backward_pass { "with gradients" } else { "without gradients" };
    let shapes = match conditions.has_other_shapes {
        true => "these shapes, or of others that `Model` takes",
        false => "these shapes",
    };
    let rules = RULES.replace("{gradients}", gradients).replace("{shapes}", shapes);
    let (title, problem) = (&task.title, fenced(text, PYTHON.name));
    format!("# {title}\n\n{goal}\n\n## Problem\n\n{problem}\n\n## Rules\n\n{rules}\n\n{judged}\n")
}
