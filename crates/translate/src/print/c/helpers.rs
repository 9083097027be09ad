//! The helpers of C. `$T` is the type, `$U` an unsigned one that is as wide and is not promoted,
//! `$B` its bits, and `$f` the suffix of its functions in `math.h`.

use crate::ir::Type;
use crate::print::helpers::Helper;

pub(super) const FLOOR_DIV: Helper = Helper::integer(
    "floor_div",
    "\
static inline $T @($T a, $T b) {
    if (b == 0) return 0;
    if (b == -1) return -($U)a;
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}",
);

pub(super) const FLOOR_MOD: Helper = Helper::integer(
    "floor_mod",
    "\
static inline $T @($T a, $T b) {
    if (b == 0 || b == -1) return 0;
    const $T rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}",
);

pub(super) const UNSIGNED_DIV: Helper =
    Helper::integer("floor_div", "static inline $T @($T a, $T b) { return b ? a / b : 0; }");

pub(super) const UNSIGNED_MOD: Helper =
    Helper::integer("floor_mod", "static inline $T @($T a, $T b) { return b ? a % b : 0; }");

pub(super) const REAL_DIV: Helper = Helper::real(
    "real_floor_div",
    "\
static inline $T @($T a, $T b) {
    if (b == 0) return a / b;
    const $T rest = fmod$f(a, b);
    const $T quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0) return copysign$f(0, a / b);
    const $T whole = floor$f(quotient);
    return quotient - whole > 0.5$f ? whole + 1 : whole;
}",
);

pub(super) const REAL_MOD: Helper = Helper::real(
    "real_floor_mod",
    "\
static inline $T @($T a, $T b) {
    const $T rest = fmod$f(a, b);
    if (rest == 0) return copysign$f(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}",
);

pub(super) const POWER: Helper = Helper::integer(
    "power",
    "\
static inline $T @($T base, $T exponent) {
    $U result = 1;
    for ($U factor = base; exponent > 0; exponent /= 2, factor *= factor) {
        if (exponent % 2) result *= factor;
    }
    return result;
}",
);

pub(super) const COMPLEX_POWER: Helper = Helper::complex(
    "complex_power",
    "\
static inline $T @($T base, $T exponent) {
    if (exponent == 0) return 1;
    return base == 0 && creal$f(exponent) > 0 ? 0 : cpow$f(base, exponent);
}",
);

pub(super) const SQUARE: Helper =
    Helper::real("square", "static inline $T @($T a) { return a * a; }");

pub(super) const INTEGER_SQUARE: Helper =
    Helper::real("square", "static inline $T @($T a) { return ($U)a * a; }");

pub(super) const SHIFT_LEFT: Helper = Helper::integer(
    "shift_left",
    "static inline $T @($T a, uint64_t by) { return by < $B ? ($U)a << by : 0; }",
);

pub(super) const SHIFT_RIGHT: Helper = Helper::integer(
    "shift_right",
    "static inline $T @($T a, uint64_t by) { return a >> (by < $B ? by : $B - 1); }",
);

pub(super) const UNSIGNED_SHIFT_RIGHT: Helper = Helper::integer(
    "shift_right",
    "static inline $T @($T a, uint64_t by) { return by < $B ? a >> by : 0; }",
);

pub(super) const MIN: Helper =
    Helper::integer("min", "static inline $T @($T a, $T b) { return b < a ? b : a; }");

pub(super) const MAX: Helper =
    Helper::integer("max", "static inline $T @($T a, $T b) { return b > a ? b : a; }");

pub(super) const LESSER: Helper = Helper::real("lesser", MIN.text);

pub(super) const GREATER: Helper = Helper::real("greater", MAX.text);

pub(super) const MINIMUM: Helper =
    Helper::real("minimum", "static inline $T @($T a, $T b) { return a < b || isnan(a) ? a : b; }");

pub(super) const MAXIMUM: Helper =
    Helper::real("maximum", "static inline $T @($T a, $T b) { return a > b || isnan(a) ? a : b; }");

pub(super) const ABSOLUTE: Helper =
    Helper::integer("absolute", "static inline $T @($T a) { return a < 0 ? -($U)a : ($U)a; }");

pub(super) const WRAP: Helper = Helper::integer(
    "wrap",
    "static inline $T @($T index, $T extent) { return index < 0 ? index + extent : index; }",
);

pub(super) const CHECKED: Helper = Helper::integer(
    "checked",
    r#"static inline $T @($T index, $T extent) {
    if (index < 0 || index >= extent) {
        fprintf(stderr, "index %lld is outside an axis of %lld\n", (long long)index,
            (long long)extent);
        abort();
    }
    return index;
}"#,
);

pub(super) const REQUIRE: Helper = Helper::integer(
    "require",
    r#"static inline void @(bool holds, const char *message) {
    if (!holds) {
        fprintf(stderr, "%s\n", message);
        abort();
    }
}"#,
);

pub(super) const ALLOCATE: Helper = Helper::integer(
    "allocate",
    "\
static inline void *@(size_t count, size_t size) {
    void *memory = count <= PTRDIFF_MAX / size ? malloc(count ? count * size : 1) : NULL;
    if (!memory) abort();
    return memory;
}",
);

pub(super) fn definition(helper: &Helper, name: &str, ty: Type) -> String {
    (helper.text.replace('@', name).replace("$T", super::type_name(ty)))
        .replace("$U", if ty.bits() == 64 { "uint64_t" } else { "uint32_t" })
        .replace("$B", &ty.bits().to_string())
        .replace("$f", super::math_suffix(ty))
}
