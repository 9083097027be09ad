use std::slice;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn kernel(x: *const i32, y: *mut i32, n: i64, window: i64) {
    let (n, window) = (n as usize, window as usize);
    let x = unsafe { slice::from_raw_parts(x, n + window - 1) };
    let y = unsafe { slice::from_raw_parts_mut(y, n) };
    for (out, values) in y.iter_mut().zip(x.windows(window)) {
        *out = values.iter().copied().fold(i32::MIN, i32::max);
    }
}
