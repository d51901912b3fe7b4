//! `fifteen verify`, on tables as text.

mod common;

use common::{Run, Sandbox};

const POST: &str = "Fifteen Puzzle MTM\r\n\r\nDepth  Reduced  Positions\r\n-----\r\n0 1 1\r\n1 3 6\r\n2 11 18\r\n3 29 54\r\n\
                    4 87 162\r\n5 253 486\r\n6 752 1,457\r\nSum 1,136 2,184\r\n";

fn verify(text: &str, options: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("table.txt", text);
    sandbox.run(&format!("verify table.txt {options}"))
}

#[test]
fn it_says_which_columns_and_depths_it_compared() {
    let said = verify(&format!("\u{feff}{POST}"), "").succeeded().stdout;
    for phrase in
        ["positions, depths 0 to 6: agrees", "reduced, depths 0 to 6: agrees", "sum of positions, 2,184, is right"]
    {
        assert!(said.contains(phrase), "{said}");
    }
    assert!(verify(POST, "--depth 3").succeeded().stdout.contains("positions, depths 0 to 3: agrees"));
}

#[test]
fn it_names_the_first_depth_that_differs() {
    verify(&POST.replace("162", "163").replace("29", "28"), "")
        .failed(1, &["reduced", "depth 3", "found 28, expected 29"]);
    verify(POST, "--fixed stannic").failed(1, &["reduced", "depth 2"]);
    verify(POST, "--metric stm").failed(1, &["depth 1"]);
    verify("43 16\n44 1\n", "").failed(1, &["depth 44", "expected 0"]);
    verify("0 1 1\n1 6 7\n2 18 25\n3 54 80\n", "").failed(1, &["cumulative positions", "depth 3"]);
    let object: serde_json::Value = serde_json::from_str(&verify("0 1\n1 5\n", "--format json").stdout).unwrap();
    assert_eq!((&object["agrees"], &object["comparisons"][0]["difference"]["depth"]), (&false.into(), &1.into()));
}

#[test]
fn a_wrong_sum_fails_and_an_excerpts_sum_does_not() {
    verify(&POST.replace("2,184", "2,185"), "").failed(1, &["sum of positions", "2,184"]);
    verify(&POST.replace("3 29 54", "..."), "").succeeded();
}

#[test]
fn what_cannot_be_compared_is_said_and_never_passes_alone() {
    assert!(verify(POST, "--fixed 0,1").succeeded().stdout.contains("reduced, depths 0 to 6: nothing to compare with"));
    verify(POST, "--metric hmm --blank 5").failed(2, &["no published table"]);
    verify("just words", "").failed(2, &["no depth table"]);
    verify("0 1\n1 six\n2 18\n", "").failed(2, &["line 2"]);
    verify(&"0 1\n".repeat(300_000), "").failed(2, &["at most 1.0 MiB"]);
    Sandbox::new().run("verify missing.txt").failed(2, &["missing.txt"]);
}

#[test]
fn it_reads_every_format_that_count_prints_with_its_job() {
    let sandbox = Sandbox::new();
    for (job, agreement) in [
        ("--board 3x2 --metric stm", "depths 0 to 21: agrees with the published table 3x2-stm"),
        ("--board 3x3 --blank 0 --depth 1", "depths 0 to 1: agrees with the published table 3x3-mtm"),
        ("--board 5x5 --metric stm --depth 11 --fixed 0", "depths 0 to 11: agrees with the published table 5x5-stm"),
    ] {
        for format in ["table", "tsv", "json", "bfile"] {
            let forms = ["", "--cumulative", "--by-blank", "--by-blank --cumulative"];
            for form in &forms[..if format == "bfile" { 2 } else { 4 }] {
                let own = sandbox.run(&format!("count {job} --format {format} {form}")).succeeded().stdout;
                for text in [format!("My counts:\n\n```{format}\n{own}```\n\nAre they right?\n"), own] {
                    let run = verify(&text, "");
                    assert!(run.code == Some(0) && run.stdout.contains(agreement), "{text}{run:#?}");
                }
            }
        }
    }
}

#[test]
fn its_own_outputs_are_still_held_to_the_published_table() {
    let own = |flags: &str| Sandbox::new().run(&format!("count --depth 4 {flags}")).succeeded().stdout;
    let table = own("--fixed stannic");
    assert!(verify(&table, "").succeeded().stdout.contains("reduced, depths 0 to 4: agrees"));
    verify(&table, "--metric stm").failed(1, &["depth 1"]);
    verify(&own("--by-blank --format tsv").replace("\n1\t3\t1\n", "\n1\t3\t2\n"), "")
        .failed(1, &["found 7, expected 6"]);
    let fenced = format!("Mine:\n```json\n{}```\n", own("--format json"));
    assert!(verify(&fenced, "").succeeded().stdout.contains("Not read, or only in part: lines 1."));
    verify(&fenced.replace(": 162,", ": 163,"), "").failed(1, &["depth 4"]);
    verify(&own("--cumulative --format json").replace(": 241,", ": 242,"), "").failed(1, &["cumulative", "depth 4"]);
    verify(&fenced.repeat(2), "").failed(2, &["trailing characters"]);
}

