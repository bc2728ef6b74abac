//! The inner loops of copies and fills.

use crate::os;
use std::ptr;

/// The size of the largest pattern, and of the blocks that are written at a time.
pub const PATTERN_SIZE: usize = 128;

/// Whether a transfer with rows of `width` bytes touches too much to be of use in the cache afterwards. Storing round
/// the cache then saves reading each line before it is overwritten.
pub fn should_stream(width: usize, touched: usize) -> bool {
    const SMALLEST_CACHE: usize = 8 << 20;
    const LARGEST_SHARE_OF_CACHE: u64 = 32 << 20;
    width >= 4096 && touched > SMALLEST_CACHE && touched as u64 > os::cache_size().min(LARGEST_SHARE_OF_CACHE)
}

/// # Safety
/// Both ranges must be valid. They may overlap only if `streams` is false.
pub unsafe fn copy(source: *const u8, target: *mut u8, length: usize, streams: bool) {
    // SAFETY: the head, the blocks and the tail make up the ranges.
    unsafe {
        if !streams {
            return ptr::copy(source, target, length);
        }
        let (head, tail) = blocks(target, length);
        ptr::copy_nonoverlapping(source, target, head);
        stream::<PATTERN_SIZE>(source.add(head), target.add(head), (tail - head) / PATTERN_SIZE);
        ptr::copy_nonoverlapping(source.add(tail), target.add(tail), length - tail);
    }
}

/// A pattern, repeated so that a whole block can be read from any phase of it.
#[derive(Clone)]
pub struct Pattern([u8; 2 * PATTERN_SIZE]);

impl Pattern {
    /// The length of `pattern` is a power of two.
    pub fn new(pattern: &[u8]) -> Self {
        Self(std::array::from_fn(|index| pattern[index & (pattern.len() - 1)]))
    }

    /// # Safety
    /// The range must be valid for writes.
    pub unsafe fn fill(&self, target: *mut u8, length: usize, streams: bool) {
        let (head, tail) = blocks(target, length);
        let block: [u8; PATTERN_SIZE] = std::array::from_fn(|index| self.0[head + index]);
        // SAFETY: the head, the blocks and the tail make up the range, and the first and last are less than a block.
        unsafe {
            ptr::copy_nonoverlapping(self.0.as_ptr(), target, head);
            if streams {
                stream::<0>(block.as_ptr(), target.add(head), (tail - head) / PATTERN_SIZE);
            } else {
                (head..tail)
                    .step_by(PATTERN_SIZE)
                    .for_each(|at| target.add(at).cast::<[u8; PATTERN_SIZE]>().write(block));
            }
            ptr::copy_nonoverlapping(block.as_ptr(), target.add(tail), length - tail);
        }
    }
}

/// Where the aligned, whole blocks of a range start and end.
fn blocks(target: *mut u8, length: usize) -> (usize, usize) {
    let head = (target.addr().wrapping_neg() % PATTERN_SIZE).min(length);
    (head, length - (length - head) % PATTERN_SIZE)
}

/// Writes aligned blocks round the cache, moving `STEP` bytes on in the source after each.
///
/// # Safety
/// All blocks must be valid, and `target` aligned to one.
#[cfg(target_arch = "x86_64")]
unsafe fn stream<const STEP: usize>(source: *const u8, target: *mut u8, count: usize) {
    use std::arch::x86_64::*;
    macro_rules! with {
        ($feature:literal, $vector:ty, $load:ident, $store:ident) => {{
            #[target_feature(enable = $feature)]
            unsafe fn run<const STEP: usize>(source: *const u8, target: *mut u8, count: usize) {
                for block in 0..count {
                    for at in (0..PATTERN_SIZE).step_by(size_of::<$vector>()) {
                        // SAFETY: the caller's promise.
                        unsafe {
                            let vector = $load(source.add(block * STEP + at).cast());
                            $store(target.add(block * PATTERN_SIZE + at).cast(), vector);
                        }
                    }
                }
                _mm_sfence();
            }
            // SAFETY: the caller's promise, and the processor has the feature.
            unsafe { run::<STEP>(source, target, count) }
        }};
    }
    if is_x86_feature_detected!("avx512f") {
        with!("avx512f", __m512i, _mm512_loadu_si512, _mm512_stream_si512)
    } else if is_x86_feature_detected!("avx") {
        with!("avx", __m256i, _mm256_loadu_si256, _mm256_stream_si256)
    } else {
        with!("sse2", __m128i, _mm_loadu_si128, _mm_stream_si128)
    }
}

/// Other processors notice a stream of whole lines by themselves.
#[cfg(not(target_arch = "x86_64"))]
unsafe fn stream<const STEP: usize>(source: *const u8, target: *mut u8, count: usize) {
    for block in 0..count {
        // SAFETY: the caller's promise.
        unsafe { ptr::copy_nonoverlapping(source.add(block * STEP), target.add(block * PATTERN_SIZE), PATTERN_SIZE) };
    }
}
