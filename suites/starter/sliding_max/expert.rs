use std::slice;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn kernel(x: *const i32, y: *mut i32, n: i64, window: i64) {
    let (n, window) = (n as usize, window as usize);
    let x = unsafe { slice::from_raw_parts(x, n + window - 1) };
    let y = unsafe { slice::from_raw_parts_mut(y, n) };
    // Cut x into blocks one window long: any window is a suffix of one and a prefix of the next.
    for (block, out) in y.chunks_mut(window).enumerate() {
        let (this, next) = x[block * window..].split_at(window);
        let (starts, rest) = this.split_at(out.len());
        let mut suffix = rest.iter().copied().fold(i32::MIN, i32::max);
        for (out, &value) in out.iter_mut().zip(starts).rev() {
            suffix = suffix.max(value);
            *out = suffix;
        }
        let mut prefix = i32::MIN;
        for (out, &value) in out[1..].iter_mut().zip(next) {
            prefix = prefix.max(value);
            *out = prefix.max(*out);
        }
    }
}
