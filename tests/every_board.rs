//! Every command, on every board of up to nine cells, in every metric and from every blank cell, against the plain
//! search. The fixed tokens, depth limits, positions and cosets are drawn from a seed, which `EVERY_BOARD_SEED` changes.

mod common;

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::{env, fs, thread};

use common::background::Served;
use common::{Run, Sandbox};
use fastrand::Rng;
use fifteen_notation::position::Letters;
use fifteen_shared::{Board, Metric, Position, Puzzle};
use serde_json::{Value, json};

/// More than the cores, since the commands often wait for the disk.
const CASES_AT_ONCE: usize = 4;

#[test]
fn every_command_agrees_with_the_plain_search() {
    let mut rng = Rng::with_seed(env::var("EVERY_BOARD_SEED").map_or(15, |seed| seed.parse().unwrap()));
    let mut cases = Vec::new();
    for board in Board::all().filter(|board| board.cells() <= 9) {
        for metric in Metric::ALL {
            // A store syncs hundreds of files for each depth, so only one blank cell gets one.
            let on_disk = rng.u8(board.all_cells());
            for blank in board.all_cells() {
                cases.push((Puzzle::new(board, blank.into()).unwrap(), metric, rng.fork(), blank == on_disk));
            }
        }
    }
    assert_eq!(cases.len(), 3 * (4 + 2 * 6 + 2 * 8 + 9));

    let cases = Mutex::new(cases);
    let next = || cases.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..CASES_AT_ONCE {
            scope.spawn(|| {
                while let Some((puzzle, metric, rng, on_disk)) = next() {
                    Case::new(puzzle, metric, rng).check(on_disk);
                }
            });
        }
    });
}

struct Case {
    puzzle: Puzzle,
    metric: Metric,
    rng: Rng,
    /// The positions at each depth.
    levels: Vec<Vec<Position>>,
    sandbox: Sandbox,
}

/// A job's arguments, and the counts that the `bfs` engine gives for it.
struct Count {
    job: String,
    counts: Value,
}

impl Case {
    fn new(puzzle: Puzzle, metric: Metric, rng: Rng) -> Self {
        Self { puzzle, metric, rng, levels: fifteen_cosets::levels(puzzle, metric).collect(), sandbox: Sandbox::new() }
    }

    fn check(mut self, on_disk: bool) {
        let (whole, cut) = (self.plain_count(false), self.plain_count(true));
        for count in [&whole, &cut] {
            self.assert_counts(count, "--engine scatter");
        }
        self.assert_counts(&cut, "--engine sweep");
        self.antipodes(&whole);
        self.shards(&cut);
        self.served(&cut, "");
        self.verify();
        self.solve();
        self.coset();
        self.estimate(&cut, "--engine scatter");
        self.estimate(&cut, "--engine sweep");
        if on_disk {
            self.estimate(&cut, "--store store");
            self.assert_counts(&cut, "--store store");
            self.served(&cut, "--store shared");
        }
    }

