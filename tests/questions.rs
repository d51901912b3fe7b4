//! `list`, `--by-blank`, `--goal`, and going on with a ledger's own job.

mod common;

use std::collections::{BTreeMap, HashSet};

use common::{Run, Sandbox};
use fifteen_cosets::levels_of;
use fifteen_shared::{MAX_WIDE_CELLS, Puzzle, WidePosition};
use serde_json::Value;

fn levels(board: &str, blank: u32, metric: &str) -> impl Iterator<Item = Vec<WidePosition>> {
    levels_of::<MAX_WIDE_CELLS>(Puzzle::new(board.parse().unwrap(), blank).unwrap(), metric.parse().unwrap())
}

fn sorted<T: ToString>(lines: impl IntoIterator<Item = T>) -> Vec<String> {
    let mut lines: Vec<_> = lines.into_iter().map(|line| line.to_string()).collect();
    lines.sort();
    lines
}

/// With and without the mirror, in each metric and engine, and with weights that only a batch's own bits decide.
const JOBS: [(&str, u32, &str, usize, &str); 11] = [
    ("2x2", 3, "stm", 6, ""),
    ("2x2", 0, "mtm", 3, "--engine sift"),
    ("3x2", 1, "hmm", 5, ""),
    ("3x3", 8, "stm", 31, ""),
    ("3x3", 4, "mtm", 9, "--fixed 0,1,2,4,3,6"),
    ("4x3", 5, "stm", 13, ""),
    ("4x4", 15, "mtm", 8, ""),
    ("4x4", 15, "stm", 13, "--fixed stannic --engine sift"),
    ("5x5", 24, "stm", 11, ""),
    ("6x3", 7, "mtm", 5, ""),
    ("6x6", 35, "stm", 8, ""),
];

#[test]
fn a_list_is_the_plain_searchs_level_and_a_sample_is_drawn_from_it() {
    let sandbox = Sandbox::new();
    for (board, blank, metric, depth, more) in JOBS {
        let list = format!("list --board {board} --blank {blank} --metric {metric} --depth {depth} {more}");
        let level = sorted(levels(board, blank, metric).nth(depth).unwrap());
        assert_eq!(sorted(sandbox.run(&list).succeeded().data()), level, "{list}");
        let size = level.len().div_ceil(7);
        let sample = sandbox.run(&format!("{list} --sample {size}")).succeeded();
        let different: HashSet<_> =
            sample.data().into_iter().filter(|line| level.binary_search(&line.to_string()).is_ok()).collect();
        assert_eq!((different.len(), sample.data().len()), (size, size), "{list}");
    }
}

#[test]
fn a_seed_gives_the_same_lines_on_any_machine() {
    let sandbox = Sandbox::new();
    for (job, machine) in [("--depth 13", "--memory 100MiB"), ("--board 5x4 --metric stm --depth 15", "--radius 7")] {
        let draw = |more: &str| sandbox.run(&format!("list {job} --sample 40 --cache none {more}")).succeeded().stdout;
        let usual = draw("--seed 7");
        assert_eq!(draw(&format!("--seed 7 --threads 3 --kernel plain {machine}")), usual);
        assert_ne!(draw("--seed 8"), usual);
    }
}

#[test]
fn a_sample_is_uniform() {
    let (sandbox, mut times) = (Sandbox::new(), BTreeMap::<String, f64>::new());
    let (draws, size, level) = (150, 20, levels("3x3", 8, "stm").nth(7).unwrap().len());
    for seed in 0..draws {
        let run = sandbox
            .run(&format!("list --board 3x3 --metric stm --depth 7 --sample {size} --seed {seed} --fixed 0,2,4"));
        run.succeeded().data().into_iter().for_each(|line| *times.entry(line.to_owned()).or_default() += 1.0);
    }
    let chance = size as f64 / level as f64;
    let (mean, variance) = (draws as f64 * chance, draws as f64 * chance * (1.0 - chance));
    let chi_squared: f64 = times.values().map(|count| (count - mean).powi(2) / variance).sum();
    // With 61 degrees of freedom, a uniform draw is outside this range about once in a thousand times.
    assert!(times.len() == 62 && level == 62 && (31.0..104.0).contains(&chi_squared), "{chi_squared}");
}

#[test]
fn listed_positions_solve_in_that_many_moves_to_any_goal() {
    let sandbox = Sandbox::new();
    for goal in ["snail", "8,7,6/5,0,4/3,1,2"] {
        let list =
            sandbox.run(&format!("list --board 3x3 --metric stm --goal {goal} --depth 20 --sample 30")).succeeded();
        sandbox.write("listed.txt", list.stdout);
        let solved =
            sandbox.run(&format!("solve --file listed.txt --metric stm --goal {goal} --format tsv")).succeeded();
        assert_eq!(solved.data().iter().filter(|row| row.split('\t').nth(1) == Some("20")).count(), 30, "{solved:#?}");
    }
    let wide = "0,17,16,15,14,13/1,2,3,4,5,6/7,8,9,10,11,12";
    assert_eq!(sandbox.run(&format!("list --goal {wide} --depth 0")).succeeded().data(), [wide.replace(',', " ")]);
}

