//! Counts alone, from depth 0: across a line, wrapped, or one a line, with or without a name.

use super::MAX_COLUMNS;
use super::record::{Record, Separator, is_placeholder, number};
use super::roles::{Heading, Role, is_run};
use super::sheet::Sheet;
use crate::cells::{Line, Word, words};

/// With no header, a line of more numbers than this is part of a list of counts, and not a row.
const WIDEST_ROW: usize = 5;

/// A line's name, and the numbers that fill the rest of it. Below a line with numbers, a slip is one of them.
fn named_numbers(line: &Line, above: Option<&Line>) -> Option<(String, Line)> {
    // The OEIS's internal format has a tag and the sequence's number before each line.
    let text = if line.text.starts_with('%') { line.text.splitn(3, ' ').nth(2)? } else { &line.text };
    let words = words(text);
    let is_text = |word: &Word| {
        !word.text.contains(char::is_numeric) && !is_placeholder(&word.text) && word.text.contains(char::is_alphabetic)
    };
    let introduced = words.iter().rposition(Word::is_introduced).unwrap_or(0);
    let start = introduced + words[introduced..].iter().position(|word| !is_text(word))?;
    let (name, rest) = text.split_at(text.char_indices().nth(words[start].column)?.0);
    let numbers = words[start..]
        .iter()
        .filter(|word| {
            word.text.bytes().all(|digit| digit.is_ascii_digit())
                || number(&word.text).is_some()
                || is_placeholder(&word.text)
        })
        .count();
    let (goes_on, misses) = (text.trim_end().ends_with(','), words.len() - start - numbers);
    let follows = above.is_some_and(|above| {
        above.number + 1 == line.number && !above.text.contains(char::is_alphabetic)
            || above.text.trim_end().ends_with(',')
    });
    let fits = match start {
        0 => {
            (misses == 0 || goes_on || follows && !words.iter().any(is_text) || numbers > 3 * misses)
                && text.contains(char::is_numeric)
        }
        _ => {
            name.contains(char::is_alphabetic)
                && !name.trim_end().trim_end_matches(',').contains([',', ';'])
                && (goes_on || numbers > 2 * misses + 2)
        }
    };
    let text = rest.trim_end_matches([' ', '\t', '.', '…', ',', ';', '|', '"']).to_owned();
    fits.then(|| (if start == 0 { "" } else { name }.to_owned(), Line { number: line.number, text }))
}

/// Takes the lists out of `lines`, as a sheet each.
pub(super) fn take(lines: &mut Vec<Line>) -> Vec<Sheet> {
    let (mut sheets, mut depths, mut rest) = (Vec::new(), None, Vec::<Line>::new());
    let above = [None].into_iter().chain(lines.iter().map(Some));
    let parts: Vec<_> =
        lines.iter().zip(above).map(|(line, above)| (named_numbers(line, above), line.clone())).collect();
    let is_closed = |(name, numbers): &(String, Line)| {
        numbers.text.ends_with([']', '}', ')']) && (!name.is_empty() || words(&numbers.text).len() > WIDEST_ROW)
    };
    for block in parts.chunk_by(|(one, _), (next, _)| {
        one.as_ref().zip(next.as_ref()).is_some_and(|(one, next)| !is_closed(one) && next.0.is_empty())
    }) {
        let whole = || block.iter().map(|(_, line)| line);
        let numbers: Vec<&Line> = block.iter().filter_map(|(part, _)| Some(&part.as_ref()?.1)).collect();
        let own = block[0].0.as_ref().map_or("", |(name, _)| name);
        let above =
            rest.last().map(|line| line.text.as_str()).filter(|text| words(text).len() <= 3).unwrap_or_default();
        let title = if own.is_empty() { above } else { own };
        let heading = Heading::of(title);
        let split = |separator: Separator| numbers.iter().map(|line| separator.split(line)).collect::<Vec<_>>();
        let misses = |rows: &Vec<Record>| {
            (
                rows.iter().any(|row| row.numbers() == 0),
                rows.iter().map(|row| row.filled().count() - row.numbers()).sum::<usize>(),
            )
        };
        let lone = split(Separator::Gap)
            .into_iter()
            .filter(|row| row.cells.len() == 1 && (row.numbers() == 1 || !row.cells[0].contains([' ', ',', ';', '|'])));
        let lone = Some(lone.collect::<Vec<_>>())
            .filter(|rows| rows.len() == numbers.len() && rows.len() > 1 && rows[0].cells[0].len() < 3);
        let is_lone = lone.is_some();
        let rows = lone.or_else(|| Separator::ALL.map(split).into_iter().min_by_key(misses)).unwrap_or_default();
        let cells: Vec<(usize, &String)> =
            rows.iter().flat_map(|row| row.cells.iter().map(|cell| (row.line, cell))).collect();
        let values: Vec<u64> = cells.iter().filter_map(|(_, cell)| number(cell)).collect();

        let column = |index: usize| rows.iter().filter_map(|row| number(row.cells.get(index)?)).collect::<Vec<_>>();
        let has_depths = || {
            rows.len() > 1
                && (0..rows[0].cells.len().min(MAX_COLUMNS))
                    .any(|index| column(index).len() == rows.len() && is_run(column(index)))
        };
        let is_wrapped =
            block.len() > 1 && whole().take(block.len() - 1).all(|line| line.text.trim_end().ends_with(','));
        let is_marked = own.contains(['=', '[', '{'])
            || block[0].1.text.trim_start().starts_with(['[', '{']) && block.len() == 1
            || !own.is_empty() && matches!(heading, Heading::Says(Role::Count { .. }));
        let is_list = values.len() > 2 && (is_marked || is_wrapped || rows[0].numbers() > WIDEST_ROW) && !has_depths();
        let names_depth = heading == Heading::Says(Role::Depth) && !own.is_empty();
        // No count at depth 0 is zero, so a line that starts with one is a row. `Depth 5: ...` is a log's line.
        let is_running = own.contains('=') || values.first() == Some(&1) && values.is_sorted_by(|one, next| one < next);
        let is_sum_row = !own.is_empty() && heading == Heading::Total && !is_running;
        let is_row = is_sum_row || values.first() == Some(&0) || names_depth && own.contains(char::is_numeric);
        if names_depth && values.len() > 3 && values.is_sorted() && is_run(values.clone()) {
            depths = Some(values[0]);
        } else if (is_lone || is_list) && !is_row {
            let name = match heading {
                Heading::Total if !sheets.is_empty() => "cumulative",
                Heading::Says(Role::Other) if own.is_empty() && values.len() == cells.len() => "positions",
                Heading::Says(Role::Count { .. } | Role::Other) | Heading::Cumulative => title,
                _ => "positions",
            };
            let row = |((line, count), depth): ((usize, &String), u64)| Record {
                line,
                cells: vec![depth.to_string(), count.clone()],
            };
            let rows = cells.into_iter().zip(depths.unwrap_or(0).min(u32::MAX.into())..).map(row).collect();
            sheets.push(Sheet {
                header: vec!["depth".into(), name.trim_matches(|c: char| !c.is_alphanumeric()).into()],
                rows,
                is_list: true,
                ..Sheet::default()
            });
        } else {
            rest.extend(whole().cloned());
        }
    }
    *lines = rest;
    sheets
}
