//! The ledger's rows, to and from SQL.

use fifteen_shared::exchange::{Identity, Solved};
use fifteen_shared::{Job, Outcome, Plan, Provenance, Unit};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Result, Row, params};
use twox_hash::XxHash3_64;

use super::extras::{Options, Shell, write_antipodes, write_holder, write_options};
use super::owner::Owner;
use super::values::{Hex, Seconds, from_json, select, to_json};
use crate::clock::Time;
use crate::roster::{ScratchFolder, Worker, WorkerId};
use crate::settings::Shard;
use crate::suspect::{Barred, Suspect};

#[derive(Debug)]
pub struct Header {
    pub job: Job,
    pub fingerprint: u64,
    pub run: u64,
    pub shard: Shard,
    pub round: u32,
    pub void_lease: u64,
    pub starts: u32,
    /// The process that has the ledger open, with its last heartbeat. It is `None` after a clean stop.
    pub owner: Option<(Owner, Time)>,
}

#[derive(Debug)]
pub struct ResultRow {
    pub worker: WorkerId,
    pub solved: Solved,
    pub at: Time,
}

/// A whole ledger, with its results by round and then in the order of their arrival.
#[derive(Debug)]
pub struct Contents {
    pub header: Header,
    pub workers: Vec<Worker>,
    pub results: Vec<ResultRow>,
    pub barred: Barred,
}

#[derive(Debug)]
pub enum Change {
    Joined(Worker),
    Solved(ResultRow),
    SetAside(WorkerId, String),
    Barred(Suspect, String),
    Reinstated,
    /// The bytes fetched and produced, while the workers hold the levels.
    HeldTraffic(Option<(u64, u64)>),
    /// A worker holds levels in this folder, or no longer holds any.
    Holder(WorkerId, Option<ScratchFolder>),
    Options(Options),
    Antipodes(Shell),
    /// A sweep goes on to a greater depth.
    Deepened(Job),
    /// The later rounds are void, and so is whatever was leased before.
    WentBack {
        round: u32,
        void_lease: u64,
    },
    /// As `WentBack`, and this round's results are void too.
    Restarted {
        round: u32,
        void_lease: u64,
    },
}

/// SQLite has no checksums of its own, and a changed digit in a count would pass its checks.
fn checksum(unit: Unit, worker: WorkerId, lease: u64, tallies: &str, digest: u64, stored: &str) -> u64 {
    XxHash3_64::oneshot(
        format!("{} {} {} {lease} {tallies} {digest:016x} {stored}", unit.round, unit.index, worker.0).as_bytes(),
    )
}

impl Header {
    pub fn create(db: &Connection, plan: &dyn Plan, shard: Shard) -> Result<()> {
        db.execute(
            "INSERT INTO job VALUES (?, ?, ?, ?, ?, 0, 0, 0, NULL, NULL, NULL)",
            params![
                to_json(plan.job())?,
                Hex(plan.fingerprint()),
                Hex(fastrand::u64(..)),
                shard.index(),
                shard.count()
            ],
        )?;
        Ok(())
    }

    pub fn read(db: &Connection) -> Result<Self> {
        db.query_one("SELECT * FROM job", [], |row| {
            let owner = match row.get("owner_host")? {
                Some(host) => Some((Owner { host, pid: row.get("owner_pid")? }, row.get::<_, Seconds>("heartbeat")?.0)),
                None => None,
            };
            Ok(Self {
                job: from_json(&row.get::<_, String>("definition")?)?,
                fingerprint: row.get::<_, Hex>("fingerprint")?.0,
                run: row.get::<_, Hex>("run")?.0,
                shard: Shard::new(row.get("shard")?, row.get("shards")?).map_err(FromSqlError::other)?,
                round: row.get("round")?,
                void_lease: row.get("void_lease")?,
                starts: row.get("starts")?,
                owner,
            })
        })
    }
}

impl Contents {
    pub fn read(db: &Connection, header: Header) -> Result<Self> {
        Ok(Self {
            header,
            workers: select(db, "SELECT * FROM workers ORDER BY id", read_worker)?,
            results: read_results(db)?,
            barred: select(db, "SELECT * FROM set_aside", read_bar)?,
        })
    }
}

fn read_worker(row: &Row) -> Result<Worker> {
    let provenance = Provenance {
        kernel: row.get("kernel")?,
        table: row.get("table_name")?,
        table_digest: row.get::<_, Hex>("table_digest")?.0,
    };
    let units_at_once = row.get("threads")?;
    let identity = Identity {
        instance: row.get::<_, Hex>("instance")?.0,
        name: row.get("name")?,
        host: row.get("host")?,
        units_at_once,
        // Format 1 has no such column.
        threads: row.get("cpu_threads").unwrap_or(units_at_once),
        build: row.get("build")?,
        provenance,
    };
    let worker = Worker::new(WorkerId(row.get("id")?), identity, row.get::<_, Seconds>("joined_at")?.0);
    Ok(Worker { set_aside: row.get("set_aside")?, ..worker })
}

