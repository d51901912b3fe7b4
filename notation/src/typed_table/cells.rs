//! From a line to its cells, and from a cell to its number.

/// Marks that group thousands, in one country or another.
const GROUP_MARKS: [char; 9] = [',', '.', '\'', '’', '_', ' ', '\u{a0}', '\u{2009}', '\u{202f}'];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Separator {
    Byte(u8),
    /// Two spaces or more, where one may group thousands or join the words of a heading.
    Gap,
    Space,
    /// A comma and a space, where a comma alone may group thousands.
    CommaSpace,
}

impl Separator {
    /// Of two that read a table equally well, the earlier is right.
    pub const ALL: [Self; 7] = [
        Self::Byte(b'\t'),
        Self::Byte(b';'),
        Self::Byte(b'|'),
        Self::Gap,
        Self::Space,
        Self::CommaSpace,
        Self::Byte(b','),
    ];

    pub fn split(self, line: &str) -> Vec<String> {
        let at_spaces = |cells: &mut dyn Iterator<Item = &str>| {
            cells.map(tidy).filter(|cell| !cell.is_empty() && cell != "=").collect()
        };
        match self {
            // A CSV reader is slow to make, and most lines have no use for one.
            Self::Byte(byte) if !line.contains('"') => line.split(char::from(byte)).map(tidy).collect(),
            Self::Byte(byte) => {
                let mut reader = csv::ReaderBuilder::new()
                    .has_headers(false)
                    .delimiter(byte)
                    .buffer_capacity(256)
                    .from_reader(line.as_bytes());
                reader
                    .records()
                    .flatten()
                    .take(1)
                    .flat_map(|record| record.iter().map(tidy).collect::<Vec<_>>())
                    .collect()
            }
            Self::Gap => at_spaces(&mut line.replace('\u{a0}', " ").replace('\t', "  ").split("  ")),
            Self::Space => at_spaces(&mut line.split([' ', '\t'])),
            Self::CommaSpace => line.trim_end().trim_end_matches(',').split(", ").map(tidy).collect(),
        }
    }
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
