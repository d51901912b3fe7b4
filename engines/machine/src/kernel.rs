//! The instruction sets that the inner loops are written for.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// Which variant of the inner loops runs. Every variant gives the same results.
///
/// A value is not proof that the processor can run it: a module that uses vector instructions asks
/// [`Kernel::is_available`] before it does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kernel {
    Avx512,
    Avx2,
    Neon,
    Plain,
}

impl Kernel {
    /// Fastest first.
    const ALL: [Self; 4] = [Self::Avx512, Self::Avx2, Self::Neon, Self::Plain];

    /// The kernels that this processor can run, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|kernel| kernel.is_available())
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::Plain)
    }

    /// `Avx2` also vouches for BMI1, BMI2 and POPCNT; and `Avx512` for those, AVX2, and the byte and bit
    /// instructions that came with Ice Lake and Zen 4.
    pub fn is_available(self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => {
                Self::Avx2.is_available()
                    && is_x86_feature_detected!("avx512bw")
                    && is_x86_feature_detected!("avx512vl")
                    && is_x86_feature_detected!("avx512vbmi")
                    && is_x86_feature_detected!("avx512vpopcntdq")
                    && is_x86_feature_detected!("gfni")
            }
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => {
                is_x86_feature_detected!("avx2")
                    && is_x86_feature_detected!("bmi1")
                    && is_x86_feature_detected!("bmi2")
                    && is_x86_feature_detected!("popcnt")
            }
            #[cfg(target_arch = "aarch64")]
            Self::Neon => std::arch::is_aarch64_feature_detected!("neon"),
            other => other == Self::Plain,
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
            Self::Neon => "neon",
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
