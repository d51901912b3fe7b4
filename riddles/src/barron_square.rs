//! The missing digit of a square whose lines multiply.

use crate::{Claim, Exhibit, Figure, Solution};

const STATEMENT: &str = "In each row and column of 6 4 2 7 / 4 2 0 5 / 8 4 X 6 / 8 6 4 8, the two end digits \
    multiply to the two-digit number between them. What is X?";

/// A row or a column; `None` is X.
type Line = [Option<u8>; 4];
type Square = [Line; 4];

const SQUARE: Square = [
    [Some(6), Some(4), Some(2), Some(7)],
    [Some(4), Some(2), Some(0), Some(5)],
    [Some(8), Some(4), None, Some(6)],
    [Some(8), Some(6), Some(4), Some(8)],
];

pub fn solve() -> Solution {
    solve_square(SQUARE)
}

fn solve_square(rows: Square) -> Solution {
    let columns: Square = std::array::from_fn(|column| rows.map(|row| row[column]));
    let (by_rows, by_columns) = (digits_that_fit(&rows), digits_that_fit(&columns));
    let mut complete_lines = rows.iter().chain(&columns).filter(|line| !line.contains(&None));
    let described =
        |kind: &'static str, lines: Square| (1..).zip(lines).map(move |(at, line)| describe(kind, at, line));
    Solution {
        statement: STATEMENT,
        answer: listed(&by_rows),
        evidence: vec![Exhibit {
            name: "lines",
            caption: "Each line, with every digit tried for X",
            columns: &["line", "digits", "product", "fits"],
            rows: described("row", rows).chain(described("column", columns)).collect(),
        }],
        claims: vec![
            Claim {
                name: "complete_lines",
                statement: "Every complete line follows the rule.",
                holds: complete_lines.all(|line| !digits_that_fit(&[*line]).is_empty()),
            },
            Claim { name: "one_digit", statement: "Just one digit fits the rows.", holds: by_rows.len() == 1 },
            Claim {
                name: "columns_agree",
                statement: "The columns allow the same digit, and no other.",
                holds: by_columns == by_rows,
            },
        ],
    }
}

fn digits_that_fit(lines: &[Line]) -> Vec<u8> {
    let follows_rule = |[first, tens, units, last]: [u8; 4]| first * last == 10 * tens + units;
    (0..10).filter(|&x| lines.iter().all(|line| follows_rule(line.map(|digit| digit.unwrap_or(x))))).collect()
}

fn describe(kind: &str, number: usize, line: Line) -> Vec<Figure> {
    let digits = line.map(|digit| digit.map_or("X".to_owned(), |digit| digit.to_string()));
    let [first, tens, units, last] = &digits;
    let fits = match digits_that_fit(&[line]) {
        fitting if fitting.is_empty() => "no".to_owned(),
        fitting if line.contains(&None) => format!("if X = {}", listed(&fitting)),
        _ => "yes".to_owned(),
    };
    let product = format!("{first} × {last} = {tens}{units}");
    [format!("{kind} {number}"), digits.join(" "), product, fits].map(Figure::Text).into()
}

fn listed(digits: &[u8]) -> String {
    digits.iter().map(u8::to_string).collect::<Vec<_>>().join(" or ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_eight_fits_by_rows_and_by_columns() {
        let solution = solve();
        assert_eq!(solution.answer, "8");
        assert!(solution.failed_claims().is_empty());
        let lines = &solution.evidence[0].rows;
        assert_eq!(lines[2], ["row 3", "8 4 X 6", "8 × 6 = 4X", "if X = 8"].map(Figure::text));
        assert_eq!(lines[6], ["column 3", "2 0 X 4", "2 × 4 = 0X", "if X = 8"].map(Figure::text));
    }

    #[test]
    fn a_wrong_digit_fails_the_claims() {
        let mut square = SQUARE;
        square[2][3] = Some(7);
        assert_eq!(solve_square(square).failed_claims(), ["complete_lines", "one_digit"]);
        square[2][3] = Some(5);
        assert_eq!(solve_square(square).failed_claims(), ["complete_lines", "columns_agree"]);
    }
}