#[test]
fn a_range_has_both_its_ends_in_every_format() {
    let sandbox = Sandbox::new();
    let list = |more: &str| sandbox.run(&format!("list --board 3x2 --metric stm --blank 1 {more}")).succeeded();
    let rows = |first: usize, last: usize| {
        let wanted = levels("3x2", 1, "stm").enumerate().take(last + 1).skip(first);
        sorted(wanted.flat_map(|(depth, level)| level.into_iter().map(move |position| format!("{position}\t{depth}"))))
    };
    let tsv = list("--depth 3..5 --format tsv");
    assert_eq!((tsv.data()[0], sorted(&tsv.data()[1..])), ("position\tdepth", rows(3, 5)));
    assert_eq!(sorted(&list("--depth 19..200 --format tsv").data()[1..]), rows(19, 200));
    let json: Value = list("--depth 3..5 --format json").stdout.parse().unwrap();
    let row = |row: &Value| format!("{}\t{}", row["position"].as_str().unwrap(), row["depth"]);
    assert_eq!(sorted(json["positions"].as_array().unwrap().iter().map(row)), rows(3, 5));
    assert!(json["metric"] == "stm" && json["goal"] == "1 0 2/3 4 5", "{json}");
    assert_eq!(list("--depth 99 --format json").stdout.parse::<Value>().unwrap()["positions"], Value::Array(vec![]));
    assert!(list("--depth 0..1").stdout.contains("# depth: 0\n1 0 2/3 4 5\n# depth: 1\n"));
    assert!(list("--depth 0 --format table").stdout.ends_with("Position     Depth\n1 0 2/3 4 5      0\n"));

    let all = rows(3, 9);
    let sample = |size: usize| sorted(&list(&format!("--depth 3..9 --sample {size} --format tsv")).data()[1..]);
    assert_eq!(sample(all.len()), all);
    let some: HashSet<_> = sample(20).into_iter().filter(|row| all.contains(row)).collect();
    assert_eq!(some.len(), 20);
}

#[test]
fn a_deep_sample_is_drawn_by_solving_and_is_the_same_on_any_machine() {
    let sandbox = Sandbox::new();
    for (job, depths) in [("--metric stm --depth 44", 44..=44), ("--goal snail --depth 26..27", 26..=27)] {
        let draw = |more: &str| sandbox.run(&format!("list {job} --sample 4 --seed 3 --format tsv {more}")).succeeded();
        let list = draw("--memory 120MiB");
        assert!(list.stderr.contains("by solving"), "{list:#?}");
        assert_eq!(draw("--memory 200MiB --threads 3").stdout, list.stdout);
        sandbox.write("listed.tsv", &list.stdout);
        let solved = sandbox.run("solve --file listed.tsv --format tsv --memory 200MiB").succeeded();
        assert_eq!(lengths(&solved), lengths(&list));
        assert!(lengths(&list).iter().filter(|length| depths.contains(&length.parse().unwrap())).count() == 4);
    }
}

#[test]
fn a_depth_out_of_reach_is_refused_at_once_with_advice_that_list_can_follow() {
    let sandbox = Sandbox::new();
    for (arguments, phrase) in [
        ("--metric stm --depth 60", "or less"),
        ("--metric stm --depth 3..60", "or less"),
        ("--metric stm --depth 78 --sample 3", "one random position in about"),
        ("--metric stm --depth 81 --sample 3", "no position is expected"),
        ("--board 5x5 --metric stm --depth 90 --sample 3", "at most 16 cells"),
        ("--board 5x5 --depth 3 --store here", "only scatter and sift"),
        ("--depth 256", "0 to 255"),
        ("--depth 3..", "such as 3..5"),
        ("--depth 5..3", "try 3..5"),
    ] {
        let run = sandbox.run(&format!("list {arguments} --memory 1GiB")).failed(2, &[phrase]);
        assert!(run.stdout.is_empty() && !run.stderr.contains("--engine sweep"), "{run:#?}");
    }
    assert!(!sandbox.path("cache").exists());
}

fn lengths(solved: &Run) -> Vec<&str> {
    solved.data()[1..].iter().map(|row| row.split('\t').nth(1).unwrap()).collect()
}

