//! `fifteen count` and `fifteen cache`, as a user meets them.

mod common;

use std::fs;
use std::process::Stdio;

use common::{Run, Sandbox};
use serde_json::{Value, json};

fn cached_files(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    let paths = fs::read_dir(sandbox.path("cache")).into_iter().flatten().map(|file| file.unwrap().path());
    paths.filter(|path| !fs::read_dir(path).is_ok_and(|mut folder| folder.next().is_none())).collect()
}

#[test]
fn the_default_job_is_mackenzies() {
    let run = Sandbox::new().run("count --depth 13").succeeded();
    let words = run.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("518,918,400 cosets of size 20,160"), "{words}");
    assert!(words.contains("13 1,118,586 2,231,878 Sum 1,749,521 3,487,968"), "{words}");
    assert!(words.contains("reduced, depths 0 to 13: agrees with the published table 4x4-mtm-mackenzie"), "{words}");
    assert!(run.stderr.contains("scatter engine") && !run.stderr.contains('\u{1b}'), "{}", run.stderr);
}

#[test]
fn other_fixed_sets_blanks_and_metrics_agree_with_their_published_tables() {
    let sandbox = Sandbox::new();
    for (arguments, table) in [
        ("--depth 11 --fixed 15,0,12", "4x4-mtm-stannic"),
        ("--depth 18 --metric STM", "4x4-stm "),
        ("--depth 16 --metric stm --blank 4", "4x4-stm-edge"),
        ("--depth 16 --metric stm --blank 6", "4x4-stm-centre"),
        ("--depth 9 --board 3x5", "5x3-mtm"),
    ] {
        let run = sandbox.run(&format!("count --engine scatter {arguments}")).succeeded();
        assert!(run.stdout.contains(&format!("agrees with the published table {table}")), "{run:#?}");
    }
}

#[test]
fn small_boards_run_to_the_end() {
    let sandbox = Sandbox::new();
    for (board, cells) in [("2x2", 4), ("2x3", 6), ("4x2", 8), ("3x3", 9), ("2x5", 10)] {
        for metric in ["stm", "mtm", "hmm"] {
            let run = sandbox.run(&format!("count --board {board} --metric {metric} --engine scatter")).succeeded();
            assert!(run.stdout.contains(&format!("The total is {cells}!/2")), "{run:#?}");
            assert_eq!(run.stdout.contains("agrees with the published table"), metric != "hmm");
        }
    }
    let rows =
        |arguments| sandbox.run(&format!("count --board 3x3 --format tsv {arguments}")).succeeded().data().join("\n");
    assert_eq!(rows("--engine scatter --depth 200"), rows("--engine bfs"));
}

#[test]
fn each_format_holds_the_same_counts() {
    let sandbox = Sandbox::new();
    let run = |options| sandbox.run(&format!("count --depth 2 {options}")).succeeded();
    assert_eq!(run("--format tsv").data(), ["depth\tpositions\treduced", "0\t1\t1", "1\t6\t3", "2\t18\t11"]);
    assert_eq!(run("--format tsv --cumulative").data()[3], "2\t18\t11\t25\t15");
    assert_eq!(run("--format bfile").data(), ["0 1", "1 6", "2 18"]);
    assert_eq!(run("--format bfile --cumulative").data(), ["0 1", "1 7", "2 25"]);
    let object: Value = serde_json::from_str(&run("--format json").stdout).unwrap();
    assert_eq!(object["counts"][2], json!({ "depth": 2, "positions": 18, "reduced": 11 }));
    assert_eq!(object["sums"], json!({ "positions": 25, "reduced": 15 }));
    assert_eq!(object["cosets_total"], 518_918_400);
}

#[test]
fn a_plot_has_a_point_for_each_depth() {
    let sandbox = Sandbox::new();
    for (arguments, points) in [("--depth 6", 7), ("--depth 0 --metric hmm", 1)] {
        sandbox.run(&format!("count {arguments} --plot counts.svg")).succeeded();
        let svg = fs::read_to_string(sandbox.path("counts.svg")).unwrap();
        assert_eq!(svg.matches("<circle").count(), points + 1, "and one in the legend");
    }
}

#[test]
fn an_estimate_counts_nothing_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let run = sandbox.run("count --depth 12 --engine scatter --estimate --format json").succeeded();
    let estimate: Value = serde_json::from_str(&run.stdout).unwrap();
    assert!(estimate["seconds"].as_f64().unwrap() > 0.0 && estimate.get("counts").is_none());
    assert!(cached_files(&sandbox).is_empty());
    sandbox.run("cache build --depth 12").succeeded();
    assert_eq!(
        fs::metadata(&cached_files(&sandbox)[0]).unwrap().len(),
        estimate["disk_bytes"].as_u64().unwrap() + 4096
    );
}

