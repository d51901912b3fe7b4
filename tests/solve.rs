//! `fifteen solve`, as a user runs it.

mod common;

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use common::{Run, Sandbox};
use fifteen_notation::position::{Letters, read_position};
use fifteen_shared::{Metric, Position, Puzzle};

const KORF: &str = include_str!("positions/4x4-korf100.tsv");
const KORF_MTM: &str = include_str!("positions/4x4-korf100-mtm.tsv");
const SCRAMBLES: &str = include_str!("positions/scrambles.tsv");

/// One column of a tab-separated table, after its comments and header.
fn column<'a>(table: &'a str, name: &str) -> Vec<&'a str> {
    let mut rows = table.lines().filter(|line| !line.starts_with('#')).map(|line| line.split('\t').collect::<Vec<_>>());
    let at = rows.next().unwrap().iter().position(|&heading| heading == name).unwrap();
    rows.map(|row| row[at]).collect()
}

/// Asserts that each row's moves take its position to the goal, in the length that it gives.
fn assert_replays(table: &str, metric: Metric, letters: Letters, blank: Option<u32>) {
    let rows = column(table, "position").into_iter().zip(column(table, "length")).zip(column(table, "moves"));
    for ((position, length), moves) in rows {
        let (start, moves) = (read_position(position, None).unwrap(), letters.read(moves).unwrap());
        let puzzle = blank.map_or(Puzzle::standard(start.board()), |cell| Puzzle::new(start.board(), cell).unwrap());
        assert_eq!(moves.iter().map(|&slide| metric.cost(slide)).sum::<u32>().to_string(), length);
        assert_eq!(moves.into_iter().try_fold(start, Position::after), Some(puzzle.goal()), "{position}");
    }
}

fn solve(sandbox: &Sandbox, position: &str, options: &str) -> Run {
    Run::of(sandbox.command(&format!("solve {options}")).arg(position))
}

#[test]
fn korfs_instances_have_their_published_lengths() {
    let sandbox = Sandbox::new();
    sandbox.write("korf.tsv", KORF);
    let stm = sandbox.run("solve --file korf.tsv --column original --goal blank-first --metric stm --format tsv");
    let stm = stm.succeeded().stdout;
    assert_eq!(column(&stm, "length"), column(KORF, "stm"));
    assert!(column(&stm, "position")[0].starts_with("14 13 15 7/"), "the position is printed as it was given");
    assert_replays(&stm, Metric::Stm, Letters::Tile, Some(0));

    let mtm = sandbox.run("solve --file korf.tsv --format tsv --memory 200MiB").succeeded().stdout;
    assert_eq!(column(&mtm, "length"), column(KORF_MTM, "mtm"));
    assert_replays(&mtm, Metric::Mtm, Letters::Tile, None);
}

#[test]
fn published_scrambles_have_their_lengths_in_a_file_of_mixed_boards() {
    let sandbox = Sandbox::new();
    sandbox.write("scrambles.tsv", SCRAMBLES);
    for metric in [Metric::Stm, Metric::Mtm] {
        let run = sandbox.run(&format!("solve --file scrambles.tsv --metric {metric} --letters blank --format tsv"));
        let table = run.succeeded().stdout;
        assert_replays(&table, metric, Letters::Blank, None);
        for (row, length) in column(SCRAMBLES, "length").into_iter().enumerate() {
            if column(SCRAMBLES, "metric")[row] == metric.to_string() {
                assert_eq!(column(&table, "length")[row], length);
            }
        }
    }
}

