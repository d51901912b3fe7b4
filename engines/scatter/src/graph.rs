//! The graph that the table and the words both walk.
//!
//! In STM a node is a position. Otherwise it is a *class*: the positions that differ by slides along the blank's
//! row, or along its column. Two classes are neighbours if they share a position.
//!
//! A node is read as a list of tiles, by rows (a column class: by columns), which is the same for all its members.
//! A tile's *place* is its index in that list.

use std::collections::HashSet;

use fifteen_shared::{Board, Cell, Direction, Metric, Mirror};

use super::roles::Roles;

/// The cells that a node's blank may be on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Line {
    Point,
    Row,
    Column,
}

/// A node, given by one of its positions. The tiles carry labels in place of their numbers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Node {
    pub line: Line,
    pub blank: Cell,
    /// The label on each cell.
    pub labels: [u8; 16],
    /// The way in: the blank's last cell in STM, and its cell in the shared position otherwise.
    pub entrance: Option<Cell>,
}

/// A sequence of moves, as the relabelling between where it starts and the table's places where it ends.
#[derive(Debug, Clone, Copy, Hash)]
pub(crate) struct Word {
    /// The place of each label; 0 for the blank's.
    pub place_of: [u8; 16],
    pub label_of: [u8; 16],
    /// The part of the table that holds nodes with the blank on this line.
    pub section: u8,
    /// The table holds the mirror images of the nodes that this word ends at.
    pub mirrored: bool,
    /// The door that the word comes in by. It leads away from the goal, or the word is no part of a shortest path.
    pub door: Option<u8>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Graph {
    board: Board,
    mirror: Option<Mirror>,
    has_classes: bool,
}

impl Graph {
    pub fn new(roles: &Roles, metric: Metric) -> Self {
        Self { board: roles.board(), mirror: roles.mirror, has_classes: metric != Metric::Stm }
    }

    pub fn has_classes(&self) -> bool {
        self.has_classes
    }

    /// The most ways out that a node has.
    pub fn doors(&self) -> usize {
        if self.has_classes { self.board.columns().max(self.board.rows()).into() } else { Direction::ALL.len() }
    }

    /// One more than the greatest section number.
    pub fn sections(&self) -> usize {
        match (self.has_classes, self.mirror) {
            (false, _) => self.board.cells(),
            (true, None) => (self.board.rows() + self.board.columns()).into(),
            (true, Some(_)) => self.board.rows().into(),
        }
    }

    /// The number of nodes, mirror images included.
    pub fn nodes(&self) -> u64 {
        let positions = self.board.positions();
        let classes = positions / u64::from(self.board.columns()) + positions / u64::from(self.board.rows());
        if self.has_classes { classes } else { positions }
    }

    /// The nodes that hold the position with the blank on `blank` and each cell labelled with its own number.
    pub fn nodes_at(&self, blank: Cell) -> Vec<Node> {
        let labels = std::array::from_fn(|cell| cell as u8);
        let node = |line, entrance| Node { line, blank, labels, entrance };
        if self.has_classes {
            vec![node(Line::Row, Some(blank)), node(Line::Column, Some(blank))]
        } else {
            vec![node(Line::Point, None)]
        }
    }

    /// A node for each section in use, with each tile labelled by its place and the blank by the next number.
    pub fn section_nodes(&self) -> Vec<Node> {
        let mut sections = HashSet::new();
        let mut nodes: Vec<Node> = self.board.all_cells().flat_map(|cell| self.nodes_at(cell)).collect();
        nodes.retain(|node| !self.word(node).mirrored && sections.insert(self.word(node).section));
        for node in &mut nodes {
            node.labels = self.word(node).place_of;
            node.labels[usize::from(node.blank)] = self.board.cells() as u8 - 1;
        }
        nodes
    }

    /// Each of a node's doors, with the node behind it.
    pub fn neighbours(&self, node: &Node) -> Vec<(u8, Node)> {
        let mut neighbours = Vec::with_capacity(self.doors());
        let crossing = if node.line == Line::Row { Line::Column } else { Line::Row };
        let mut leave = |moved: Node| {
            let (line, entrance) = if self.has_classes { (crossing, moved.blank) } else { (Line::Point, node.blank) };
            neighbours.push((self.reading(node).door(moved.blank), Node { line, entrance: Some(entrance), ..moved }));
        };
        if self.has_classes {
            leave(*node);
        }
        for direction in Direction::ALL {
            let room = direction.room(self.board, node.blank);
            let tiles = match node.line {
                Line::Point => room.min(1),
                line if (line == Line::Row) == direction.is_horizontal() => room,
                _ => 0,
            };
            let mut moved = *node;
            for _ in 0..tiles {
                let source = direction.source(self.board, moved.blank);
                moved.labels.swap(moved.blank.into(), source.into());
                moved.blank = source;
                leave(moved);
            }
        }
        neighbours
    }

