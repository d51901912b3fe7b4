//! What solving a riddle gives: an answer, the evidence for it, and claims that were checked.

use serde::Serialize;

#[derive(Debug)]
pub struct Solution {
    pub statement: &'static str,
    pub answer: String,
    pub evidence: Vec<Exhibit>,
    pub claims: Vec<Claim>,
}

#[derive(Debug)]
pub struct Exhibit {
    /// For scripts, as are the columns' names.
    pub name: &'static str,
    /// For people.
    pub caption: &'static str,
    pub columns: &'static [&'static str],
    pub rows: Vec<Vec<Figure>>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Figure {
    Count(u64),
    Real(f64),
    Text(String),
}

impl Figure {
    pub(crate) fn count(count: usize) -> Self {
        Self::Count(count as u64)
    }

    pub(crate) fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }
}

/// Something the answer rests on.
#[derive(Debug, Serialize)]
pub struct Claim {
    /// For scripts.
    pub name: &'static str,
    pub statement: &'static str,
    pub holds: bool,
}

#[cfg(test)]
impl Solution {
    pub(crate) fn failed_claims(&self) -> Vec<&'static str> {
        self.claims.iter().filter(|claim| !claim.holds).map(|claim| claim.name).collect()
    }
}
