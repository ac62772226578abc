//! The two operations that the vector path needs from the processor.
#![allow(unsafe_code)]

use std::sync::OnceLock;

use wide::u8x16;

/// Which tokenizer reads regular records. The result is the same on each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    Scalar,
    /// 128-bit vectors, which every 64-bit processor has.
    Portable,
    /// AVX2 where the processor has it, and otherwise as `Portable`.
    Widest,
}

impl Path {
    /// The widest, unless `TROMMEL_SIMD` is `portable` or `off`.
    pub fn chosen() -> Self {
        static CHOSEN: OnceLock<Path> = OnceLock::new();
        *CHOSEN.get_or_init(|| match std::env::var("TROMMEL_SIMD").as_deref() {
            Ok("off") => Self::Scalar,
            Ok("portable") => Self::Portable,
            _ => Self::Widest,
        })
    }

    pub(super) fn run<W: Work>(self, work: W) -> W::Output {
        #[cfg(target_arch = "x86_64")]
        if let Some(kernel) = avx2::Avx2::detect().filter(|_| self == Self::Widest) {
            return kernel.run(work);
        }
        work.run(Portable)
    }
}

pub(super) trait Kernel: Copy {
    /// A bit for each byte that is `wanted`.
    fn find(self, bytes: &[u8; 64], wanted: u8) -> u64;

    /// Each bit becomes the parity of the bits up to and including it.
    fn prefix_parity(self, bits: u64) -> u64;
}

/// Code to compile once for each kernel. `run` must be `#[inline(always)]` to take on the kernel's instructions.
pub(super) trait Work {
    type Output;

    fn run(self, kernel: impl Kernel) -> Self::Output;
}

#[derive(Clone, Copy)]
struct Portable;

impl Kernel for Portable {
    #[inline(always)]
    fn find(self, bytes: &[u8; 64], wanted: u8) -> u64 {
        let quarter =
            |bytes: &[u8; 16]| u64::from(u8x16::from_array(*bytes).simd_eq(u8x16::splat(wanted)).to_bitmask());
        bytes.as_chunks().0.iter().rev().fold(0, |bits, bytes| bits << 16 | quarter(bytes))
    }

    #[inline(always)]
    fn prefix_parity(self, bits: u64) -> u64 {
        [1, 2, 4, 8, 16, 32].iter().fold(bits, |bits, shift| bits ^ bits << shift)
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{
        _mm_clmulepi64_si128, _mm_cvtsi128_si64, _mm_set_epi64x, _mm_set1_epi8, _mm256_cmpeq_epi8, _mm256_loadu_si256,
        _mm256_movemask_epi8, _mm256_set1_epi8,
    };

    use super::{Kernel, Work};

    /// Proof that the processor has the features that `run` enables.
    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        pub fn detect() -> Option<Self> {
            let has_all = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt")
                && is_x86_feature_detected!("pclmulqdq");
            has_all.then_some(Self(()))
        }

        pub fn run<W: Work>(self, work: W) -> W::Output {
            #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,pclmulqdq")]
            fn widened<W: Work>(kernel: Avx2, work: W) -> W::Output {
                work.run(kernel)
            }
            // SAFETY: only `detect` makes a `Self`.
            unsafe { widened(self, work) }
        }
    }

    impl Kernel for Avx2 {
        #[inline(always)]
        fn find(self, bytes: &[u8; 64], wanted: u8) -> u64 {
            // SAFETY: `self` proves AVX2, and both unaligned loads lie within the 64 bytes.
            let (low, high) = unsafe {
                let wanted = _mm256_set1_epi8(wanted.cast_signed());
                let low = _mm256_cmpeq_epi8(_mm256_loadu_si256(bytes.as_ptr().cast()), wanted);
                let high = _mm256_cmpeq_epi8(_mm256_loadu_si256(bytes.as_ptr().add(32).cast()), wanted);
                (_mm256_movemask_epi8(low), _mm256_movemask_epi8(high))
            };
            u64::from(low.cast_unsigned()) | u64::from(high.cast_unsigned()) << 32
        }

        #[inline(always)]
        fn prefix_parity(self, bits: u64) -> u64 {
            // SAFETY: `self` proves PCLMULQDQ.
            let product = unsafe {
                _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_set_epi64x(0, bits.cast_signed()), _mm_set1_epi8(-1), 0))
            };
            product.cast_unsigned()
        }
    }
}