    fn arguments(&self) -> String {
        format!("--board {} --blank {} --metric {}", self.puzzle.board(), self.puzzle.blank(), self.metric)
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> Run {
        let run = self.sandbox.run(arguments);
        assert_eq!(run.code, Some(0), "fifteen {arguments}: {run:#?}");
        run
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --format json")).stdout).unwrap()
    }

    fn sizes(&self) -> Vec<u64> {
        self.levels.iter().map(|level| level.len() as u64).collect()
    }

    /// The blank, and any tiles that leave two free.
    fn draw_fixed(&mut self, most_tiles: usize) -> Vec<u8> {
        let cells = self.puzzle.board().cells();
        let tiles = self.rng.usize(..=most_tiles.min(cells - 3));
        [vec![0], self.rng.choose_multiple(1..cells as u8, tiles)].concat()
    }

    fn draw_position(&mut self) -> (usize, Position) {
        let depth = self.rng.usize(..self.levels.len());
        (depth, *self.rng.choice(&self.levels[depth]).unwrap())
    }

    /// The whole puzzle with the default fixed tokens; or one that is cut at a drawn depth, with drawn tokens.
    fn plain_count(&mut self, is_cut: bool) -> Count {
        let (mut job, mut sizes) = (self.arguments(), self.sizes());
        if is_cut {
            let depth = self.rng.usize(..sizes.len());
            job += &format!(" --depth {depth} --fixed {}", listed(&self.draw_fixed(2)));
            sizes.truncate(depth + 1);
        }
        let report = self.json(&format!("count {job} --engine bfs"));
        assert_eq!(column(&report, "positions"), sizes, "{job}");
        Count { job, counts: report["counts"].clone() }
    }

    #[track_caller]
    fn assert_counts(&self, Count { job, counts }: &Count, options: &str) {
        assert_eq!(&self.json(&format!("count {job} {options}"))["counts"], counts, "{job} {options}");
    }

    fn antipodes(&mut self, whole: &Count) {
        let from = self.levels.len() - self.rng.usize(1..=2);
        let hmm_tables = if self.metric == Metric::Mtm { "--hmm-tables hmm" } else { "" };
        self.assert_counts(whole, &format!("--antipodes deepest.txt --from-depth {from} {hmm_tables}"));
        let text = fs::read_to_string(self.sandbox.path("deepest.txt")).unwrap();
        let mut lines = text.lines().map(str::to_owned);
        for (depth, level) in self.levels.iter().enumerate().skip(from).rev() {
            assert_eq!(lines.next(), Some(format!("# depth {depth}")));
            assert_eq!(lines.by_ref().take(level.len()).collect::<BTreeSet<_>>(), written(level), "{}", whole.job);
        }
        assert_eq!(lines.next(), None, "{}", whole.job);

        if self.metric == Metric::Mtm {
            let tables: Vec<_> = fs::read_dir(self.sandbox.path("hmm")).unwrap().map(Result::unwrap).collect();
            assert!(!tables.is_empty());
            for table in tables {
                let text = fs::read_to_string(table.path()).unwrap();
                let job = text.lines().find_map(|line| line.strip_prefix("# job: ")).unwrap();
                let plain = self.run(&format!("count {} --format tsv", job.replace("sweep", "bfs")));
                assert_eq!(Run { stdout: text, code: None, stderr: String::new() }.data(), plain.data());
            }
        }
    }

    fn shards(&mut self, Count { job, counts }: &Count) {
        let shards = self.rng.u32(2..=3);
        let mut files = String::new();
        for shard in 0..shards {
            self.run(&format!("count {job} --shard {shard}/{shards} --state {shard}.db"));
            files += &format!(" {shard}.db");
        }
        assert_eq!(&self.json(&format!("merge {files}"))["counts"], counts, "{job} in {shards} shards");
    }

    fn served(&self, Count { job, counts }: &Count, store: &str) {
        let ledger = if store.is_empty() { "scatter.db" } else { "sweep.db" };
        let mut served = Served::start(&self.sandbox, &format!("{job} {store} --state {ledger} --format json"));
        served.work(store);
        self.run("status --address-file address --watch --interval 100ms"); // Until the snapshot is of the end.
        assert_eq!(&self.json("status --address-file address")["counts"], counts, "{job} {store}, status");
        // Only a signal stops this server in good order.
        #[cfg(unix)]
        {
            let report: Value = serde_json::from_str(&served.stop().succeeded().stdout).unwrap();
            assert_eq!(&report["counts"], counts, "{job} {store}, served");
        }
    }

    fn verify(&mut self) {
        let (job, mut sizes) = (self.arguments(), self.sizes());
        let b_file = |sizes: &[u64]| -> String {
            sizes.iter().enumerate().map(|(depth, size)| format!("{depth} {size}\n")).collect()
        };
        self.sandbox.write("counted.tsv", self.run(&format!("count {job} --format tsv")).stdout);
        self.sandbox.write("plain.txt", b_file(&sizes));
        let verify = format!("verify plain.txt {job} --against counted.tsv");
        assert_eq!(self.json(&verify)["agrees"], true, "{job}");

        let depth = self.rng.usize(1..sizes.len());
        sizes[depth] += 1;
        self.sandbox.write("plain.txt", b_file(&sizes));
        self.sandbox.run(&verify).failed(1, &[&format!("depth {depth}")]);
    }

    fn solve(&mut self) {
        let mut chosen: Vec<_> = (0..20).map(|_| self.draw_position()).collect();
        chosen.extend([0, self.levels.len() - 1].map(|depth| (depth, self.levels[depth][0])));
        self.sandbox.write("chosen.txt", chosen.iter().map(|(_, start)| format!("{start}\n")).collect::<String>());
        let report = self.json(&format!("solve --file chosen.txt {}", self.arguments()));
        let solutions = report["solutions"].as_array().unwrap();
        assert_eq!(solutions.len(), chosen.len());
        for ((depth, start), solution) in chosen.into_iter().zip(solutions) {
            let moves = Letters::Tile.read(solution["moves"].as_str().unwrap()).unwrap();
            let cost: u32 = moves.iter().map(|&slide| self.metric.cost(slide)).sum();
            let end = moves.into_iter().try_fold(start, Position::after);
            let (found, expected) =
                ((&solution["length"], cost, end), (&json!(depth), depth as u32, Some(self.puzzle.goal())));
            assert_eq!(found, expected, "{start} with {}", self.arguments());
        }
    }

    fn coset(&mut self) {
        let (job, fixed, (_, member)) = (self.arguments(), self.draw_fixed(usize::MAX), self.draw_position());
        let cells = member.cells();
        let places: Vec<(u8, u8)> = fixed.iter().map(|&token| (cells[usize::from(token)], token)).collect();
        let belongs = |position: &&Position| places.iter().all(|&(cell, token)| position.token_on(cell) == token);
        let mut levels: Vec<Vec<Position>> =
            self.levels.iter().map(|level| level.iter().filter(belongs).copied().collect()).collect();
        while levels.pop_if(|level| level.is_empty()).is_some() {}
        let sizes: Vec<u64> = levels.iter().map(|level| level.len() as u64).collect();

        let cell = |token: &u8| if fixed.contains(token) { token.to_string() } else { "*".to_owned() };
        let pattern = member.tokens().iter().map(cell).collect::<Vec<_>>().join(",");
        let report = self.json(&format!("coset {pattern} {job} --deepest"));
        assert_eq!(column(&report, "positions"), sizes, "{pattern} {job}");
        let deepest: BTreeSet<String> = serde_json::from_value(report["deepest"].clone()).unwrap();
        assert_eq!(deepest, written(levels.last().unwrap()), "{pattern} {job}");

        let by_index = |index: &Value, options: &str| {
            column(
                &self.json(&format!("coset --index {index} --fixed {} {job} {options}", listed(&fixed))),
                "positions",
            )
        };
        let depth = sizes.len() / 2;
        assert_eq!(by_index(&report["index"], &format!("--depth {depth}")), sizes[..=depth], "{pattern} {job}");

        let sample = self.json(&format!("coset --sample 2 --seed {depth} --fixed {} {job}", listed(&fixed)));
        let mut left = column(&sample, "sampled");
        for index in sample["indices"].as_array().unwrap() {
            by_index(index, "").iter().enumerate().for_each(|(depth, size)| left[depth] -= size);
        }
        assert!(left.iter().all(|&size| size == 0), "the sample is not the sum of its cosets: {job} {sample}");
    }

    fn estimate(&self, Count { job, .. }: &Count, engine: &str) {
        let estimate = self.json(&format!("count {job} {engine} --estimate"));
        // A figure that is not finite is printed as null.
        let is_sane = estimate.as_object().unwrap().values().all(|figure| !figure.is_null())
            && (0.0..3600.0).contains(&estimate["seconds"].as_f64().unwrap())
            && (1..1 << 32).contains(&estimate["memory_bytes"].as_u64().unwrap());
        assert!(is_sane, "{job} {engine}: {estimate}");
    }
}

fn column(report: &Value, name: &str) -> Vec<u64> {
    report["counts"].as_array().unwrap().iter().map(|row| row[name].as_u64().unwrap()).collect()
}

fn listed(tokens: &[u8]) -> String {
    tokens.iter().map(u8::to_string).collect::<Vec<_>>().join(",")
}

fn written(positions: &[Position]) -> BTreeSet<String> {
    positions.iter().map(Position::to_string).collect()
}
