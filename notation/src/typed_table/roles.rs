//! What each column holds: by its heading where that says, and otherwise by how its numbers relate.
//!
//! The published table plays no part here, or a wrong column could pass as another, right one.

use std::collections::BTreeMap;

use fifteen_shared::{Column, MAX_DEPTH};

use super::TableError;
use super::record::number;
use super::sheet::Sheet;
use crate::cells::{is_among, terms};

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
    /// The positions, or their running sum if another column has those.
    Total,
    Vague,
}

const OTHERS: &str = "ratio percent* share fraction prob* time* took elapsed sec secs second* s ms min note* comment* \
                      branch* growth factor rate speed mem* disk* kb mb gb kib mib gib bytes thread* expanded generated dup*";

impl Heading {
    pub fn of(text: &str) -> Self {
        let terms = terms(&text.replace("(s)", "s"));
        let has = |list| terms.iter().any(|term| is_among(term, list));
        let cumulative = has("cum* running within far") || has("up") && has("to") && !has("symm*");
        let count = |column| Self::Says(Role::Count { column, cumulative });
        // "Number of moves" and "move count" are the depth, but "number solved in that many moves" is a count.
        let counts_moves = has("move* step*") && !has("in at with within by per");
        match () {
            () if text.contains('%') || terms == ["blank"] || terms == ["cell"] || has(OTHERS) => {
                Self::Says(Role::Other)
            }
            () if has("reduced mod modulo symm*") => count(Column::Reduced),
            () if has("total* sum sums all visited seen") && !cumulative => Self::Total,
            () if has("pos position* state* node* config* unreduced new found")
                || (has("count* number*") && !counts_moves)
                || terms == ["a", "n"] =>
            {
                count(Column::Positions)
            }
            () if has("depth* dist* move* length level* radius") && !has("cum*")
                || terms == ["d"]
                || terms == ["n"]
                || terms == ["step"] =>
            {
                Self::Says(Role::Depth)
            }
            () if cumulative => Self::Cumulative,
            () => Self::Vague,
        }
    }

    pub fn is_count(self) -> bool {
        matches!(self, Self::Says(Role::Count { .. }) | Self::Cumulative | Self::Total)
    }

    pub fn is_header(cells: &[String]) -> bool {
        let says_something = |cell: &String| matches!(Self::of(cell), Self::Says(Role::Depth | Role::Count { .. }));
        let is_short = |cell: &String| cell.split_whitespace().count() <= 5 && number(cell).is_none();
        cells.iter().all(is_short)
            && cells.iter().filter(|cell| !cell.is_empty()).count() >= 2
            && cells.iter().any(says_something)
    }
}

/// A column's numbers by depth.
type Numbers = BTreeMap<u64, u64>;

