//! Choosing the table's radius from the depth and the memory.

use fifteen_cosets::Growth;
use fifteen_machine::{Error, Need, Resources, deepest_fitting, host};
use fifteen_shared::{ByteSize, Job, MAX_DEPTH, Metric, lehmer};

use super::bitmap::BITMAP_BYTES;
use super::graph::{Graph, Word};
use super::roles::Roles;
use super::runs::BYTES_PER_WORD;
use super::stages::reach;
use super::table::{Extents, HEADER_WORDS, MOST_TABLE_BYTES};

/// The version of the table's layout, which is part of its name.
const TABLE_VERSION: u32 = 1;

/// The radius of a table that holds every node.
const WHOLE: u32 = MAX_DEPTH;

// Seconds on one core. They only rank radii against each other, so their ratios are what matters.
const TO_BUILD_A_BYTE: f64 = 5e-9;
const TO_LOAD_A_BYTE: f64 = 0.2e-9;
const TO_MARK_AN_ENTRY: f64 = 0.9e-9;
const TO_LOOK_UP_A_LIST: f64 = 12e-9;
const TO_LIST_A_WORD: f64 = 400e-9;

/// What listing a word needs for a while: its node, its neighbours, and its place in the set of those seen.
const LISTING_BYTES_PER_WORD: f64 = 160.0;

/// The costs that depend on the device that solves the batches.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Costs {
    pub to_mark_an_entry: f64,
    pub to_look_up_a_list: f64,
    pub to_hand_over_a_byte: f64,
}

impl Costs {
    pub const CPU: Self =
        Self { to_mark_an_entry: TO_MARK_AN_ENTRY, to_look_up_a_list: TO_LOOK_UP_A_LIST, to_hand_over_a_byte: 0.0 };
}

/// What one radius would take.
#[derive(Debug, Clone)]
pub(crate) struct Sizing {
    pub radius: u32,
    pub name: String,
    pub table_bytes: u64,
    /// The engine's memory beside the table, with the cache's other tables if they are in memory.
    pub other_bytes: u64,
    /// Whether 32 bits can number the table's lines, and the words of all cells.
    is_addressable: bool,
    seconds: f64,
}

impl Sizing {
    pub fn bytes(&self) -> u64 {
        self.table_bytes.saturating_add(self.other_bytes)
    }
}

pub(crate) struct Sizer<'a> {
    job: &'a Job,
    roles: Roles,
    graph: Graph,
    resources: &'a Resources,
    nodes: Growth,
    /// The share of the batches that the mirror leaves to solve.
    share: f64,
    costs: Costs,
}

impl<'a> Sizer<'a> {
    pub fn new(job: &'a Job, resources: &'a Resources) -> Self {
        let roles = Roles::new(job);
        let graph = Graph::new(&roles, job.metric());
        let layers = graph.layers_from(graph.nodes_at(job.puzzle().blank())).map(|layer| layer.len());
        let nodes = Growth::new(layers, graph.nodes(), job.metric());
        let share = if job.numbering().mirror().is_some() { 0.5 } else { 1.0 };
        Self { job, roles, graph, resources, nodes, share, costs: Costs::CPU }
    }

    pub fn at(self, costs: Costs) -> Self {
        Self { costs, ..self }
    }

    /// The radii that fit the memory, fastest first.
    pub fn choices(&self) -> Result<Vec<Sizing>, Error> {
        let mut choices = self.sizings(reach(self.job));
        choices.retain(|sizing| sizing.is_addressable);
        let least = choices.iter().map(Sizing::bytes).min();
        choices.retain(|sizing| self.fits(sizing));
        choices.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        if choices.is_empty() { Err(self.refusal(least)) } else { Ok(choices) }
    }

    fn fits(&self, sizing: &Sizing) -> bool {
        sizing.is_addressable && sizing.bytes() <= self.resources.engine_memory()
    }

    fn sizings(&self, reach: Option<u32>) -> Vec<Sizing> {
        let Some(reach) = reach else { return vec![self.sizing(WHOLE, WHOLE)] };
        let last_layer = self.nodes.last_level();
        let radius = |radius| if radius > last_layer { WHOLE } else { radius };
        (1..=reach.clamp(1, last_layer + 1)).map(|wanted| self.sizing(radius(wanted), reach)).collect()
    }

