//! A ledger's side of levels that the workers hold: it takes their reports, and acts on files that are lost.

use std::time::Duration;

use fifteen_shared::exchange::{Lease, Report};
use fifteen_shared::holding::{Orders, Peer, StorageReport};
use fifteen_shared::text::grouped;
use fifteen_shared::{ByteSize, FileName};

use crate::clock::Time;
use crate::database::Change;
use crate::error::{Error, Refusal};
use crate::ledger::Ledger;
use crate::levels::held::{Copies, Held, Newcomer};
use crate::levels::recorded::has_later_round;
use crate::levels::{Files, Inventory, Keep, Levels, Mode};
use crate::roster::WorkerId;

/// No URL, certificate or path that a sound worker gives is longer than this.
const MAX_TEXT_BYTES: usize = 4096;

/// How the workers are to hold a sweep's levels.
#[derive(Debug, Clone, Default)]
pub struct HeldRules {
    /// The forecast of the most bytes that are held during each round.
    pub peaks: Vec<u64>,
    pub keep: Keep,
    /// How long a missing worker's files are waited for. `None` waits without limit.
    pub timeout: Option<Duration>,
    /// A store to copy a whole level to, and how often.
    pub copies: Option<(Inventory, Duration)>,
}

impl Ledger {
    /// Has the workers hold a sweep's levels.
    pub fn hold_levels(
        &mut self,
        HeldRules { peaks, keep, timeout, copies }: HeldRules,
        now: Time,
    ) -> Result<(), Error> {
        if !self.was_held() && self.has_begun() {
            return Err(Error::HasStore);
        }
        if copies.as_ref().is_some_and(|(inventory, _)| inventory.mark > self.mark()) {
            return Err(Error::NotNewest);
        }
        let traffic = self.database.as_ref().and_then(|database| database.held_traffic).unwrap_or_default();
        let listed = self.database.as_mut().and_then(|database| database.holders.take());
        let mut files = Files::new(keep);
        (files.traffic.network_bytes, files.traffic.produced_bytes) = traffic;
        let copies = copies.map(|(inventory, interval)| {
            files.catalog.copied.extend(inventory.files);
            Copies::new(interval, now)
        });
        files.update_for_round(&self.book);
        let is_listed = listed.is_some();
        let mut held = Held::new(listed.unwrap_or_default(), peaks, timeout, copies);
        if !is_listed && !self.is_complete() {
            held.presume_holders(&files, &self.book);
        }
        self.levels = Some(Levels::new(files, Mode::Held(held.into())));
        self.write(|| Change::HeldTraffic(Some(traffic)));
        self.check_sources(None);
        self.review_holders(now);
        Ok(())
    }

    pub fn workers_hold_levels(&self) -> bool {
        self.held().is_some()
    }

    /// Whether the workers also copy levels to a store.
    pub fn copies_levels(&self) -> bool {
        self.held().is_some_and(|held| held.copies.is_some())
    }

    /// Whether the ledger's file is that of a sweep whose levels the workers hold.
    pub fn was_held(&self) -> bool {
        self.database.as_ref().is_some_and(|database| database.held_traffic.is_some())
    }

    /// Whether any worker holds files, or may.
    pub fn has_holders(&self) -> bool {
        self.held().is_some_and(|held| !held.holders.all.is_empty())
    }

    /// Whether the job needs files from a holder that is out of touch.
    pub fn awaits_holders(&self) -> bool {
        self.held().is_some_and(Held::is_missing_anybody)
    }

    /// Whether the workers may leave: the job is complete, and nothing more is wanted of the levels that they hold.
    pub(crate) fn is_over(&self) -> bool {
        self.is_complete() && self.held().is_none_or(|held| held.is_released)
    }

    /// Says whether the workers of a complete job may delete its levels. Once they may, they are not waited for again.
    pub fn release_holders(&mut self, is_released: bool) {
        let Some((held, files)) = self.levels.as_mut().and_then(Levels::held_mut) else { return };
        if is_released != std::mem::replace(&mut held.is_released, is_released) {
            files.wanted = None;
            held.holders.changed.extend(held.holders.all.keys());
        }
    }

    /// Where to fetch each file that the workers hold.
    pub fn whereabouts(&self) -> Vec<(Peer, Vec<FileName>)> {
        let Some((levels, held)) = self.levels.as_ref().zip(self.held()) else { return Vec::new() };
        held.whereabouts(&levels.files, None, held.holders.files.keys().copied())
    }

