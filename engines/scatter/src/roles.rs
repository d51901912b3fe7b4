//! The part that each tile plays in a batch and in the table.

use fifteen_cosets::CosetPlan;
use fifteen_shared::{Board, Job, Mirror, Puzzle, Token};

/// A batch leaves this many tiles free, so that its bitmap fits a core's L2 cache.
pub(crate) const SLOTS: usize = 10;

/// An entry has a nibble for each free tile but two, which parity places.
pub(crate) const NIBBLES: usize = SLOTS - 2;

pub(crate) const HEAD_TILES: usize = 3;
pub(crate) const TAIL_TILES: usize = 2;

/// The blank and the `head` tiles name a *group* of batches, and the `tail` tiles a batch within it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Roles {
    pub puzzle: Puzzle,
    pub head: Vec<Token>,
    pub tail: Vec<Token>,
    /// The tiles of an entry, most significant first. The job's fixed tiles lead, so a coset is a run of bits.
    pub stored: Vec<Token>,
    /// Set if the table holds only one of each pair of mirror images. Then the head is closed under the mirror,
    /// and the tail and each byte of an entry are a tile and its partner.
    pub mirror: Option<Mirror>,
}

impl Roles {
    pub fn new(job: &Job) -> Self {
        let puzzle = job.puzzle();
        let cells = puzzle.board().cells();
        let order = job.numbering().order();
        // Tiles far from the blank's home move least, which makes lists few and long, and marks close together.
        let mut tiles: Vec<Token> = (1..cells as Token).collect();
        tiles.sort_by_key(|&tile| {
            let remoteness = puzzle.board().distance(puzzle.home_of(tile), puzzle.blank());
            (order.iter().position(|&fixed| fixed == tile).unwrap_or(cells), std::cmp::Reverse(remoteness))
        });
        let unit_tiles = CosetPlan::new(job).prefix_length() - 1;
        Self::mirrored(job, &tiles, unit_tiles).unwrap_or_else(|| {
            let (batch, free) = tiles.split_at(unit_tiles.max(tiles.len().saturating_sub(SLOTS)));
            let (head, tail) = batch.split_at(batch.len().saturating_sub(TAIL_TILES));
            Self {
                puzzle,
                head: head.to_vec(),
                tail: tail.to_vec(),
                stored: free[..free.len() - 2].to_vec(),
                mirror: None,
            }
        })
    }

    /// Smaller square boards have tables too small to be worth halving.
    fn mirrored(job: &Job, tiles: &[Token], unit_tiles: usize) -> Option<Self> {
        let puzzle = job.puzzle();
        let mirror = puzzle.mirror().filter(|_| puzzle.board() == Board::FIFTEEN)?;
        let mut pairs: Vec<[Token; 2]> = Vec::new();
        let mut diagonal = Vec::new();
        for &tile in tiles {
            if mirror.token(tile) == tile {
                diagonal.push(tile);
            } else if !pairs.as_flattened().contains(&tile) {
                pairs.push([tile, mirror.token(tile)]);
            }
        }
        let roles = |head: &[Token], tail: [Token; 2], stored: &[[Token; 2]]| Self {
            puzzle,
            head: head.to_vec(),
            tail: tail.to_vec(),
            stored: stored.as_flattened().to_vec(),
            mirror: Some(mirror),
        };
        let candidates = [
            roles(&[diagonal[0], pairs[0][0], pairs[0][1]], pairs[1], &pairs[2..]),
            roles(&diagonal, pairs[0], &pairs[1..5]),
        ];
        // A batch must lie within a unit, and weights must be readable from the tiles that a bit's place gives.
        let weighing = if job.numbering().mirror().is_some() { &job.numbering().order()[1..] } else { &[] };
        candidates.into_iter().find(|roles| {
            let in_batch = |tile| roles.head.contains(tile) || roles.tail.contains(tile);
            tiles[..unit_tiles].iter().all(in_batch)
                && weighing.iter().all(|tile| in_batch(tile) || roles.stored.contains(tile))
        })
    }

    pub fn board(&self) -> Board {
        self.puzzle.board()
    }

    /// On a board with fewer than ten free tiles, an entry starts with this many spare nibbles. They name the
    /// places just past the board's cells, which no move disturbs, so one kernel serves every board.
    pub fn spare_nibbles(&self) -> usize {
        NIBBLES - self.stored.len()
    }

    /// The slot of each label that `taken` has no bit for: its index among the spares and the free labels.
    #[inline(always)]
    pub fn slots(&self, taken: u16) -> [u8; 16] {
        const EACH_BYTE: u128 = u128::MAX / 255;
        // Labels in order would have the slots from `spares` up; each taken one moves the later ones down.
        let (cells, spares) = (self.board().cells(), self.spare_nibbles());
        let mut slots = u128::from_le_bytes(std::array::from_fn(|label| label as u8)) + spares as u128 * EACH_BYTE;
        let mut left = taken;
        while left != 0 {
            slots -= (EACH_BYTE << 8) << (8 * left.trailing_zeros());
            left &= left - 1;
        }
        let mut slots = (slots & (15 * EACH_BYTE)).to_le_bytes();
        for (slot, spare) in slots[cells..].iter_mut().zip(0..) {
            *slot = spare;
        }
        slots
    }
}

#[cfg(test)]
mod tests {
    use fifteen_shared::{Engine, Metric};

    use super::*;

    fn roles(fixed: &str) -> Roles {
        let fixed = Some(fixed.parse().unwrap());
        Roles::new(&Job::new(Puzzle::standard(Board::FIFTEEN), Metric::Mtm, None, fixed, Engine::Scatter).unwrap())
    }

    #[test]
    fn the_usual_sets_get_a_mirrored_table() {
        let mackenzie = roles("mackenzie");
        assert_eq!(
            [mackenzie.head, mackenzie.tail, mackenzie.stored].concat(),
            [1, 2, 5, 3, 9, 4, 13, 7, 10, 8, 14, 12, 15]
        );
        for fixed in ["mackenzie", "stannic", "0", "0,2,5,3,9,4,13", "0,1,6,11", "0,2"] {
            assert!(roles(fixed).mirror.is_some(), "{fixed}");
        }
        assert!(roles("0,2,3,4").mirror.is_none());
    }
}
