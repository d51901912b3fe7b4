//! Moves as letters: `R3` is three tiles sliding right.

use fifteen_shared::{Direction, Move};

use super::NotationError;

const LETTERS: [(char, Direction); 4] =
    [('U', Direction::Up), ('D', Direction::Down), ('L', Direction::Left), ('R', Direction::Right)];

/// Whose motion a letter names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Letters {
    #[default]
    Tile,
    Blank,
}

impl Letters {
    /// `R2U2LD`: a count follows each letter that moves more than one tile.
    pub fn write(self, moves: &[Move]) -> String {
        let mut text = String::new();
        for slide in moves {
            let named = self.turn(slide.direction);
            text.extend(LETTERS.iter().filter(|&&(_, direction)| direction == named).map(|&(letter, _)| letter));
            if slide.tiles > 1 {
                text += &slide.tiles.to_string();
            }
        }
        text
    }

    /// Reads `R3`, `RRR` and `r r r` as the same one move.
    pub fn read(self, text: &str) -> Result<Vec<Move>, NotationError> {
        let mut moves: Vec<Move> = Vec::new();
        let mut rest = text.trim();
        while let Some(first) = rest.chars().next() {
            let refusal = || NotationError::NotAMove(rest.to_owned());
            let named = LETTERS.iter().find(|(letter, _)| letter.eq_ignore_ascii_case(&first)).ok_or_else(refusal)?;
            let direction = self.turn(named.1);
            let after = rest[1..].trim_start_matches(|c: char| c.is_ascii_digit());
            let tiles = match &rest[1..rest.len() - after.len()] {
                "" => 1,
                count => count.parse().map_err(|_| refusal())?,
            };
            match moves.last_mut() {
                Some(last) if last.direction == direction => last.tiles = last.tiles.saturating_add(tiles),
                _ => moves.push(Move { direction, tiles }),
            }
            rest = after.trim_start();
        }
        Ok(moves)
    }

    fn turn(self, direction: Direction) -> Direction {
        match self {
            Self::Tile => direction,
            Self::Blank => direction.opposite(),
        }
    }
}

#[cfg(test)]
mod tests {
    use fifteen_shared::{Metric, Puzzle};

    use super::*;
    use crate::position::read_position;

    /// From Ben Whitmore's slidy, and Rosetta Code's "15 puzzle solver".
    #[test]
    fn published_solutions_reach_the_goal() {
        let rosetta = "15 14 1 6/9 11 4 12/0 10 7 3/13 8 5 2";
        for (start, letters, text, metric, length) in [
            ("8 2 0/4 6 1/3 7 5", Letters::Tile, "R2U2LDLDRURDLULDRULURDLU", Metric::Stm, 24),
            (rosetta, Letters::Blank, "rrrulddluuuldrurdddrullulurrrddldluurddlulurruldrdrd", Metric::Stm, 52),
            (rosetta, Letters::Blank, "u2r2d3ru2ld2ru3ld3l2u3r2d2l2dru3rd3l2u2r3dl3dru2r2d2", Metric::Mtm, 31),
        ] {
            let start = read_position(start, None).unwrap();
            let moves = letters.read(text).unwrap();
            let end = moves.iter().try_fold(start, |position, &slide| position.after(slide));
            assert_eq!(end, Some(Puzzle::standard(start.board()).goal()));
            assert_eq!(moves.iter().map(|&slide| metric.cost(slide)).sum::<u32>(), length);
            assert_eq!(letters.read(&letters.write(&moves)).unwrap(), moves);
        }
    }

    #[test]
    fn writes_runs_with_a_count_and_refuses_other_letters() {
        let moves = Letters::Tile.read("R r R U").unwrap();
        assert_eq!((Letters::Tile.write(&moves), Letters::Blank.write(&moves)), ("R3U".into(), "L3D".into()));
        assert!(Letters::Tile.read("R3é").is_err());
    }
}
