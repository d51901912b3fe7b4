//! The speeds of disks and links, as people write them.

use std::str::FromStr;

use crate::ByteSize;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("write a rate above zero, in bytes such as 500MB/s or 1GiB/s, or in bits such as 10Gbit")]
pub struct RateError;

/// In bytes a second.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ByteRate(pub f64);

/// What could be either bits or bytes, such as `10G` or `500mb/s`, is refused.
impl FromStr for ByteRate {
    type Err = RateError;

    fn from_str(text: &str) -> Result<Self, RateError> {
        let text = text.trim();
        let amount = text.strip_suffix("/s").or(text.strip_suffix("ps")).unwrap_or(text);
        let lower = amount.to_ascii_lowercase();
        let is_short_for_bits = text.ends_with("bps") || ["Kb", "Mb", "Gb", "Tb"].iter().any(|it| amount.ends_with(it));
        let (amount, bytes) = match lower.strip_suffix("bit").or(lower.strip_suffix("bits")) {
            Some(amount) => (format!("{amount}B"), 0.125),
            None if is_short_for_bits => (lower, 0.125),
            None if amount.ends_with('B') => (lower, 1.0),
            None => return Err(RateError),
        };
        let ByteSize(count) = amount.parse().map_err(|_| RateError)?;
        if count > 0 { Ok(Self(count as f64 * bytes)) } else { Err(RateError) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_bits_from_bytes_or_refuses() {
        for text in ["125MB/s", "125 MBps", "125MB", "1Gbit", "1000mbit", "1 Gbit/s", "1Gb/s", "1Gbps", "1gbps"] {
            assert_eq!(text.parse(), Ok(ByteRate(125e6)), "{text}");
        }
        assert_eq!("1KiB/s".parse(), Ok(ByteRate(1024.0)));
        for text in ["", "10", "10G", "500mb/s", "0MB/s", "-1Gbit", "Gbit", "fast", "1MB/h"] {
            assert_eq!(text.parse::<ByteRate>(), Err(RateError), "{text}");
        }
    }
}
