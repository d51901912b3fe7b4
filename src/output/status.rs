//! A server's status as text.

use std::time::{Duration, SystemTime};

use fifteen_proto::v1::{DepthCount, Status, WorkerStatus};
use fifteen_shared::ByteSize;
use fifteen_shared::text::{self, grouped, grouped_digits};

use super::{Field, Rows, columns, printable};

/// A longer list would scroll the counts away; JSON has them all.
const WORKERS_SHOWN: usize = 30;

fn duration(seconds: f64) -> String {
    text::duration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

fn age(seconds: Option<f64>) -> String {
    seconds.map_or_else(|| "none yet".to_owned(), |seconds| format!("{} ago", duration(seconds)))
}

fn percent(share: f64) -> String {
    format!("{:.1}%", (1000.0 * share).floor() / 10.0)
}

/// How far the whole job is.
pub fn outlook(share: f64, seconds_left: Option<f64>) -> String {
    let left = seconds_left.map(|left| format!(", {} left", duration(left)));
    format!("{} of the job done{}", percent(share), left.unwrap_or_default())
}

/// One line on how far the count is.
pub fn headline(status: &Status) -> String {
    let pieces = if status.sweep.is_some() { "blocks" } else { "cosets" };
    let mut line = format!("{} of {} {pieces} solved", grouped(status.cosets_solved), grouped(status.cosets_total));
    if status.complete {
        return line
            + if status.wrong || status.differs_from_published { "; complete, and WRONG" } else { "; complete" };
    }
    if let Some(sweep) = &status.sweep {
        line += &format!(" at depth {} ({} of that depth)", sweep.depth, percent(status.progress));
    }
    if status.units_solved == status.units_total {
        line += ", with some still to be recomputed";
    }
    line.extend(status.cosets_per_second.map(|rate| format!(", {} {pieces}/s", grouped(rate as u64))));
    line += &format!("; {}", outlook(status.job_progress, status.job_seconds_left));
    if let Some(sweep) = &status.sweep {
        line += &format!("; {} stored", ByteSize(sweep.stored_bytes));
        line.extend(sweep.bytes_per_second.map(|rate| format!(", {}/s read and written", ByteSize(rate as u64))));
    }
    line + &format!("; {} worker{} active", status.workers_active, if status.workers_active == 1 { "" } else { "s" })
}

/// What the job waits for, what to do about it, and when the job will give up.
pub fn wait(status: &Status) -> Option<String> {
    let deadline = status.seconds_to_give_up.map(|left| format!("The files will be given up in {}", duration(left)));
    Some(
        [Some(status.waiting.clone()?), status.remedy.clone(), deadline]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(". "),
    )
}

fn summary(status: &Status) -> Vec<String> {
    let fixed = status.fixed.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    let limit = status.depth_limit.map_or_else(|| "no depth limit".to_owned(), |depth| format!("depth limit {depth}"));
    let taken = SystemTime::UNIX_EPOCH + Duration::from_secs((status.snapshot_time as u32).into());
    let size = grouped_digits(&status.coset_size);
    let subject =
        status.goal.as_ref().map_or_else(|| format!("Board {}", status.board), |goal| format!("Pattern {goal}"));
    let mut lines = vec![
        format!("{subject}; {}; {} engine; {limit}", status.metric, status.engine),
        match status.sweep {
            Some(_) => format!("Each depth is built in {} blocks of size {size}", grouped(status.cosets_total)),
            None => {
                format!("Fixed tiles {fixed} (0 is the blank): {} cosets of size {size}", grouped(status.cosets_total))
            }
        },
        format!("Snapshot of {}", humantime::format_rfc3339_seconds(taken)),
        headline(status),
        format!(
            "{} pieces of work done, {} of them twice; last result {}",
            grouped(status.job_units_solved),
            grouped(status.job_units_recomputed),
            age(status.seconds_since_result)
        ),
    ];
    lines.extend(status.sweep.filter(|sweep| sweep.produced_bytes > 0).map(|sweep| {
        let (produced, sent) = (ByteSize(sweep.produced_bytes), ByteSize(sweep.network_bytes));
        format!("{produced} of levels produced; {sent} sent between workers")
    }));
    lines.extend((status.units_unsaved > 0).then(|| {
        format!(
            "{} more are in the progress, and wait for a check before they are saved",
            grouped(status.units_unsaved)
        )
    }));
    lines.extend((!status.complete).then(|| "The counts are partial: the job is not finished".to_owned()));
    lines.extend(Some(status.verdict.clone()).filter(|verdict| !verdict.is_empty()));
    lines.extend(wait(status).map(|sentence| format!("WAITING: {sentence}")));
    let problems = status.problems.iter().filter(|&problem| Some(problem) != status.waiting.as_ref());
    lines.extend(problems.map(|problem| format!("Problem: {problem}")));
    lines.iter().map(|line| printable(line)).collect()
}

fn counts(counts: &[DepthCount]) -> String {
    let sum = |column: fn(&DepthCount) -> u64| grouped(counts.iter().map(column).fold(0, u64::saturating_add));
    let mut rows = vec![["Depth", "Reduced", "Positions"].map(String::from).to_vec()];
    rows.extend(counts.iter().map(|row| [row.depth.into(), row.reduced, row.positions].map(grouped).to_vec()));
    rows.push(vec!["Sum".to_owned(), sum(|row| row.reduced), sum(|row| row.positions)]);
    columns(&rows)
}

/// A worker's state in a word, and how soon it is listed: those that need looking at come first.
fn standing(worker: &WorkerStatus) -> (u8, String) {
    match worker.state.as_str() {
        state @ ("missing" | "stuck") => (0, state.to_uppercase()),
        state @ ("lost" | "silent") => (1, state.to_uppercase()),
        "set aside" => (2, "SET ASIDE".to_owned()),
        _ if worker.slow => (3, "SLOW".to_owned()),
        "gone" => (5, "gone".to_owned()),
        state => (4, printable(state)),
    }
}

fn preparing(names: &[String]) -> String {
    let more = names.len().checked_sub(WORKERS_SHOWN + 1).map(|more| format!("and {} more", more + 1));
    let listed: Vec<_> = names.iter().take(WORKERS_SHOWN).map(|name| printable(name)).chain(more).collect();
    if names.is_empty() { String::new() } else { format!("Building or loading their tables: {}\n", listed.join(", ")) }
}

fn workers(workers: &[WorkerStatus], piece: &str) -> String {
    let mut workers = Vec::from_iter(workers);
    workers.sort_by_cached_key(|worker| standing(worker).0);
    let heading = [
        "No.",
        "Worker",
        "Host",
        "State",
        "Threads",
        "Solved since launch",
        &format!("Time for a {piece}"),
        "Last result",
    ];
    let mut rows = vec![heading.map(String::from).to_vec()];
    rows[0].extend(workers.iter().any(|worker| worker.held_bytes.is_some()).then(|| "Holds".to_owned()));
    rows.extend(workers.iter().take(WORKERS_SHOWN).map(|worker| {
        let each = worker.seconds_per_coset.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        vec![
            worker.id.to_string(),
            printable(&worker.name),
            printable(&worker.host),
            standing(worker).1,
            worker.cpu_threads.to_string(),
            grouped(worker.cosets),
            each.map_or_else(|| "-".to_owned(), |each| format!("{each:.1?}")),
            age(worker.seconds_since_result),
            worker.held_bytes.map(|bytes| ByteSize(bytes).to_string()).unwrap_or_default(),
        ]
    }));
    match workers.len() {
        0 => "No worker has joined.\n".to_owned(),
        1..=WORKERS_SHOWN => columns(&rows),
        all => columns(&rows) + &format!("and {} more, which --format json lists\n", all - WORKERS_SHOWN),
    }
}

pub fn table(status: &Status) -> String {
    let (workers, preparing) = (
        workers(&status.workers, if status.sweep.is_some() { "block" } else { "coset" }),
        preparing(&status.preparing),
    );
    format!("{}\n\n{}\n{workers}{preparing}", summary(status).join("\n"), counts(&status.counts))
}

pub fn tsv(status: &Status) -> String {
    let fields = |row: &DepthCount| [row.depth.into(), row.positions, row.reduced].map(Field::Count);
    Rows::new(["depth", "positions", "reduced"], status.counts.iter().map(fields)).tsv(&summary(status))
}

#[cfg(test)]
mod tests {
    use fifteen_proto::v1::SweepStatus;

    use super::*;

    #[test]
    fn a_stuck_worker_comes_before_the_thirty_that_are_shown() {
        let worker = |state: &str| WorkerStatus { state: state.to_owned(), ..WorkerStatus::default() };
        let crowd =
            [vec![worker("gone")], vec![worker("working"); 40], vec![worker("silent"), worker("stuck")]].concat();
        let text = workers(&crowd, "coset");
        let states: Vec<_> = text.lines().skip(1).take(3).filter_map(|line| line.split_whitespace().nth(1)).collect();
        assert_eq!(states, ["STUCK", "SILENT", "working"]);
    }

    #[test]
    fn a_wait_is_said_once_and_as_plain_text_beside_what_is_held_and_sent() {
        let reason = "worker \x1b[2J\u{202e} is silent".to_owned();
        let text = table(&Status {
            job_progress: 0.4567,
            job_seconds_left: Some(600.0),
            waiting: Some(reason.clone()),
            problems: vec![reason],
            sweep: Some(SweepStatus { produced_bytes: 4 << 30, network_bytes: 1 << 30, ..SweepStatus::default() }),
            workers: vec![WorkerStatus { held_bytes: Some(3 << 20), ..WorkerStatus::default() }],
            ..Status::default()
        });
        let shown =
            ["45.6% of the job done, 10.0 min left", "WAITING: worker  [2J", "1.0 GiB sent", "Holds", "3.0 MiB"];
        assert!(
            shown.iter().all(|phrase| text.contains(phrase)) && !text.contains("Problem") && !text.contains('\u{202e}'),
            "{text}"
        );
    }
}
