//! What each command prints for scripts. Fields, comments and trailing columns may be added; nothing else may change.

use std::fs;

use serde_json::{Value, json};

use crate::common::Sandbox;
use crate::{beside_tests, fixture, read};

/// Whether only the type of a field or column is promised: it is a sentence, or depends on the build or the machine.
fn may_vary(file: &str, field: &str) -> bool {
    const ANYWHERE: [&str; 6] = ["build", "checks", "notes", "message", "method", "fault"];
    const IN_STATUS: [&str; 5] = ["host", "kernel", "table", "table_digest", "verdict"];
    const FIXED_IN_ESTIMATES: [&str; 7] = ["job", "board", "metric", "depth", "blank", "fixed", "engine"];
    ANYWHERE.contains(&field)
        || match file.split(['-', '.']).next().unwrap() {
            "estimate" => !FIXED_IN_ESTIMATES.contains(&field),
            // A sweep's cosets are its blocks, so they and its bytes depend on the layout.
            "status" if file.contains("sweep") && (field.starts_with("coset") || field.ends_with("_bytes")) => true,
            "status" => IN_STATUS.contains(&field) || field.contains("second") || field == "snapshot_time",
            "cache" => true,
            _ => false,
        }
}

fn json_faults(file: &str, field: &str, old: &Value, new: Option<&Value>) -> Vec<String> {
    let varies = may_vary(file, field);
    let holds = match (old, new) {
        (Value::Object(old), Some(Value::Object(new))) => {
            return old.iter().flat_map(|(field, old)| json_faults(file, field, old, new.get(field))).collect();
        }
        (Value::Array(old), Some(Value::Array(new))) if varies || old.len() == new.len() => {
            return old.iter().zip(new).flat_map(|(old, new)| json_faults(file, field, old, Some(new))).collect();
        }
        (Value::String(_), Some(Value::String(_))) if varies => true,
        (Value::Number(old), Some(Value::Number(new))) if varies => old.is_f64() == new.is_f64(),
        _ => new == Some(old),
    };
    if holds { vec![] } else { vec![format!("{file}: {field} was {old}, and is {new:?}")] }
}

pub fn tsv_faults(file: &str, old: &str, new: &str) -> Vec<String> {
    fn rows(text: &str) -> Vec<Vec<&str>> {
        let is_data = |line: &&str| !line.starts_with('#') || line.starts_with("# deepest:");
        text.lines().filter(is_data).map(|line| line.split('\t').collect()).collect()
    }
    let kind = |cell: &str| (cell.parse::<u64>().is_ok(), cell.parse::<f64>().is_ok());
    let (old, new) = (rows(old), rows(new));
    let header = old.iter().find(|row| !row[0].starts_with('#')).unwrap();
    let mut faults = Vec::new();
    // The cache may come to hold other tables.
    if old.len() != new.len() && !(file.starts_with("cache") && new.len() > 1) {
        faults.push(format!("{file}: {} rows have become {}", old.len(), new.len()));
    }
    for (old, new) in old.iter().zip(&new) {
        let holds = |((was, is), column): ((&&str, &&str), &&str)| {
            was == is || old != header && may_vary(file, column) && kind(was) == kind(is)
        };
        if new.len() < old.len() || !old.iter().zip(new).zip(header).all(holds) {
            faults.push(format!("{file}: {old:?} has become {new:?}"));
        }
    }
    faults
}

fn faults(file: &str, today: &str) -> Vec<String> {
    let released = read(fixture("outputs").join(file));
    let parse = |text| serde_json::from_str(text).unwrap();
    match file.ends_with(".json") {
        true => json_faults(file, "", &parse(&released), Some(&parse(today))),
        false => tsv_faults(file, &released, today),
    }
}

#[test]
fn every_command_prints_what_the_release_did() {
    let sandbox = Sandbox::new();
    for input in fs::read_dir(beside_tests("inputs")).unwrap().map(Result::unwrap) {
        fs::copy(input.path(), sandbox.path("").join(input.file_name())).unwrap();
    }
    let mut found = Vec::new();
    for line in read(sandbox.path("commands.tsv")).lines().filter(|line| !line.starts_with('#')) {
        let [file, code, arguments] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let run = sandbox.run(arguments);
        assert_eq!(run.code, code.parse().ok(), "{arguments}: {run:#?}");
        if file != "-" {
            found.extend(faults(file, &run.stdout));
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
#[cfg(unix)]
fn the_server_and_its_status_print_what_the_release_did() {
    let sandbox = Sandbox::new();
    let mut found = Vec::new();
    for (name, job, store) in [("scatter", "--metric stm", ""), ("sweep", "--metric mtm", "--store store")] {
        let arguments = format!("--board 3x3 {job} {store} --state {name}.db --audit all");
        let mut served = crate::common::background::Served::start(&sandbox, &format!("{arguments} --format json"));
        served.work(&format!("--name worker --threads 1 {store}"));
        sandbox.run("status --address-file address --watch --interval 1s").succeeded();
        for format in ["json", "tsv"] {
            let status = sandbox.run(&format!("status --address-file address --format {format}")).succeeded();
            found.extend(faults(&format!("status-{name}.{format}"), &status.stdout));
        }
        found.extend(faults(&format!("serve-{name}.json"), &served.stop().succeeded().stdout));
        let again = sandbox.run(&format!("serve {arguments} --listen 127.0.0.1:0 --exit-when-done --format tsv"));
        found.extend(faults(&format!("serve-{name}.tsv"), &again.succeeded().stdout));
    }
    assert!(found.is_empty(), "{found:#?}");
}

/// The job is not the default one, so `verify` agrees only if it reads the job from the file.
#[test]
fn verify_reads_the_released_tables_with_their_jobs() {
    let sandbox = Sandbox::new();
    for file in ["merge.tsv", "merge.json", "count.bfile", "serve-scatter.tsv", "serve-scatter.json"] {
        sandbox.write(file, read(fixture("outputs").join(file)));
        assert!(sandbox.run(&format!("verify {file}")).succeeded().stdout.contains("agrees"));
    }
}

#[test]
fn a_lost_or_changed_field_is_caught_and_a_new_one_is_not() {
    let old = json!({"build": "a", "counts": [{"depth": 1, "positions": 6}]});
    let breaks = |new: Value| json_faults("count.json", "", &old, Some(&new)).len();
    assert_eq!(breaks(json!({"build": "b", "counts": [{"depth": 1, "positions": 6, "new": 0}], "new": 0})), 0);
    assert_eq!(breaks(json!({"build": 1, "counts": [{"depth": 1.0, "positions": 7}]})), 3);
    assert_eq!(breaks(json!({"counts": []})), 2);

    let breaks = |new| tsv_faults("count.tsv", "# a\ndepth\tpositions\n1\t6\n", new).len();
    assert_eq!(breaks("# b\n# c\ndepth\tpositions\tnew\n1\t6\t0\n"), 0);
    for new in ["depth\tpositions\n1\t7\n", "depth\tcount\n1\t6\n", "depth\tpositions\n1\n", "depth\tpositions\n"] {
        assert_eq!(breaks(new), 1, "{new}");
    }
}