#[test]
fn a_list_tells_solve_its_metric_and_its_goal() {
    let sandbox = Sandbox::new();
    let list = |job: &str| sandbox.run(&format!("list {job}")).succeeded().stdout;
    let solve = |text: &str, flags: &str| {
        sandbox.write("listed.txt", text);
        sandbox.run(&format!("solve --file listed.txt --format tsv --quiet {flags}"))
    };
    let plain = list("--board 3x3 --metric stm --depth 20 --sample 3");
    let snail = list("--board 3x3 --metric stm --goal snail --depth 20 --sample 3");
    let oblong = list("--board 3x2 --metric stm --blank 0 --depth 21");
    let hmm = list("--board 3x3 --metric hmm --blank 4 --depth 5 --sample 2");
    assert!(snail.starts_with("# metric: stm\n# goal: 1 2 3/8 0 4/7 6 5\n"), "{snail}");
    for (text, flags, expected) in [
        (plain.clone(), "", &["20"; 3][..]),
        (plain.clone(), "--metric stm --blank 8", &["20"; 3]),
        (plain.repeat(2), "", &["20"; 6]),
        (snail.clone() + &oblong, "", &["20", "20", "20", "21"]),
        (hmm.clone(), "", &["5"; 2]),
        ("# metric: my own\n# goal: to be quick\n1 2 3/4 5 6/0 7 8".into(), "", &["1"]),
    ] {
        let solved = solve(&text, flags).succeeded();
        assert_eq!((&lengths(&solved)[..], &*solved.stderr), (expected, ""), "{text}");
    }

    let other = solve(&plain, "--metric mtm").succeeded();
    assert!(
        lengths(&other) == ["17", "15", "17"] && other.stderr.contains("line 1 gives the metric stm"),
        "{other:#?}"
    );
    let other = solve(&plain, "--goal blank-first").succeeded();
    assert!(lengths(&other) != ["20"; 3] && other.stderr.contains("line 2 gives the goal"), "{other:#?}");
    solve(&(oblong + &hmm), "").failed(2, &["line 4 gives hmm", "--metric"]);
    solve(&(plain + &snail), "").failed(2, &["line 7 gives the goal"]);
}

#[test]
fn a_goal_renames_a_counts_antipodes_and_a_cosets_tiles() {
    let (sandbox, job) = (Sandbox::new(), "--metric stm --goal 1,2,3/8,0,4/7,6,5");
    let count = sandbox.run(&format!("count {job} --antipodes last.txt")).succeeded();
    assert!(
        count.stdout.contains("the diameter is 30") && count.stdout.contains("the goal 1 2 3/8 0 4/7 6 5"),
        "{count:#?}"
    );
    let deepest = sorted(sandbox.run(&format!("list {job} --depth 30")).succeeded().data());
    assert_eq!(sorted(std::fs::read_to_string(sandbox.path("last.txt")).unwrap().lines()), deepest);

    let coset = sandbox.run(&format!("coset {job} 1,2,3/8,0,*/*,*,* --deepest --format json")).succeeded();
    let coset: Value = coset.stdout.parse().unwrap();
    assert!(coset["counts"][0]["positions"] == 1 && coset["pattern"] == "1 2 3/8 0 */* * *", "{coset}");
    let (member, depths) = (coset["deepest"][0].as_str().unwrap(), coset["counts"].as_array().unwrap().len());
    let solved = Run::of(sandbox.command(&format!("solve {job} --format json")).arg(member)).succeeded();
    assert!(
        member.starts_with("1 2 3/8 0")
            && solved.stdout.parse::<Value>().unwrap()["solutions"][0]["length"] == depths - 1
    );
}

#[test]
fn counts_by_blank_are_the_plain_searchs() {
    let sandbox = Sandbox::new();
    for (board, blank, metric, depth, more) in JOBS {
        let count = format!(
            "count --board {board} --blank {blank} --metric {metric} --depth {depth} {more} --by-blank --format tsv"
        );
        let mut expected = vec!["depth\tblank\tpositions".to_owned()];
        for (depth, level) in levels(board, blank, metric).take(depth + 1).enumerate() {
            let on = |cell| level.iter().filter(|position| position.blank() == cell).count();
            expected.extend(level[0].board().all_cells().map(|cell| format!("{depth}\t{cell}\t{}", on(cell))));
        }
        assert_eq!(sandbox.run(&count).succeeded().data(), expected, "{count}");
    }
}

