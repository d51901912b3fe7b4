use std::net::Ipv4Addr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Barrier, RwLock};
use std::thread;
use std::time::Duration;

use fifteen_machine::{Batch, Consumer};
use fifteen_shared::Content;
use fifteen_storage::Fetcher;

use super::queue::MOST_FILES_SENT;
use super::*;

const PATIENCE: Duration = Duration::from_secs(2);
const NAME: FileName = FileName { round: 1, file: 0, content: Content::Written { digest: 1, attempt: 1 } };

/// Every file is endless, so a reader keeps its turn until it lets go.
#[derive(Debug, Default)]
struct Endless {
    opened: AtomicUsize,
    /// The disk hangs while this is locked.
    disk: RwLock<()>,
}

impl Blobs for Endless {
    fn get(&self, _: &FileName, consume: Consumer) -> Result<(), Error> {
        self.opened.fetch_add(1, SeqCst);
        drop(self.disk.read());
        consume(&mut io::repeat(7), u64::MAX).map_err(Error::failure)
    }

    fn put(&self, _: Batch) -> Result<(), Error> {
        unreachable!()
    }

    fn sizes(&self, _: &[FileName]) -> Vec<io::Result<Option<u64>>> {
        unreachable!()
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        unreachable!()
    }

    fn remove(&self, _: &[FileName]) -> Vec<io::Result<()>> {
        unreachable!()
    }

    fn free_bytes(&self) -> io::Result<Option<u64>> {
        unreachable!()
    }

    fn locate(&self, _: &FileName) -> String {
        unreachable!()
    }

    fn patience(&self) -> Duration {
        unreachable!()
    }
}

fn peers() -> Peers {
    Peers::with_patience(None, 1, PATIENCE).unwrap()
}

fn holder(files: &Arc<Endless>) -> Peer {
    let (ip, host) = (Ipv4Addr::LOCALHOST.into(), "127.0.0.1".to_owned());
    serve(&peers(), files.clone(), 0, Listening { ip, port: Some(0), host, advertised_port: None, tls: false }).unwrap()
}

/// Each reader has a connection of its own.
fn fetch(holder: &Peer, consume: Consumer) -> io::Result<()> {
    let reader = peers();
    reader.replace(vec![(holder.clone(), vec![NAME])]);
    reader.fetch(&NAME, consume).unwrap()
}

#[test]
fn a_reader_waits_for_its_turn_past_its_patience() {
    let files = Arc::default();
    let (holder, all) = (holder(&files), Barrier::new(MOST_FILES_SENT + 1));
    thread::scope(|scope| {
        for _ in 0..MOST_FILES_SENT {
            scope.spawn(|| fetch(&holder, &mut |_, _| Ok(_ = [all.wait(), all.wait()])).unwrap());
        }
        all.wait();
        let late = scope.spawn(|| {
            let mut start = [0; 3];
            fetch(&holder, &mut |file, _| file.read_exact(&mut start)).map(|()| start)
        });
        thread::sleep(PATIENCE * 3 / 2);
        let opened = files.opened.load(SeqCst);
        all.wait();
        assert_eq!((opened, late.join().unwrap().unwrap()), (MOST_FILES_SENT, [7; 3]));
    });
}

#[test]
fn no_reader_waits_on_a_disk_that_hangs() {
    let files = Arc::<Endless>::default();
    let holder = holder(&files);
    let _hung = files.disk.write().unwrap();
    thread::scope(|scope| {
        for _ in 0..=MOST_FILES_SENT {
            scope.spawn(|| {
                assert!(fetch(&holder, &mut |_, _| Ok(())).unwrap_err().to_string().contains("no answer in time"))
            });
        }
    });
}
