//! What each line of a file is for: a position, a goal, a solution or a remark. A line that is none of these is refused.

use std::mem;

use fifteen_shared::{Board, Position, Puzzle};

use super::block::{self, Entry};
use super::comment::Comment;
use super::label::Label;
use super::line::{self, FEWEST_SUSPECT, Found, Place, SHORTEST_SURE, has_cells, longest_list};
use super::rows::{FEWEST_CELLS, is_number, is_tile, number, texts};
use super::{Letters, NotationError, Reading};
use crate::cells::{Word, is_among, is_failed_cell};

/// What stands on a line.
pub(super) enum Item {
    Start(Result<Position, NotationError>),
    Goal(Result<Position, NotationError>),
    Comment(Comment),
    /// A line with no position, such as a title, a size, a solution or a log's figures.
    Title,
    /// A header, with the columns that are not read.
    Header(Vec<String>),
    /// Columns beside a position.
    Unread,
}

pub(super) struct Roles<'a> {
    pub reading: &'a Reading,
    /// What has been read and not yet passed on, each with its line.
    pub items: Vec<(usize, Item)>,
    /// The label on a line of its own that waits for its position, with that line.
    pub pending: (usize, Label),
    seen: Seen,
}

/// What the lines so far say of those to come.
#[derive(Default)]
struct Seen {
    /// Set by a heading such as `Start  Goal`.
    goal_comes_first: Option<bool>,
    /// Whether some position was labelled as a start, and the first line that gave one a mere name.
    start_label: bool,
    first_named: Option<usize>,
    start: bool,
    /// The last position to solve, if it was written out and not scrambled.
    written: Option<Position>,
    usual: Option<Place>,
}

impl<'a> Roles<'a> {
    pub fn new(reading: &'a Reading) -> Self {
        Self { reading, items: Vec::new(), pending: Default::default(), seen: Seen::default() }
    }

    /// Reads what starts on the first of `lines`, and gives the number of lines that it takes.
    pub fn read(&mut self, lines: &[Entry]) -> Result<usize, NotationError> {
        let first = &lines[0];
        let is_lone_tile = |line: &Entry| matches!(&line.words[..], [word] if is_tile(word)) && line.heading.is_none();
        let label = first.heading.unwrap_or_else(|| Label::of(&first.label(), true));
        if let Some((height, grids)) = block::grids(lines) {
            self.positions(first.number, grids.into_iter().map(|grid| (label, grid)).collect())?;
            return Ok(height);
        } else if lines.windows(FEWEST_CELLS).take(2).any(|lines| lines.iter().all(is_lone_tile)) {
            return Err(NotationError::OneNumberALine(first.number));
        } else if first.heading.is_none() && self.is_size_or_serial(lines) {
            self.items.push((first.number, Item::Title));
            return Ok(1);
        }
        let found = line::positions(&first.words, first.board, self.seen.usual).or_else(|refusal| {
            // Where the first line leaves its columns in doubt, those below may settle them.
            let place = |line: &Entry| Some(line::positions(&line.words, line.board, None).ok()?[0].place);
            let is_open = self.seen.usual.is_none() && refusal.is_unsettled();
            let usual = lines[1..].iter().filter(|_| is_open).find_map(place).ok_or(refusal)?;
            line::positions(&first.words, first.board, Some(usual))
        });
        // A few different numbers may be the top row of a grid with a slip, or the tiles that a solution moves.
        let is_solution = self.seen.start && [label, self.pending.1].contains(&Label::Solution);
        let is_sure = |found: &Found| {
            found.place.1 >= SHORTEST_SURE || found.words.len() < found.place.1 && found.place.1 > FEWEST_CELLS
        };
        let spoilt = if found.as_ref().is_ok_and(|found| is_sure(&found[0])) { None } else { block::spoilt(lines) };
        let (height, refusal) = match found {
            Ok(found) if spoilt.is_none() && (!is_solution || is_sure(&found[0])) => {
                return self.listed(first, &found).map(|()| 1);
            }
            _ if (found.is_err() || is_solution) && self.without_position(first, label)? => return Ok(1),
            _ => {
                spoilt.unwrap_or_else(|| (1, found.err().unwrap_or_else(|| NotationError::NoRole(first.text.clone()))))
            }
        };
        self.positions(first.number, vec![(label, Err(refusal))]).map(|()| height)
    }

