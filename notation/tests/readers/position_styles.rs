//! Random positions in random styles.

use fastrand::Rng;
use fifteen_shared::{Position, Puzzle};

use crate::{assert_none, pick, positions, saved};

/// Half of the positions are near the goal, since their top rows look like a smaller board.
fn random_position(random: &mut Rng, board: &str) -> Position {
    let steps = pick(random, &[3, 60]);
    let step = |position: Position, _| random.choice(position.neighbours().collect::<Vec<_>>()).unwrap().1;
    (0..steps).fold(Puzzle::standard(board.parse().unwrap()).goal(), step)
}

type Rows = Vec<Vec<String>>;

fn rows(position: &Position, blank: &str) -> Rows {
    let cell = |&token: &u8| if token == 0 { blank.to_owned() } else { token.to_string() };
    position.tokens().chunks(position.board().columns().into()).map(|row| row.iter().map(cell).collect()).collect()
}

fn grids(random: &mut Rng, all: &[Rows]) -> String {
    let styles = [
        ("", " ", "", 2, ""),
        ("| ", " | ", " |", 2, "+----+\n"),
        ("│", "│", "│", 3, "├──┼──┤\n"),
        ("| **", "** | **", "** |", 0, ""),
        ("", ",", "", 0, ""),
        ("", "\t", "", 0, ""),
        ("[", ", ", "],", 2, ""),
    ];
    let (left, between, right, width, rule) = pick(random, &styles);
    let line = |row: &Vec<String>| {
        format!("{left}{}{right}", row.iter().map(|cell| format!("{cell:>width$}")).collect::<Vec<_>>().join(between))
    };
    if width > 0 && random.u8(..3) == 0 {
        let across =
            |row: usize| all.iter().map(|rows| line(&rows[row])).collect::<Vec<_>>().join("     ") + "\n" + rule;
        return (0..all[0].len()).map(across).collect();
    }
    let above = pick(random, &["\n", "\nCase 7:\n", "Puzzle 2\n", "\n12\n", "-----\n"]);
    all.iter()
        .map(|rows| above.to_owned() + &rows.iter().map(|row| line(row) + "\n" + rule).collect::<String>())
        .collect()
}

/// The text, and whether its style leaves no doubt about where a position starts and ends.
fn lines(random: &mut Rng, all: &[Rows], is_square: bool) -> (String, bool) {
    let styles = [
        ("", " ", "/", ""),
        ("[[", ", ", "], [", "]]"),
        ("", "", "/", ""),
        ("", "", " ", ""),
        ("\"", ",", ";", "\""),
        ("", " ", " ", ""),
        ("", ",", ",", ""),
        ("(", ", ", ", ", ")"),
        ("", "", "", ""),
    ];
    let (left, inner, outer, right) = pick(random, &styles[..if is_square { 9 } else { 5 }]);
    let gap = pick(random, &[" ", "   ", "\t", ",", " | "]);
    let (before, after, label) =
        (random.usize(..3), random.usize(..6), pick(random, &["", "", "Case 3: ", "board = "]));
    let kinds: Vec<u8> = (0..before + after).map(|_| random.u8(..5)).collect();
    let mut line = |rows: &Rows| {
        let cell = |cell: &String| {
            cell.parse::<u8>().ok().filter(|_| inner.is_empty()).map_or(cell.clone(), |tile| format!("{tile:x}"))
        };
        let rows: Vec<String> = rows.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>().join(inner)).collect();
        let column = |kind: &u8| match kind {
            0 => random.u8(..60).to_string(),
            1 => random.u32(100..9_000_000).to_string(),
            2 => format!("{}.{}1s", random.u8(..), random.u8(..)),
            3 => pick(random, &["R2DLU", "lurdrdlu", "U L D R"]).to_owned(),
            _ => pick(random, &["ok", "hard one"]).to_owned(),
        };
        let mut columns: Vec<String> = kinds.iter().map(column).collect();
        columns.insert(before, format!("{left}{}{right}", rows.join(outer)));
        format!("{label}{}\n", columns.join(gap))
    };
    let is_small = all[0].concat().len() < 9;
    let is_clear = kinds.is_empty()
        || !is_small && (!left.is_empty() || gap.contains(['\t', '|']) || gap == "   " && !inner.is_empty());
    (all.iter().map(&mut line).collect(), is_clear && !(is_small && outer == " " && !label.is_empty()))
}

#[test]
fn a_clear_style_is_read_and_no_style_or_slip_is_misread() {
    let (mut faults, mut clear) = (Vec::new(), 0);
    for seed in 0..3000 {
        let random = &mut Rng::with_seed(seed);
        let board = pick(random, &["4x4", "4x4", "3x3", "3x3", "4x3", "3x2", "2x4", "5x3", "8x2"]);
        let written: Vec<Position> = (0..random.usize(1..4)).map(|_| random_position(random, board)).collect();
        let (is_grid, has_slip) = (random.bool(), random.u8(..3) == 0);
        let blank = pick(random, &["0", "0", "x", "_", if is_grid { "" } else { "-" }]);
        let mut all: Vec<Rows> = written.iter().map(|position| rows(position, blank)).collect();
        if has_slip {
            let (rows, tile) = (all.last_mut().unwrap(), random.u8(1..6).to_string());
            *random.choice(rows.iter_mut().flatten().filter(|cell| **cell != tile).collect::<Vec<_>>()).unwrap() =
                tile.clone();
        }
        let (text, is_clear) =
            if is_grid { (grids(random, &all), true) } else { lines(random, &all, ["4x4", "3x3"].contains(&board)) };
        let text = saved(random, &text);
        let found = positions(&text, random.bool().then_some(board));
        let expected: Vec<String> = written.iter().map(Position::to_string).collect();
        let is_right = found.iter().cloned().eq(expected.iter().cloned().map(Ok));
        let is_refused =
            found.iter().any(Result::is_err) && found.iter().flatten().all(|position| expected.contains(position));
        clear += usize::from(is_clear && !has_slip);
        if !(is_right && !has_slip || is_refused && (has_slip || !is_clear)) {
            faults.push(format!("seed {seed}: {expected:?}\n{}\n{found:?}", text.replace('\r', "\n")));
        }
    }
    assert_none(faults);
    assert!(clear > 1500, "{clear}");
}
