//! Describes a task's kernel in the translator's terms.

use fairlap_task::{Arg, DType, Expr, Kernel, Values};
use fairlap_translate::{self as translate, Argument, Half, Matrix, Type};
use fairlap_verdict::Options;

use super::promises::{Promise, Promises};

/// A translation returns nothing and may need 16-bit arrays widened, so such an entry wraps it.
const INNER_SYMBOL: &str = "translated_kernel";

pub(super) fn describe(kernel: &Kernel, options: &Options) -> translate::Kernel {
    let (python, promises) = (&kernel.python, Promises::new(kernel, options));
    let argument = |arg: &Arg| {
        let Promise { least, choices } = promises.of_argument(arg);
        Argument {
            name: arg.name.clone(),
            ty: type_of(arg.dtype),
            shape: arg.shape.as_deref().map(|it| declared(it, &arg.values)),
            is_output: arg.is_output(),
            least,
            choices,
        }
    };
    let matrices = python.matrices.iter().map(|matrix| Matrix {
        name: matrix.name.clone(),
        format: matrix.format.clone(),
        shape: texts(&matrix.shape),
        buffers: matrix.buffers.clone(),
    });
    let type_aliases = python.type_modules.iter().flat_map(|(module, types)| {
        types.iter().map(move |(name, &dtype)| (format!("{module}.{name}"), type_of(dtype)))
    });
    let workspace = workspace_pair().into_iter().filter(|_| kernel.workspace);
    let is_wrapped = kernel.returns.is_some() || kernel.args.iter().any(|arg| arg.dtype.is_half());
    translate::Kernel {
        // Without the folder, the text is the same on every machine.
        file: kernel.reference.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        source: kernel.reference.text.to_string(),
        entry: kernel.reference.entry.clone(),
        parameters: python.parameters.clone(),
        returns: python.returns.clone(),
        symbol: if is_wrapped { INNER_SYMBOL } else { &kernel.symbol }.to_owned(),
        arguments: kernel
            .args
            .iter()
            .filter(|arg| kernel.passes(arg))
            .map(argument)
            .chain(workspace)
            .collect(),
        matrices: matrices.collect(),
        constants: promises.constants(),
        halves: kernel.args.iter().filter_map(half).collect(),
        type_aliases: type_aliases.collect(),
    }
}

fn half(arg: &Arg) -> Option<(String, Half)> {
    let half = if arg.dtype == DType::BF16 { Half::Bfloat16 } else { Half::Float16 };
    arg.dtype.is_half().then(|| (arg.name.clone(), half))
}

fn workspace_pair() -> [Argument; 2] {
    let argument = |name: &str, ty, shape: Option<Vec<String>>| {
        let is_output = shape.is_some();
        Argument { name: name.to_owned(), ty, is_output, shape, least: None, choices: Vec::new() }
    };
    [argument("workspace", Type::U8, Some(Vec::new())), argument("workspace_size", Type::I64, None)]
}

/// An initializer's array that has no declared extents may have any.
fn declared(shape: &[Expr], values: &Values) -> Vec<String> {
    let may_have_any = shape.is_empty() && *values == Values::Initialized;
    if may_have_any { vec!["?".to_owned()] } else { texts(shape) }
}

fn texts(shape: &[Expr]) -> Vec<String> {
    shape.iter().map(Expr::to_string).collect()
}

fn type_of(dtype: DType) -> Type {
    let dtype = if dtype.is_half() { DType::F32 } else { dtype };
    Type::from_numpy_name(dtype.numpy_name()).expect("the translator knows every type of a task")
}
