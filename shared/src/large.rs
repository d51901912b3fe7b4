//! Whole numbers that may not fit 64 bits, as the size of a coset does on a wide board.

use std::fmt;

use num_bigint::BigUint;
use serde::{Serialize, Serializer};

/// Many readers of JSON hold numbers as doubles, which are exact below this.
const JSON_LIMIT: u64 = 1 << 53;

/// It is written in JSON as a number below 2^53, and from there on as a decimal string.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Large(BigUint);

impl Large {
    /// The number of even permutations of `n` things, for an `n` of at least 2.
    pub fn half_factorial(n: usize) -> Self {
        Self((3..=n).product())
    }

    /// The number, if it is below 2^53.
    pub fn small(&self) -> Option<u64> {
        u64::try_from(&self.0).ok().filter(|&number| number < JSON_LIMIT)
    }
}

impl From<u64> for Large {
    fn from(number: u64) -> Self {
        Self(number.into())
    }
}

impl fmt::Display for Large {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Large {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.small() {
            Some(number) => serializer.serialize_u64(number),
            None => serializer.collect_str(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_has_a_string_from_two_to_the_53() {
        let json = |number: Large| serde_json::to_string(&number).unwrap();
        assert_eq!(json((JSON_LIMIT - 1).into()), "9007199254740991");
        assert_eq!(json(JSON_LIMIT.into()), "\"9007199254740992\"");
        assert_eq!(json(Large::half_factorial(2)), "1");
        assert_eq!(json(Large::half_factorial(35)), "\"5166573983193072464833325668761600000000\"");
    }
}
