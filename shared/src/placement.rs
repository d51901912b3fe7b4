//! Where a round's units belong when workers hold the levels. The scheduler and the planner share these rules.
//!
//! Each worker's *home* is one slice of the plan's order. Neighbours in that order read mostly the same files, and a
//! slice moves little from round to round, so most of a unit's sources were built by its own worker.

/// A file costs as much as this many bytes of sources do, even if it is empty.
const FILE_COST_BYTES: u64 = 64 << 10;

/// The files along a slice's edges stay until its neighbours have read them too.
const EDGE_MARGIN: f64 = 0.3;

/// What a unit weighs, by the bytes that it reads and the files that it builds.
pub fn cost(source_bytes: u64, files: u64) -> u64 {
    source_bytes + files * FILE_COST_BYTES
}

/// The room that some workers need together for a round that would take `peak_bytes` in one store.
pub fn room_needed(peak_bytes: u64, workers: usize) -> u64 {
    (peak_bytes as f64 * (1.0 + EDGE_MARGIN * (1.0 - 1.0 / workers.max(1) as f64))) as u64
}

/// Each worker's share of a round that needs this much room, given its speed and its room. Shares follow the speeds,
/// and what does not fit a worker is spread over the rest.
pub fn shares(workers: &[(f64, u64)], needed: u64) -> Vec<f64> {
    let needed = needed.min(workers.iter().map(|&(_, room)| room).sum()).max(1) as f64;
    let mut order: Vec<usize> = (0..workers.len()).collect();
    let room_for_speed = |index: usize| workers[index].1 as f64 / workers[index].0;
    order.sort_by(|&first, &second| room_for_speed(first).total_cmp(&room_for_speed(second)));
    let (mut left, mut speeds) = (1.0, workers.iter().map(|&(speed, _)| speed).sum::<f64>());
    let mut shares = vec![0.0; workers.len()];
    for index in order {
        let (speed, room) = workers[index];
        shares[index] = (left * speed / speeds).min(room as f64 / needed);
        (left, speeds) = (left - shares[index], speeds - speed);
    }
    shares
}

/// Cuts the units, which have these costs, into a slice for each share.
pub fn slices(costs: &[u64], shares: &[f64]) -> Vec<std::ops::Range<usize>> {
    let total = costs.iter().sum::<u64>() as f64;
    let (mut end, mut taken, mut due) = (0, 0.0, 0.0);
    let slice = |(index, share): (usize, &f64)| {
        let start = end;
        due += share * total;
        // A unit belongs to the slice that has its middle, and the last slice takes what rounding leaves.
        while end < costs.len() && (taken + costs[end] as f64 / 2.0 <= due || index + 1 == shares.len()) {
            taken += costs[end] as f64;
            end += 1;
        }
        start..end
    };
    shares.iter().enumerate().map(slice).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_follow_cost_and_speed_as_far_as_room_allows() {
        assert_eq!(shares(&[(1.0, 100), (3.0, 100)], 100), [0.25, 0.75]);
        assert_eq!(shares(&[(1.0, 100), (6.0, 50), (1.0, 100)], 100), [0.25, 0.5, 0.25]);
        assert_eq!(slices(&[6, 2, 2, 2, 1, 1, 5, 5], &[0.25, 0.0, 0.25, 0.5]), [0..1, 1..1, 1..4, 4..8]);
    }
}
