//! Copies a piece of a buffer that no cache could hold, without first reading what it replaces.

/// A smaller buffer is better left in the cache, for whoever reads it next.
pub(crate) const BEYOND_CACHE: usize = 32 << 20;

/// # Safety
/// `target` must be valid for writing as many bytes as `source` has, and lie apart from it.
#[cfg(target_arch = "x86_64")]
pub(crate) unsafe fn stream(source: &[u8], target: *mut u8) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};

    let (head, rest) = source.split_at(target.align_offset(16).min(source.len()));
    let (blocks, tail) = rest.as_chunks::<16>();
    // SAFETY: the three parts cover `source`, and each block's target is aligned. The fence orders
    // the stores before anything else can touch that memory.
    unsafe {
        target.copy_from_nonoverlapping(head.as_ptr(), head.len());
        for (index, block) in blocks.iter().enumerate() {
            let place = target.add(head.len() + 16 * index);
            _mm_stream_si128(place.cast(), _mm_loadu_si128(block.as_ptr().cast()));
        }
        _mm_sfence();
        target.add(source.len() - tail.len()).copy_from_nonoverlapping(tail.as_ptr(), tail.len());
    }
}

/// # Safety
/// `target` must be valid for writing as many bytes as `source` has, and lie apart from it.
#[cfg(not(target_arch = "x86_64"))]
pub(crate) unsafe fn stream(source: &[u8], target: *mut u8) {
    // SAFETY: the caller's word.
    unsafe { target.copy_from_nonoverlapping(source.as_ptr(), source.len()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_source_is_written_at_every_alignment_and_length() {
        let source: Vec<u8> = (1..=70).collect();
        for (start, length) in (0..20).flat_map(|start| (0..=70).map(move |it| (start, it))) {
            let (mut streamed, mut copied) = ([0; 100], [0; 100]);
            // SAFETY: 100 bytes hold the longest source from the last start.
            unsafe { stream(&source[..length], streamed[start..].as_mut_ptr()) };
            copied[start..][..length].copy_from_slice(&source[..length]);
            assert_eq!(streamed, copied);
        }
    }
}