/// The column of the depths, and the role of each column.
pub(super) fn assign(sheet: &Sheet) -> Result<(usize, Vec<Role>), TableError> {
    let (first, width) = (sheet.rows[0].line, sheet.header.len());
    let mut headings: Vec<Heading> = sheet.header.iter().map(|name| Heading::of(name)).collect();
    let values = |index: usize| -> Vec<u64> { sheet.rows.iter().filter_map(|row| number(&row.cells[index])).collect() };
    let could_be_depth = |&index: &usize| {
        headings[index] == Heading::Vague && values(index).iter().max().is_some_and(|&most| most <= MAX_DEPTH.into())
    };
    let likeliest =
        || (0..width).filter(could_be_depth).min_by_key(|&index| (!is_run(values(index)), !values(index).contains(&0)));
    let depth = headings.iter().position(|heading| *heading == Heading::Says(Role::Depth)).or_else(likeliest);
    let depth = depth.ok_or(TableError::Ambiguous(first, "which column is the depth"))?;

    let pairs = |index: usize| -> Numbers {
        sheet.rows.iter().filter_map(|row| Some((number(&row.cells[depth])?, number(&row.cells[index])?))).collect()
    };
    let numbers: Vec<Numbers> = (0..width).map(pairs).collect();
    for (index, heading) in headings.iter_mut().enumerate() {
        let (values, filled) = (values(index), sheet.rows.iter().filter(|row| !row.cells[index].is_empty()).count());
        // These hold no counts: remarks, fractions, row numbers, and the number of all positions.
        let is_steady = values.len() >= 3
            && width > 2
            && (is_run(values.clone()) || values.iter().all(|&value| value == values[0] && value != 1));
        match *heading {
            _ if index == depth => *heading = Heading::Says(Role::Depth),
            Heading::Vague | Heading::Total | Heading::Says(Role::Depth) if 2 * values.len() <= filled || is_steady => {
                *heading = Heading::Says(Role::Other)
            }
            Heading::Says(Role::Depth) => *heading = Heading::Vague,
            _ => {}
        }
    }

    let counts: Vec<usize> =
        (0..width).filter(|&index| !matches!(headings[index], Heading::Says(Role::Depth | Role::Other))).collect();

    let [plain, running] =
        [false, true].map(|cumulative| move |column| Heading::Says(Role::Count { column, cumulative }));
    // In a short table a column may add up by chance, so one headed as positions sums only its like.
    let is_named = |index: usize| Heading::of(&sheet.header[index]) == plain(Column::Positions);
    let is_alike = |other: usize| is_named(other) || Heading::of(&sheet.header[other]) == Heading::Vague;
    let could_sum = |index: usize, other: usize| other != index && (!is_named(index) || is_alike(other));
    let summed = |index: usize| {
        counts
            .iter()
            .copied()
            .find(|&other| could_sum(index, other) && is_running_sum(&numbers[index], &numbers[other]))
    };
    let named =
        counts.iter().copied().find(|&index| headings[index] == plain(Column::Positions) && summed(index).is_none());
    for &index in &counts {
        let is_unrelated = named.is_some_and(|named| !is_reduced(&numbers[index], &numbers[named]));
        headings[index] = match headings[index] {
            Heading::Says(Role::Count { column, .. }) if summed(index).is_some() && column == Column::Positions => {
                running(column)
            }
            Heading::Vague | Heading::Total
                if summed(index).is_some() || sheet.said_cumulative && counts.len() == 1 =>
            {
                Heading::Cumulative
            }
            Heading::Total if named.is_some() => Heading::Cumulative,
            Heading::Vague if is_unrelated && !sheet.header[index].is_empty() => Heading::Says(Role::Other),
            Heading::Total => Heading::Vague,
            heading => heading,
        };
    }
    let unsure = TableError::Ambiguous(first, "what each column holds");
    name_by_size(&mut headings, Heading::Vague, plain, &numbers).ok_or(unsure.clone())?;
    for index in 0..width {
        if let (Heading::Cumulative, Some(Heading::Says(Role::Count { column, .. }))) =
            (headings[index], summed(index).map(|other| headings[other]))
        {
            headings[index] = running(column);
        }
    }
    name_by_size(&mut headings, Heading::Cumulative, running, &numbers).ok_or(unsure)?;
    Ok((
        depth,
        headings
            .into_iter()
            .map(|heading| if let Heading::Says(role) = heading { role } else { Role::Other })
            .collect(),
    ))
}

/// Gives the columns headed `unnamed` the names that are not yet taken. `None` if their sizes do not fit those names.
fn name_by_size(
    headings: &mut [Heading],
    unnamed: Heading,
    named: impl Fn(Column) -> Heading,
    numbers: &[Numbers],
) -> Option<()> {
    let mut columns: Vec<usize> = (0..headings.len()).filter(|&index| headings[index] == unnamed).collect();
    if matches!(columns[..], [first, second] if !is_reduced(&numbers[second], &numbers[first])) {
        columns.reverse();
    }
    for &index in &columns {
        headings[index] = Column::BOTH.map(&named).into_iter().find(|name| !headings.contains(name))?;
    }
    match Column::BOTH.map(|column| headings.iter().position(|heading| *heading == named(column))) {
        [Some(positions), Some(reduced)] if !columns.is_empty() => {
            is_reduced(&numbers[reduced], &numbers[positions]).then_some(())
        }
        _ => Some(()),
    }
}

/// Whether the values are consecutive, in some order.
pub(super) fn is_run(mut values: Vec<u64>) -> bool {
    values.sort_unstable();
    values.windows(2).all(|pair| pair[1] - pair[0] == 1)
}

/// A relation must hold in most rows, not in all: a mistyped count is to be reported, not to hide the relation.
fn mostly(rows: impl Iterator<Item = bool>) -> bool {
    rows.map(|holds| if holds { 1 } else { -1 }).sum::<i64>() > 0
}

/// A reduced count leaves out one of each two mirror images, so it is at least half of the positions.
fn is_reduced(reduced: &Numbers, positions: &Numbers) -> bool {
    let pairs = || reduced.iter().filter_map(|(depth, &part)| Some((part, *positions.get(depth)?)));
    let differing = || pairs().filter(|(part, all)| part != all);
    pairs().next().is_some()
        && (differing().next().is_none() || mostly(differing().map(|(part, all)| (all / 2..all).contains(&part))))
}

fn is_running_sum(sums: &Numbers, counts: &Numbers) -> bool {
    let adds_up = |(&depth, &sum): (&u64, &u64)| {
        Some(sums.get(&depth.checked_sub(1)?)?.checked_add(*counts.get(&depth)?)? == sum)
    };
    mostly(sums.iter().filter_map(adds_up))
}
