//! Hints that memory will be read soon. Any address will do: a hint never faults, and changes nothing.
#![allow(unsafe_code)]

/// Starts to bring a value into the nearest cache.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    hint::<true>(address.cast());
}

/// The same for `values[index]`, which may be out of range.
#[inline(always)]
pub fn prefetch_at<T>(values: &[T], index: usize) {
    prefetch(values.as_ptr().wrapping_add(index));
}

/// Starts to bring a line into the second cache, where it does not displace what is being worked on.
#[inline(always)]
pub fn prefetch_for_later(address: usize) {
    hint::<false>(std::ptr::without_provenance(address));
}

#[inline(always)]
fn hint<const NEAREST: bool>(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither faults nor changes memory.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if NEAREST { _mm_prefetch::<_MM_HINT_T0>(address) } else { _mm_prefetch::<_MM_HINT_T1>(address) }
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every AArch64 processor has PRFM, which neither faults nor changes memory or flags.
    unsafe {
        if NEAREST {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
        } else {
            std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
        }
    }
    let _ = address;
}
