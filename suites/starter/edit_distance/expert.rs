use std::slice;

/// Myers' bit-vector method: neighbouring cells of the table differ by at most one, so two words
/// hold a column of 64 rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kernel(a: *const u8, b: *const u8, distance: *mut i32, m: i64, n: i64) {
    let a = unsafe { slice::from_raw_parts(a, m as usize) };
    let b = unsafe { slice::from_raw_parts(b, n as usize) };
    let distance = unsafe { slice::from_raw_parts_mut(distance, n as usize + 1) };

    // Until the last loop, each entry is the step from its left neighbour.
    distance.fill(1);
    for band in a.chunks(64) {
        let mut matches = [0u64; 4];
        for (row, &letter) in band.iter().enumerate() {
            matches[usize::from(letter)] |= 1 << row;
        }
        let last = band.len() - 1;
        let (mut down_plus, mut down_minus) = (u64::MAX, 0u64);
        for (step, &letter) in distance[1..].iter_mut().zip(b) {
            let (carry_plus, carry_minus) = (u64::from(*step > 0), u64::from(*step < 0));
            let equal = matches[usize::from(letter)];
            let vertical = equal | down_minus;
            let seed = equal | carry_minus;
            let horizontal = ((seed & down_plus).wrapping_add(down_plus) ^ down_plus) | seed;
            let plus = down_minus | !(horizontal | down_plus);
            let minus = down_plus & horizontal;
            *step = (plus >> last & 1) as i32 - (minus >> last & 1) as i32;
            let (plus, minus) = (plus << 1 | carry_plus, minus << 1 | carry_minus);
            down_plus = minus | !(vertical | plus);
            down_minus = plus & vertical;
        }
    }
    distance[0] = m as i32;
    for j in 1..distance.len() {
        distance[j] += distance[j - 1];
    }
}