/// The rows are sorted by round here, since SQLite would need a temporary file for it.
fn read_results(db: &Connection) -> Result<Vec<ResultRow>> {
    let mut results: Vec<_> = select(db, "SELECT * FROM results ORDER BY id", read_result)?;
    results.sort_by_key(|row| row.solved.outcome.unit.round);
    Ok(results)
}

fn read_result(row: &Row) -> Result<ResultRow> {
    let unit = Unit { round: row.get("round")?, index: row.get("unit")? };
    let (worker, lease) = (WorkerId(row.get("worker")?), row.get::<_, i64>("lease")?.cast_unsigned());
    let (tallies, stored): (String, String) = (row.get("tallies")?, row.get("stored")?);
    let digest = row.get::<_, Hex>("digest")?.0;
    if row.get::<_, Hex>("checksum")?.0 != checksum(unit, worker, lease, &tallies, digest, &stored) {
        return Err(FromSqlError::Other(format!("the row for {unit} fails its checksum").into()).into());
    }
    let outcome = Outcome { unit, tallies: from_json(&tallies)?, digest, stored: from_json(&stored)? };
    let solved = Solved { lease, outcome, took: row.get::<_, Seconds>("seconds")?.0 };
    Ok(ResultRow { worker, solved, at: row.get::<_, Seconds>("reported_at")?.0 })
}

fn read_bar(row: &Row) -> Result<(Suspect, String)> {
    let suspect = match row.get::<_, String>("kind")?.as_str() {
        "host" => Suspect::Host(row.get("name")?),
        _ => Suspect::Table(row.get::<_, Hex>("name")?.0),
    };
    Ok((suspect, row.get("reason")?))
}

impl Change {
    pub fn write(&self, db: &Connection) -> Result<usize> {
        const BAR: &str = "INSERT OR REPLACE INTO set_aside VALUES (?, ?, ?)";
        match self {
            Self::Joined(worker) => write_worker(db, worker),
            Self::Solved(row) => write_result(db, row),
            Self::SetAside(worker, reason) => {
                db.execute("UPDATE workers SET set_aside = ? WHERE id = ?", params![reason, worker.0])
            }
            Self::Barred(Suspect::Host(host), reason) => db.execute(BAR, params!["host", host, reason]),
            Self::Barred(Suspect::Table(digest), reason) => db.execute(BAR, params!["table", Hex(*digest), reason]),
            Self::Reinstated => db.execute("DELETE FROM set_aside", []),
            Self::HeldTraffic(None) => db.execute("DROP TABLE IF EXISTS held_levels", []),
            Self::HeldTraffic(Some((fetched, produced))) => {
                db.prepare_cached(include_str!("held_levels.sql"))?.execute([])?;
                let replace =
                    "INSERT OR REPLACE INTO held_levels (rowid, network_bytes, produced_bytes) VALUES (1, ?, ?)";
                db.prepare_cached(replace)?.execute([fetched, produced].map(|&bytes| bytes.cast_signed()))
            }
            Self::Holder(worker, scratch) => write_holder(db, *worker, scratch.as_ref()),
            Self::Options(options) => write_options(db, options),
            Self::Antipodes(shell) => write_antipodes(db, shell),
            Self::Deepened(job) => db.execute("UPDATE job SET definition = ?", [to_json(job)?]),
            Self::WentBack { round, void_lease } => delete_rounds(db, round + 1, *void_lease),
            Self::Restarted { round, void_lease } => delete_rounds(db, *round, *void_lease),
        }
    }
}

fn delete_rounds(db: &Connection, first: u32, void_lease: u64) -> Result<usize> {
    db.execute("UPDATE job SET void_lease = ?", [void_lease])?;
    db.execute("DELETE FROM antipodes", [])?;
    db.execute("DELETE FROM results WHERE round >= ?", [first])
}

fn write_worker(db: &Connection, worker: &Worker) -> Result<usize> {
    let Identity { instance, name, host, units_at_once, threads, build, provenance } = &worker.identity;
    let Provenance { kernel, table, table_digest } = provenance;
    let (instance, table_digest, joined) = (Hex(*instance), Hex(*table_digest), worker.joined.as_secs_f64());
    db.prepare_cached("INSERT INTO workers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)")?.execute(params![
        worker.id.0,
        instance,
        name,
        host,
        units_at_once,
        build,
        kernel,
        table,
        table_digest,
        joined,
        threads
    ])
}

fn write_result(db: &Connection, ResultRow { worker, solved, at }: &ResultRow) -> Result<usize> {
    let Outcome { unit, tallies, digest, stored } = &solved.outcome;
    let (tallies, stored) = (to_json(tallies)?, to_json(stored)?);
    let checksum = Hex(checksum(*unit, *worker, solved.lease, &tallies, *digest, &stored));
    let (lease, seconds, at) = (solved.lease.cast_signed(), solved.took.as_secs_f64(), at.as_secs_f64());
    db.prepare_cached("INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?.execute(params![
        unit.round,
        unit.index,
        worker.0,
        lease,
        tallies,
        Hex(*digest),
        stored,
        seconds,
        at,
        checksum
    ])
}
