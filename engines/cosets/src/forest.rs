//! The forest: moves of the blank that divide the board into *tracks*, none of which has a cycle.
//!
//! The positions that differ by moves along a track are a *class*. It has one member for each of the track's cells, and
//! is named by the member that has the blank on the track's *hub*. `docs/internals/sift.md` says why counting classes saves work.

use std::cmp::Reverse;
use std::collections::VecDeque;

use fifteen_shared::{Board, Cell, Job, Mirror, Puzzle};

/// A track has at most this many cells of each colour, as on a chessboard. Longer tracks leave out more words, but their
/// classes take longer to work out.
const MOST_OF_A_COLOUR: usize = 6;

/// The stops that are set aside for each colour.
pub const STOPS_OF_A_COLOUR: usize = 8;

/// A *stop* is the number of a cell on its track. Those from [`STOPS_OF_A_COLOUR`] up are an odd number of moves from
/// the blank's home.
pub const STOPS: usize = 2 * STOPS_OF_A_COLOUR;

#[derive(Debug, Clone)]
pub struct Track {
    pub hub: Cell,
    /// Each cell with its stop, those nearer the hub first.
    pub stops: Vec<(Cell, u8)>,
    /// The moves along the track between each two stops.
    pub distances: [[u8; STOPS]; STOPS],
}

impl Track {
    /// Whether it is one cell, so that its classes are positions.
    #[inline]
    pub fn is_point(&self) -> bool {
        self.stops.len() == 1
    }
}

#[derive(Debug, Clone)]
pub struct Forest {
    /// For each cell, the next on the way to its hub; a hub has itself.
    next: Vec<Cell>,
    tracks: Vec<Track>,
}

impl Forest {
    /// The forest of no moves, in which each cell is a track.
    pub fn bare(puzzle: Puzzle) -> Self {
        Self::of_moves(puzzle, None, &[])
    }

    /// Takes the moves that paths use most, which are those near the middle, for as long as they fit. Each comes with its
    /// mirror image, so the mirror maps classes to classes. Ledgers rest on this choice, so it must never change.
    pub fn grown(job: &Job) -> Self {
        let (puzzle, board, mirror) = (job.puzzle(), job.board(), job.numbering().mirror());
        let pairs = board.all_cells().flat_map(|to| (0..to).map(move |from| [from, to]));
        let mut candidates: Vec<_> = pairs.filter(|&[from, to]| board.distance(from, to) == 1).collect();
        candidates.sort_by_key(|cells| Reverse(cells.map(|cell| centrality(board, cell)).iter().product::<u32>()));
        let (mut moves, mut track_of) = (Vec::new(), board.all_cells().collect::<Vec<_>>());
        for cells in candidates {
            let images = mirror.map(|mirror| cells.map(|cell| mirror.cell(cell)));
            let mut joined = track_of.clone();
            if [cells].into_iter().chain(images).all(|cells| join(puzzle, &mut joined, cells)) {
                track_of = joined;
                moves.extend([cells].into_iter().chain(images));
            }
        }
        Self::of_moves(puzzle, mirror, &moves)
    }

    fn of_moves(puzzle: Puzzle, mirror: Option<&Mirror>, moves: &[[Cell; 2]]) -> Self {
        let board = puzzle.board();
        // A track that is its own image has one cell on the diagonal, which must be its hub. Of two tracks that are each
        // other's images, so must the hubs be.
        let mut hubs: Vec<_> = board.all_cells().collect();
        hubs.sort_by_key(|&cell| mirror.map(|mirror| (mirror.cell(cell) != cell, mirror.cell(cell).min(cell))));
        let mut forest = Self { next: board.all_cells().collect(), tracks: Vec::new() };
        let mut is_reached = vec![false; board.cells()];
        for hub in hubs {
            if std::mem::replace(&mut is_reached[usize::from(hub)], true) {
                continue;
            }
            let mut track = Track { hub, stops: Vec::new(), distances: Default::default() };
            let mut free_stops = [0, STOPS_OF_A_COLOUR as u8];
            let mut waiting = VecDeque::from([(hub, 0)]);
            while let Some((cell, nearer_stop)) = waiting.pop_front() {
                let stop = free_stops[colour(puzzle, cell)];
                free_stops[colour(puzzle, cell)] += 1;
                for other in track.stops.iter().map(|&(_, other)| usize::from(other)) {
                    let distance = track.distances[nearer_stop][other] + 1;
                    track.distances[usize::from(stop)][other] = distance;
                    track.distances[other][usize::from(stop)] = distance;
                }
                track.stops.push((cell, stop));
                for &further in moves.iter().filter(|cells| cells.contains(&cell)).flatten() {
                    if !std::mem::replace(&mut is_reached[usize::from(further)], true) {
                        forest.next[usize::from(further)] = cell;
                        waiting.push_back((further, stop.into()));
                    }
                }
            }
            forest.tracks.push(track);
        }
        forest
    }

