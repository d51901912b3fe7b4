//! Where each position lies in a level: in which file, in which block, and at which bit.

use std::cmp::Ordering;

use fifteen_shared::{BLANK, Cell, FileId, Job, MAX_CELLS, Metric, Mirror, Position, Puzzle, Token, lehmer};

use super::orders::{MAX_COLOUR, Order, Orders};

/// A whole puzzle has two tiles that are not told apart. Just one of the two ways to name them is solvable, so every
/// bit stands for a position, and there is no parity to keep.
const ALIKE: usize = 2;

/// Which of a frame's free cells hold the first colour: one bit for each.
pub(super) type Colouring = u16;

/// One bit of a block. The first colour's order gives the line and the bit, and the second colour's gives the byte.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Spot {
    pub line: usize,
    pub byte: usize,
    pub bit: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Address {
    pub file: FileId,
    pub block: usize,
    pub spot: Spot,
}

/// A way to read the board. Sliding tiles along a line of that reading leaves their sequence as it is, so a family
/// that knows the blank only by its line has one bit for the whole class of positions.
#[derive(Debug, Clone)]
pub(super) struct Family {
    cells: Vec<Cell>,
    /// The number of positions that one bit stands for: 1, or the length of a line.
    pub line: usize,
    first_file: FileId,
}

/// The cells that all of a file's positions share, with the blank on one cell of its line.
#[derive(Debug, Clone)]
pub(super) struct Frame {
    pub family: usize,
    pub blank: Cell,
    pub anchors: Vec<Cell>,
    /// The cells of the coloured tiles, in the family's reading order.
    pub free: Vec<Cell>,
}

impl Frame {
    pub fn map(&self, image: impl Fn(Cell) -> Cell) -> Self {
        let images = |cells: &[Cell]| cells.iter().map(|&cell| image(cell)).collect();
        Self { family: self.family, blank: image(self.blank), anchors: images(&self.anchors), free: images(&self.free) }
    }
}

/// The division of a puzzle into files and blocks.
///
/// Two sets of tiles are coloured, and the rest are anchors. A file fixes the blank's line and the
/// anchors' places; a block also fixes the cells of each colour, which leaves a matrix of the two colours' orders.
#[derive(Debug, Clone)]
pub struct Layout {
    pub(super) puzzle: Puzzle,
    pub(super) metric: Metric,
    /// Each colour's tiles, pair after pair. The first colour ends with those that are alike.
    pub(super) colours: [Vec<Token>; 2],
    pub orders: [Orders; 2],
    pub anchors: Vec<Token>,
    pub(super) families: Vec<Family>,
    /// Present when half of a level is not stored, being the mirror image of the rest: in MTM the vertical classes, and
    /// in STM one of each file and its image.
    pub(super) folding: Option<Mirror>,
    pub(super) colourings: Vec<Colouring>,
    pub(super) block_of: Vec<u16>,
    placements: u32,
}

impl Layout {
    pub(super) const HORIZONTAL: usize = 0;
    pub(super) const VERTICAL: usize = 1;

    pub(super) fn new(job: &Job, folds_stm: bool) -> Self {
        let (puzzle, metric) = (job.puzzle(), job.metric());
        let (colours, anchors) = colour_tiles(job);
        let orders = [Orders::new(colours[0].len() - ALIKE, ALIKE), Orders::new(colours[1].len(), 0)];
        let free = colours[0].len() + colours[1].len();
        let colourings: Vec<Colouring> =
            (0..1 << free).filter(|bits: &Colouring| bits.count_ones() as usize == colours[0].len()).collect();
        let mut block_of = vec![0; 1 << free];
        for (block, &colouring) in (0..).zip(&colourings) {
            block_of[usize::from(colouring)] = block;
        }
        let placements = lehmer::arrangements(job.board().cells() - 1, anchors.len()) as u32;
        let folding = puzzle.mirror().filter(|_| metric == Metric::Mtm || (metric == Metric::Stm && folds_stm));
        let families = families(job, folding.is_some(), placements);
        Self { puzzle, metric, colours, orders, anchors, families, folding, colourings, block_of, placements }
    }

    /// The number of blocks in each file.
    pub(super) fn blocks(&self) -> usize {
        self.colourings.len()
    }

    pub(super) fn files(&self) -> u32 {
        self.families.iter().map(|family| (family.cells.len() / family.line) as u32 * self.placements).sum()
    }

