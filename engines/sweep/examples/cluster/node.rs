//! A simulated worker: its cores, disk and link, and the units that it has in hand.

use std::collections::VecDeque;

use fifteen_shared::Unit;
use fifteen_shared::exchange::{LeasedUnit, Report};
use fifteen_sweep::cluster::{PAYLOAD_SHARE, TRANSFER_SECONDS_PER_BYTE};

#[derive(Debug, Clone, Copy)]
pub struct Hardware {
    pub threads: usize,
    pub slowness: f64,
    /// In bytes a second: the link's in each direction, and the disk's for reading and writing together.
    pub network: f64,
    pub disk: f64,
}

/// Something that serves one request at a time, and when it is next free.
#[derive(Default)]
struct Device(f64);

impl Device {
    fn serve(&mut self, now: f64, seconds: f64) -> f64 {
        self.0 = self.0.max(now) + seconds;
        self.0
    }
}

pub struct Leased {
    pub lease: u64,
    pub unit: Unit,
    /// The node that holds each of its sources, in the order of reading.
    pub sources: Vec<usize>,
}

/// As in the real sweep, a unit reads, builds and writes at once, a file at a time in each.
pub struct Running {
    pub leased: Leased,
    pub started: f64,
    /// The files that each of the three stages has finished, and whether it is at one now.
    pub done: [usize; 3],
    pub is_busy: [bool; 3],
}

pub struct Node {
    pub hardware: Hardware,
    cores: Device,
    disk: Device,
    link_in: Device,
    link_out: Device,
    pub queue: VecDeque<Leased>,
    pub running: Vec<Option<Running>>,
    pub low_water: usize,
    pub report: Report,
    /// When it will next report; `None` while a call is out.
    pub due: Option<f64>,
}

impl Node {
    pub fn new(hardware: Hardware, units_at_once: usize) -> Self {
        let [cores, disk, link_in, link_out] = <[Device; 4]>::default();
        let (queue, running) = (VecDeque::new(), (0..units_at_once).map(|_| None).collect());
        let (low_water, report) = (units_at_once, Report::default());
        Self { hardware, cores, disk, link_in, link_out, queue, running, low_water, report, due: Some(0.0) }
    }

    pub fn leased(&self) -> Vec<LeasedUnit> {
        let started = self.running.iter().flatten().map(|running| (&running.leased, true));
        let all = started.chain(self.queue.iter().map(|leased| (leased, false)));
        all.map(|(&Leased { lease, unit, .. }, started)| LeasedUnit { lease, unit, started }).collect()
    }

    /// Each of these returns the time at which it is done.
    pub fn compute(&mut self, now: f64, seconds: f64) -> f64 {
        self.cores.serve(now, seconds * self.hardware.slowness / self.hardware.threads as f64)
    }

    pub fn use_disk(&mut self, now: f64, bytes: f64) -> f64 {
        self.disk.serve(now, bytes / self.hardware.disk)
    }

    pub fn transfer(&mut self, now: f64, bytes: f64, is_sending: bool) -> f64 {
        let link = if is_sending { &mut self.link_out } else { &mut self.link_in };
        let carried = link.serve(now, bytes / (self.hardware.network * PAYLOAD_SHARE));
        carried.max(self.compute(now, bytes * TRANSFER_SECONDS_PER_BYTE))
    }
}
