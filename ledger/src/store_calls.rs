//! A ledger's side of a store: taking it on, making requests of it, and acting on its replies.

use fifteen_shared::FileName;
use fifteen_shared::store::{StoreReply, StoreRequest};

use crate::clock::Time;
use crate::database::Change;
use crate::error::Error;
use crate::leases::Pending;
use crate::ledger::Ledger;
use crate::levels::recorded::{has_later_round, level, record_of, written};
use crate::levels::{Files, Inventory, Keep, Levels, Mode, StoreIo, Stored};

impl Ledger {
    /// Has a sweep keep its levels in a store, unless a newer copy of the ledger has worked there.
    pub fn keep_store(&mut self, Inventory { files: names, room, mark }: Inventory, keep: Keep) -> Result<(), Error> {
        if self.was_held() && self.has_begun() {
            return Err(Error::HasHolders);
        }
        let (mut files, mut strays) = (Files::new(keep), Vec::new());
        for name in names {
            match record_of(&self.book, &name) {
                Some((_, bytes)) => files.catalog.add(name, bytes),
                None => strays.push(name),
            }
        }
        // A store may have no mark, or one that a power cut has spoilt, so its files are evidence too.
        let open = self.book.current().number();
        let was_worked_on = mark.is_none()
            && strays.iter().any(|name| name.round >= open)
            && files.catalog.missing(&self.book).next().is_some();
        if has_later_round(&self.book, &strays) || was_worked_on || mark > self.mark() {
            return Err(Error::NotNewest);
        }
        files.traffic.produced_bytes = (0..=open).flat_map(|round| level(&self.book, round)).map(|file| file.1).sum();
        files.catalog.waive_impossible_audits(&mut self.book);
        self.levels = Some(Levels::new(files, Mode::Stored(Stored::new(StoreIo::new(mark), room))));
        if self.was_held() {
            self.write(|| Change::HeldTraffic(None));
        }
        self.advance();
        Ok(())
    }

    /// The next request for the store, unless one is out or there is nothing to do. Call it only when all is committed.
    pub fn store_request(&mut self, now: Time) -> Option<StoreRequest> {
        let (mark, awaits_workers) = (self.mark(), self.leases.awaits_returns(self.book.settings.lease_timeout, now));
        // A store that has gone past this job's depth is for the deeper job to change.
        let levels = self.levels.as_mut().filter(|_| !self.book.is_past_the_end())?;
        levels.io().filter(|io| io.is_ready(now))?;
        levels.files.update_for_round(&self.book);
        let mut request = match &mut levels.mode {
            _ if levels.halted.is_some() => StoreRequest::default(),
            Mode::Stored(stored) => stored.request(&mut levels.files, &self.book, awaits_workers, now),
            Mode::Held(held) => held.copies.as_mut()?.request(&mut levels.files, &self.book, now),
        };
        let mut asked = Vec::new();
        for (key, pending) in self.leases.pending.all() {
            match pending {
                Pending::Table { .. } => continue,
                Pending::Files { solved, .. } => request.expect.extend(written(&solved.outcome)),
                Pending::Damage { source, .. } => drop(request.inspect.insert(*source)),
            }
            asked.push(key);
        }
        // A ledger that has halted may be an older copy, whose mark must not replace the newer one.
        let mark = mark.filter(|_| levels.halted.is_none());
        levels.io_mut()?.send(request, mark, asked, now)
    }

    pub fn awaits_store(&self) -> bool {
        self.levels.as_ref().and_then(Levels::io).is_some_and(StoreIo::is_request_out)
    }

    /// Has the next request carry the ledger's mark, which is otherwise written at most once a second.
    pub fn hurry_mark(&mut self) {
        self.levels.as_mut().and_then(Levels::io_mut).into_iter().for_each(StoreIo::hurry_mark);
    }

    /// Takes the store's reply to the request that is out.
    pub fn take_store_reply(&mut self, mut reply: StoreReply, now: Time) {
        self.now = now;
        let Some(levels) = &mut self.levels else { return };
        let asked = levels.io_mut().map(|io| io.receive(&reply, now)).unwrap_or_default();
        match &mut levels.mode {
            Mode::Stored(stored) => stored.receive(&mut levels.files, &mut reply, now),
            Mode::Held(held) => held.copies.iter_mut().for_each(|it| it.receive(&mut levels.files, &reply.listed)),
        }
        let is_unanswered = |name: &FileName| reply.unanswered.contains(name);
        for (worker, unit) in asked {
            // A store that gives an error has said nothing against the worker, so it is asked again.
            let is_answered = match self.leases.pending.get(worker, unit) {
                Some(Pending::Files { solved, .. }) => !written(&solved.outcome).any(|(name, _)| is_unanswered(&name)),
                Some(Pending::Damage { source, .. }) => !is_unanswered(source),
                Some(Pending::Table { .. }) | None => false,
            };
            if is_answered {
                self.settle_pending(worker, unit, &reply, now);
            }
        }
        self.advance();
        if let Some(Levels { mode: Mode::Stored(stored), files, .. }) = &mut self.levels {
            stored.review_room(files, &self.book, now);
        }
        reply.fault.into_iter().for_each(|fault| self.note(fault));
    }

    /// Notes that every file is in the store now, so that no earlier level need be kept to resume from.
    pub fn note_all_saved(&mut self) {
        self.levels.iter_mut().for_each(|levels| levels.files.set_unsaved(Vec::new()));
    }
}
