//! What `--device gpu` refuses. These hold with a card or without; `scripts/check/gpu-mock.sh` has the rest.

mod common;

use common::Sandbox;

#[test]
fn a_missing_card_is_refused_before_any_table_or_ledger_is_made() {
    let sandbox = Sandbox::new();
    for command in ["count --depth 23 --state count.db", "count --board 4x3", "cache build --depth 23"] {
        let run =
            sandbox.run(&format!("{command} --device gpu --gpu 999")).failed(2, &["no usable card", "--device cpu"]);
        assert!(!run.stderr.contains("building"), "{run:#?}");
    }
    assert!(!sandbox.path("cache").exists() && !sandbox.path("count.db").exists());
}

#[test]
fn only_scatter_runs_on_a_card() {
    let sandbox = Sandbox::new();
    for (options, engine) in [
        ("--engine bfs", "bfs"),
        ("--engine sweep", "sweep"),
        ("--store store", "sweep"),
        ("--engine sweep --estimate", "sweep"),
    ] {
        sandbox.run(&format!("count --board 3x3 {options} --device gpu")).failed(2, &[engine, "CPU only"]);
    }
    assert!(!sandbox.path("store").exists());
}

#[test]
fn an_estimate_is_not_passed_off_as_the_cards() {
    Sandbox::new().run("count --depth 12 --estimate --device gpu").failed(2, &["samples the CPU", "--shard"]);
}

#[test]
#[cfg(target_os = "linux")]
fn the_toolkits_stub_is_named() {
    let sandbox = Sandbox::new();
    let calls = ["cuDriverGetVersion", "cuGetErrorName", "cuGetErrorString"];
    sandbox.write("stub.c", calls.map(|call| format!("int {call}() {{ return 34; }}\n")).concat());
    let mut compiler = std::process::Command::new("cc");
    compiler.args(["-shared", "-fPIC", "stub.c", "-o", "libcuda.so"]).current_dir(sandbox.path(""));
    assert!(compiler.status().unwrap().success());
    let mut count = sandbox.command("count --depth 5 --device gpu");
    let run = common::Run::of(count.env("LD_LIBRARY_PATH", sandbox.path("")));
    run.failed(2, &["/libcuda.so is the CUDA toolkit's stub", "library path"]);
}