    pub fn family_of(&self, file: FileId) -> usize {
        self.families.iter().take_while(|family| family.first_file <= file).count() - 1
    }

    /// The number of positions that each bit of a file stands for.
    pub fn line(&self, file: FileId) -> usize {
        self.families[self.family_of(file)].line
    }

    /// The mirror, if it pairs the files of an STM level.
    pub fn pairing(&self) -> Option<&Mirror> {
        self.folding.as_ref().filter(|_| self.metric == Metric::Stm)
    }

    /// How many of a level's files a frame's stands for: 0 if its image is stored in its stead.
    ///
    /// The blank's side of the diagonal decides, so only moves to and from the diagonal pass through the mirror.
    pub(super) fn copies_of(&self, frame: &Frame) -> u64 {
        let Some(mirror) = self.pairing() else { return 1 };
        let cells = || std::iter::once(frame.blank).chain(frame.anchors.iter().copied());
        match cells().cmp(cells().map(|cell| mirror.cell(cell))) {
            Ordering::Less => 2,
            Ordering::Equal => 1,
            Ordering::Greater => 0,
        }
    }

    /// How many of a level's files this one stands for.
    pub fn copies(&self, file: FileId) -> u64 {
        self.pairing().map_or(1, |_| self.copies_of(&self.frame(file, 0)))
    }

    /// The frame of a file once the blank has slid to the middle of its line of the reading. Paired files have no one
    /// direction to slide in.
    pub(super) fn mid_line_frame(&self, file: FileId) -> Frame {
        if self.metric != Metric::Stm || self.folding.is_some() {
            return self.frame(file, (self.line(file) - 1) / 2);
        }
        let board = self.puzzle.board();
        let length = u32::from(board.columns().min(board.rows()));
        let middle = file / self.placements / length * length + (length - 1) / 2;
        self.frame(middle * self.placements + file % self.placements, 0)
    }

    /// A file's frame, with the blank `offset` cells along its line.
    pub(super) fn frame(&self, file: FileId, offset: usize) -> Frame {
        let index = self.family_of(file);
        let family = &self.families[index];
        let number = file - family.first_file;
        let mut cells = family.cells.clone();
        let blank = cells.remove((number / self.placements) as usize * family.line + offset);
        let places = lehmer::unrank((number % self.placements).into(), self.anchors.len(), cells.len());
        let mut anchors: Vec<Cell> = places[..cells.len()].iter().map(|&place| cells[usize::from(place)]).collect();
        let free = anchors.split_off(self.anchors.len());
        Frame { family: index, blank, anchors, free }
    }

    /// The file that has a frame's blank and anchors.
    pub(super) fn file_of(&self, frame: &Frame) -> FileId {
        let family = &self.families[frame.family];
        let blank = place_in(&family.cells, frame.blank);
        let mut places = [0; MAX_CELLS];
        for (place, &cell) in places.iter_mut().zip(&frame.anchors) {
            let read = place_in(&family.cells, cell);
            *place = (read - usize::from(read > blank)) as Cell;
        }
        let placement = lehmer::rank(&places[..frame.anchors.len()], family.cells.len() - 1) as u32;
        family.first_file + (blank / family.line) as u32 * self.placements + placement
    }

    pub(super) fn in_reading_order(&self, family: usize, cells: &[Cell]) -> Vec<Cell> {
        self.families[family].cells.iter().copied().filter(|cell| cells.contains(cell)).collect()
    }

    /// The bits that stand for a position: one in each family that is stored.
    pub fn addresses(&self, position: &Position) -> Vec<Address> {
        let stored = |family| match (self.address(family, position), self.pairing()) {
            (own, Some(mirror)) if self.copies(own.file) == 0 => self.address(family, &mirror.position(position)),
            (own, _) => own,
        };
        (0..self.families.len()).map(stored).collect()
    }

    fn address(&self, family: usize, position: &Position) -> Address {
        let cells = position.cells();
        let cells_of = |tiles: &[Token]| tiles.iter().map(|&tile| cells[usize::from(tile)]).collect::<Vec<_>>();
        let free = self.in_reading_order(family, &cells_of(&self.colours.concat()));
        let frame = Frame { family, blank: position.blank(), anchors: cells_of(&self.anchors), free };
        let [(colouring, first), (_, second)] = self.colours.each_ref().map(|tiles| {
            let places: Vec<usize> = cells_of(tiles).into_iter().map(|cell| place_in(&frame.free, cell)).collect();
            let order = places.iter().map(|place| places.iter().filter(|&other| other < place).count() as u8);
            (places.iter().map(|place| 1 << place).sum::<usize>(), order.collect::<Vec<_>>())
        });
        let spot = self.spot([self.orders[0].number(&first), self.orders[1].number(&second)]);
        Address { file: self.file_of(&frame), block: self.block_of[colouring].into(), spot }
    }