    /// Whether the first line is a lone number, or a size such as `4 4`, above a position.
    fn is_size_or_serial(&self, lines: &[Entry]) -> bool {
        let cells_below = || {
            let next = lines.get(1)?;
            let listed = || line::positions(&next.words, next.board, self.seen.usual).ok()?.remove(0).position.ok();
            let below = block::grids(&lines[1..]).and_then(|(_, mut grids)| grids.remove(0).ok()).or_else(listed);
            below.map(|position| position.board().cells() as u64)
        };
        let size = |word: &Word| number(&word.text).map_or(0, u64::from);
        match &lines[0].words[..] {
            [word] if Board::read_narrow(&word.text).is_ok() => true,
            [word] if is_number(word) && word.text.len() < FEWEST_CELLS + usize::from(!self.seen.start) => {
                let is_alike = |next: &Entry| matches!(&next.words[..], [other] if other.text.len() == word.text.len());
                let is_spelled_row = word.text.len() > 1 && lines.get(1).is_some_and(is_alike);
                !is_spelled_row && lines.len() > 1 && (!self.seen.start || cells_below().is_some())
            }
            [one, other] => size(one) * size(other) > 0 && cells_below() == Some(size(one) * size(other)),
            _ => false,
        }
    }

    /// Passes on the positions within a line, each under the words just before it.
    fn listed(&mut self, line: &Entry, found: &[Found]) -> Result<(), NotationError> {
        let (mut positions, mut end) = (Vec::new(), 0);
        for Found { words, position, .. } in found {
            let front = &line.words[end..words.start];
            let serial = usize::from(front.last().is_some_and(is_number) && line.words[words.start].is_introduced());
            let name = front[..front.len() - serial].rsplit(is_number).next().unwrap_or_default();
            // In `Solution for ...: R2` and `Solved ... in 2 moves`, the position is the start.
            let is_subject = words.end < line.words.len()
                && name.last().is_some_and(|word| is_among(&word.text, "for of Solved solved"));
            let label = match Label::of(&texts(name).join(" "), !is_subject) {
                _ if end > 0 && front.iter().any(|word| word.text.ends_with(['>', '→'])) => Label::Doubt,
                Label::Solution if is_subject => Label::None,
                label => label,
            };
            positions.push((line.heading.filter(|_| label != Label::Goal).unwrap_or(label), position.clone()));
            end = words.end;
        }
        let has_columns_in_front =
            found[0].words.start > line.label_length && Board::read_narrow(&line.words[0].text).is_err();
        if matches!(Label::of(&texts(&line.words[end..]).join(" "), false), Label::Goal | Label::Doubt) {
            return Err(NotationError::MaybeGoal(line.number));
        } else if has_columns_in_front || end < line.words.len() {
            self.items.push((line.number, Item::Unread));
        }
        self.seen.usual = Some(found[0].place);
        self.positions(line.number, positions)
    }

    /// Passes on positions as starts or goals. A doubt ends the reading, since a wrong goal would spoil every answer.
    fn positions(
        &mut self,
        line: usize,
        positions: Vec<(Label, Result<Position, NotationError>)>,
    ) -> Result<(), NotationError> {
        let ((above, pending), count, seen) = (mem::take(&mut self.pending), positions.len(), &mut self.seen);
        for (index, (own, position)) in positions.into_iter().enumerate() {
            let (place, label) = match (own, pending, seen.goal_comes_first) {
                (Label::None | Label::Name, _, Some(is_first)) if count == 2 => {
                    (line, if is_first == (index == 0) { Label::Goal } else { Label::Start })
                }
                (Label::None, _, Some(_)) | (Label::Start, Label::Goal, _) => {
                    return Err(NotationError::MaybeGoal(line));
                }
                (Label::None, ..) | (Label::Name, Label::Goal | Label::Doubt, _) => (above, pending),
                _ => (line, own),
            };
            // A log may print each position on the way under the heading of its solution, and then the usual goal.
            let good = position.as_ref().ok().copied();
            let follows = |last: Position| Some(last) == good || last.neighbours().any(|(_, next)| Some(next) == good);
            let is_later = good.is_some() && (place == line || seen.start);
            seen.start_label |= label == Label::Start;
            seen.first_named = seen.first_named.or((label == Label::Name && is_later).then_some(place));
            match (label, seen.first_named.filter(|_| seen.start_label)) {
                (_, Some(named)) => return Err(NotationError::MaybeGoal(named)),
                (Label::Doubt, _) if good.is_none_or(|good| good != Puzzle::standard(good.board()).goal()) => {
                    return Err(NotationError::MaybeGoal(place));
                }
                (Label::Solution, _) if is_later && !seen.written.is_some_and(follows) => {
                    return Err(NotationError::MaybeGoal(place));
                }
                (Label::Goal | Label::Doubt, _) => self.items.push((line, Item::Goal(position))),
                _ => {
                    (seen.start, seen.written) = (true, good);
                    self.items.push((line, Item::Start(position)));
                }
            }
        }
        Ok(())
    }

