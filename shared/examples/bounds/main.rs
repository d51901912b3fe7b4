//! The small searches of the proofs in `results/bounds.md`. They share no code with the program.
//!
//! `bounds table PICTURE` prints a pattern's depth table in MTM.
//! `bounds fringe FILE MOVES` takes the deepest positions of the 24 puzzle's first stage, and places the whole fringe
//! within that many moves from every position that is among them both as it is and in the mirror.

mod table;

use std::collections::HashMap;
use std::error::Error;

use table::{MOST_TILES, NOWHERE, Position, Table};

const SIDE: u8 = 5;
const FRINGE: [&str; MOST_TILES] = ["1", "2", "3", "4", "5", "6", "11", "16", "21"];
const HOMES: [u8; MOST_TILES] = [0, 1, 2, 3, 4, 5, 10, 15, 20];
/// The tile that the mirror exchanges each of those with.
const PARTNERS: [usize; MOST_TILES] = [0, 5, 6, 7, 8, 1, 2, 3, 4];
/// The tiles that are in the first stage, and in its mirror image too.
const SHARED: [usize; 5] = [0, 1, 4, 5, 8];

const ROW: &str = "1 2 3 4 5/* * * * */* * * * */* * * * */* * * * *";
const COLUMN: &str = "@ @ @ @ @/6 * * * */11 * * * */16 * * * */21 * * * *";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let table = |picture: &str| {
        Table::new(picture, &Vec::from_iter(picture.split([' ', '/']).filter(|word| !["*", "@"].contains(word))))
    };
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["table", picture] => {
            table(picture).counts.iter().zip(0..).for_each(|(count, depth)| println!("{depth}\t{count}"))
        }
        ["fringe", file, moves] => place_fringes(&std::fs::read_to_string(file)?, moves.parse()?)?,
        _ => Err("give table PICTURE, or fringe FILE MOVES")?,
    }
    Ok(())
}

fn mirror(position: &Position) -> Position {
    let image = |cell: u8| if cell == NOWHERE { cell } else { cell % SIDE * SIDE + cell / SIDE };
    Position { tiles: PARTNERS.map(|partner| image(position.tiles[partner])), blank: image(position.blank) }
}

fn read_position(line: &str) -> Position {
    let cell = |name| line.split([' ', '/']).position(|word| word == name).map_or(NOWHERE, |cell| cell as u8);
    Position { tiles: FRINGE.map(cell), blank: cell("0") }
}

/// Prints how many positions are deep both ways, and fails unless each is solved within the limit.
fn place_fringes(text: &str, limit: u8) -> Result<(), String> {
    let deep: Vec<Position> = text.lines().filter(|line| !line.starts_with('#')).map(read_position).collect();
    let key = |position: &Position| (SHARED.map(|tile| position.tiles[tile]), position.blank);
    let mut images: HashMap<_, Vec<Position>> = HashMap::new();
    deep.iter().map(mirror).for_each(|image| images.entry(key(&image)).or_default().push(image));
    let tables = [ROW, COLUMN].map(|picture| Table::new(picture, &FRINGE));
    let mut both = 0_u64;
    for (position, image) in
        deep.iter().flat_map(|it| images.get(&key(it)).into_iter().flatten().map(move |image| (it, image)))
    {
        let tiles: [u8; MOST_TILES] = std::array::from_fn(|tile| position.tiles[tile].min(image.tiles[tile]));
        if (1..MOST_TILES).any(|tile| tiles[..tile].contains(&tiles[tile])) {
            continue;
        }
        both += 1;
        let joined = Position { tiles, blank: position.blank };
        let is_solved = |start: Position| {
            let mut path = Vec::new();
            solve(&tables, start, limit, &mut path) && path.len() <= limit.into() && places_fringe(&start, &path)
        };
        if !is_solved(joined) && !is_solved(mirror(&joined)) {
            return Err(format!("no solution of {limit} moves was found for {joined:?}"));
        }
    }
    println!("{}\t{both}", deep.len());
    Ok(())
}

/// Tries each shortest solution of the first table, followed by those of the others. `path` gets the blank's cells.
fn solve(tables: &[Table], position: Position, left: u8, path: &mut Vec<u8>) -> bool {
    let Some(table) = tables.first() else { return true };
    let (depth, mut is_found) = (table.depth(&position), false);
    if depth == 0 || depth > left {
        return depth == 0 && solve(&tables[1..], position, left, path);
    }
    for is_vertical in [false, true] {
        table.slide(position, is_vertical, |next| {
            if !is_found && table.depth(&next) < depth {
                path.push(next.blank);
                is_found = solve(tables, next, left - 1, path);
                path.truncate(path.len() - usize::from(!is_found));
            }
        });
    }
    is_found
}

/// Plays a solution on a board, with no help from the tables.
fn places_fringe(start: &Position, path: &[u8]) -> bool {
    let (mut board, mut blank) = ([None; (SIDE * SIDE) as usize], start.blank);
    start.tiles.iter().zip(HOMES).for_each(|(&cell, home)| board[usize::from(cell)] = Some(home));
    for &to in path {
        let stride = match (to / SIDE == blank / SIDE, to % SIDE == blank % SIDE) {
            (true, false) => 1,
            (false, true) => SIDE,
            _ => return false,
        };
        while blank != to {
            let next = if to > blank { blank + stride } else { blank - stride };
            board.swap(blank.into(), next.into());
            blank = next;
        }
    }
    HOMES.iter().all(|&home| board[usize::from(home)] == Some(home))
}
