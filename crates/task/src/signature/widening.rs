//! An entry on arrays of 16-bit floats, around a function that works in single precision.

use indexmap::IndexMap;

use super::{Slot, conversions, extent, head, names, slots, wrap};
use crate::{C, DType, Kernel, Role};

/// `code`, in C, defines `inner`, which takes the `widened` arrays as `float`. `None` where the
/// length of such an array does not follow from the arguments.
pub fn with_half_entry(
    kernel: &Kernel,
    code: &str,
    inner: &str,
    widened: &[String],
) -> Option<String> {
    let start = format!(
        "#include <stdbool.h>\n#include <stdint.h>\n#include <stdlib.h>\n{}\n",
        conversions(kernel)
    );
    if widened.is_empty() {
        return Some(start + &code.replace(inner, &kernel.symbol));
    }
    let slots = slots(kernel);
    let names = names::usable(&slots, &C, &kernel.symbol);
    let settings = kernel.sizes.configurations[0].iter();
    let settings = Vec::from_iter(settings.map(|(name, value)| (name, value.to_string())));
    let mut in_scope: IndexMap<_, _> =
        settings.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    in_scope.extend(slots.iter().zip(&names).map(|(slot, name)| (&*slot.name, &**name)));

    let (mut before, mut after, mut passed) = (String::new(), String::new(), Vec::new());
    for (slot @ Slot { dtype, shape, role, .. }, name) in slots.iter().zip(&names) {
        if !widened.contains(&slot.name) {
            passed.push(name.clone());
            continue;
        }
        let extents = shape.iter().flatten().map(|expr| extent(expr, &in_scope));
        let extents =
            extents.map(|text| Some(format!(" * ({})", text.filter(|it| !it.contains("**"))?)));
        let count = format!("(int64_t)1{}", extents.collect::<Option<String>>()?);
        let [widen, narrow] = if *dtype == DType::BF16 {
            ["from_bf16", "to_bf16"]
        } else {
            ["(float)", "(_Float16)"]
        };
        let each = format!("    for (int64_t at_ = 0; at_ < {name}_count_; at_++)");
        before += &format!("    const int64_t {name}_count_ = {count};\n");
        before += &format!("    float *{name}_wide_ = malloc({name}_count_ * sizeof(float));\n");
        if *role != Role::Out {
            before += &format!("{each} {name}_wide_[at_] = {widen}({name}[at_]);\n");
        }
        if *role != Role::In {
            after += &format!("{each} {name}[at_] = {narrow}({name}_wide_[at_]);\n");
        }
        after += &format!("    free({name}_wide_);\n");
        passed.push(format!("{name}_wide_"));
    }
    let call = wrap(&format!("    {inner}("), &passed, ");", "");
    Some(format!("{start}{code}\n{} {{\n{before}{call}\n{after}}}\n", head(kernel, &C)))
}
