//! The helpers of C. `$T` is the type, `$U` an unsigned one that is as wide and is not promoted,
//! `$B` its bits, and `$f` the suffix of its functions in `math.h`.

use crate::ir::{Class, Expr, Op, Type};
use crate::print::helpers::{Helper, complex, integer, real};

/// `None` where C's own operator or function does the job.
pub(super) fn helper_for(op: Op, ty: Type, operands: &[Expr]) -> Option<Helper> {
    let constant = operands.get(1).and_then(Expr::as_int);
    let is_within = |from, to| constant.is_some_and(|it| (from..to).contains(&it));
    let is_short = match &operands[0] {
        Expr::Load(access) => access.indices.len() == 1 && access.indices[0].operands().is_empty(),
        other => other.operands().is_empty(),
    };
    let (is_integer, is_unsigned) = (ty.is_integer(), ty.is_unsigned());
    Some(match op {
        Op::FloorDiv | Op::Mod if is_unsigned && is_within(1, i128::MAX) => return None,
        Op::FloorDiv if is_unsigned => integer("floor_div", UNSIGNED_DIV),
        Op::FloorDiv if is_integer => integer("floor_div", FLOOR_DIV),
        Op::FloorDiv => real("real_floor_div", REAL_DIV),
        Op::Mod if is_unsigned => integer("floor_mod", UNSIGNED_MOD),
        Op::Mod if is_integer => integer("floor_mod", FLOOR_MOD),
        Op::Mod => real("real_floor_mod", REAL_MOD),
        Op::Pow if is_short && is_within(2, 5) => return None,
        Op::Pow if is_integer => integer("power", POWER),
        Op::Pow if ty.class() == Class::Complex => complex("complex_power", COMPLEX_POWER),
        Op::Square if is_short => return None,
        Op::Square if is_integer => real("square", INTEGER_SQUARE),
        Op::Square => real("square", SQUARE),
        Op::ShiftLeft | Op::ShiftRight if is_within(0, ty.bits().into()) => return None,
        Op::ShiftLeft => integer("shift_left", SHIFT_LEFT),
        Op::ShiftRight if is_unsigned => integer("shift_right", UNSIGNED_SHIFT_RIGHT),
        Op::ShiftRight => integer("shift_right", SHIFT_RIGHT),
        Op::Min if is_integer => integer("min", MIN),
        Op::Max if is_integer => integer("max", MAX),
        Op::Min => real("minimum", MINIMUM),
        Op::Max => real("maximum", MAXIMUM),
        Op::Lesser => real("lesser", MIN),
        Op::Greater => real("greater", MAX),
        Op::Abs if is_integer => integer("absolute", ABSOLUTE),
        Op::Wrap => integer("wrap", WRAP),
        Op::Checked => integer("checked", CHECKED),
        _ => return None,
    })
}

const UNSIGNED_DIV: &str = "static inline $T @($T a, $T b) { return b ? a / b : 0; }";
const UNSIGNED_MOD: &str = "static inline $T @($T a, $T b) { return b ? a % b : 0; }";
const SQUARE: &str = "static inline $T @($T a) { return a * a; }";
const INTEGER_SQUARE: &str = "static inline $T @($T a) { return ($U)a * a; }";
const SHIFT_LEFT: &str =
    "static inline $T @($T a, uint64_t by) { return by < $B ? ($U)a << by : 0; }";
const SHIFT_RIGHT: &str =
    "static inline $T @($T a, uint64_t by) { return a >> (by < $B ? by : $B - 1); }";
const UNSIGNED_SHIFT_RIGHT: &str =
    "static inline $T @($T a, uint64_t by) { return by < $B ? a >> by : 0; }";
const MIN: &str = "static inline $T @($T a, $T b) { return b < a ? b : a; }";
const MAX: &str = "static inline $T @($T a, $T b) { return b > a ? b : a; }";
const MINIMUM: &str = "static inline $T @($T a, $T b) { return a < b || isnan(a) ? a : b; }";
const MAXIMUM: &str = "static inline $T @($T a, $T b) { return a > b || isnan(a) ? a : b; }";
const ABSOLUTE: &str = "static inline $T @($T a) { return a < 0 ? -($U)a : ($U)a; }";
const WRAP: &str =
    "static inline $T @($T index, $T extent) { return index < 0 ? index + extent : index; }";

const FLOOR_DIV: &str = "\
static inline $T @($T a, $T b) {
    if (b == 0) return 0;
    if (b == -1) return -($U)a;
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}";

const FLOOR_MOD: &str = "\
static inline $T @($T a, $T b) {
    if (b == 0 || b == -1) return 0;
    const $T rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}";

const REAL_DIV: &str = "\
static inline $T @($T a, $T b) {
    if (b == 0) return a / b;
    const $T rest = fmod$f(a, b);
    const $T quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0) return copysign$f(0, a / b);
    const $T whole = floor$f(quotient);
    return quotient - whole > 0.5$f ? whole + 1 : whole;
}";

const REAL_MOD: &str = "\
static inline $T @($T a, $T b) {
    const $T rest = fmod$f(a, b);
    if (rest == 0) return copysign$f(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}";

const POWER: &str = "\
static inline $T @($T base, $T exponent) {
    $U result = 1;
    for ($U factor = base; exponent > 0; exponent /= 2, factor *= factor) {
        if (exponent % 2) result *= factor;
    }
    return result;
}";

const COMPLEX_POWER: &str = "\
static inline $T @($T base, $T exponent) {
    if (exponent == 0) return 1;
    return base == 0 && creal$f(exponent) > 0 ? 0 : cpow$f(base, exponent);
}";

const CHECKED: &str = r#"static inline $T @($T index, $T extent) {
    if (index < 0 || index >= extent) {
        fprintf(stderr, "index %lld is outside an axis of %lld\n", (long long)index,
            (long long)extent);
        abort();
    }
    return index;
}"#;

pub(super) const REQUIRE: Helper = integer(
    "require",
    r#"static inline void @(bool holds, const char *message) {
    if (!holds) {
        fprintf(stderr, "%s\n", message);
        abort();
    }
}"#,
);

pub(super) const ALLOCATE: Helper = integer(
    "allocate",
    "\
static inline void *@(size_t count, size_t size) {
    void *memory = count <= PTRDIFF_MAX / size ? malloc(count ? count * size : 1) : NULL;
    if (!memory) abort();
    return memory;
}",
);

pub(super) fn definition(helper: Helper, name: &str, ty: Type) -> String {
    (helper.text.replace('@', name).replace("$T", super::type_name(ty)))
        .replace("$U", if ty.bits() == 64 { "uint64_t" } else { "uint32_t" })
        .replace("$B", &ty.bits().to_string())
        .replace("$f", super::math_suffix(ty))
}
