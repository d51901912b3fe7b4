//! Taking files over from a worker that is draining.
//!
//! That is done on a thread of its own. Over a slow link it takes seconds, and a worker that made no report for so
//! long would count as silent.

use std::collections::VecDeque;
use std::sync::Arc;
use std::{io, thread};

use fifteen_machine::Error;
use fifteen_shared::FileName;
use parking_lot::{Condvar, Mutex, MutexGuard};
use tracing::warn;

#[derive(Default)]
struct Tasks {
    queue: VecDeque<FileName>,
    running: Option<FileName>,
    /// The files that have been tried and that the ledger has yet to hear of, each with whether it was adopted.
    ended: Vec<(FileName, bool)>,
    is_closed: bool,
}

pub struct Adopter(Arc<(Mutex<Tasks>, Condvar)>);

impl Adopter {
    pub fn start(adopt: impl Fn(&FileName) -> Result<(), Error> + Send + 'static) -> io::Result<Self> {
        let shared = Arc::<(Mutex<Tasks>, Condvar)>::default();
        let adopter = Self(shared.clone());
        thread::Builder::new().name("adopter".to_owned()).spawn(move || {
            let mut tasks = shared.0.lock();
            while !tasks.is_closed {
                tasks.running = tasks.queue.pop_front();
                let Some(name) = tasks.running else {
                    shared.1.wait(&mut tasks);
                    continue;
                };
                let adopted = MutexGuard::unlocked(&mut tasks, || adopt(&name));
                tasks
                    .ended
                    .push((name, adopted.inspect_err(|error| warn!("cannot take over {name}: {error}")).is_ok()));
            }
        })?;
        Ok(adopter)
    }

    /// The files that have been adopted, or those that could not be, and that the ledger has yet to hear of.
    pub fn ended(&self, were_adopted: bool) -> Vec<FileName> {
        self.0.0.lock().ended.iter().filter(|(_, it)| *it == were_adopted).map(|&(name, _)| name).collect()
    }

    /// Stops reporting these files, because the ledger has heard of them or they have been removed.
    pub fn forget(&self, names: &[FileName]) {
        self.0.0.lock().ended.retain(|(name, _)| !names.contains(name));
    }

    /// Replaces the queue with the ledger's latest list, less the files that are done or under way.
    pub fn assign(&self, mut names: Vec<FileName>) {
        let mut tasks = self.0.0.lock();
        names.retain(|name| tasks.running != Some(*name) && tasks.ended.iter().all(|(ended, _)| ended != name));
        tasks.queue = names.into();
        self.0.1.notify_one();
    }
}

impl Drop for Adopter {
    fn drop(&mut self) {
        self.0.0.lock().is_closed = true;
        self.0.1.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use fifteen_shared::Content;

    use super::*;

    #[test]
    fn a_slow_adoption_holds_up_no_report_and_each_file_is_tried_once() {
        let names: Vec<_> = (0..3).map(|file| FileName { round: 1, file, content: Content::Full }).collect();
        let ((begin, begun), (allow, allowed)) = (mpsc::channel(), mpsc::channel());
        let adopt = move |name: &FileName| begin.send(name.file).map_or(Ok(()), |()| allowed.recv().unwrap_or(Ok(())));
        let adopter = Adopter::start(adopt).unwrap();
        for (file, outcome) in [Ok(()), Err(Error::Cancelled)].into_iter().enumerate() {
            adopter.assign(names.clone());
            assert_eq!(begun.recv(), Ok(file as u32));
            assert_eq!(adopter.ended(true), names[..file]);
            allow.send(outcome).unwrap();
        }
        assert_eq!(begun.recv(), Ok(2));
        adopter.forget(&names[..1]);
        assert_eq!((adopter.ended(true), adopter.ended(false)), (vec![], vec![names[1]]));
    }
}
