//! What each column holds: by its heading where that says, and otherwise by how its numbers relate.
//!
//! The published table plays no part here, or a wrong column could pass as another, right one.

use std::collections::BTreeMap;

use fifteen_shared::{Column, MAX_DEPTH};

use super::TableError;
use super::cells::{looks_numeric, number};
use super::sheet::Sheet;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Depth,
    Count { column: Column, cumulative: bool },
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Heading {
    Says(Role),
    /// A running sum, of either column.
    Cumulative,
    /// Such as "total", which may be the positions or their running sum.
    Vague,
}

impl Heading {
    pub fn of(text: &str) -> Self {
        let text = text.to_lowercase();
        let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let has = |stems: &[&str]| words.iter().any(|word| stems.iter().any(|stem| word.starts_with(stem)));
        let cumulative = has(&["cum", "running", "within"]);
        let count = |column| Self::Says(Role::Count { column, cumulative });
        // "Number of moves" and "move count" are the depth, but "number solved in that many moves" is a count.
        let counts_moves = has(&["move", "step"])
            && !words.iter().any(|word| ["in", "at", "with", "within", "by", "per"].contains(word));
        if text.contains('%')
            || matches!(words[..], ["blank"] | ["cell", _])
            || has(&["ratio", "percent", "share", "time", "sec", "note", "comment", "branch", "growth", "factor"])
        {
            Self::Says(Role::Other)
        } else if has(&["reduced", "mod", "symm"]) {
            count(Column::Reduced)
        } else if has(&["total", "sum"]) && !cumulative {
            Self::Vague
        } else if has(&["pos", "state", "node", "config", "unreduced", "new", "found"])
            || (has(&["count", "number"]) && !counts_moves)
            || words == ["a", "n"]
        {
            count(Column::Positions)
        } else if cumulative {
            Self::Cumulative
        } else if has(&["depth", "dist", "move", "length", "level", "radius"]) || words == ["d"] || words == ["n"] {
            Self::Says(Role::Depth)
        } else {
            Self::Vague
        }
    }

    pub fn is_header(cells: &[String]) -> bool {
        let says_something = |cell: &String| matches!(Self::of(cell), Self::Says(Role::Depth | Role::Count { .. }));
        let is_short = |cell: &String| cell.split_whitespace().count() <= 5 && !looks_numeric(cell);
        cells.iter().all(is_short)
            && cells.iter().filter(|cell| !cell.is_empty()).count() >= 2
            && cells.iter().any(says_something)
    }
}

/// A column's numbers by depth.
type Numbers = BTreeMap<u64, u64>;

pub(super) fn assign(sheet: &Sheet) -> Result<Vec<Role>, TableError> {
    let width = sheet.rows.first().ok_or(TableError::NoTable)?.cells.len();
    let mut headings: Vec<_> = (0..width)
        .map(|index| sheet.header.as_ref().map_or(Heading::Vague, |header| Heading::of(&header[index])))
        .collect();
    let values = |index: usize| -> Vec<u64> { sheet.rows.iter().filter_map(|row| number(&row.cells[index])).collect() };
    let vague = |headings: &[Heading]| -> Vec<usize> {
        (0..width).filter(|&index| headings[index] == Heading::Vague).collect()
    };

    let depth = match headings.iter().position(|heading| *heading == Heading::Says(Role::Depth)) {
        Some(named) => named,
        None => {
            let could_be = |&index: &usize| values(index).iter().max().is_some_and(|&most| most <= MAX_DEPTH.into());
            let likeliest = vague(&headings)
                .into_iter()
                .filter(could_be)
                .min_by_key(|&index| (!values(index).contains(&0), !is_run(values(index))));
            likeliest.ok_or(TableError::Ambiguous("which column is the depth"))?
        }
    };
    headings[depth] = Heading::Says(Role::Depth);
    // Row numbers, remarks and fractions.
    for index in vague(&headings) {
        if 2 * values(index).len() < sheet.rows.len() || (sheet.rows.len() >= 3 && width > 2 && is_run(values(index))) {
            headings[index] = Heading::Says(Role::Other);
        }
    }

    let pairs = |index: usize| -> Numbers {
        sheet.rows.iter().filter_map(|row| Some((number(&row.cells[depth])?, number(&row.cells[index])?))).collect()
    };
    let numbers: Vec<Numbers> = (0..width).map(pairs).collect();
    let is_count = |heading: Heading| !matches!(heading, Heading::Says(Role::Depth | Role::Other));
    let counts: Vec<usize> = (0..width).filter(|&index| is_count(headings[index])).collect();
    let summed = |index: usize| {
        counts.iter().copied().find(|&other| other != index && is_running_sum(&numbers[index], &numbers[other]))
    };
    for index in vague(&headings) {
        if summed(index).is_some() || (sheet.said_cumulative && counts.len() == 1) {
            headings[index] = Heading::Cumulative;
        }
    }

    let plain = |column| Heading::Says(Role::Count { column, cumulative: false });
    name_by_size(&mut headings, Heading::Vague, plain, &numbers)?;
    let running = |column| Heading::Says(Role::Count { column, cumulative: true });
    for index in 0..width {
        if let (Heading::Cumulative, Some(Heading::Says(Role::Count { column, .. }))) =
            (headings[index], summed(index).map(|other| headings[other]))
        {
            headings[index] = running(column);
        }
    }
    name_by_size(&mut headings, Heading::Cumulative, running, &numbers)?;
    Ok(headings.into_iter().map(|heading| if let Heading::Says(role) = heading { role } else { Role::Other }).collect())
}

/// Gives the columns headed `unnamed` the names that are not yet taken: of two, the larger is the positions.
fn name_by_size(
    headings: &mut [Heading],
    unnamed: Heading,
    named: impl Fn(Column) -> Heading,
    numbers: &[Numbers],
) -> Result<(), TableError> {
    let names: Vec<_> = Column::BOTH.map(named).into_iter().filter(|name| !headings.contains(name)).collect();
    let mut columns: Vec<usize> = (0..headings.len()).filter(|&index| headings[index] == unnamed).collect();
    if columns.len() > names.len() {
        return Err(TableError::Ambiguous("what each column holds"));
    }
    // By most rows, so that one mistyped count does not swap the two.
    if let [first, second] = columns[..] {
        let rows_above = |a: usize, b: usize| {
            numbers[a].iter().filter(|&(depth, count)| numbers[b].get(depth).is_some_and(|other| count > other)).count()
        };
        if rows_above(second, first) > rows_above(first, second) {
            columns.reverse();
        }
    }
    for (index, name) in columns.into_iter().zip(names) {
        headings[index] = name;
    }
    Ok(())
}

/// Whether the values are consecutive, in some order.
pub(super) fn is_run(mut values: Vec<u64>) -> bool {
    values.sort_unstable();
    values.windows(2).all(|pair| pair[1] - pair[0] == 1)
}

/// Whether `sums` adds `counts` up in most rows: a mistyped count is to be reported, not to hide the relation.
fn is_running_sum(sums: &Numbers, counts: &Numbers) -> bool {
    let adds_up = |(&depth, &sum): (&u64, &u64)| {
        Some(sums.get(&depth.checked_sub(1)?)?.checked_add(*counts.get(&depth)?)? == sum)
    };
    let rows: Vec<bool> = sums.iter().filter_map(adds_up).collect();
    2 * rows.iter().filter(|&&adds_up| adds_up).count() > rows.len()
}