    /// Acts on a held file that the reader of the antipodes could not get. `unfetched` is the error, if the file's
    /// holder did not send it. The job then waits for the file, or goes back for it, or has an obstacle.
    pub fn miss_antipodes(&mut self, name: FileName, unfetched: Option<&str>, now: Time) {
        let Some((held, files)) = self.levels.as_mut().and_then(Levels::held_mut) else { return };
        files.wanted = Some(name);
        // A file that no holder serves was looked for in the store of copies.
        if unfetched.is_none() && held.holders.server_of(&name).is_none() {
            files.catalog.copied.remove(&name);
        }
        held.suspect(name, None, unfetched, now);
        self.check_sources(None);
        self.review_holders(now);
    }

    /// Gives a holder's files up on the operator's word, and says whether the worker is a holder.
    pub fn give_up_holder(&mut self, worker: u32, now: Time) -> bool {
        let is_holder = self.held().is_some_and(|held| held.holders.all.contains_key(&WorkerId(worker)));
        self.give_up(is_holder.then_some(WorkerId(worker)));
        self.review_holders(now);
        is_holder
    }

    fn give_up(&mut self, workers: impl IntoIterator<Item = WorkerId>) {
        let Some((held, files)) = self.levels.as_mut().and_then(Levels::held_mut) else { return };
        let mut cause = None;
        for worker in workers {
            let (bytes, worker) = (ByteSize(held.give_up(files, worker)), &self.book.roster[worker]);
            let what = if bytes.0 > 0 { bytes.to_string() } else { "files".to_owned() };
            cause = Some(format!("the {what} that {worker} held are lost"));
        }
        if cause.is_some() {
            self.check_sources(cause.as_deref());
        }
    }

    /// Applies the timeout, and brings what the job waits for up to date.
    pub(crate) fn review_holders(&mut self, now: Time) {
        let heard_since = self.leases.heard_since(self.book.settings.lease_timeout, now);
        let Some((held, _)) = self.levels.as_mut().filter(|it| it.halted.is_none()).and_then(Levels::held_mut) else {
            return;
        };
        held.holders.heard_since = heard_since;
        let (mut overdue, unreached) = (held.overdue(), held.overdue_route());
        if let Some((worker, url, reason)) = unreached {
            self.turn_away(worker, Refusal::Unreached { url, reason: format!("{reason:?}") });
            overdue.push(worker);
        }
        self.give_up(overdue);
        if let Some((held, files)) = self.levels.as_mut().and_then(Levels::held_mut) {
            held.review(files, &self.book, now);
        }
    }

    /// Takes what a report says of its worker's files. That comes before its results are looked at.
    pub(crate) fn take_storage(&mut self, worker: WorkerId, report: &mut Report, now: Time) -> Result<(), Refusal> {
        let heard_since = self.leases.heard_since(self.book.settings.lease_timeout, now);
        let Some((held, _)) = self.levels.as_mut().and_then(Levels::held_mut) else { return Ok(()) };
        let Some(mut storage) = report.storage.take() else {
            return Err(Refusal::TurnedAway("the workers hold this job's levels, and it reports none".to_owned()));
        };
        let peer_bytes = storage.inventory.as_ref().map_or(0, |(peer, _)| peer.url.len() + peer.certificate.len());
        if peer_bytes.max(storage.folder.len()) > MAX_TEXT_BYTES {
            return Err(Refusal::TooLarge);
        }
        if held.holders.sequences.get(&worker).is_some_and(|&latest| report.sequence <= latest) {
            return Ok(());
        }
        held.note_heard(heard_since, now);
        if storage.inventory.as_ref().is_some_and(|(_, names)| has_later_round(&self.book, names)) {
            return Err(self.halt_as_older_copy());
        }
        self.replace_predecessors(worker, &storage)?;
        let inventory = storage.inventory.take();
        let has_inventory = inventory.is_some();
        let mut cause = inventory.map(|it| self.take_inventory(worker, &storage, it)).transpose()?.flatten();

        let Some((held, files)) = self.levels.as_mut().and_then(Levels::held_mut) else { return Ok(()) };
        held.take_report(files, worker, report, &storage, now);
        if let [name, others @ ..] = &held.take_damage(files, worker, &storage.damaged)[..] {
            let others = if others.is_empty() { String::new() } else { format!(" (like {} more)", others.len()) };
            let copy = if files.catalog.has(name) { ", so its copy in the store is read" } else { "" };
            cause = Some(format!("{name}{others} is damaged on {}{copy}", self.book.roster[worker]));
        }
        if has_inventory || cause.is_some() {
            cause.iter().for_each(|cause| self.note(cause.clone()));
            self.check_sources(None);
            self.review_holders(now);
        }
        let holder = self.held().and_then(|held| held.holders.all.get(&worker));
        if holder.is_some_and(|holder| holder.spoils_files() && holder.bytes == 0) {
            return Err(self.turn_away(worker, Refusal::TurnedAway("its disk or memory keeps spoiling files".into())));
        }
        Ok(())
    }

