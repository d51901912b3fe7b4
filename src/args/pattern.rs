//! The values of the flags that give a pattern.

use std::error::Error;
use std::str::FromStr;

use fifteen_notation::position::Goal;
use fifteen_shared::{Board, MAX_PICTURE_CELLS, Picture};

/// The goal of a count.
#[derive(Debug, Clone, Copy)]
pub enum GoalArg {
    Whole(Goal),
    Pattern(Picture),
}

impl GoalArg {
    pub fn read(text: &str) -> Result<Self, Box<dyn Error + Send + Sync>> {
        Ok(if Picture::is_meant_by(text) { Self::Pattern(text.parse()?) } else { Self::Whole(text.parse()?) })
    }

    pub fn board(self) -> Option<Board> {
        match self {
            Self::Whole(goal) => goal.board(),
            Self::Pattern(picture) => Some(picture.board()),
        }
    }

    pub fn whole(self) -> Option<Goal> {
        if let Self::Whole(goal) = self { Some(goal) } else { None }
    }
}

/// Tiles and ranges of tiles, such as `8-12,16,17`.
#[derive(Debug, Clone)]
pub struct TileList(pub Vec<u32>);

impl FromStr for TileList {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.replace("..", "-").replace('\u{2013}', "-");
        let text = text.split('-').map(str::trim).collect::<Vec<_>>().join("-");
        let mut tiles = Vec::new();
        for item in text.split([',', ';', ' ']).filter(|item| !item.is_empty()) {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            match (first.parse::<u32>(), last.parse::<u32>()) {
                (Ok(_), Ok(last)) if last as usize >= MAX_PICTURE_CELLS => {
                    return Err(format!("no board has a tile {last}"));
                }
                (Ok(first), Ok(last)) if first <= last => tiles.extend(first..=last),
                _ => return Err("write tiles and rising ranges of them, such as 8-12,16,17".to_owned()),
            }
        }
        Ok(Self(tiles))
    }
}
