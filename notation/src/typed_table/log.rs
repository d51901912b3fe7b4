//! Lines that name their own numbers: a program's log, as in `Level: 5; found: 486` or `486 positions at depth 5`, and
//! the remarks around a table.

use std::collections::BTreeMap;

use fifteen_shared::Column;

use super::record::{Record, looks_numeric, number};
use super::roles::{Heading, Role};
use super::sheet::Sheet;
use super::{MAX_COLUMNS, TableError};
use crate::cells::{Line, Word, is_among, terms, words};

/// What a log calls the depth, best first.
const DEPTH_NAMES: &str = "depth distance dist level layer ply radius d moves move length step steps iteration iter g";
/// A depth under these words is a summary's, and has no count of its own.
const SUMMARIES: &str = "max* greatest deepest largest average avg mean limit";

/// A line's depth, and its other numbers with their names.
#[derive(Default)]
struct Figures {
    depth: Option<String>,
    named: Vec<(String, String)>,
}

impl Figures {
    /// The marks in `dividers` do not group thousands.
    fn of(text: &str, dividers: &[&str]) -> Self {
        let words = words(text);
        let is_named = |index: usize, name: &str| {
            words.get(index).is_some_and(|word| terms(&word.text).last().is_some_and(|term| term == name))
        };
        let is_summary = |index: usize| {
            words[index.saturating_sub(2)..index]
                .iter()
                .flat_map(|word| terms(&word.text))
                .any(|term| is_among(&term, SUMMARIES))
        };
        let numbers = || (0..words.len()).filter(|&index| looks_numeric(&words[index].text) && !is_summary(index));
        let after_name = DEPTH_NAMES.split(' ').find_map(|name| {
            numbers()
                .find(|&index| {
                    index > 0
                        && is_named(index - 1, name)
                        && (index != 2 || !looks_numeric(&words[0].text) || !name.starts_with("move"))
                })
                .map(|index| (index, index - 1))
        });
        let depth = after_name.or_else(|| {
            numbers()
                .find(|&index| is_named(index + 1, "moves") || is_named(index + 1, "move"))
                .map(|index| (index, index + 1))
        });

        // The depth and its name end a clause, as punctuation does. A time, or a number with its thousands, is one word.
        let mut clauses: Vec<Vec<Word>> = vec![Vec::new()];
        for (index, word) in words.iter().enumerate() {
            let is_group = matches!(&*word.before, "," | " " | "\u{a0}" | "\u{2009}" | "\u{202f}")
                && word.text.len() == 3
                && !dividers.contains(&&*word.before);
            let last = clauses
                .last_mut()
                .and_then(|clause| clause.last_mut())
                .filter(|last| looks_numeric(&last.text) && looks_numeric(&word.text));
            match last.map(|last| (format!("{}{}{}", last.text, word.before, word.text), last)) {
                _ if depth.is_some_and(|(value, name)| index == value || index == name) => clauses.push(Vec::new()),
                Some((joined, last))
                    if joined.len() < 32 && (word.before == ":" || is_group && number(&joined).is_some()) =>
                {
                    last.text = joined
                }
                _ if word.before.contains([',', ';', '(', ')', '[', ']', '|']) => clauses.push(vec![word.clone()]),
                _ => clauses.iter_mut().rev().take(1).for_each(|clause| clause.push(word.clone())),
            }
        }
        let mut all: Vec<(String, String)> = clauses.iter().flat_map(|clause| named(clause)).collect();
        // Numbers with no name go on from a figure that is no count, as in `disk: 3 (1, 2)`.
        for index in 1..all.len() {
            if all[index].0.is_empty()
                && Heading::of(&all[index - 1].0) == Heading::Says(Role::Other)
                && all[index - 1].0 != "share"
            {
                all[index].0 = all[index - 1].0.clone();
            }
        }
        Self { depth: depth.map(|(value, _)| words[value].text.clone()), named: all }
    }

    fn whole(&self) -> impl Iterator<Item = (Heading, &str, u64)> {
        self.named.iter().filter_map(|(name, value)| Some((Heading::of(name), name.as_str(), number(value)?)))
    }

    fn has_count(&self) -> bool {
        self.named.iter().any(|(name, _)| Heading::of(name).is_count() && terms(name).len() <= 3)
    }
}

/// The numbers of a clause with their names, which stand behind them if the clause starts with a number.
fn named(clause: &[Word]) -> Vec<(String, String)> {
    // A count with a slip in its first digit is still a count.
    let is_spoilt = |index: usize| {
        index > 0 && clause[index].text.contains(char::is_numeric) && Heading::of(&clause[index - 1].text).is_count()
    };
    let numbers: Vec<usize> =
        (0..clause.len()).filter(|&index| looks_numeric(&clause[index].text) || is_spoilt(index)).collect();
    let name = |(order, &index): (usize, &usize)| {
        let (word, next) = (&clause[index], numbers.get(order + 1).copied());
        let front = &clause[order.checked_sub(1).map_or(0, |last| numbers[last] + 1)..index];
        let end = next
            .map_or(clause.len(), |next| if clause[next].is_introduced() { (next - 1).max(index + 1) } else { next });
        let is_total = clause[index + 1..end].last().is_some_and(|word| word.text == "total");
        let behind = clause[index + 1..end]
            .iter()
            .take_while(|word| is_total || !is_among(&word.text, "in took after at and with"));
        let name: Vec<&Word> = match () {
            () if order > 0 && (word.before == "/" || front.last().is_some_and(|word| word.text == "of")) => {
                return ("share".into(), word.text.clone());
            }
            () if numbers[0] == 0 && (!word.is_introduced() || front.is_empty()) => behind.collect(),
            () if next.is_none() => front.iter().chain(behind).collect(),
            () => front.iter().collect(),
        };
        (name.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" "), word.text.clone())
    };
    numbers.iter().enumerate().map(name).collect()
}

