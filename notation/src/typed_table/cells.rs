//! From a line to its cells, and from a cell to its number.

use crate::fields::Separator;

/// Marks that group thousands, in one country or another.
const GROUP_MARKS: [char; 9] = [',', '.', '\'', '’', '_', ' ', '\u{a0}', '\u{2009}', '\u{202f}'];

/// Where spaces separate, there are no empty cells.
pub(super) fn split(separator: Separator, line: &str) -> Vec<String> {
    let is_spaced = matches!(separator, Separator::Gap | Separator::Space);
    let cells = separator.split(line).into_iter().map(|field| tidy(&field));
    cells.filter(|cell| !is_spaced || !(cell.is_empty() || cell == "=")).collect()
}

/// Drops the quotes, bold marks and colons around a cell, and the placeholders for an empty one.
fn tidy(cell: &str) -> String {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || "\"'*`:\u{feff}\u{200b}".contains(c));
    let is_placeholder =
        ["-", "–", "—", "?", "n/a", "na", "nan", "null"].iter().any(|word| cell.eq_ignore_ascii_case(word));
    if is_placeholder { String::new() } else { cell.to_owned() }
}

/// A whole number, with or without thousands marks, and with or without a spreadsheet's `.0` or `.00`.
pub(super) fn number(cell: &str) -> Option<u64> {
    let whole = [".0", ".00", ",0", ",00"].iter().find_map(|zeros| cell.strip_suffix(zeros)).unwrap_or(cell);
    let mark = whole.chars().find(|c| GROUP_MARKS.contains(c)).unwrap_or(',');
    let groups: Vec<&str> = whole.split(mark).collect();
    let (first, last) = (groups[0], groups[groups.len() - 1]);
    let inner_groups_have = |digits| groups[1..groups.len() - 1].iter().all(|group| group.len() == digits);
    // India groups in twos above the last three digits.
    let well_grouped = groups.len() == 1
        || (matches!(first.len(), 1..=3)
            && !first.starts_with('0')
            && last.len() == 3
            && (inner_groups_have(3) || inner_groups_have(2)));
    let digits = groups.concat();
    (well_grouped && digits.bytes().all(|byte| byte.is_ascii_digit())).then(|| digits.parse().ok())?
}

/// Whether a cell was meant as a number, be it a good one or not.
pub(super) fn looks_numeric(cell: &str) -> bool {
    cell.trim_start_matches(['-', '+']).starts_with(|c: char| c.is_ascii_digit())
}

/// Why a cell is not a count.
pub(super) fn fault(cell: &str) -> String {
    let shown: String = cell.chars().take(40).collect();
    if cell.contains(['e', 'E']) && cell.replace(',', ".").parse::<f64>().is_ok() {
        format!("{shown:?} is rounded: set the spreadsheet to show every digit, and copy it again")
    } else {
        format!("{shown:?} is not a whole number that a count could be")
    }
}