    /// The nodes at each distance from `start` in turn. A layer is computed only when it is asked for.
    pub fn layers_from(&self, start: Vec<Node>) -> impl Iterator<Item = Vec<Node>> {
        let mut seen = HashSet::new();
        let mut is_new = move |node: &Node| {
            let word = self.word(node);
            seen.insert((word.section, word.mirrored, word.label_of))
        };
        let mut last: Option<Vec<Node>> = None;
        std::iter::from_fn(move || {
            let layer: Vec<Node> = match &last {
                None => start.iter().copied().filter(&mut is_new).collect(),
                Some(last) => last
                    .iter()
                    .flat_map(|node| self.neighbours(node))
                    .map(|(_, next)| next)
                    .filter(&mut is_new)
                    .collect(),
            };
            last = Some(layer.clone());
            (!layer.is_empty()).then_some(layer)
        })
    }

    /// The word that finds a node in the table; or the first of two, if it has a [`twin`](Self::twin).
    pub fn word(&self, node: &Node) -> Word {
        self.reading(node).word(node)
    }

    /// With the blank on the diagonal, a position and its image share a section, and the head tiles decide which of
    /// them it holds. So such a position is also looked for through the mirror.
    pub fn twin(&self, node: &Node) -> Option<Word> {
        let mirror =
            self.mirror.as_ref().filter(|mirror| node.line == Line::Point && mirror.cell(node.blank) == node.blank)?;
        Some(Reading { mirror: Some(mirror), ..self.reading(node) }.word(node))
    }

    pub fn words(&self, node: &Node) -> impl Iterator<Item = Word> + use<> {
        [self.word(node)].into_iter().chain(self.twin(node))
    }

    fn reading(&self, node: &Node) -> Reading<'_> {
        let mirror = self.mirror.as_ref().filter(|mirror| match node.line {
            Line::Point => mirror.cell(node.blank) < node.blank,
            line => line == Line::Column,
        });
        let line = if node.line == Line::Column && mirror.is_some() { Line::Row } else { node.line };
        Reading { board: self.board, line, blank: mirror.map_or(node.blank, |mirror| mirror.cell(node.blank)), mirror }
    }
}

/// A node as the table holds it.
struct Reading<'a> {
    board: Board,
    line: Line,
    blank: Cell,
    /// Set if the table holds the node's image.
    mirror: Option<&'a Mirror>,
}

impl Reading<'_> {
    fn word(&self, node: &Node) -> Word {
        let Self { board, line, blank, .. } = *self;
        let mut word = Word {
            place_of: [0; 16],
            label_of: std::array::from_fn(|spare| spare as u8),
            section: match line {
                Line::Point => blank,
                Line::Row => board.row_of(blank),
                Line::Column => board.rows() + board.column_of(blank),
            },
            mirrored: self.mirror.is_some(),
            door: node.entrance.map(|cell| self.door(cell)),
        };
        let nth_read = |n| if line == Line::Column { board.cell_at(n / board.rows(), n % board.rows()) } else { n };
        for (cell, place) in board.all_cells().map(nth_read).filter(|&cell| cell != blank).zip(0..) {
            let label = node.labels[usize::from(self.reflect(cell))];
            word.label_of[usize::from(place)] = label;
            word.place_of[usize::from(label)] = place;
        }
        word
    }

    /// The number of the door that takes the blank to `cell`.
    fn door(&self, cell: Cell) -> u8 {
        let cell = self.reflect(cell);
        match self.line {
            Line::Point => 2 * u8::from(cell > self.blank) + u8::from(cell.abs_diff(self.blank) == 1),
            Line::Row => self.board.column_of(cell),
            Line::Column => self.board.row_of(cell),
        }
    }

    fn reflect(&self, cell: Cell) -> Cell {
        self.mirror.map_or(cell, |mirror| mirror.cell(cell))
    }
}
