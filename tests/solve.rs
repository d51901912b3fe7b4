//! `fifteen solve`, as a user runs it.

mod common;

use std::collections::{BTreeSet, HashMap};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Duration;

use common::{Run, Sandbox};
use fifteen_notation::position::{Letters, read_position};
use fifteen_shared::{Metric, Move, Position, Puzzle};
use serde_json::{Value, json};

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
        let rows = run.stdout.lines().filter(|line| !line.starts_with('#'));
        let lengths = rows.filter_map(|row| row.split_whitespace().nth_back(1)?.parse().ok());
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
fn solutions_read_back_with_their_goal_and_metric() {
    let sandbox = Sandbox::new();
    for format in ["table", "tsv", "json"] {
        let first = solve(&sandbox, "2 8 3/1 6 4/7 0 5", &format!("--goal snail --metric stm --format {format}"));
        std::fs::write(sandbox.path("solved"), first.succeeded().stdout).unwrap();
        let again = sandbox.run("solve --file solved --format tsv").succeeded();
        assert_eq!(column(&again.stdout, "length"), ["5"], "{format}");
    }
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

/// Every shortest solution, by trying each move against the plain search's depths.
fn plain_solutions(depths: &HashMap<Position, usize>, metric: Metric, position: Position) -> Vec<Vec<Move>> {
    let is_nearer = |&(slide, next): &(Move, Position)| metric.cost(slide) == 1 && depths[&next] < depths[&position];
    let onward =
        |(slide, next)| plain_solutions(depths, metric, next).into_iter().map(move |rest| [vec![slide], rest].concat());
    if depths[&position] == 0 {
        vec![vec![]]
    } else {
        position.neighbours().filter(is_nearer).flat_map(onward).collect()
    }
}

#[test]
fn first_moves_counts_and_all_solutions_are_the_plain_searchs() {
    let (sandbox, puzzle) = (Sandbox::new(), Puzzle::new("4x2".parse().unwrap(), 1).unwrap());
    let mut random = fastrand::Rng::with_seed(25);
    for (metric, letters, flag) in [(Metric::Stm, Letters::Tile, "tile"), (Metric::Mtm, Letters::Blank, "blank")] {
        let levels: Vec<_> = fifteen_cosets::levels(puzzle, metric).collect();
        let at_depth = |(depth, level): (usize, &Vec<Position>)| level.clone().into_iter().map(move |at| (at, depth));
        let depths: HashMap<_, _> = levels.iter().enumerate().flat_map(at_depth).collect();
        let positions: Vec<Position> = levels.iter().map(|level| *random.choice(level).unwrap()).collect();
        sandbox.write("some.txt", positions.iter().map(|position| format!("{position}\n")).collect::<String>());
        let mut expected = Vec::new();
        for position in positions {
            let all = plain_solutions(&depths, metric, position);
            let first: BTreeSet<_> = all.iter().filter_map(|moves| Some(letters.write(moves.get(..1)?))).collect();
            let first = Vec::from_iter(first).join(" ");
            for moves in &all {
                // Reading joins single tiles' moves into runs.
                let text = letters.write(&letters.read(&letters.write(moves)).unwrap());
                expected.push(format!("{position}\t{}\t{text}\t{first}\t{}", moves.len(), all.len()));
            }
        }
        expected.sort();
        assert!(expected.len() > 2 * levels.len(), "many positions have several solutions");
        let options = format!("--blank 1 --metric {metric} --letters {flag} --format tsv --first-moves");
        let file = sandbox.run(&format!("solve --file some.txt {options} --all --count-solutions"));
        let mut stream = sandbox.command(&format!("solve --stream {options} --all"));
        let stream = Run::of(stream.stdin(std::fs::File::open(sandbox.path("some.txt")).unwrap()));
        for run in [file.succeeded(), stream.succeeded()] {
            let mut rows = run.data();
            assert_eq!(rows.remove(0), "position\tlength\tmoves\tfirst_moves\tsolutions");
            rows.sort();
            assert_eq!(rows, expected);
        }
        let one_each = sandbox.run(&format!("solve --file some.txt {options} --count-solutions")).succeeded();
        assert_eq!(one_each.data().len(), 1 + levels.len());
        assert!(one_each.data()[1..].iter().all(|&row| expected.iter().any(|known| known == row)));
    }
}

#[test]
fn what_has_no_answer_or_no_end_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("hmm.txt", "# metric: hmm\n1 2/0 3\n");
    for arguments in
        ["1,2/0,3 --metric hmm --all", "--stream --metric hmm --first-moves", "--file hmm.txt --count-solutions"]
    {
        sandbox.run(&format!("solve {arguments}")).failed(2, &["hmm", "--metric stm or mtm"]);
    }
    for other in ["--longest", "--file hmm.txt", "1,2/0,3"] {
        sandbox.run(&format!("solve --stream {other}")).failed(2, &["--stream"]);
    }
}

#[test]
fn a_stream_answers_each_line_before_the_next_is_written_and_outlives_bad_ones() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("solve --stream --quiet --format json --count-solutions");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let (sender, answers) = std::sync::mpsc::channel();
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    let mut ask = |lines: &[u8]| -> Value {
        input.write_all(lines).unwrap();
        answers.recv_timeout(Duration::from_secs(60)).unwrap().parse().unwrap()
    };
    assert_eq!(
        ask("\u{feff}# metric: stm\r\n\r\n1 2 3/4 5 6/0 7 8\r\n".as_bytes()),
        json!({ "line": 3, "position": "1 2 3/4 5 6/0 7 8", "length": 2, "moves": "L2", "solutions": 1 })
    );
    let long = "1 ".repeat(20_000) + "\n";
    let bad: [(&[u8], _); 5] = [
        (b"2 1 3/4 5 6/7 8 0\n", "unsolvable"),
        (b"1 2 3/4 \xff\0\n", ""),
        (long.as_bytes(), "longer than"),
        (b"#N/A\n", ""),
        (b"# metric: mtm\n", "cannot change"),
    ];
    for (line, (text, phrase)) in (4..).zip(bad) {
        let answer = ask(text);
        assert!(answer["line"] == line && answer["message"].as_str().unwrap().contains(phrase), "{answer}");
    }
    // The tables are loaded by now, so the stream has no more use for the cache. Windows keeps mapped files.
    if cfg!(unix) {
        std::fs::remove_dir_all(sandbox.path("cache")).unwrap();
    }
    assert_eq!(ask(b"1 2 3/4 5 0/7 8 6\n")["moves"], "U");
    assert!(cfg!(windows) || !sandbox.path("cache").exists());
    assert_eq!(ask(b"0 3/2 1\n")["solutions"], 2);
    assert_eq!(ask(b"# goal: 0 1/2 3\n1 0/2 3\n")["length"], 1);
    drop(input);
    let ended = child.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(2));
    assert!(String::from_utf8(ended.stderr).unwrap().contains("5 of 9 positions"));
}

#[test]
fn a_bad_line_of_a_stream_is_a_comment_in_its_turn() {
    let sandbox = Sandbox::new();
    sandbox.write("lines.txt", "1 2/0 3\noops\n1 2/3 0");
    let lines = std::fs::File::open(sandbox.path("lines.txt")).unwrap();
    let run = Run::of(sandbox.command("solve --stream --format tsv").stdin(lines)).failed(2, &["1 of 3", "line 2"]);
    let last: Vec<_> = run.stdout.lines().rev().take(3).collect();
    assert!(
        last[0] == "1 2/3 0\t0\t" && last[1].starts_with("# error: line 2: ") && last[2] == "1 2/0 3\t1\tL",
        "{run:?}"
    );
}
