use std::f32::consts::LOG2_E;
use std::slice;

/// exp(x) = 2^k exp(r) for |x| < 80, in a form that vectorizes, which `f32::exp` does not.
fn exponential(x: f32) -> f32 {
    // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
    const ROUND: f32 = 12_582_912.0;
    let shifted = x * LOG2_E + ROUND;
    let k = shifted - ROUND;
    // ln 2 in two parts, so that the first product is exact.
    let r = x - k * 0.693_359_4 + k * 2.121_944_4e-4;
    let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * tail)));
    series * f32::from_bits((shifted.to_bits() + 127) << 23)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn kernel(gate: *const f32, x: *const f32, y: *mut f32, n: i64) {
    let gate = unsafe { slice::from_raw_parts(gate, n as usize) };
    let x = unsafe { slice::from_raw_parts(x, n as usize) };
    let y = unsafe { slice::from_raw_parts_mut(y, n as usize) };
    for ((y, &x), &g) in y.iter_mut().zip(x).zip(gate) {
        let inner = 0.797_884_6 * (g + 0.044_715 * g * g * g);
        // (1 + tanh(u)) / 2 equals 1 / (1 + exp(-2u)).
        *y = x * g / (1.0 + exponential(-2.0 * inner));
    }
}
