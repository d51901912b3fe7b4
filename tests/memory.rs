//! `--memory` bounds the whole process, and a lack of memory is an error and no abort.
#![cfg(target_os = "linux")]

mod common;

use std::fs::{self, File};
use std::process::Command;
use std::time::Duration;

use common::{Run, Sandbox};

/// The program allows for the code of a release build. That of an unoptimised build takes about 12 MiB more.
const EXTRA_CODE_MIB: u64 = if cfg!(debug_assertions) { 8 } else { 0 };

/// Runs a command to its end, and gives its exit code and output. The kernel's high-water mark must stay within `mib`.
fn run_within(sandbox: &Sandbox, arguments: &str, mib: u64) -> (Option<i32>, String) {
    let file = |name| File::create(sandbox.path(name)).unwrap();
    let mut command = sandbox.command(&format!("{arguments} --threads 2 --memory {mib}MiB"));
    let mut child = command.stdout(file("out")).stderr(file("log")).spawn().unwrap();
    let mut peak_kib = 0;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let mark = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.replace("kB", "").trim().parse().ok());
        peak_kib = mark.unwrap_or(peak_kib);
        std::thread::sleep(Duration::from_millis(2));
    }
    let most_kib = (mib + EXTRA_CODE_MIB) << 10;
    assert!((1..=most_kib).contains(&peak_kib), "{arguments}: {peak_kib} KiB with --memory {mib}MiB");
    (child.wait().unwrap().code(), fs::read_to_string(sandbox.path("out")).unwrap())
}

#[test]
fn a_command_keeps_within_the_memory_that_its_refusal_asks_for() {
    for arguments in [
        "count --board 4x3 --depth 8 --store store",
        "count --board 5x3 --engine sweep --estimate",
        "count --board 4x3 --depth 13 --engine bfs",
        "count --board 6x6 --metric stm --depth 20",
    ] {
        let sandbox = Sandbox::new();
        let refusal = sandbox.run(&format!("{arguments} --threads 2 --memory 1MiB")).failed(2, &["--memory"]).stderr;
        let mib = refusal.split("--memory ").nth(1).unwrap().split("MiB").next().unwrap().parse().unwrap();
        assert_eq!(run_within(&sandbox, arguments, mib).0, Some(0), "{arguments}");
    }
}

#[test]
fn a_long_file_is_solved_within_the_memory() {
    let sandbox = Sandbox::new();
    sandbox.write("long.txt", "1 2/0 3\n1 2/3 3\n".repeat(30_000));
    let (code, output) = run_within(&sandbox, "solve --file long.txt --longest --format json", 40);
    let json: serde_json::Value = serde_json::from_str(&output).unwrap();
    let count = |field: &str| json[field].as_array().unwrap().len();
    assert_eq!((code, count("solutions"), count("errors")), (Some(2), 30_000, 30_000));
}

#[test]
fn a_limit_on_addresses_gives_an_error_that_names_it() {
    let sandbox = Sandbox::new();
    let limited = |kib: u32, arguments: &str| {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("ulimit -v {kib}; exec \"$0\" count --board 4x3 {arguments}")]);
        Run::of(command.arg(env!("CARGO_BIN_EXE_fifteen")).env_clear().current_dir(sandbox.path("")))
    };
    limited(60_000, "--threads 2 --engine bfs").failed(2, &["ulimit -v", "60000"]);
    limited(60_000, "--threads 2 --engine sweep").failed(2, &["ulimit -v", "60000"]);
    // The search fits this much memory, but not as many addresses: the program's code and stacks take some.
    limited(92_000, "--threads 16 --engine bfs --depth 12 --memory 92000KiB").failed(1, &["refused", "ulimit -v"]);
}
