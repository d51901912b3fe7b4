//! Patterns, as a user counts and checks them.

mod common;

use common::Sandbox;

/// Whitmore's smallest stage, turned on its side.
const STAGE: &str = "--board 5x6 --tiles 1-5 --metric stm";
const SMALL: &str = "--goal 1,2,3/4,*,*/*,*,*";

#[test]
fn a_published_stage_is_recognised_in_every_form_that_is_printed() {
    let sandbox = Sandbox::new();
    for format in ["table", "tsv", "json", "bfile", "tsv --cumulative"] {
        let counted = sandbox.run(&format!("count {STAGE} --depth 7 --format {format}")).succeeded();
        assert!(counted.stdout.contains("agrees with the published table stages/6x5-to-5x5-stm (Ben Whitmore)"));
        sandbox.write("table", &counted.stdout);
        let checked = sandbox.run("verify table").succeeded().stdout;
        assert!(checked.starts_with("Pattern 1 2 3 4 5/*") && checked.contains("depths 0 to 7: agrees"), "{checked}");
    }
    sandbox.write("typed", "0 25\n1 5\n2 1000\n");
    sandbox.run(&format!("verify typed {STAGE}")).failed(1, &["depth 2"]);
}

#[test]
fn a_store_goes_on_to_the_table_and_antipodes_of_a_count_in_memory() {
    for metric in ["stm", "mtm"] {
        let (sandbox, job) = (Sandbox::new(), format!("count {SMALL} --metric {metric} --format tsv"));
        let whole = sandbox.run(&format!("{job} --antipodes memory.txt")).succeeded();
        assert!(whole.stdout.contains("The total is 15,120: every position is counted"), "{whole:?}");
        assert_eq!(whole.data()[..2], ["depth\tpositions", "0\t5"]);
        let part = sandbox.run(&format!("{job} --store store --depth 6")).succeeded();
        assert_eq!(part.data(), whole.data()[..8]);
        let rest = sandbox.run(&format!("{job} --store store --audit all --compress zstd")).succeeded();
        assert_eq!(rest.data(), whole.data());
        let again = sandbox.run("count --state store/ledger.sqlite --format tsv --antipodes ledger.txt").succeeded();
        assert_eq!(again.data(), whole.data());
        let [first, second] = ["memory.txt", "ledger.txt"].map(|it| std::fs::read_to_string(sandbox.path(it)).unwrap());
        assert!(first == second && whole.data().last().unwrap().ends_with(&format!("\t{}", first.lines().count())));
    }
}

#[test]
fn a_count_says_how_many_positions_the_walls_cut_off() {
    let sandbox = Sandbox::new();
    // On a ring the tiles keep their order, so only 7 turns of the ring are reached, each with the blank on 8 cells.
    let run = sandbox.run("count --goal 1,2,3/*,@,*/*,*,* --antipodes last.txt").succeeded();
    assert!(run.stdout.contains("short of 1,680 by 1,624, which no moves can reach"), "{run:?}");
    assert!(std::fs::read_to_string(sandbox.path("last.txt")).unwrap().contains(" @ "));
}

#[test]
fn a_pattern_is_never_taken_for_its_whole_puzzle_or_for_another() {
    let sandbox = Sandbox::new();
    let jobs = [("pattern", SMALL), ("whole", "--board 3x3 --fixed 0"), ("other", "--board 3x3 --tiles 1-3,5")];
    for (name, job) in jobs {
        let run = sandbox.run(&format!("count {job} --depth 3 --store {name} --format tsv")).succeeded();
        assert_eq!(run.stdout.contains("agrees with the published"), name == "whole");
        sandbox.write(&format!("{name}.tsv"), run.stdout);
    }
    for [(name, _), (other, job)] in [[jobs[0], jobs[1]], [jobs[1], jobs[0]], [jobs[0], jobs[2]]] {
        sandbox.run(&format!("count {job} --store {name}")).failed(2, &[]);
        sandbox.run(&format!("count {job} --store {other} --state {name}/ledger.sqlite")).failed(2, &[]);
        for file in [".tsv", "/ledger.sqlite"] {
            sandbox.run(&format!("verify {name}{file} --against {other}{file}")).failed(2, &["another job"]);
        }
    }
    sandbox.run("verify pattern.tsv").failed(2, &["no published table", "the pattern 1 2 3/4"]);
    sandbox.run("verify pattern.tsv --against pattern/ledger.sqlite").succeeded();
}

#[test]
fn an_estimate_is_of_the_pattern() {
    let run = Sandbox::new().run(&format!("count {STAGE} --estimate --format json")).succeeded();
    let estimate: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    let bits = 8.0 * estimate["level_bytes"].as_f64().unwrap() / 427_518_000.0;
    assert!((1.0..=1.1).contains(&bits) && estimate["cpu_seconds"].as_f64() > Some(0.0), "{estimate}");
}

#[test]
fn a_refusal_names_the_cause_and_what_would_fit() {
    let sandbox = Sandbox::new();
    let cases = [
        ("count --board 5x5 --tiles 1-12", "room for 9 tiles"),
        ("count --board 5x5 --tiles 1-7 --memory 1GiB", "--store"),
        ("count --board 3x3 --tiles 1-9", "no tile 9"),
        ("count --board 3x3 --tiles 1-8", "the whole 3x3 puzzle"),
        ("count --tiles 1-3 --locked 3", "tile 3 cannot both"),
        ("count --tiles 1-3 --blank 2", "where tile 3 belongs"),
        ("count --tiles 1-3 --metric hmm", "use --metric stm or mtm"),
        ("count --tiles 1-3 --engine scatter", "leave --engine out"),
        ("count --tiles 1-3 --fixed 0", "leave out --fixed"),
        ("count --tiles 1-3 --by-blank", "leave out --by-blank"),
        ("count --tiles 1-3 --hmm-tables hmm", "leave out --hmm-tables"),
        ("count --goal 1,2/*,* --board 3x3", "2x2 board, not 3x3"),
        ("count --board 8x6 --depth 3", "48 for a pattern"),
        ("list --tiles 1-3 --depth 2", "list takes no pattern"),
    ];
    for (command, phrase) in cases {
        sandbox.run(command).failed(2, &[phrase]);
    }
    for (flag, phrase) in [("--goal 1,2,*/*,*", "row 2 has 2 cells"), ("--tiles 5-2", "rising ranges")] {
        let run = sandbox.run(&format!("count {flag}"));
        assert!(run.code == Some(2) && run.stderr.contains(phrase), "{run:?}");
    }
}
