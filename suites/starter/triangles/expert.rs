use std::slice;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn kernel(adjacent: *const bool, triangles: *mut i64, n: i64) {
    let n = n as usize;
    let adjacent = unsafe { slice::from_raw_parts(adjacent, n * n) };
    let triangles = unsafe { slice::from_raw_parts_mut(triangles, n) };

    let words = n.div_ceil(64);
    let pack = |flags: &[bool]| flags.iter().rfold(0, |word, &flag| word << 1 | u64::from(flag));
    let bits: Vec<u64> = adjacent.chunks(n).flat_map(|row| row.chunks(64).map(pack)).collect();
    let row = |vertex: usize| &bits[vertex * words..][..words];

    triangles.fill(0);
    for i in 0..n {
        for (index, mut word) in row(i).iter().copied().enumerate() {
            while word != 0 {
                let j = 64 * index + word.trailing_zeros() as usize;
                if j > i {
                    break;
                }
                word &= word - 1;
                let shared: u32 =
                    row(i).iter().zip(row(j)).map(|(a, b)| (a & b).count_ones()).sum();
                triangles[i] += i64::from(shared);
                triangles[j] += i64::from(shared);
            }
        }
    }
    // A triangle reaches each of its vertices through two edges.
    for count in triangles {
        *count /= 2;
    }
}
