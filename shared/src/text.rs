//! Text from people, and numbers for them.

use std::time::Duration;

/// A file's text, whichever byte-order mark it starts with. Bytes that are not text become U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    grouped_digits(&number.to_string())
}

/// As [`grouped`], for a number of any size that is written out.
pub fn grouped_digits(digits: &str) -> String {
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A length of time in the unit that suits it.
pub fn duration(time: Duration) -> String {
    const MINUTE: f64 = 60.0;
    const HOUR: f64 = 60.0 * MINUTE;
    const DAY: f64 = 24.0 * HOUR;
    const YEAR: f64 = 365.25 * DAY;
    match time.as_secs_f64() {
        seconds if seconds < 10.0 => format!("{seconds:.1} s"),
        seconds if seconds < 2.0 * MINUTE => format!("{seconds:.0} s"),
        seconds if seconds < 2.0 * HOUR => format!("{:.1} min", seconds / MINUTE),
        seconds if seconds < 2.0 * DAY => format!("{:.1} h", seconds / HOUR),
        seconds if seconds < 2.0 * YEAR => format!("{:.1} days", seconds / DAY),
        seconds => format!("{} years", grouped((seconds / YEAR) as u64)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_thousands() {
        assert_eq!([0, 999, 1000, 34_412_007_411].map(grouped), ["0", "999", "1,000", "34,412,007,411"]);
    }

    #[test]
    fn decodes_by_the_byte_order_mark() {
        assert_eq!(decode(b"\xef\xbb\xbf1 2"), "1 2");
        assert_eq!(decode(b"\xff\xfe1\0 \x002\0"), "1 2");
    }
}