#[test]
fn the_kept_solutions_of_the_antipodes_replay() {
    for (metric, published, kept) in [
        (Metric::Mtm, include_str!("positions/4x4-mtm-antipodes.tsv"), "4x4-mtm-antipodes-solved.tsv"),
        (Metric::Stm, include_str!("positions/4x4-stm-antipodes.tsv"), "4x4-stm-antipodes-solved.tsv"),
    ] {
        let kept = std::fs::read_to_string(format!("{}/results/{kept}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let flat: Vec<String> = column(&kept, "position").iter().map(|rows| rows.replace('/', " ")).collect();
        assert_eq!(flat, column(published, "position"));
        assert_eq!(column(&kept, "length"), column(published, &metric.to_string()));
        assert_replays(&kept, metric, Letters::Tile, None);
    }
}

#[test]
fn each_metric_counts_its_own_moves() {
    let sandbox = Sandbox::new();
    let row = |position, options: &str| {
        solve(&sandbox, position, &format!("--format tsv {options}")).succeeded().data()[1].to_owned()
    };
    assert_eq!(row("- 2 3/1 5 6/4 7 8", "--metric stm"), "0 2 3/1 5 6/4 7 8\t4\tU2L2");
    assert_eq!(row("- 2 3/1 5 6/4 7 8", "--letters blank"), "0 2 3/1 5 6/4 7 8\t2\tD2R2");
    assert_eq!(row("- 2 3/1 5 6/4 7 8", "--metric hmm"), "0 2 3/1 5 6/4 7 8\t1\tU2L2");
    assert_eq!(row("1 2 3 4 5 6", "--board 2x3"), "1 2/3 4/5 0\t0\t");
    assert_eq!(row("1 2 3/4 5 x", "--blank 4"), "1 2 3/4 5 0\t1\tR");
    let unquoted = sandbox.run("solve 1 2 - 3 --metric stm --format json").succeeded();
    let json: serde_json::Value = serde_json::from_str(&unquoted.stdout).unwrap();
    assert_eq!(json["solutions"], serde_json::json!([{ "position": "1 2/0 3", "length": 1, "moves": "L" }]));
}

#[test]
fn bad_input_is_refused_before_any_table_is_built() {
    let sandbox = Sandbox::new();
    solve(&sandbox, "14 13 15 7 11 12 9 5 6 0 2 1 4 8 10 3", "").failed(2, &["unsolvable", "--goal blank-first"]);
    solve(&sandbox, "1 2 3/4 5 5/7 8 0", "").failed(2, &["tile 5 is repeated", "tile 6 is missing"]);
    solve(&sandbox, "1 2 3 4 5 0", "").failed(2, &["--board"]);
    solve(&sandbox, "1 2/3 0", "--blank 4").failed(2, &["no cell 4"]);
    solve(&sandbox, "1 2/3 0", "--memory 1MiB").failed(2, &["try --memory"]);
    solve(&sandbox, "1 2/3 0", "--device gpu").failed(2, &["--device cpu"]);
    sandbox.run("solve --file absent.txt").failed(2, &["absent.txt"]);
    sandbox.write("empty.txt", "# nothing\n");
    sandbox.run("solve --file empty.txt").failed(2, &["no position"]);
    sandbox.run("solve empty.txt").failed(2, &["--file empty.txt"]);
    assert!(!sandbox.path("cache").exists());
}

#[test]
fn a_bad_line_is_reported_and_the_others_are_solved() {
    let sandbox = Sandbox::new();
    sandbox.write("mixed.txt", "\u{feff}1 2 3/4 5 6/7 0 8\r\n2 1 3/4 5 6/7 8 0\r\n\r\n1 2 3/4 oops\r\n1 2/3 0\r\n");
    let run = sandbox.run("solve --file mixed.txt --format tsv").failed(2, &["2 of 4"]);
    assert_eq!(run.data(), ["position\tlength\tmoves", "1 2 3/4 5 6/7 0 8\t1\tL", "1 2/3 0\t0\t"]);
    assert!(run.stderr.contains("line 2: the position is unsolvable") && run.stderr.contains("line 4: \"oops\""));
    let json: serde_json::Value =
        serde_json::from_str(&sandbox.run("solve --file mixed.txt --format json").stdout).unwrap();
    assert_eq!((&json["solutions"][1]["line"], &json["errors"][1]["line"]), (&5.into(), &4.into()));
}

#[test]
fn tables_and_positions_are_read_in_the_forms_that_people_publish() {
    let sandbox = Sandbox::new();
    for case in include_str!("forms/cases.tsv").lines().filter(|line| !line.starts_with('#')) {
        let [arguments, code, phrase] = case.split('\t').collect::<Vec<_>>()[..] else { panic!("{case}") };
        let mut command = sandbox.command(&format!("{arguments} --metric stm"));
        let run = Run::of(command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/forms")));
        let lengths = run.stdout.lines().filter_map(|row| row.split_whitespace().nth_back(1)?.parse().ok());
        let said = format!("{run:?} lengths {:?}", lengths.collect::<Vec<u32>>());
        assert!(run.code == code.parse().ok() && said.contains(phrase), "{case}: {said}");
    }
}

#[test]
fn a_spreadsheets_failed_cell_is_a_bad_line_and_no_comment() {
    let sandbox = Sandbox::new();
    sandbox.write("sheet.csv", "position\n1 2/3 0\n#N/A\n# a remark\n1 2/0 3\n");
    sandbox.run("solve --file sheet.csv").failed(2, &["1 of 3", "line 3"]);
}

#[test]
fn reads_standard_input_and_stops_quietly_when_its_reader_goes() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("solve --quiet --file - --format tsv");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all("8 6 7/2 5 4/3 0 1\n".repeat(3000).as_bytes()).unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.starts_with("8 6 7/2 5 4/3 0 1\t")));
    drop(lines);
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_damaged_table_is_rebuilt() {
    let sandbox = Sandbox::new();
    let length = || {
        let run = solve(&sandbox, "7 0 4/5 6 2/3 8 1", "--format tsv").succeeded();
        (column(&run.stdout, "length").concat(), run.stderr.contains("damaged"))
    };
    assert_eq!(length(), ("18".to_owned(), false));
    for table in std::fs::read_dir(sandbox.path("cache")).unwrap() {
        let path = table.unwrap().path();
        let mut bytes = std::fs::read(&path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        std::fs::write(path, bytes).unwrap();
    }
    assert_eq!(length(), ("18".to_owned(), true));
}