#[test]
fn bad_input_gets_one_line_and_leaves_no_file() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "");
    for (arguments, phrases) in [
        ("--metric qtm", &["qtm", "stm, mtm and hmm"][..]),
        ("--board 7x6", &["7x6 has 42", "at most 36"]),
        ("--depth 5 --fixed 0,3,3", &["token 3 is repeated"]),
        ("--depth 5 --fixed 1,2", &["--fixed 0,1,2"]),
        ("--board 2x2 --fixed 0,1,2", &["two tiles must stay free"]),
        ("--board 3x3 --fixed mackenzie", &["no tile 9"]),
        ("--depth 5 --blank 16", &["0 to 15"]),
        ("--depth -1", &["--depth"]),
        ("--depth 256", &["limit of 255"]),
        ("--depth 5 --threads 0", &["--threads"]),
        ("--depth 5 --memory lots", &["2GiB"]),
        ("--depth 5 --log fifteen_ledger=loud", &["\"loud\"", "FIFTEEN_LOG", "debug"]),
        ("--depth 5 --kernel mmx", &["plain"]),
        ("--depth 40 --engine scatter --memory 1GiB", &["words for depth 40", "1.0 GiB", "--depth "]),
        ("--engine scatter --memory 1GiB", &["whole 4x4 puzzle", "--depth ", "--store"]),
        ("--depth 23 --engine scatter --memory 1MiB", &["1.0 MiB", "try --memory "]),
        ("--depth 23 --engine bfs --memory 1GiB", &["bfs", "try --depth "]),
        ("--depth 23 --engine scatter --cache file/cache", &["file/cache", "--cache none"]),
        ("--depth 23 --plot missing/counts.svg", &["missing/counts.svg"]),
    ] {
        let run = sandbox.run(&format!("count {arguments}")).failed(2, phrases);
        assert_eq!((run.stdout.as_str(), run.stderr.lines().count()), ("", 1), "{run:#?}");
    }
    assert!(cached_files(&sandbox).is_empty());
}

#[test]
fn the_memory_that_a_refusal_asks_for_is_enough() {
    let sandbox = Sandbox::new();
    let refusal = sandbox.run("count --depth 6 --engine scatter --memory 1MiB").failed(2, &[]).stderr;
    let setting = refusal.split("try ").nth(1).unwrap().split(',').next().unwrap();
    sandbox.run(&format!("count --depth 6 --engine scatter {setting}")).succeeded();
}

#[test]
fn a_set_that_loses_the_mirror_gets_a_warning() {
    let run = Sandbox::new().run("count --depth 2 --fixed 0,2 --format tsv").succeeded();
    assert!(run.stderr.contains("the mirror cannot be used"));
    assert_eq!(run.data()[3], "2\t18\t18");
}

#[test]
fn slurm_sets_the_default_threads_and_memory_and_flags_overrule_it() {
    let sandbox = Sandbox::new();
    let log = |options| {
        let mut command = sandbox.command(&format!("count --depth 2 {options}"));
        Run::of(command.env("SLURM_CPUS_PER_TASK", "1").env("SLURM_MEM_PER_CPU", "256")).succeeded().stderr
    };
    assert!(log("").contains("1 thread, at most 224.0 MiB"));
    assert!(log("--threads 3 --memory 100MiB").contains("3 threads, at most 100.0 MiB"));
    assert!(log("--memory 1GiB").contains("more than the 256.0 MiB"));
    let mut no_task = sandbox.command("count --depth 2");
    let log = Run::of(no_task.env("SLURM_CPUS_ON_NODE", "1").env("SLURM_MEM_PER_CPU", "256")).succeeded().stderr;
    assert!(log.contains("1 thread, at most 224.0 MiB"), "{log}");
}

#[test]
fn closed_pipes_are_no_error() {
    let sandbox = Sandbox::new();
    let closed = || std::io::pipe().unwrap().1;
    let status = sandbox.command("count --depth 5").stdout(closed()).stderr(closed()).status().unwrap();
    assert_eq!(status.code(), Some(0));
}

#[test]
fn processes_that_start_together_build_one_table() {
    let sandbox = Sandbox::new();
    let start = |_| sandbox.command("count --depth 12").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let children: Vec<_> = (0..4).map(start).collect();
    let outputs: Vec<_> = children.into_iter().map(|child| child.wait_with_output().unwrap()).collect();
    assert!(outputs.iter().all(|output| output.status.success()));
    let built = |output: &&std::process::Output| String::from_utf8_lossy(&output.stderr).contains("building table");
    assert_eq!(outputs.iter().filter(built).count(), 1);
    assert_eq!(cached_files(&sandbox).len(), 1);
}

#[test]
fn a_damaged_table_is_named_and_rebuilt() {
    let sandbox = Sandbox::new();
    sandbox.run("cache build --depth 9").succeeded();
    let path = &cached_files(&sandbox)[0];
    let whole = fs::read(path).unwrap();
    let mut damaged = whole.clone();
    damaged[whole.len() / 2] ^= 4;
    fs::write(path, damaged).unwrap();
    let log = sandbox.run("count --depth 9").succeeded().stderr;
    assert!(log.contains(&format!("{} is damaged (its checksum is wrong)", path.display())), "{log}");
    assert!(fs::read(path).unwrap() == whole);
}

#[test]
fn the_cache_is_built_listed_and_cleared() {
    let sandbox = Sandbox::new();
    sandbox.run("count --depth 7 --cache none").succeeded();
    assert_eq!(sandbox.run("cache list --format tsv").succeeded().data(), ["table\tbytes"]);
    sandbox.run("cache build --depth 7").succeeded();
    assert!(sandbox.run("count --depth 7").succeeded().stderr.contains("using table"));
    assert!(sandbox.run("cache list").succeeded().stdout.contains("4x4-mtm"));
    assert!(sandbox.run("cache clear").succeeded().stdout.starts_with("Removed 1 table "));
    assert!(cached_files(&sandbox).is_empty());
    sandbox.run("cache build --depth 7 --cache none").failed(2, &["keeps no tables"]);
}
