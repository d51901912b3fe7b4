//! What a worker says of the files that it holds.

use fifteen_shared::FileName;
use fifteen_shared::exchange::Report;
use fifteen_shared::holding::{Holding, Peer};

use crate::book::Book;
use crate::custody::recovery::MAX_TIMES_BACK;
use crate::custody::{Custody, accepted_file, is_recorded, written};
use crate::roster::WorkerId;
use crate::{Ledger, Refusal, Time};

/// Longer than any URL, or any certificate that a worker makes.
const MAX_PEER_BYTES: usize = 4096;

impl Custody {
    /// Replaces all that is known of a worker's files.
    fn take_inventory(&mut self, book: &Book, worker: WorkerId, peer: Peer, files: Vec<FileName>) {
        self.drop_files_of(worker);
        // A round is committed before it is leased, so only a ledger that has gone back can have left a later one.
        if book.void_lease == 0 && files.iter().any(|name| name.round > book.current().number()) {
            self.halted = Some(
                "this ledger is an older copy of the one that its workers last worked for: start the server with that"
                    .to_owned(),
            );
        }
        for &name in &files {
            let recorded = accepted_file(book, name.round, name.file).filter(|_| is_recorded(book, &name));
            recorded.inspect(|file| self.add(name, file.bytes));
            self.holders.iter_mut().for_each(|it| it.locate(name, worker, recorded.map_or(0, |file| file.bytes)));
        }
        self.doubtful.extend(files);
        if let Some(holders) = &mut self.holders {
            holders.all.entry(worker).or_default().peer = Some(peer);
        }
    }

    /// Notes the files that a worker has built or adopted, and its room.
    fn note_holding(&mut self, worker: WorkerId, report: &Report, holding: &Holding, now: Time) {
        let Self { holders: Some(holders), traffic, present, .. } = self else { return };
        // A repeated report says nothing of where its files are now.
        let made = report.solved.iter().flat_map(|solved| written(&solved.outcome));
        for (name, bytes) in made.filter(|(name, _)| !present.contains_key(name)) {
            holders.locate(name, worker, bytes);
        }
        for &name in &holding.adopted {
            match present.get(&name) {
                Some(&bytes) => holders.locate(name, worker, bytes),
                None => holders.order_removal(worker, name),
            }
        }
        let holder = holders.all.entry(worker).or_default();
        // What it fetched before this start of the ledger has been counted.
        if holder.heard > Time::ZERO {
            traffic.network_bytes =
                traffic.network_bytes.saturating_add(holding.fetched_bytes.saturating_sub(holder.fetched_bytes));
        }
        holder.remove.retain(|_, sent| *sent > holding.obeyed);
        holder.inspect.retain(|_, sent| *sent > holding.obeyed);
        (holder.id, holder.lasts, holder.draining) = (holding.id, holding.lasts, holding.draining);
        (holder.heard, holder.has_left, holder.fetched_bytes) = (now, report.leaving, holding.fetched_bytes);
        holder.room = holding.limit.min(holding.free.saturating_add(holder.bytes));
    }
}

impl Ledger {
    /// Takes what a report says of its worker's files, before its results are looked at.
    pub(crate) fn hear_holder(&mut self, worker: WorkerId, report: &mut Report, now: Time) -> Result<(), Refusal> {
        if !self.workers_hold_levels() {
            return Ok(());
        }
        let Some(mut holding) = report.holding.take() else {
            return Err(Refusal::TurnedAway("the workers hold this job's levels, which its release cannot".to_owned()));
        };
        if self.leases.session(worker).is_some_and(|session| report.sequence <= session.sequence) {
            return Ok(());
        }
        self.note_holder_heard(now);
        let has_inventory = holding.inventory.is_some();
        if let Some((peer, files)) = holding.inventory.take() {
            self.check_peer(worker, &peer)?;
            self.succeed_in_folder(worker, holding.id);
            if let Some(custody) = &mut self.custody {
                custody.take_inventory(&self.book, worker, peer, files);
            }
        }
        self.custody.iter_mut().for_each(|custody| custody.note_holding(worker, report, &holding, now));
        self.hear_damage(worker, &holding.damaged)?;
        if has_inventory && !self.is_complete() {
            self.review_holders(now);
            self.check_sources(&format!("{} has come back without all of its files", self.book.roster[worker]));
        }
        Ok(())
    }

    /// The server reaches a worker on its own loopback, but no other machine can. So once any worker is elsewhere,
    /// those on loopback are turned away.
    fn check_peer(&mut self, worker: WorkerId, peer: &Peer) -> Result<(), Refusal> {
        if peer.url.len() + peer.certificate.len() > MAX_PEER_BYTES {
            return Err(Refusal::TooLarge);
        }
        let others = self.holders().into_iter().flat_map(|holders| &holders.all).filter(|&(&other, _)| other != worker);
        let peers = others.filter_map(|(&other, holder)| Some((other, holder.peer.clone()?)));
        let (local, remote): (Vec<_>, Vec<_>) =
            peers.chain([(worker, peer.clone())]).partition(|(_, peer)| peer.is_loopback());
        for (local, Peer { url, .. }) in local.into_iter().filter(|_| !remote.is_empty()) {
            let refusal = self.turn_away(local, Refusal::Unreached { url, reason: "it is on loopback".to_owned() });
            if local == worker {
                return Err(refusal);
            }
        }
        Ok(())
    }

    /// Dismisses the earlier worker, if any, whose scratch folder this one has.
    fn succeed_in_folder(&mut self, worker: WorkerId, id: u64) {
        let mut all = self.holders().into_iter().flat_map(|holders| &holders.all);
        let Some((&earlier, _)) = all.find(|&(&other, holder)| other != worker && holder.id == id) else { return };
        self.leases.dismiss(earlier, &mut self.book);
        let refusal = Refusal::TurnedAway("another worker has its scratch folder".to_owned());
        self.leases.turned_away.insert(earlier, refusal);
        self.custody.iter_mut().for_each(|custody| _ = custody.drop_files_of(earlier));
    }

    /// Acts on the first of these files that the job relies on this worker for.
    fn hear_damage(&mut self, worker: WorkerId, damaged: &[FileName]) -> Result<(), Refusal> {
        let Some(Custody { holders: Some(holders), present, .. }) = &mut self.custody else { return Ok(()) };
        let is_own = |name: &&FileName| {
            present.contains_key(name) && holders.files.get(name).is_some_and(|file| file.0 == worker)
        };
        let Some(&name) = damaged.iter().find(is_own) else { return Ok(()) };
        let damage = format!("{name} is damaged on {}", self.book.roster[worker]);
        holders.discard(name);
        let holder = holders.all.entry(worker).or_default();
        holder.times_damaged += 1;
        if holder.times_damaged > MAX_TIMES_BACK {
            return Err(self.turn_away(worker, Refusal::TurnedAway("its disk or memory keeps spoiling files".into())));
        } else if holders.is_copied(&name) {
            self.custody.iter_mut().for_each(|custody| custody.forget(&name));
            self.note(format!("{damage}, so its copy in the store is read"));
        } else {
            self.rebuild(&name, &damage);
        }
        Ok(())
    }
}