#[test]
fn a_ledger_goes_on_with_its_own_job() {
    let sandbox = Sandbox::new();
    for (job, state) in [
        ("--board 3x3 --metric stm --depth 9 --blank 1 --shard 0/2 --state first.db", "first.db"),
        ("--board 3x3 --metric stm --depth 9 --blank 1 --shard 1/2 --state second.db", "second.db"),
        ("--board 3x2 --store store", "store/ledger.sqlite"),
    ] {
        let first = sandbox.run(&format!("count {job} --format tsv")).succeeded();
        let again = sandbox.run(&format!("count --state {state} --format tsv")).succeeded();
        assert!(again.data() == first.data() && again.stderr.contains("resuming"), "{again:#?}");
    }
    let whole =
        sandbox.run("count --board 3x3 --metric stm --depth 9 --blank 1 --state whole.db --by-blank --format tsv");
    assert_eq!(sandbox.run("merge first.db second.db --by-blank --format tsv").succeeded().data(), whole.data());
    let served = sandbox
        .run("serve --state whole.db --listen 127.0.0.1:0 --audit none --exit-when-done --by-blank --format tsv");
    assert_eq!(served.succeeded().data(), whole.data());
    sandbox.run("count --board 3x3 --metric stm --depth 10 --blank 1 --state whole.db").failed(2, &["its own depth"]);
}

#[test]
fn a_result_says_how_it_was_made() {
    let sandbox = Sandbox::new();
    let run = Run::of(sandbox.command("count --board 3x2 --metric stm --format json --state").arg("it's a\nledger"));
    let result: Value = run.succeeded().stdout.parse().unwrap();
    let origin = &result["origin"];
    assert_eq!(origin["command"], "fifteen count --board 3x2 --metric stm --blank 5 --fixed 0 --engine scatter");
    assert!(
        result["oeis"] == "A090034" && origin["cpu_seconds"].as_f64() > Some(0.0) && origin["hosts"] == 1,
        "{result}"
    );
    assert!(origin["date"].as_str().unwrap().ends_with('Z') && origin["hardware"].as_str().unwrap().contains("cores"));
    let text = sandbox.run("count --board 3x2 --format bfile").succeeded().stdout;
    assert!(
        ["# command: fifteen count", "# date: 20", "# cpu time: ", "# hardware: "]
            .iter()
            .all(|line| text.contains(line))
    );
    assert!(!text.contains("OEIS"), "{text}");
}

#[test]
fn a_results_command_repeats_its_job_and_names_nothing_local() {
    let sandbox = Sandbox::new();
    let result = |arguments: &str| {
        let mut result: Value = sandbox.run(&format!("{arguments} --format json")).succeeded().stdout.parse().unwrap();
        let command = result["origin"].take()["command"].as_str().unwrap().to_owned();
        result["checks"].take();
        (command, result)
    };
    for arguments in [
        "count --board 3x3 --metric stm --depth 9 --goal snail --state private.db --cache private",
        "count --state private.db",
        "merge private.db",
        "serve --state private.db --listen 127.0.0.1:0 --address-file private.txt --audit none --exit-when-done",
        "count --board 3x3 --depth 9 --shard 1/2 --state private-shard.db",
        "count --state private-shard.db",
        "count --board 3x2 --store private-store",
        "coset 1,2,3/8,0,*/*,*,* --goal snail --metric stm --depth 20 --cache private",
        "coset --board 3x3 --blank 1 --fixed 0,1,2,3 --sample 3 --seed 5 --cache private",
    ] {
        let first = result(arguments);
        assert!(!first.0.contains("private"), "{arguments}: {}", first.0);
        assert_eq!(result(first.0.strip_prefix("fifteen ").unwrap()), first, "{arguments}");
    }
    for format in ["table", "tsv", "bfile"] {
        let text = sandbox.run(&format!("count --state private.db --format {format}")).succeeded().stdout;
        assert!(
            text.contains("fifteen count --board 3x3 --metric stm --depth 9") && !text.contains("private"),
            "{text}"
        );
    }
}

#[test]
fn what_cannot_be_answered_is_refused() {
    for (arguments, phrase) in [
        ("list --board 3x3", "--depth"),
        ("list --board 3x3 --depth 2 --sample 0", "--sample"),
        ("list --board 3x3 --metric stm --depth 2 --sample 5", "of 4"),
        ("list --depth 2 --sample 4000000000", "--memory"),
        ("list --depth 2 --seed 1", "--sample"),
        ("list --depth 2 --engine sweep", "--antipodes"),
        ("list --depth 2 --board 4x4 --goal 1,2/3,0", "not of the 4x4"),
        ("list --depth 2 --goal 0,1,1,3,4,5/6,7,8,9,10,11/12,13,14,15,16,17", "tile 1 is repeated"),
        ("count --depth 2 --goal snail --blank 3", "--blank"),
        ("count --board 3x3 --engine sweep --by-blank", "--engine scatter"),
        ("count --board 3x3 --by-blank --format bfile", "b-file"),
    ] {
        Sandbox::new().run(arguments).failed(2, &[phrase]);
    }
}
