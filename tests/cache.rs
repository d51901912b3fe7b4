//! The cache on a machine that is short of something.
#![cfg(target_os = "linux")]

mod common;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use common::{Run, Sandbox};

/// Runs the program after some shell commands.
fn run_limited(sandbox: &Sandbox, limits: &str, arguments: &str) -> Run {
    let script = format!("{limits}; exec \"$0\" {arguments} --threads 1 --cache cache");
    let mut shell = Command::new("sh");
    Run::of(shell.args(["-c", &script, env!("CARGO_BIN_EXE_fifteen")]).env_clear().current_dir(sandbox.path("")))
}

fn only_table(sandbox: &Sandbox) -> std::path::PathBuf {
    tables(sandbox).remove(0)
}

fn tables(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    let paths = fs::read_dir(sandbox.path("cache")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_file()).collect()
}

#[test]
fn a_table_that_cannot_be_written_stays_in_memory() {
    let (sandbox, full) = (Sandbox::new(), "trap '' XFSZ; ulimit -f 100");
    let run = run_limited(&sandbox, full, "count --depth 9 --format tsv").succeeded();
    assert!(run.stderr.contains("in memory, and not in the cache") && run.stdout.contains("9\t36046\t"), "{run:#?}");
    run_limited(&sandbox, full, "cache build --depth 9").failed(2, &["cannot write a table"]);
    assert!(tables(&sandbox).is_empty());
}

#[test]
fn a_table_that_cannot_be_mapped_is_kept() {
    let sandbox = Sandbox::new();
    run_limited(&sandbox, ":", "cache build --depth 1").succeeded();
    // A sparse file that fits the memory, but not the addresses that the program leaves. It is never seen to be wrong.
    fs::File::options().write(true).open(only_table(&sandbox)).unwrap().set_len(600 << 20).unwrap();
    let run = run_limited(&sandbox, "ulimit -v $((632 * 1024))", "cache build --depth 1 --memory 632MiB");
    run.failed(1, &["cannot map table"]);
    assert_eq!(fs::metadata(only_table(&sandbox)).unwrap().len(), 600 << 20);
}

#[test]
fn a_table_that_is_cut_short_in_use_is_named() {
    let sandbox = Sandbox::new();
    let mut count = sandbox.command("count --depth 22 --engine scatter --threads 1 --memory 150MiB");
    let mut child = count.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(log.any(|line| line.contains("1 thread")));
    fs::write(only_table(&sandbox), "").unwrap();
    assert!(log.last().unwrap().starts_with("error: a table's file in the cache was cut short"));
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn a_cache_on_tmpfs_counts_against_the_memory() {
    let (sandbox, folder) = (Sandbox::new(), tempfile::tempdir_in("/dev/shm").unwrap());
    fs::File::create(folder.path().join("other.table")).unwrap().set_len(90 << 20).unwrap();
    for job in ["count --depth 6 --engine scatter", "coset --board 3x3 --index 0"] {
        let run = |memory: &str| sandbox.run(&format!("{job} --cache {} --memory {memory}", folder.path().display()));
        let refusal = run("100MiB").failed(2, &["is in memory", "cache clear"]).stderr;
        run(refusal.split("--memory ").nth(1).unwrap()).succeeded();
    }
}

#[test]
fn names_of_files_and_folders_cannot_drive_the_terminal() {
    let (sandbox, name) = (Sandbox::new(), "a\u{1b}[2J\u{9b}\u{202e}\nz");
    fs::create_dir(sandbox.path(name)).unwrap();
    sandbox.write(&format!("{name}/{name}.table"), "");
    sandbox.write(&format!("{name}.txt"), "0 1\n1 6\n");
    sandbox.write("plain.txt", "0 1\n1 6\n");
    let shown = |arguments: &str, path: &str| {
        let run = Run::of(sandbox.command(arguments).arg(path));
        let text = run.stdout + &run.stderr;
        assert!(text.is_ascii() && !text.contains('\u{1b}') && !text.contains("\nz"), "{arguments}: {text:?}");
        text
    };
    let listed: serde_json::Value = shown("cache list --format json --cache", name).parse().unwrap();
    assert!(listed["folder"] == name && listed["tables"][0]["table"] == name, "{listed}");
    for (arguments, suffix) in [
        ("cache list --cache", ""),
        ("cache list --format tsv --cache", ""),
        ("cache build --board 2x2 --cache", ""),
        ("cache clear --cache", ""),
        ("verify plain.txt --against", ".txt"),
        ("solve --file", ".absent"),
    ] {
        assert!(shown(arguments, &format!("{name}{suffix}")).contains("a [2J   z"), "{arguments}");
    }
}
