//! A machine with a scratch folder, and the worker process that may be running on it.

use std::collections::HashMap;

use fifteen_shared::exchange::{Mark, Reply, Report};
use fifteen_shared::holding::{Peer, StorageReport};
use fifteen_shared::{FileName, Task, Unit};

use super::chain::source_names;
use crate::toy::Player;

/// The files of a folder or a store, each with whether it is sound.
pub type Files = HashMap<FileName, bool>;

#[derive(Clone, Default)]
pub struct Folder {
    pub id: u64,
    pub files: Files,
    pub mark: Mark,
}

pub struct Machine {
    pub folder: Folder,
    pub threads: u32,
    pub process: Option<Process>,
}

pub struct Process {
    pub player: Player,
    pub tasks: HashMap<Unit, Task>,
    /// The machine that each file is to be fetched from.
    pub whereabouts: HashMap<FileName, usize>,
    pub storage: StorageReport,
    pub to_adopt: Vec<FileName>,
    sends_inventory: bool,
}

impl Process {
    pub fn new(player: Player) -> Self {
        let (tasks, whereabouts, storage, to_adopt) = Default::default();
        Self { player, tasks, whereabouts, storage, to_adopt, sends_inventory: true }
    }

    /// The next report of a process on this machine, which has a folder if the workers hold the levels.
    pub fn report(&mut self, machine: usize, folder: Option<&Folder>, leaving: bool) -> Report {
        if leaving {
            self.player.report.leased.clear();
        }
        let report = self.player.next_report(!leaving && self.player.report.leased.len() < 2);
        let storage = folder.map(|folder| {
            let peer = Peer { url: machine.to_string(), ..Peer::default() };
            let inventory = self.sends_inventory.then(|| (peer, folder.files.keys().copied().collect()));
            let (id, folder) = (folder.id, "/scratch".to_owned());
            StorageReport { id, folder, lasts: true, limit: 1 << 30, free: 1 << 30, inventory, ..self.storage.clone() }
        });
        let mark = report.mark.max(folder.map(|folder| folder.mark).unwrap_or_default());
        Report { leaving, storage, mark, ..report }
    }

    pub fn hear(&mut self, reply: &Reply, folder: &mut Folder) {
        let orders = &reply.orders;
        self.player.hear(reply);
        self.player.report.mark = self.player.report.mark.max(reply.mark);
        folder.mark = folder.mark.max(reply.mark);
        orders.remove.iter().for_each(|name| _ = folder.files.remove(name));
        for task in reply.lease.iter().flat_map(|lease| &lease.tasks) {
            source_names(task).for_each(|name| _ = self.whereabouts.remove(&name));
            self.tasks.insert(task.unit, task.clone());
        }
        for (peer, names) in &orders.whereabouts {
            self.whereabouts.extend(names.iter().map(|&name| (name, peer.url.parse().unwrap())));
        }
        let damaged = orders.inspect.iter().filter(|name| folder.files.get(name) == Some(&false)).copied().collect();
        let (obeyed, draining) = (self.player.report.sequence, self.storage.draining);
        self.storage = StorageReport { obeyed, draining, damaged, ..StorageReport::default() };
        self.sends_inventory = orders.wants_inventory || orders.inspect.iter().any(|it| !folder.files.contains_key(it));
        self.to_adopt = orders.adopt.clone();
    }
}
