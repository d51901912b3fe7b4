//! The solver's vector operations, for each instruction set.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "aarch64")]
mod neon;
mod plain;
mod simd;

pub(crate) use simd::{Bytes, LIST, LISTS_AT_ONCE, NOTHING, Numeral, Simd, each, halves, vectorized};
