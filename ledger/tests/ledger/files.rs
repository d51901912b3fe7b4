//! The ledger's file: crashes, owners and damage.

use std::fs;
use std::path::PathBuf;

use fifteen_ledger::{Error, Ledger, Settings};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::toy::{Player, START, Toy, assert_exact, at, open, outcome, owner};

struct File {
    path: PathBuf,
    _folder: TempDir,
}

impl File {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("ledger"), _folder: folder }
    }

    fn open(&self) -> Result<Ledger, Error> {
        open(&self.path, Toy::new(2, 100), Settings::default(), START)
    }

    fn finished() -> (Self, Ledger) {
        let file = Self::new();
        let mut ledger = file.open().unwrap();
        Player::join(&mut ledger, "a", 4).drain(&mut ledger, START);
        ledger.commit(START).unwrap();
        (file, ledger)
    }

    fn execute(&self, sql: &str) {
        Connection::open(&self.path).unwrap().execute_batch(sql).unwrap();
    }

    #[track_caller]
    fn assert_refused_untouched(&self, phrase: &str) {
        let before = fs::read(&self.path).unwrap();
        let error = self.open().err().unwrap();
        assert!(error.is_bad_input() && error.to_string().contains(phrase), "{error}");
        assert!(fs::read(&self.path).unwrap() == before);
    }
}

#[test]
fn a_crash_keeps_what_was_committed_and_repeats_no_lease_id() {
    let file = File::new();
    let mut ledger = file.open().unwrap();
    let (run, mut worker) = (ledger.run(), Player::join(&mut ledger, "a", 4));
    worker.ask(&mut ledger, START).solve(0).ask(&mut ledger, START);
    ledger.commit(START).unwrap();
    // This one is never committed, so the worker is never answered.
    let report = worker.solve_with(2, |leased| outcome(leased.unit, 0)).next_report(true);
    let lost = ledger.exchange(worker.instance, report, START).unwrap().lease.unwrap();
    drop(ledger);

    let mut ledger = file.open().unwrap();
    assert_eq!((ledger.run(), ledger.progress(START).units_solved), (run, 4));
    worker.report.leased[0].started = true;
    let (started, waiting) = (worker.units()[0], worker.units().len() - 1);
    let reply = worker.call(&mut ledger, true, START).unwrap();
    assert!(reply.lease.unwrap().id > lost.id && reply.withdrawn.len() == waiting);
    assert_eq!(worker.units().iter().filter(|&&unit| unit == started).count(), 1);
    worker.drain(&mut ledger, START);
    assert_exact(&mut ledger, &Toy::new(2, 100));
}

#[test]
fn a_commit_that_fails_half_way_stores_nothing_and_can_be_tried_again() {
    let file = File::new();
    let mut ledger = file.open().unwrap();
    Player::join(&mut ledger, "a", 4).drain(&mut ledger, START);
    file.execute(
        "CREATE TRIGGER full BEFORE INSERT ON results WHEN NEW.round = 1 BEGIN SELECT RAISE(FAIL, 'full'); END",
    );
    assert!(matches!(ledger.commit(START), Err(Error::Unwritable { .. })));
    assert!(matches!(ledger.table(), Err(Error::Drift)));
    let rows = |table| {
        Connection::open(&file.path).unwrap().query_one(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0))
    };
    assert_eq!([rows("workers"), rows("results")], [Ok(0), Ok(0)]);
    file.execute("DROP TRIGGER full");
    assert_exact(&mut ledger, &Toy::new(2, 100));
    assert_eq!([rows("results"), rows("counted")], [Ok(200), Ok(200)]);
}

#[test]
fn the_table_comes_from_the_rows_and_not_the_running_totals() {
    let (file, mut ledger) = File::finished();
    file.execute("DELETE FROM results WHERE round = 1 AND unit = 5");
    assert!(matches!(ledger.table(), Err(Error::Drift)));
    drop(ledger);
    let mut ledger = file.open().unwrap();
    assert_eq!(Player::join(&mut ledger, "b", 4).ask(&mut ledger, START).units(), [5]);
}

#[test]
fn damage_is_refused_and_left_untouched() {
    for (damage, phrase) in [
        ("UPDATE results SET tallies = '[9,1]' WHERE id = 7", "fails its checksum"),
        ("UPDATE results SET unit = 3 WHERE id = 7", "fails its checksum"),
        ("DELETE FROM results WHERE id = 7", "round 0, which is not closed"),
        ("PRAGMA foreign_keys = OFF; DELETE FROM workers", "stray result"),
        ("UPDATE job SET definition = '{}'", "damaged"),
        ("DELETE FROM job", "damaged"),
        ("DROP TABLE set_aside", "damaged"),
        ("UPDATE job SET fingerprint = '1'", "another build's numbering"),
        ("PRAGMA user_version = 99", "format 99"),
        ("PRAGMA application_id = 0; PRAGMA journal_mode = WAL", "not a ledger"),
    ] {
        let file = File::finished().0;
        file.execute(damage);
        file.assert_refused_untouched(phrase);
    }
}

#[test]
fn no_wiped_page_or_cut_file_gives_a_wrong_table() {
    const PAGE: usize = 4096;
    let file = File::finished().0;
    let whole = fs::read(&file.path).unwrap();
    for start in (0..whole.len()).step_by(PAGE) {
        let mut wiped = whole.clone();
        wiped[start..start + PAGE].fill(0);
        for damaged in [&wiped, &whole[..start + PAGE / 2]] {
            fs::write(&file.path, damaged).unwrap();
            file.assert_refused_untouched("ledger");
        }
    }
}

#[test]
fn another_host_takes_over_only_a_ledger_whose_owner_has_fallen_silent() {
    let file = File::new();
    let from = |host, now| Ledger::open(&file.path, Toy::new(2, 100), Settings::default(), &owner(host), now);
    let mut first = from("head", START).unwrap();
    assert!(matches!(from("head", at(1000)), Err(Error::InUse { .. })));
    first.commit(at(50)).unwrap();
    assert!(
        from("other", at(100))
            .err()
            .unwrap()
            .to_string()
            .contains("process 7 on \"head\"; if that has died, try again in 11 s")
    );

    // The first still holds its lock, as a dead node's NFS client would.
    let second = from("other", at(111)).unwrap();
    Player::join(&mut first, "a", 1);
    assert!(matches!(first.commit(at(112)), Err(Error::TakenOver { .. })));
    drop(first);
    assert!(matches!(from("head", at(113)), Err(Error::InUse { .. })));
    drop(second);
    assert_eq!(from("head", at(114)).unwrap().progress(at(114)).workers, []);
}

#[test]
fn the_journal_needs_no_shared_memory_and_a_closed_ledger_is_one_file() {
    let file = File::finished().0;
    let mode = Connection::open(&file.path).unwrap().pragma_query_value(None, "journal_mode", |row| row.get(0));
    assert_eq!(mode, Ok("delete".to_owned()));
    assert_eq!(fs::read_dir(file.path.parent().unwrap()).unwrap().count(), 1);
}
