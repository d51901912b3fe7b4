//! Estimating the whole puzzle's depths from random cosets.

use fifteen_shared::Numbering;
use twox_hash::XxHash3_64;

/// The coset indices that a seed gives, drawn with replacement. The sequence is the same in every version.
pub fn sampled_indices(numbering: &Numbering, seed: u64) -> impl Iterator<Item = u64> + use<> {
    let cosets = u128::from(numbering.cosets());
    (0u64..).map(move |draw| {
        ((u128::from(XxHash3_64::oneshot_with_seed(seed, &draw.to_le_bytes())) * cosets) >> u64::BITS) as u64
    })
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub value: f64,
    /// `None` from a single coset.
    pub standard_error: Option<f64>,
}

impl Estimate {
    /// The mean of independent draws.
    fn mean(draws: impl Iterator<Item = f64> + Clone) -> Self {
        let count = draws.clone().count() as f64;
        let value = draws.clone().sum::<f64>() / count;
        let squares: f64 = draws.map(|draw| (draw - value).powi(2)).sum();
        Self { value, standard_error: (count > 1.0).then(|| (squares / (count - 1.0) / count).sqrt()) }
    }

    /// Whether `truth` is within this many standard errors.
    pub fn covers(self, truth: f64, errors: f64) -> bool {
        self.standard_error.is_some_and(|error| (self.value - truth).abs() <= errors * error)
    }
}

/// The counts by depth of some random cosets. A coset is one draw: its members are far from independent.
pub struct Sample {
    cosets: u64,
    draws: Vec<Vec<u64>>,
}

impl Sample {
    pub fn new(numbering: &Numbering) -> Self {
        Self { cosets: numbering.cosets(), draws: Vec::new() }
    }

    pub fn add(&mut self, counts: Vec<u64>) {
        self.draws.push(counts);
    }

    /// For each depth to the greatest seen: the members seen there, and the puzzle's positions there.
    pub fn depths(&self) -> Vec<(u64, Estimate)> {
        let at = |depth: usize| {
            let counts = self.draws.iter().map(move |counts| counts.get(depth).copied().unwrap_or(0));
            (counts.clone().sum(), Estimate::mean(counts.map(|count| count as f64 * self.cosets as f64)))
        };
        (0..self.draws.iter().map(Vec::len).max().unwrap_or(0)).map(at).collect()
    }

    /// Meaningful only if every coset was solved completely.
    pub fn mean_depth(&self) -> Estimate {
        Estimate::mean(self.draws.iter().map(|counts| mean_depth(counts)))
    }
}

pub fn mean_depth(counts: &[u64]) -> f64 {
    (0..).zip(counts).map(|(depth, &count)| f64::from(depth) * count as f64).sum::<f64>()
        / counts.iter().sum::<u64>() as f64
}
