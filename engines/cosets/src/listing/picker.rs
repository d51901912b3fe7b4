//! Choosing among a unit's positions by their *ranks*: their places in the order in which an engine comes to them.

use fifteen_machine::{Error, UnitSolver, Watch};
use fifteen_shared::{BLANK, Cell, Job, MAX_WIDE_CELLS, Token, WidePosition};

/// An engine that can name the positions that it counts at its job's depth.
pub trait Lister: UnitSolver {
    /// Offers a unit's positions in an order that depends on the job alone. It may stop once the picker is done.
    fn list(&self, unit_index: u32, picker: &mut Picker, watch: &Watch) -> Result<(), Error>;
}

/// A position that weighs 2 has two ranks: its own, and then its mirror image's.
pub struct Picker<'a> {
    job: &'a Job,
    next_rank: u64,
    /// Those that are yet to come, in order; `None` for all.
    wanted: Option<&'a [u64]>,
    take: &'a mut dyn FnMut(WidePosition),
}

impl<'a> Picker<'a> {
    pub fn new(job: &'a Job, wanted: Option<&'a [u64]>, take: &'a mut dyn FnMut(WidePosition)) -> Self {
        Self { job, next_rank: 0, wanted, take }
    }

    pub fn is_done(&self) -> bool {
        self.wanted.is_some_and(<[u64]>::is_empty)
    }

    /// Whether any of the next ranks is wanted. If none is, they are passed over, and must not be offered.
    pub fn wants_any_of(&mut self, ranks: u64) -> bool {
        let first = self.wanted.map_or(Some(self.next_rank), |wanted| wanted.first().copied());
        let is_wanted = first.is_some_and(|first| first < self.next_rank + ranks);
        self.next_rank += if is_wanted { 0 } else { ranks };
        is_wanted
    }

    /// Offers a position by the cells of its tokens. The last two may be left out, since parity settles them.
    pub fn offer<P: IntoIterator<Item = (Token, Cell)>>(&mut self, weight: u8, placed: impl Fn() -> P) {
        for is_image in [false, true].into_iter().take(weight.into()) {
            if self.wants_any_of(1) {
                let (position, mirror) = (self.complete(placed()), self.job.numbering().mirror());
                (self.take)(mirror.filter(|_| is_image).map_or(position, |mirror| mirror.position(&position)));
                (self.next_rank, self.wanted) = (self.next_rank + 1, self.wanted.map(|wanted| &wanted[1..]));
            }
        }
    }

    fn complete(&self, placed: impl IntoIterator<Item = (Token, Cell)>) -> WidePosition {
        let (puzzle, mut tokens) = (self.job.puzzle(), [BLANK; MAX_WIDE_CELLS]);
        let all = (1u64 << puzzle.board().cells()) - 1;
        let (mut spare_tokens, mut free_cells) = (all, all);
        for (token, cell) in placed {
            tokens[usize::from(cell)] = token;
            (spare_tokens, free_cells) = (spare_tokens & !(1 << token), free_cells & !(1 << cell));
        }
        let ends = |set: u64| [set.trailing_zeros() as usize, set.ilog2() as usize];
        let ([first, last], spare) = (ends(free_cells), ends(spare_tokens));
        [tokens[first], tokens[last]] = spare.map(|token| token as Token);
        let position = |tokens: &[Token]| WidePosition::from_fn(puzzle.board(), |cell| tokens[usize::from(cell)]);
        if !puzzle.is_solvable(&position(&tokens)) {
            tokens.swap(first, last);
        }
        position(&tokens)
    }
}