    /// The bit for the orders with these numbers.
    pub fn spot(&self, [first, second]: [usize; 2]) -> Spot {
        let bits = self.orders[0].group_size();
        Spot { line: first / bits, byte: second, bit: first % bits }
    }

    /// The position that a bit stands for, with the blank `offset` cells along its line.
    pub fn position(&self, Address { file, block, spot }: Address, offset: usize) -> Position {
        let (frame, [first, second]) = (self.frame(file, offset), &self.orders);
        let mut orders = [first.all()[spot.line * first.group_size() + spot.bit], second.all()[spot.byte]];
        let arrange = |orders: &[_; 2]| self.arrange(&frame, &self.colours, self.colourings[block], orders);
        if !self.puzzle.is_solvable(&arrange(&orders)) {
            orders[0].swap(first.size() - 2, first.size() - 1);
        }
        arrange(&orders)
    }

    /// The position, solvable or not, in which two colours have these cells and these orders.
    pub(super) fn arrange(
        &self,
        frame: &Frame,
        colours: &[Vec<Token>; 2],
        colouring: Colouring,
        orders: &[Order; 2],
    ) -> Position {
        let mut tokens = [BLANK; MAX_CELLS];
        for (&tile, &cell) in self.anchors.iter().zip(&frame.anchors) {
            tokens[usize::from(cell)] = tile;
        }
        for ((tiles, order), bits) in colours.iter().zip(orders).zip([colouring, !colouring]) {
            let cells = frame.free.iter().enumerate().filter(|(place, _)| bits >> place & 1 == 1);
            let cells: Vec<Cell> = cells.map(|(_, &cell)| cell).collect();
            for (&tile, &place) in tiles.iter().zip(order) {
                tokens[usize::from(cells[usize::from(place)])] = tile;
            }
        }
        Position::from_fn(self.puzzle.board(), |cell| tokens[usize::from(cell)])
    }
}

pub(super) fn place_in(cells: &[Cell], cell: Cell) -> usize {
    cells.iter().take_while(|&&other| other != cell).count()
}

/// The two colours, and the anchors: at least one, so that even a small board has several units.
fn colour_tiles(job: &Job) -> ([Vec<Token>; 2], Vec<Token>) {
    let (puzzle, board) = (job.puzzle(), job.board());
    let mut tiles: Vec<Token> = (1..board.cells() as Token).collect();
    let anchors = match puzzle.mirror() {
        Some(mirror) => tiles.extract_if(.., |tile| *tile == mirror.token(*tile)).collect(),
        None => tiles.split_off(2 * MAX_COLOUR.min((tiles.len() - 1) / 2)),
    };
    // With a mirror a tile's partner is its image, so that the mirror keeps each colour and each orbit.
    let homes = puzzle.goal().cells();
    let place = |tile: Token| (board.distance(homes[usize::from(tile)], puzzle.blank()), tile);
    tiles.sort_by_key(|&tile| (puzzle.mirror().map_or(place(tile), |it| place(tile).min(place(it.token(tile)))), tile));
    // The tiles nearest the blank's home are the alike pair and those of a byte's bits, which packs best.
    let second = tiles.split_off(MAX_COLOUR.min(tiles.len()));
    tiles.rotate_left(ALIKE);
    ([tiles, second], anchors)
}

fn families(job: &Job, folded: bool, placements: u32) -> Vec<Family> {
    let board = job.board();
    let by_rows: Vec<Cell> = board.all_cells().collect();
    let mut by_columns = by_rows.clone();
    by_columns.sort_by_key(|&cell| board.column_of(cell));
    if job.metric() == Metric::Stm {
        // Across short lines a tile passes few others, so fewer moves reorder a colour.
        let cells = if board.columns() <= board.rows() { by_rows } else { by_columns };
        return vec![Family { cells, line: 1, first_file: 0 }];
    }
    let horizontal = Family { cells: by_rows, line: board.columns().into(), first_file: 0 };
    let first_file = u32::from(board.rows()) * placements;
    let vertical = Family { cells: by_columns, line: board.rows().into(), first_file };
    if folded { vec![horizontal] } else { vec![horizontal, vertical] }
}
