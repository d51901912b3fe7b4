//! A pattern's depths in MTM, by the plain search with a byte for each position.

const UNSEEN: u8 = u8::MAX;

/// The most tiles that a position has.
pub const MOST_TILES: usize = 9;

/// The cells of the tiles that are followed, and that of the blank.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub tiles: [u8; MOST_TILES],
    pub blank: u8,
}

/// The cell of a tile that is not followed.
pub const NOWHERE: u8 = u8::MAX;

impl Position {
    /// Moves the blank to a cell beside it.
    fn step(&mut self, to: u8) {
        self.tiles = self.tiles.map(|cell| if cell == to { self.blank } else { cell });
        self.blank = to;
    }
}

pub struct Table {
    columns: usize,
    is_wall: Vec<bool>,
    /// Which of a position's tiles matter.
    tiles: Vec<usize>,
    depths: Vec<u8>,
    /// The positions at each depth.
    pub counts: Vec<u64>,
}

impl Table {
    /// `names` has the picture's word for each of a position's tiles. The blank may end on any `*`.
    pub fn new(picture: &str, names: &[&str]) -> Self {
        let words: Vec<&str> = picture.split([' ', '/']).collect();
        let home = |name: &&str| words.iter().position(|word| word == name).map_or(NOWHERE, |cell| cell as u8);
        let goal = std::array::from_fn(|tile| names.get(tile).map_or(NOWHERE, home));
        let tiles: Vec<usize> = (0..MOST_TILES).filter(|&tile| goal[tile] != NOWHERE).collect();
        let mut table = Self {
            columns: words.len() / picture.split('/').count(),
            is_wall: words.iter().map(|&word| word == "@").collect(),
            depths: Vec::new(),
            tiles,
            counts: Vec::new(),
        };
        let mut depths = vec![UNSEEN; words.len().pow(table.tiles.len() as u32 + 1)];
        for blank in (0..words.len()).filter(|&cell| words[cell] == "*") {
            depths[table.index(&Position { tiles: goal, blank: blank as u8 })] = 0;
        }
        for depth in 0.. {
            let (mut count, mut next) = (0, 0);
            while let Some(skipped) = first_at(&depths[next..], depth) {
                let position = table.position(next + skipped);
                for is_vertical in [false, true] {
                    table.slide(position, is_vertical, |it| {
                        let known = &mut depths[table.index(&it)];
                        *known = (*known).min(depth + 1);
                    });
                }
                (count, next) = (count + 1, next + skipped + 1);
            }
            if count == 0 {
                break;
            }
            table.counts.push(count);
        }
        Self { depths, ..table }
    }

    fn index(&self, position: &Position) -> usize {
        let cells = self.tiles.iter().map(|&tile| position.tiles[tile]).chain([position.blank]);
        cells.fold(0, |index, cell| index * self.is_wall.len() + usize::from(cell))
    }

    fn position(&self, index: usize) -> Position {
        let (mut rest, cells) = (index as u32, self.is_wall.len() as u32);
        let mut digit = || {
            let cell = (rest % cells) as u8;
            rest /= cells;
            cell
        };
        let mut position = Position { tiles: [NOWHERE; MOST_TILES], blank: digit() };
        self.tiles.iter().rev().for_each(|&tile| position.tiles[tile] = digit());
        position
    }

    pub fn depth(&self, position: &Position) -> u8 {
        self.depths[self.index(position)]
    }

    /// Visits what each move along the blank's row or column gives.
    pub fn slide(&self, position: Position, is_vertical: bool, mut visit: impl FnMut(Position)) {
        let (blank, columns) = (usize::from(position.blank), self.columns);
        let (stride, along, length) = if is_vertical {
            (columns, blank / columns, self.is_wall.len() / columns)
        } else {
            (1, blank % columns, columns)
        };
        for (stride, room) in [(-(stride as isize), along), (stride as isize, length - 1 - along)] {
            let mut moved = position;
            for _ in 0..room {
                let cell = usize::from(moved.blank).wrapping_add_signed(stride);
                if self.is_wall[cell] {
                    break;
                }
                moved.step(cell as u8);
                visit(moved);
            }
        }
    }
}

/// The first index with this depth. Most stretches have none, and those are passed over quickly.
fn first_at(depths: &[u8], depth: u8) -> Option<usize> {
    const STRETCH: usize = 32;
    let has = |stretch: &[u8]| stretch.iter().fold(false, |found, &other| found | (other == depth));
    let start = depths.chunks(STRETCH).position(has)? * STRETCH;
    Some(start + depths[start..].iter().position(|&other| other == depth)?)
}