    pub fn sizing(&self, radius: u32, reach: u32) -> Sizing {
        let (board, threads) = (self.job.board(), self.resources.threads as f64);
        let layer_bytes = |layer| self.layer_bytes(layer, if layer == radius { self.graph.doors() } else { 1 });
        let layers = 0..=radius.min(self.nodes.last_level());
        let table_bytes = (4 * HEADER_WORDS) as f64
            + layers.clone().map(layer_bytes).map(|(index, entries)| index + entries).sum::<f64>();
        // A draft holds its directory, its tails and a bit for each entry that it considers.
        let draft_bytes =
            layers.map(layer_bytes).map(|(index, entries)| 1.5 * index + entries / 10.0).fold(0.0, f64::max);

        // Words grow as the layers do, but a single-tile word may start from a cell with more
        // neighbours, and may have a twin.
        let words_to_nodes = match self.job.metric() {
            Metric::Stm => 2.0,
            Metric::Mtm => 1.0,
            Metric::Hmm => 0.6,
        };
        let words = words_to_nodes * self.nodes.within(reach.saturating_sub(radius));
        let cells = board.cells() as f64;
        let word_bytes = words
            * (cells * size_of::<Word>() as f64
                + threads * BYTES_PER_WORD as f64
                + threads.min(cells) * LISTING_BYTES_PER_WORD);

        // Each node of the last layer meets the words that leave by all its doors but one.
        let (starts, useful) =
            if self.graph.has_classes() { (self.graph.doors() as f64 / 2.0, 0.75) } else { (0.5, 0.65) };
        let marks = self.share * self.nodes.at(radius) * words * starts * useful;
        let batches =
            self.share * lehmer::arrangements(board.cells(), 1 + self.roles.head.len() + self.roles.tail.len()) as f64;
        let name = self.name(radius);
        let cached = self.resources.cache.size_of(&name);
        let table_seconds = table_bytes * if cached.is_some() { TO_LOAD_A_BYTE } else { TO_BUILD_A_BYTE };
        let idle_bytes = self.resources.cache.idle_memory(&[&name]) as f64;
        let held_bytes = cached.unwrap_or(0).max(table_bytes as u64);
        Sizing {
            radius,
            name,
            table_bytes: held_bytes,
            other_bytes: (threads * 1.1 * BITMAP_BYTES as f64 + draft_bytes.max(word_bytes) + idle_bytes) as u64,
            // The words are only forecast, so they get half of their range.
            is_addressable: held_bytes <= MOST_TABLE_BYTES && words * cells <= f64::from(u32::MAX / 2),
            seconds: table_seconds
                + table_bytes * self.costs.to_hand_over_a_byte
                + marks * self.costs.to_mark_an_entry
                + words * (batches * self.costs.to_look_up_a_list + cells * TO_LIST_A_WORD),
        }
    }

    /// The bytes of a layer's index and directories, and of its entries.
    fn layer_bytes(&self, layer: u32, doors: usize) -> (f64, f64) {
        let board = self.job.board();
        let stored_share = if self.roles.mirror.is_some() { 0.5 } else { 1.0 };
        let entries = stored_share * self.nodes.at(layer);
        let extents = Extents::new(&self.roles, doors);
        let sections = if self.graph.has_classes() {
            self.graph.sections() as f64
        } else {
            stored_share * board.cells().div_ceil(2) as f64
        };
        let all_shelves = sections * lehmer::arrangements(board.cells() - 1, self.roles.head.len()) as f64;
        // Near the goal few heads are reached; this bounds their number on the boards where it matters.
        let shelves = all_shelves.min(entries).min(4.0 * entries.powf(0.6));
        (
            4.0 * ((self.graph.sections() * extents.heads) as f64 + shelves * (extents.directory_words() + 16) as f64),
            4.0 * entries,
        )
    }

    fn name(&self, radius: u32) -> String {
        let Roles { puzzle, head, tail, stored, mirror } = &self.roles;
        let tiles: String = head.iter().chain(tail).chain(stored).map(|tile| format!("{tile:x}")).collect();
        format!(
            "scatter{TABLE_VERSION}-{}-{}-blank{}-{}{}{tiles}-{}",
            puzzle.board(),
            if self.graph.has_classes() { "mtm" } else { "stm" },
            puzzle.blank(),
            head.len() + tail.len(),
            if mirror.is_some() { 'm' } else { 'p' },
            if radius == WHOLE { "whole".to_owned() } else { format!("radius{radius}") }
        )
    }

    /// `least` is the memory that would do, if any would.
    pub fn refusal(&self, least: Option<u64>) -> Error {
        let job = self.job;
        let sizings = |depth| self.sizings(reach(&job.with_depth(depth)));
        let fits = |depth| sizings(Some(depth)).iter().any(|sizing| self.fits(sizing));
        let deepest = deepest_fitting(job.depth().unwrap_or(MAX_DEPTH), fits);
        let need = job.depth().map_or(Need::WholeTable(job.board()), Need::ScatterTo);
        // Where this machine could never hold the job, its memory is the plainer reason.
        let unbounded = || sizings(job.depth()).iter().map(Sizing::bytes).min();
        match least.or_else(|| unbounded().filter(|&bytes| bytes > host::memory_limit().max(self.resources.memory))) {
            Some(least) => self.resources.too_little_for_tables(need, least, deepest),
            None => Error::Unaddressable { most: ByteSize(MOST_TABLE_BYTES), deepest },
        }
    }
}