    /// Takes a worker's list of its files, and says what its folder has lost, if anything.
    fn take_inventory(
        &mut self,
        worker: WorkerId,
        storage: &StorageReport,
        (peer, names): (Peer, Vec<FileName>),
    ) -> Result<Option<String>, Refusal> {
        for (local, url) in self.held().map(|held| held.stranded_on_loopback(worker, &peer)).unwrap_or_default() {
            let refusal = self.turn_away(local, Refusal::Unreached { url, reason: "it is on loopback".to_owned() });
            if local == worker {
                return Err(refusal);
            }
        }
        let Some((held, files)) = self.levels.as_mut().and_then(Levels::held_mut) else { return Ok(None) };
        let lost = held.take_inventory(files, &self.book, worker, (peer, names));
        let (folder, worker) = (&storage.folder, &self.book.roster[worker]);
        Ok((lost > 0).then(|| match (grouped(lost as u64), storage.lasts) {
            (lost, true) => {
                format!("the scratch folder {folder:?} of {worker} has been emptied of {lost} of its files")
            }
            (lost, false) => format!("{worker} has come back without {lost} files that were in its memory"),
        }))
    }

    /// Has a worker that is not serving yet take the place of those who had its folder before it. A worker with a copy
    /// of a folder that is in use is refused.
    fn replace_predecessors(&mut self, worker: WorkerId, storage: &StorageReport) -> Result<(), Refusal> {
        let replaced = || Refusal::TurnedAway("another worker has its scratch folder".to_owned());
        while let Some((held, _)) = self.levels.as_mut().and_then(Levels::held_mut)
            && held.holders.all.get(&worker).is_none_or(|holder| holder.is_absent())
        {
            match held.classify(&self.book, worker, storage) {
                Newcomer::Unrelated => break,
                Newcomer::Succeeds(other) => {
                    held.succeed(other, worker);
                    self.leases.dismiss(other, &mut self.book);
                    self.leases.turned_away.insert(other, replaced());
                }
                Newcomer::Outdated => {
                    self.leases.dismiss(worker, &mut self.book);
                    return Err(replaced());
                }
                Newcomer::Undecided(other) => {
                    let other = &self.book.roster[other];
                    return Err(Refusal::NotYet(format!("{other} had this scratch folder, and may still be working")));
                }
                Newcomer::CopyOf(other) => {
                    let reason = format!(
                        "its scratch folder is a copy of the one that {} is working in, so it needs an empty folder",
                        self.book.roster[other]
                    );
                    return Err(self.turn_away(worker, Refusal::TurnedAway(reason)));
                }
            }
        }
        Ok(())
    }

    /// Frees the held files that are no longer needed, before a worker is leased more.
    pub(crate) fn free_held_files(&mut self, worker: WorkerId, report: &Report, has_news: bool, now: Time) {
        let Some((held, files)) = self.levels.as_mut().and_then(Levels::held_mut) else { return };
        held.free_files(files, &self.book, worker, report, now);
        let traffic = (files.traffic.network_bytes, files.traffic.produced_bytes);
        if has_news {
            self.write(|| Change::HeldTraffic(Some(traffic)));
        }
    }

    pub(crate) fn orders(&mut self, worker: WorkerId, report: &Report, lease: Option<&Lease>) -> Orders {
        let Some((held, files)) = self.levels.as_mut().and_then(Levels::held_mut) else { return Orders::default() };
        let leased = self.leases.sessions().get(&worker).into_iter().flat_map(|session| &session.leased);
        held.orders(files, worker, report, lease, files.bound_of(&self.book, leased))
    }
}
