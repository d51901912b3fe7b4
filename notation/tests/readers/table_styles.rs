//! Random tables in random styles.

use fastrand::Rng;
use fifteen_shared::text::grouped;

use crate::{assert_none, pick, saved, series, written};

/// A column's name in the result, its heading, and its cells.
type Column = (&'static str, &'static str, Vec<String>);

fn table(random: &mut Rng, columns: &[Column], mark: &str) -> String {
    let styles = [
        ("", "\t", "", 0),
        ("", ";", "", 0),
        ("| ", " | ", " |", 0),
        ("│", "│", "│", 14),
        ("", "  ", "", 14),
        ("\"", "\",\"", "\"", 0),
        ("", " ", "", 0),
        ("", ",", "", 0),
    ];
    let (left, between, right, width) = pick(random, &styles[..if mark.is_empty() { 8 } else { 6 }]);
    let (depths, has_header) =
        (columns[0].2.len(), random.bool() || columns.iter().any(|column| column.1 == "seconds"));
    let parts = if columns[0].1 == "depth" && random.u8(..3) == 0 { 2 } else { 1 };
    let line = |cells: Vec<&str>| {
        format!(
            "{left}{}{right}\n",
            cells.iter().map(|cell| format!("{cell:>width$}")).collect::<Vec<_>>().join(between)
        )
    };
    let header = line(columns.iter().map(|column| column.1).collect::<Vec<_>>().repeat(parts))
        + pick(random, &["", "|---|---|\n", "\n"]);
    let height = depths.div_ceil(parts);
    let row = |row: usize| {
        line(
            (0..parts)
                .flat_map(|part| {
                    columns.iter().map(move |column| column.2.get(row + part * height).map_or("", String::as_str))
                })
                .collect(),
        )
    };
    has_header.then_some(header).into_iter().chain((0..height).map(row)).collect()
}

fn log(random: &mut Rng, columns: &[Column]) -> String {
    let (is, between) = pick(random, &[(": ", "; "), ("=", " "), (" ", ", "), (": ", " "), (" = ", " | ")]);
    let front = pick(random, &["", "[12:00:01] INFO ", "bfs: "]);
    let line = |row: usize| {
        columns.iter().map(|(_, name, cells)| format!("{name}{is}{}", cells[row])).collect::<Vec<_>>().join(between)
    };
    (0..columns[0].2.len()).map(|row| format!("{front}{}\n", line(row))).collect()
}

fn list(random: &mut Rng, counts: &[String], mark: &str) -> String {
    let (left, right) = pick(random, &[("", ""), ("[", "]"), ("counts = ", ""), ("long n[] = {", "};")]);
    let between = pick(random, &[", ", if mark.is_empty() { "," } else { ", " }]);
    let lines: Vec<String> = counts.chunks(pick(random, &[1, 4, 7, 99])).map(|line| line.join(between)).collect();
    format!("{left}{}{right}\n", lines.join(",\n"))
}

#[test]
fn every_style_is_read_and_no_slip_is_passed_over() {
    let mut faults = Vec::new();
    for seed in 0..1000 {
        let random = &mut Rng::with_seed(seed);
        let mut counts = vec![1, random.u64(2..7)];
        for _ in 0..random.usize(6..16) {
            counts.push(counts[counts.len() - 1] * random.u64(15..35) / 10 + 1);
        }
        let totals: Vec<u64> = (1..=counts.len()).map(|depths| counts[..depths].iter().sum()).collect();
        let reduced: Vec<u64> = counts.iter().map(|&count| count / 2 + 1 + random.u64(..=count / 8)).collect();
        let (kind, mark) = (random.u8(..4), pick(random, &["", "", ",", " ", ".", "'", "\u{202f}"]));
        let cells = |counts: &[u64]| counts.iter().map(|&count| grouped(count).replace(',', mark)).collect::<Vec<_>>();
        let mut columns: Vec<Column> = vec![
            (
                "",
                pick(random, &["depth", "depth", "Level", "DISTANCE"]),
                (0..counts.len()).map(|depth| depth.to_string()).collect(),
            ),
            ("positions", pick(random, &["positions", "States", "count", "new"]), cells(&counts)),
        ];
        let others = [
            ("reduced", "reduced", cells(&reduced)),
            ("cumulative positions", pick(random, &["total", "cumulative"]), cells(&totals)),
            ("", "share", counts.iter().map(|count| format!("0.{count}%")).collect()),
            ("", "seconds", counts.iter().map(|_| random.u8(..).to_string()).collect()),
        ];
        columns.extend(others.into_iter().filter(|_| kind > 0 && random.u8(..3) == 0));
        let all = [("positions", &counts), ("reduced", &reduced), ("cumulative positions", &totals)];
        let mut expected: Vec<String> = all
            .iter()
            .filter(|(name, _)| columns.iter().any(|column| column.0 == *name))
            .map(|(name, counts)| written(name, (0..).zip(counts.iter().copied())))
            .collect();
        expected.sort();

        // The slip is a stray letter in one count, which no reading can make right.
        let has_slip = random.u8(..4) == 0;
        if has_slip {
            let cell = &mut columns[1].2[random.usize(..counts.len())];
            cell.insert(pick(random, &[0, 1]), 'q');
        }
        let shuffled = usize::from(columns[0].1 == "depth");
        random.shuffle(&mut columns[shuffled..]);
        let text = match kind {
            0 => list(random, &columns.iter().find(|column| column.0 == "positions").unwrap().2, mark),
            1 => log(random, &columns),
            _ => table(random, &columns, mark),
        };
        let text = saved(random, &text);
        let found = series(&text);
        if if has_slip { found.is_ok() } else { found.as_ref() != Ok(&expected) } {
            faults.push(format!("seed {seed}\n{}\n{found:?}", text.replace("\r\n", "\n").replace('\r', "\n")));
        }
    }
    assert_none(faults);
}