    /// Reads a line that holds no position as moves, a solution or a remark. `false` if it is none of these.
    fn without_position(&mut self, line: &Entry, own: Label) -> Result<bool, NotationError> {
        let (label, written) = (if own == Label::None { self.pending.1 } else { own }, self.seen.written);
        let is_solution = label == Label::Solution && self.seen.start || label == Label::Step && written.is_some();
        let moves =
            |letters: Letters| letters.read(&texts(line.body()).join(" ")).ok().filter(|moves| !moves.is_empty());
        if let Some(scramble) = moves(self.reading.letters).filter(|_| !is_solution && label != Label::Solution) {
            // Moves with no label that can be played from the position above may be its solution.
            let above = written.filter(|_| !matches!(label, Label::Scramble | Label::Start | Label::Goal));
            let ends =
                [Letters::Tile, Letters::Blank].map(|way| moves(way)?.into_iter().try_fold(above?, Position::after));
            if !ends.iter().flatten().any(line::is_usual_goal) {
                let start = self.reading.scramble(&scramble, line.board);
                self.positions(
                    line.number,
                    vec![(own, if ends == [None; 2] { start } else { Err(NotationError::MaybeSolution) })],
                )?;
                self.seen.written = None;
                return Ok(true);
            }
        } else if line.heading.is_some() || !self.is_remark(line, label, is_solution) {
            return Ok(false);
        }
        let introduces = line.text.trim_end_matches([' ', '\t', '[', '(', '{', '"']).ends_with([':', '=']);
        let next = if line.has_value() { Label::Figure } else { Label::of(&line.text, introduces) };
        let is_heading = next == Label::Doubt || next == Label::Figure && !line.has_value();
        let pair = Label::goal_comes_first(&line.text).filter(|_| is_heading);
        self.seen.goal_comes_first = pair.or(self.seen.goal_comes_first);
        self.pending = match (self.pending.1, next) {
            _ if pair.is_some() => Default::default(),
            (Label::Goal, Label::Start) => return Err(NotationError::MaybeGoal(self.pending.0)),
            (Label::Goal | Label::Doubt, Label::None | Label::Name | Label::Figure) => self.pending,
            (Label::Solution | Label::Step, Label::None | Label::Name) if !introduces && !line.after_gap => {
                (line.number, Label::Step)
            }
            _ => (line.number, next),
        };
        self.items.push((line.number, Item::Title));
        Ok(true)
    }

    /// Whether words explain each of a line's numbers, so that it cannot be a position or a scramble with a slip.
    fn is_remark(&self, line: &Entry, label: Label, is_solution: bool) -> bool {
        let words = &line.words;
        let is_figures = label == Label::Figure || Label::of(&line.text, false) == Label::Figure;
        let mut runs = words.split(|word| Letters::Tile.read(&word.text).is_err());
        let has_moves = runs.any(|moves| moves.len() > 2 || moves.iter().any(|word| word.text.len() > 4));
        let path = self.seen.written.and_then(|start| line::path(start, words)).unwrap_or_default();
        match label {
            _ if is_failed_cell(line.text.trim_start()) => false,
            Label::Solution if is_solution && (line.has_value() || !has_cells(words)) => true,
            _ if path.len() > 2 && path.len() + 1 >= line.body().iter().filter(|word| is_tile(word)).count() => true,
            Label::Start if Board::read_narrow(&texts(line.body()).concat()).is_ok() => true,
            Label::Goal | Label::Start | Label::Scramble if line.has_value() => false,
            _ if has_moves && !is_solution && !(is_figures && self.seen.start) => false,
            _ if is_figures && line.text.contains(char::is_alphabetic) => {
                longest_list(words) < FEWEST_SUSPECT && line::code(words).is_none()
            }
            _ => !has_cells(words) && (!words.iter().all(is_number) || line.text.trim_end().ends_with([':', '.', ')'])),
        }
    }
}
