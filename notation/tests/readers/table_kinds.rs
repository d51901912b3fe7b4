//! Tables, by kind. In a text of one line, `<d>`, `<n>` and `<t>` stand for each depth, its count and the running total.

use crate::{assert_none, series, written};

const COUNTS: [u64; 8] = [1, 6, 18, 54, 162, 486, 1457, 4334];

fn totals() -> impl Iterator<Item = u64> {
    (1..=COUNTS.len()).map(|depths| COUNTS[..depths].iter().sum())
}

/// Repeats each line that has a `<d>` or an `<n>` for every depth.
fn filled(text: &str) -> String {
    let fill = |line: &str| -> String {
        let row = |((depth, count), total): ((u32, u64), u64)| {
            line.replace("<d>", &depth.to_string())
                .replace("<n>", &count.to_string())
                .replace("<t>", &total.to_string())
                + "\n"
        };
        (0..)
            .zip(COUNTS)
            .zip(totals())
            .map(row)
            .take(if line.contains("<d>") || line.contains("<n>") { 8 } else { 1 })
            .collect()
    };
    text.lines().map(fill).collect()
}

fn assert_read(texts: &[&str], others: &[&str]) {
    let mut expected: Vec<String> = others.iter().map(|other| other.to_string()).collect();
    expected.push(written("positions", (0..).zip(COUNTS)));
    expected.sort();
    let fault = |text: &&str| {
        Some(series(&filled(text)))
            .filter(|found| found.as_ref() != Ok(&expected))
            .map(|found| format!("{text}\n{found:?}"))
    };
    assert_none(texts.iter().filter_map(fault).collect());
}

#[test]
fn ruled_tables_lists_and_logs_give_the_same_counts() {
    assert_read(
        &[
            "┌───────┬───────┐\n│ Depth │ Count │\n├───────┼───────┤\n│ <d> │ <n> │\n└───────┴───────┘",
            "| d | n | d | n | d | n |\n|-|-|\n| 0 | 1 | 3 | 54 | 6 | 1,457 |\n| 1 | 6 | 4 | 162 | 7 | 4,334 |\n| 2 | 18 | 5 | 486 | | |",
            "<d>: <n>/6518 = 1.5e-3",
            "<d>: <n> of 6518 (0.5%)",
            "<d> -> <n>",
            "<d>:<n>",
            "<d>. <n>",
            "(<d>, <n>),",
            "[[0, 1], [1, 6], [2, 18], [3, 54], [4, 162], [5, 486], [6, 1457], [7, 4334]]",
            "{\"0\": 1, \"1\": 6, \"2\": 18, \"3\": 54, \"4\": 162, \"5\": 486, \"6\": 1457, \"7\": 4334}",
            "{0: 1, 1: 6, 2: 18, 3: 54, 4: 162, 5: 486, 6: 1457, 7: 4334}",
            "{\"name\": \"mine\", \"counts\": [1, 6, 18, 54,\n162, 486, 1457, 4334], \"seconds\": [1, 2, 5]}",
            "depth,count,note\n<d>,<n>,\n7,4334,\"said\n2,3 times\"",
            "counts = [\n    1, 6, 18, 54,\n    162, 486, 1_457, 4_334,\n]",
            "hist = np.array([1, 6, 18, 54, 162, 486, 1457, 4334])",
            "A389728: 1, 6, 18, 54, 162, 486, 1,457, 4,334, ...",
            "| Depth | 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 |\n|-|-|\n| Positions | 1 | 6 | 18 | 54 | 162 | 486 | 1457 | 4334 |",
            "positions\n<n>",
            "Step: <d>; states: <n> time: 00:00:01.11\nfinished\n1 6 18 54 162 486 1457 4334",
            "[2024-05-01 12:00:01] INFO depth=<d> frontier=<n> mem=12MB threads=8",
            "Level: <d>; found: <n> took: 00:00:01.0127 (0.833% in 00:00:01.5) DiskGB=0.0 (0.0, <t>)",
            "Found <n> states at depth <d> in 3 s",
            "<d> moves: <n> positions",
            "Starting depth <d>\nDepth <d>: <n> (0.01s)",
            "level <d> has <n> nodes, took 12 ms\nDone: 6518 states, max depth 7",
            "Counts to depth 7 for the 15 puzzle\n<d> <n>\nDiameter 43",
            "Number of positions of the 15 puzzle in 1 to 43 moves\n<d> <n>",
            "Depth  Cell 0  Cell 1  All\n<d>  0  <n>  <n>",
            "Tiefe <d>: <n> Zustände",
            "{\"depth\": <d>, \"count\": <n>, \"elapsedMs\": 12}",
        ],
        &[],
    );
}

#[test]
fn running_totals_and_sums_are_read_too() {
    assert_read(
        &[
            "depth=<d> new=<n> total=<t>",
            "depth <d>: <n> new states, <t> states so far",
            "Depth <d>: <n> (<t> in total)",
            "ply <d> frontier <n> visited <t> queue 77",
            "depth <d> <t> <n>",
            "Depth <d>: <n> states, <t> nodes",
            "<d>: <n> new, <t> total",
            "new = [1, 6, 18, 54, 162, 486, 1457, 4334]\ntotal = [1, 7, 25, 79, 241, 727, 2184, 6518]",
        ],
        &[&written("cumulative positions", (0..).zip(totals()))],
    );
    let sums = [
        "depth <d>: <n>\nTotal states: 6,518",
        "<n>\nSum 6518",
        "<d> <n>\n6518 positions in total",
        "|<d>|<n>|\n|**Total**|**6518**|",
    ];
    assert_read(&sums, &["sum of positions: 6518"]);
}

#[test]
fn a_count_with_no_role_is_refused_by_its_line() {
    let cases = [
        ("Step: <d>; states: <n>\n1 6 18 55 162 486 1457", "line 4 has another count"),
        ("small = [1, 2, 3, 5]\nlarge = [1, 2, 3, 6]", "line 2: depth 3 is given twice"),
        ("depth <d>: <n> states\ndpeth 8: 12568 states", "line 9"),
        ("depth <d>: <n> states\ndepth 8: 12568", "cannot tell what each column holds"),
        ("[{\"depth\": null, \"count\": 1}, {\"depth\": 1, \"count\": 6}]", "line 1"),
        ("<d> <n>\neight 12568", "line 9"),
        ("depth count\nzero 1\n1 6\n2 18", "line 2"),
        ("depth <d>: <n> states\n12568", "line 9"),
        ("1 6 18 54 162 486 1457\nDepth 1\nstates: 6\nDepth 2\nstates: 19\nDepth 3\nstates: 54", "line 7"),
        ("depth positions\n0 1\n1 6\ndepth reduced\n2 11\n3 29", "line 4: it heads other columns"),
        ("0 1 1\n1 2 6\n2 4 18\n3 8 54", "cannot tell what each column holds"),
        ("Depth  Cell 0  Cell 1  All\n0  0  1  1\n1  3  4  6", "line 3: the counts of the cells"),
    ];
    let fault = |(text, reason): (&str, &str)| {
        Some(series(&filled(text)))
            .filter(|found| !found.as_ref().is_err_and(|refusal| refusal.contains(reason)))
            .map(|found| format!("{text}\n{found:?}"))
    };
    assert_none(cases.into_iter().filter_map(fault).collect());
}