/// Takes the lines that name a depth out of `lines`, as a sheet with a column for each name that they use.
pub(super) fn take(lines: &mut Vec<Line>) -> Result<Option<Sheet>, TableError> {
    // A mark that stands between two short numbers somewhere groups no thousands anywhere.
    let divides = |mark: &&str| {
        lines.iter().any(|line| {
            let Figures { depth, named } = Figures::of(&line.text, &[]);
            let is_short = |value: &str| value.len() < 3 && number(value).is_some();
            depth.is_some()
                && named.windows(2).take(MAX_COLUMNS).any(|pair| {
                    is_short(&pair[0].1)
                        && is_short(&pair[1].1)
                        && line.text.contains(&format!("{}{mark}{}", pair[0].1, pair[1].1))
                })
        })
    };
    let dividers: Vec<&str> = [" ", ","].into_iter().filter(divides).collect();
    let figures: Vec<Figures> = lines.iter().map(|line| Figures::of(&line.text, &dividers)).collect();
    let is_row = |figures: &Figures| figures.depth.is_some() && !figures.named.is_empty();
    let rows = || lines.iter().zip(&figures).filter(|(_, figures)| is_row(figures));
    // A title may name a depth too.
    let kinds: Vec<_> = rows().take(3).map(|(line, _)| terms(&line.text)).collect();
    if kinds.len() < 3
        && !matches!(&kinds[..], [one, other] if one == other)
        && !rows().any(|(_, figures)| figures.has_count())
    {
        return Ok(None);
    }
    let (mut sheet, mut keys) = (Sheet { header: vec!["depth".into()], ..Sheet::default() }, Vec::new());
    for (line, Figures { depth, named }) in rows() {
        let mut cells = vec![depth.clone().unwrap_or_default()];
        for (name, value) in named {
            let heading = Heading::of(name);
            let key = (heading, if heading.is_count() { String::new() } else { name.trim_end_matches('s').to_owned() });
            let is_free = |&column: &usize| keys[column - 1] == key && cells.get(column).is_none_or(String::is_empty);
            let column = (1..=keys.len()).find(is_free).unwrap_or(keys.len() + 1);
            if column > MAX_COLUMNS {
                return Err(TableError::TooLarge);
            } else if column > keys.len() {
                keys.push(key);
                sheet.header.push(name.clone());
            }
            cells.resize(cells.len().max(column + 1), String::new());
            cells[column].clone_from(value);
        }
        sheet.rows.push(Record { line: line.number, cells });
    }
    sheet.rows.iter_mut().for_each(|row| row.cells.resize(keys.len() + 1, String::new()));
    let mut figures = figures.iter();
    lines.retain(|_| !figures.next().is_some_and(is_row));
    Ok(Some(sheet))
}

/// The sums that each of the lines outside all `sheets` states. One that may hold any other count is refused.
pub(super) fn remarks(lines: &[Line], sheets: &[Sheet]) -> Result<Vec<Vec<(Column, u64)>>, TableError> {
    let mut alike = BTreeMap::new();
    let read = |line: &Line| {
        let (figures, words) = (Figures::of(&line.text, &[]), words(&line.text));
        let sum = |(heading, name, sum): (Heading, &str, u64)| {
            let is_sum = terms(name).iter().any(|term| is_among(term, "sum* total*"))
                && terms(name).iter().all(|term| Heading::of(term).is_count() || is_among(term, "grand of in the is"));
            is_sum.then_some((if heading == Heading::Total { Column::Positions } else { Column::Reduced }, sum))
        };
        let sums: Vec<_> = figures.whole().filter_map(sum).collect();
        let (counts, vague) = (
            figures.whole().filter(|(heading, ..)| heading.is_count()).count(),
            figures.whole().filter(|(heading, ..)| *heading != Heading::Says(Role::Other)).count(),
        );
        let repeats: &mut usize = alike.entry(terms(&line.text)).or_default();
        *repeats += 1;
        let is_near =
            |sheet: &Sheet| (sheet.rows[0].line - 1..=sheet.rows[sheet.rows.len() - 1].line + 1).contains(&line.number);
        let is_within =
            |sheet: &Sheet| (sheet.rows[0].line..sheet.rows[sheet.rows.len() - 1].line).contains(&line.number);
        let lacks_depth = words.windows(2).any(|pair| {
            is_among(&pair[0].text.to_lowercase(), "depth level distance")
                && pair[1].is_introduced()
                && !looks_numeric(&pair[1].text)
        });
        let is_like_row = counts > 0
            && (*repeats > 2
                || lacks_depth
                || sheets.iter().any(is_within)
                || vague > 1
                    && words.len() <= 2 * figures.named.len()
                    && line.text.starts_with(char::is_alphabetic)
                    && sheets.iter().any(is_near));
        let is_bare = vague > 0 && !line.text.contains(char::is_alphabetic) || vague > 2 && 2 * vague > words.len() + 1;
        if sums.is_empty() && (is_like_row || is_bare) && !sheets.is_empty() {
            let fault = "cannot tell what its numbers are: give it a depth and a count like the other lines, or put # before it";
            return Err(TableError::Line { line: line.number, fault: fault.into() });
        }
        Ok(sums)
    };
    lines.iter().map(read).collect()
}