    pub fn tracks(&self) -> &[Track] {
        &self.tracks
    }

    pub fn is_bare(&self) -> bool {
        self.tracks.len() == self.next.len()
    }

    /// The track whose hub this cell is, if any.
    pub fn track_at(&self, hub: Cell) -> Option<&Track> {
        self.tracks.iter().find(|track| track.hub == hub)
    }

    pub fn has_move(&self, from: Cell, to: Cell) -> bool {
        self.next[usize::from(from)] == to || self.next[usize::from(to)] == from
    }

    /// Moves the blank from `blank` to its hub, on a board that has `tokens` on its cells.
    pub fn slide_to_hub(&self, mut blank: Cell, tokens: &mut [u8]) {
        while self.next[usize::from(blank)] != blank {
            let next = self.next[usize::from(blank)];
            tokens.swap(blank.into(), next.into());
            blank = next;
        }
    }
}

fn colour(puzzle: Puzzle, cell: Cell) -> usize {
    usize::from(puzzle.board().distance(cell, puzzle.blank()) % 2)
}

fn centrality(board: Board, cell: Cell) -> u32 {
    let along = |place: u8, side: u8| u32::from(place + 1) * u32::from(side - place);
    along(board.column_of(cell), board.columns()) * along(board.row_of(cell), board.rows())
}

/// Makes one track of those of two cells. Returns whether they were two, and fit in one.
fn join(puzzle: Puzzle, track_of: &mut [Cell], cells: [Cell; 2]) -> bool {
    let [kept, gone] = cells.map(|cell| track_of[usize::from(cell)]);
    let mut sizes = [0; 2];
    for (cell, track) in (0..).zip(track_of).filter(|(_, track)| [kept, gone].contains(track)) {
        *track = kept;
        sizes[colour(puzzle, cell)] += 1;
    }
    kept != gone && sizes.iter().all(|&size| size <= MOST_OF_A_COLOUR)
}

#[cfg(test)]
mod tests {
    use fifteen_shared::{Engine, Metric};

    use super::*;

    fn job(puzzle: Puzzle) -> Job {
        Job::new(puzzle, Metric::Stm, Some(1), None, Engine::Sift).unwrap()
    }

    #[test]
    fn every_cell_is_on_one_track_and_the_mirror_keeps_the_forest() {
        for board in Board::narrow_and_wide().filter(|board| board.is_wide()) {
            for blank in board.all_cells() {
                let job = job(Puzzle::new(board, blank.into()).unwrap());
                let forest = Forest::grown(&job);
                let mut cells: Vec<_> =
                    forest.tracks.iter().flat_map(|track| &track.stops).map(|stop| stop.0).collect();
                cells.sort_unstable();
                assert!(cells.into_iter().eq(board.all_cells()), "{job}");
                for (cell, mirror) in board.all_cells().filter_map(|cell| Some((cell, job.numbering().mirror()?))) {
                    let next = |cell: Cell| forest.next[usize::from(cell)];
                    assert_eq!(next(mirror.cell(cell)), mirror.cell(next(cell)), "{job}");
                }
            }
        }
    }

    #[test]
    fn the_forests_that_ledgers_rest_on_stay_as_they_are() {
        let next = |board: &str| Forest::grown(&job(Puzzle::standard(board.parse().unwrap()))).next;
        let five = [0, 6, 7, 8, 9, 6, 6, 12, 7, 14, 11, 12, 12, 12, 19, 16, 11, 12, 18, 18, 21, 22, 23, 18, 24];
        assert_eq!(next("5x5"), five);
        assert_eq!(next("6x6")[..18], [0, 7, 1, 2, 3, 4, 7, 7, 14, 15, 9, 17, 6, 14, 14, 14, 15, 23]);
        assert_eq!(next("6x6")[18..], [12, 20, 14, 21, 21, 22, 18, 19, 20, 21, 28, 28, 24, 32, 33, 27, 28, 35]);
        assert_eq!(next("6x3"), [0, 1, 8, 9, 10, 5, 0, 1, 7, 8, 9, 5, 6, 7, 8, 9, 10, 11]);
    }
}
