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
pub struct Mean {
    pub value: f64,
    /// `None` from a single coset.
    pub standard_error: Option<f64>,
}

impl Mean {
    /// The mean of `draws` independent ones, given the sum of their squared differences from it.
    fn of(value: f64, squares: f64, draws: usize) -> Self {
        let draws = draws as f64;
        Self { value, standard_error: (draws > 1.0).then(|| (squares / (draws - 1.0) / draws).sqrt()) }
    }

    /// Whether `truth` is within this many standard errors.
    pub fn covers(self, truth: f64, errors: f64) -> bool {
        self.standard_error.is_some_and(|error| (self.value - truth).abs() <= errors * error)
    }
}

/// How a sample compares with the true counts.
pub struct Verdict {
    /// The number of depths that were compared.
    pub judged: usize,
    /// Those that do not agree.
    pub off: Vec<usize>,
}

impl Verdict {
    /// How many standard errors an estimate may be off, and still agree.
    pub const TOLERANCE: f64 = 3.0;
    /// A depth is judged only if it holds this share of the puzzle. Rarer depths gather in a few cosets, which a
    /// sample misses, so that their standard errors are too small.
    pub const LEAST_SHARE: f64 = 0.01;
}

/// The counts by depth of some random cosets. A coset is one draw: its members are far from independent.
pub struct Sample {
    cosets: u64,
    positions: u64,
    limit: Option<u32>,
    /// For each depth, the sum of the draws' counts and of their squares.
    sums: Vec<(u64, u128)>,
    mean_depths: Vec<f64>,
}

impl Sample {
    /// For cosets that are counted to the depth `limit`, or completely.
    pub fn new(numbering: &Numbering, limit: Option<u32>) -> Self {
        let sums = vec![(0, 0); limit.map_or(0, |limit| limit as usize + 1)];
        let positions = numbering.puzzle().board().positions();
        Self { cosets: numbering.cosets(), positions, limit, sums, mean_depths: Vec::new() }
    }

    pub fn add(&mut self, counts: &[u64]) {
        self.sums.resize(self.sums.len().max(counts.len()), (0, 0));
        for ((sum, squares), &count) in self.sums.iter_mut().zip(counts) {
            (*sum, *squares) = (*sum + count, *squares + u128::from(count).pow(2));
        }
        self.mean_depths.push(mean_depth(counts));
    }

    /// For each depth to the limit, or the greatest seen: the members seen there, and the puzzle's positions there.
    pub fn depths(&self) -> Vec<(u64, Mean)> {
        let (draws, cosets) = (self.mean_depths.len(), self.cosets as f64);
        let at = |&(sum, squares): &(u64, u128)| {
            let spread = (draws as u128 * squares - u128::from(sum).pow(2)) as f64 / draws as f64;
            (sum, Mean::of(sum as f64 * cosets / draws as f64, spread * cosets * cosets, draws))
        };
        self.sums.iter().map(at).collect()
    }

    /// `None` unless the cosets were counted completely.
    pub fn mean_depth(&self) -> Option<Mean> {
        let draws = &self.mean_depths;
        let value = draws.iter().sum::<f64>() / draws.len() as f64;
        let squares = draws.iter().map(|draw| (draw - value).powi(2)).sum();
        self.limit.is_none().then(|| Mean::of(value, squares, draws.len()))
    }

    pub fn against(&self, truth: &[u64]) -> Verdict {
        let (depths, least) = (self.depths(), Verdict::LEAST_SHARE * self.positions as f64);
        let counted = (0..truth.len()).take(self.limit.map_or(usize::MAX, |limit| limit as usize + 1));
        let judged = counted.filter(|&depth| truth[depth] as f64 >= least);
        let agrees =
            |at: usize| depths.get(at).is_some_and(|(_, mean)| mean.covers(truth[at] as f64, Verdict::TOLERANCE));
        Verdict { judged: judged.clone().count(), off: judged.filter(|&depth| !agrees(depth)).collect() }
    }
}

pub fn mean_depth(counts: &[u64]) -> f64 {
    (0..).zip(counts).map(|(depth, &count)| f64::from(depth) * count as f64).sum::<f64>()
        / counts.iter().sum::<u64>() as f64
}