#[test]
fn a_log_and_its_closing_list_are_both_held_to_the_published_table() {
    let log = "Step 0: 1 state\nStep 1: 6 states\nStep 2: 18 states\nfinished\n1 6 18 54 162 486\n";
    assert!(verify(log, "").succeeded().stdout.contains("depths 0 to 5: agrees"));
    verify(&log.replace("18 states", "19 states"), "").failed(1, &["first at depth 2"]);
    verify(&log.replace("18 54", "19 54"), "").failed(2, &["line 5: depth 2 is given twice, and line 3"]);
}

#[test]
fn it_reads_a_servers_status_with_its_job() {
    let status = "Board 3x3; stm; scatter engine; depth limit 2\nFixed tiles 0 (0 is the blank): 9 cosets of size 20,160\n\
                  Snapshot of 2026-12-26T06:42:04Z\n9 of 9 cosets solved; complete\n\
                  9 pieces of work done, 9 of them twice; last result 0.8 s ago\n\n\
                  Depth  Reduced  Positions\n0  1  1\n1  1  2\n2  3  4\nSum  5  7\n\n\
                  No.  Worker  Host  State  Threads  Solved since launch\n  1  worker  here  gone  2  9\n";
    let released = [
        include_str!("released/d488677/outputs/status-scatter.json"),
        include_str!("released/d488677/outputs/status-sweep.json"),
        include_str!("released/d488677/outputs/status-sweep.tsv"),
    ];
    for text in released.into_iter().chain([status]) {
        assert!(verify(text, "").succeeded().stdout.contains("agrees with the published table 3x3"), "{text}");
    }
    verify(&format!("The counts are partial: the job is not finished\n{status}"), "").failed(2, &["unfinished"]);
}

#[test]
fn two_tables_compare_over_what_they_share() {
    let sandbox = Sandbox::new();
    sandbox.write("scatter.tsv", sandbox.run("count --metric hmm --depth 4 --format tsv").succeeded().stdout);
    sandbox
        .write("bfs.txt", sandbox.run("count --metric hmm --depth 3 --format bfile --engine bfs").succeeded().stdout);
    let said = sandbox.run("verify scatter.tsv --against bfs.txt").succeeded().stdout;
    assert!(said.contains("positions, depths 0 to 3: agrees with bfs.txt"), "{said}");
    sandbox.write("wrong.txt", "0 4\n1 47\n");
    sandbox.run("verify scatter.tsv --against wrong.txt").failed(1, &["depth 1"]);
}

#[test]
fn ledgers_are_checked_against_the_published_table_and_each_other() {
    let sandbox = Sandbox::new();
    sandbox.run("count --board 3x3 --fixed 0,1 --depth 9 --state scatter.db").succeeded();
    sandbox.run("count --board 3x3 --fixed 0,1 --depth 7 --state bfs.db --engine bfs --shard 1/2").succeeded();
    assert!(sandbox.run("verify scatter.db").succeeded().stdout.contains("depths 0 to 9: agrees"));
    let said = sandbox.run("verify scatter.db --against bfs.db").succeeded().stdout;
    assert!(said.contains("36 units, depths 0 to 7: the ledgers agree unit by unit"), "{said}");
    sandbox.run("verify bfs.db").failed(2, &["only shard 1/2"]);
    sandbox.run("verify scatter.db --metric stm").failed(2, &["another job"]);
}

#[test]
fn a_spreadsheets_failed_cell_is_an_error_and_no_comment() {
    let sandbox = Sandbox::new();
    sandbox.write("sheet.csv", "depth,positions\n0,1\n#REF!,6\n2,18\n");
    sandbox.run("verify sheet.csv").failed(2, &["line 3", "#REF!"]);
}

#[test]
fn what_a_table_is_instead_is_said() {
    let sandbox = Sandbox::new();
    sandbox.write("post.txt", "depth reduced\n0 1\n1 3\n2 9\n3 27\n");
    sandbox.run("verify post.txt").failed(1, &["MacKenzie", "add --fixed stannic"]);
    assert!(sandbox.run("verify post.txt --fixed 0,1,2,3,4,8,12,15").stderr.contains("--fixed mackenzie"));
    sandbox.write("two.txt", "0 1\n1 6\n2 18\n\n0 1\n1 2\n2 4\n");
    sandbox.run("verify two.txt").failed(2, &["two tables"]);
    for format in ["json", "tsv"] {
        sandbox.write(
            "shard",
            sandbox.run(&format!("count --board 3x3 --shard 0/2 --format {format}")).succeeded().stdout,
        );
        sandbox.run("verify shard").failed(2, &["only a shard"]);
        sandbox.run("verify shard --against shard").succeeded();
    }
}

#[test]
fn the_projects_own_tables_are_built_in_as_deep_as_they_are_confirmed() {
    let sandbox = Sandbox::new();
    sandbox.write("edge.tsv", include_str!("../results/4x4-mtm-edge.tsv"));
    let said = sandbox.run("verify edge.tsv").succeeded().stdout;
    assert!(said.contains("0 to 20: agrees with this project's confirmed table") && said.contains("21 to 24: nothing"));
    sandbox.write("wide.tsv", include_str!("../results/5x5-mtm.tsv"));
    sandbox.run("verify wide.tsv").succeeded();
    sandbox.write("slip.txt", "0 1\n1 6\n2 19\n");
    sandbox.run("verify slip.txt --blank 14").failed(1, &["first at depth 2"]);
}
