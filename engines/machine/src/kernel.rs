//! The instruction sets that the inner loops are written for, and the one way to choose among them.
//!
//! Each engine has its own trait of vector operations, and implements it for the types here.
#![allow(unsafe_code)]

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// An instruction set. Only [`Kernel::available`] makes a value, so one is proof that the processor has the set.
pub trait Instructions: Copy + Send + Sync {
    /// The same set without AVX-512, for loops that gain nothing from it.
    type Narrow: Instructions;

    fn narrow(self) -> Self::Narrow;

    /// Runs `work` with the instructions enabled. Only code that is inlined into it gains from them.
    fn enter<R>(self, work: impl FnOnce() -> R) -> R;
}

macro_rules! instructions {
    ($(#[$attribute:meta])* $name:ident, $narrow:ident, $arch:literal, $features:literal) => {
        $(#[$attribute])*
        #[cfg(target_arch = $arch)]
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub struct $name(());

        #[cfg(target_arch = $arch)]
        impl Instructions for $name {
            type Narrow = $narrow;

            #[inline(always)]
            fn narrow(self) -> $narrow {
                $narrow(())
            }

            #[inline(always)]
            fn enter<R>(self, work: impl FnOnce() -> R) -> R {
                #[target_feature(enable = $features)]
                fn enabled<R>(work: impl FnOnce() -> R) -> R {
                    work()
                }
                // SAFETY: `self` exists only if the processor has these features.
                unsafe { enabled(work) }
            }
        }
    };
}

instructions! {
    /// The byte and bit instructions that came with Ice Lake and Zen 4. It also vouches for GFNI and VBMI2.
    Avx512, Avx2, "x86_64", "avx512bw,avx512vl,avx512vbmi,avx512vpopcntdq,bmi1,bmi2,popcnt"
}
instructions! {
    /// The AVX-512 of Skylake and Cascade Lake, which cannot permute the bytes of a whole register.
    Avx512Bw, Avx2, "x86_64", "avx512bw,avx512vl,bmi1,bmi2,popcnt"
}
instructions!(Avx2, Avx2, "x86_64", "avx2,bmi1,bmi2,popcnt");
instructions!(Neon, Neon, "aarch64", "neon");

/// What any processor has.
#[derive(Debug, Clone, Copy)]
pub struct Plain;

impl Instructions for Plain {
    type Narrow = Self;

    fn narrow(self) -> Self {
        self
    }

    #[inline(always)]
    fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}

/// A variant of the inner loops that this processor can run. Every variant gives the same results.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kernel {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx512Bw(Avx512Bw),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
    Plain,
}

/// Evaluates an expression, compiled once for each instruction set, with `$set` bound to the kernel's.
///
/// Wide registers slow the clock of a processor that has only [`Avx512Bw`]. So it runs AVX2, except in loops that gain
/// more than that costs, which say `wide`.
#[macro_export]
macro_rules! dispatch {
    (wide $kernel:expr, |$set:ident| $work:expr) => {
        $crate::dispatch!($kernel, std::convert::identity, |$set| $work)
    };
    ($kernel:expr, |$set:ident| $work:expr) => {
        $crate::dispatch!($kernel, $crate::kernel::Instructions::narrow, |$set| $work)
    };
    ($kernel:expr, $on_skylake:path, |$set:ident| $work:expr) => {
        match $kernel {
            #[cfg(target_arch = "x86_64")]
            $crate::Kernel::Avx512($set) => $work,
            #[cfg(target_arch = "x86_64")]
            $crate::Kernel::Avx512Bw($set) => {
                let $set = $on_skylake($set);
                $work
            }
            #[cfg(target_arch = "x86_64")]
            $crate::Kernel::Avx2($set) => $work,
            #[cfg(target_arch = "aarch64")]
            $crate::Kernel::Neon($set) => $work,
            $crate::Kernel::Plain => {
                let $set = $crate::kernel::Plain;
                $work
            }
        }
    };
}

impl Kernel {
    /// Fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let fast = {
            use std::arch::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt");
            let avx512bw = avx2 && has!("avx512bw") && has!("avx512vl");
            let avx512 =
                avx512bw && has!("avx512vbmi") && has!("avx512vbmi2") && has!("avx512vpopcntdq") && has!("gfni");
            [(avx512, Self::Avx512(Avx512(()))), (avx512bw, Self::Avx512Bw(Avx512Bw(()))), (avx2, Self::Avx2(Avx2(())))]
        };
        #[cfg(target_arch = "aarch64")]
        let fast = [(std::arch::is_aarch64_feature_detected!("neon"), Self::Neon(Neon(())))];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let fast = [(false, Self::Plain)];
        fast.into_iter().filter_map(|(is_present, kernel)| is_present.then_some(kernel)).chain([Self::Plain])
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::Plain)
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Bw(_) => "avx512bw",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            Self::Plain => "plain",
        })
    }
}

/// Reads the name of a kernel that this processor can run.
impl FromStr for Kernel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::available().find(|kernel| kernel.to_string().eq_ignore_ascii_case(text)).ok_or(Error::NoSuchKernel)
    }
}
