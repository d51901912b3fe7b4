//! What saves room and transfers: compressed files, the cache, and levels that stay in memory.

use std::fs;

use fifteen_shared::ByteSize;
#[cfg(unix)]
use rustix::process::Signal;

use crate::command::{AGREES, levels};
#[cfg(unix)]
use crate::common::background::Served;
use crate::common::{Run, Sandbox};

fn level_bytes(sandbox: &Sandbox, depth: u32) -> u64 {
    levels(sandbox, depth).iter().map(|path| fs::metadata(path).unwrap().len()).sum()
}

/// The size that follows a phrase of the log.
fn figure(run: &Run, phrase: &str) -> f64 {
    let words: Vec<&str> = run.stderr.split(phrase).nth(1).unwrap().split([' ', ',', ';']).take(2).collect();
    words.concat().parse::<ByteSize>().map_or(0.0, |size| size.0 as f64)
}

#[cfg(unix)]
fn interrupt(sandbox: &Sandbox, count: &str, phrase: &str, signal: Signal) {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    use rustix::process::{Pid, kill_process};

    let mut child = sandbox.command(count).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(log.any(|line| line.contains(phrase)));
    kill_process(Pid::from_child(&child), signal).unwrap();
    log.for_each(drop);
    assert!(!child.wait().unwrap().success());
}

#[test]
fn zstd_shrinks_a_store_and_changes_no_digest_and_any_setting_continues_it() {
    let sandbox = Sandbox::new();
    let count = |rest: &str| sandbox.run(&format!("count --board 4x3 --keep none {rest}")).succeeded();
    count("--store store --depth 15");
    let mut sizes = Vec::new();
    for (depth, setting) in [(16, "zstd"), (17, "lz4"), (18, "none")] {
        assert!(count(&format!("--store store --depth {depth} --compress {setting}")).stdout.contains(AGREES));
        count(&format!("--store plain --depth {depth} --compress none"));
        let plain = fs::read_dir(sandbox.path("plain")).unwrap().map(Result::unwrap);
        let plain = plain.filter(|file| file.file_name().to_string_lossy().ends_with(".level"));
        let plain: u64 = plain.map(|file| file.metadata().unwrap().len()).sum();
        sizes.push(level_bytes(&sandbox, depth) as f64 / plain as f64);
    }
    assert!(sizes[0] < 0.9 && sizes[1..] == [1.0, 1.0], "{sizes:?}");
    let compared = sandbox.run("verify store/ledger.sqlite --against plain/ledger.sqlite").succeeded();
    assert!(compared.stdout.contains("agree unit by unit"), "{compared:#?}");
    sandbox.run("count --board 4x3 --store store --compress gzip").failed(2, &["none, zstd or auto"]);
}

#[test]
#[cfg(unix)]
fn a_servers_workers_compress_as_it_says_in_a_store_and_where_they_hold_levels() {
    for store in ["--store store", ""] {
        let sandbox = Sandbox::new();
        let job = "--board 4x3 --depth 16 --engine sweep --state ledger.db";
        let mut served = Served::start(&sandbox, &format!("{job} --compress zstd {store}"));
        served.work(store);
        assert!(served.stop().succeeded().stdout.contains(AGREES));
        sandbox.run("count --board 4x3 --depth 16 --store plain").succeeded();
        let [compressed, plain] = ["ledger.db", "plain/ledger.sqlite"].map(|ledger| {
            let sum = "SELECT total(value ->> 'bytes') FROM counted, json_each(stored) WHERE round = 16";
            let ledger = rusqlite::Connection::open(sandbox.path(ledger)).unwrap();
            ledger.query_one(sum, [], |row| row.get::<_, f64>(0)).unwrap()
        });
        assert!(compressed < 0.9 * plain, "{compressed} of {plain}");
    }
}

#[test]
fn more_memory_spares_reads_and_then_writes() {
    let run = |rest: &str| {
        let run = Sandbox::new().run(&format!("count --board 4x3 --depth 22 --threads 1 --store store {rest}"));
        assert!(run.stdout.contains(AGREES), "{run:#?}");
        let built = figure(&run, "this run built ");
        (figure(&run, ", wrote ") / built, figure(&run, ", and read ") / built)
    };
    // The first would keep its levels in memory if they fitted.
    let [short, cached, held] =
        ["--memory 60MiB --store-every 1h", "--memory 1GiB", "--memory 1GiB --store-every 1h"].map(run);
    assert!(short.0 > 0.6 && (0.2..1.5).contains(&short.1), "{short:?}");
    assert!(cached == (1.0, 0.0) && held.0 < 0.4 && held.1 == 0.0, "{cached:?} {held:?}");
}

#[test]
fn the_room_that_a_count_is_told_of_is_enough_and_not_far_more() {
    // How much of a level of a few megabytes is freed while the next is built is a matter of timing. 3x3 frees none.
    for (job, most) in
        [("3x3", 1.2), ("4x3 --depth 15", 1.9), ("6x2 --metric stm --depth 24", 2.1), ("5x3 --depth 9", 1.9)]
    {
        let run = Sandbox::new().run(&format!("count --board {job} --store store --keep none --store-every 0s"));
        let (told, taken) = (figure(&run, "will need about "), figure(&run, "the levels took "));
        assert!((1.0..most).contains(&(told / taken)), "{job}: told {told}, and took {taken}");
    }
}

#[test]
#[cfg(unix)]
fn levels_in_memory_are_saved_on_a_stop_and_built_again_after_a_kill() {
    let sandbox = Sandbox::new();
    let count = "count --board 4x3 --metric stm --store store --keep none --store-every 1h --antipodes last.txt";
    interrupt(&sandbox, count, "depth 14:", Signal::TERM);
    assert!(!sandbox.path("store/unsaved.txt").exists());
    // A run saves the round that it starts in.
    interrupt(&sandbox, count, "depth 22:", Signal::KILL);
    assert!(sandbox.path("store/unsaved.txt").exists() && levels(&sandbox, 22).is_empty());
    let run = sandbox.run(count).succeeded();
    assert!(run.stderr.contains("in memory alone") && !run.stderr.contains("depth 14:"), "{run:#?}");
    assert!(run.stdout.contains(AGREES) && !run.stderr.contains("damaged"), "{run:#?}");

    // The levels of the antipodes are saved at the end, and the one to resume from has gone.
    let antipodes = fs::read_to_string(sandbox.path("last.txt")).unwrap();
    let again = sandbox.run(&format!("{count} --from-depth 52")).succeeded();
    assert!(!again.stderr.contains("goes back") && (0..30).all(|depth| levels(&sandbox, depth).is_empty()));
    assert!(
        antipodes.lines().count() == 18
            && fs::read_to_string(sandbox.path("last.txt"))
                .unwrap()
                .starts_with(&format!("# depth 53\n{antipodes}# depth 52\n"))
    );
}
