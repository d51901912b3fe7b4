use std::net::Ipv4Addr;
use std::sync::RwLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use fifteen_machine::{Error, Fetcher, FileBytes};
use fifteen_shared::Content;
use fifteen_shared::holding::Holding;

use super::queue::MOST_FILES_SENT;
use super::*;

const PATIENCE: Duration = Duration::from_secs(2);
const NAME: FileName = FileName { round: 1, file: 0, content: Content::Written { digest: 1, attempt: 1 } };

/// Every file is endless, so a reader keeps its turn until it lets go.
#[derive(Default)]
struct Endless {
    opened: AtomicUsize,
    /// The disk hangs while this is locked.
    disk: RwLock<()>,
}

impl Holdings for Endless {
    fn describe(&self) -> Holding {
        Holding::default()
    }

    fn list(&self) -> io::Result<Vec<FileName>> {
        Ok(vec![NAME])
    }

    fn open(&self, _: &FileName) -> io::Result<FileBytes> {
        self.opened.fetch_add(1, SeqCst);
        drop(self.disk.read());
        Ok((Box::new(io::repeat(7)), u64::MAX))
    }

    fn remove(&self, _: &FileName) -> io::Result<()> {
        unreachable!()
    }

    fn is_damaged(&self, _: &FileName) -> bool {
        unreachable!()
    }

    fn copy_round(&self, _: Option<u32>) {}

    fn adopt(&self, _: &FileName) -> Result<(), Error> {
        unreachable!()
    }
}

fn peers() -> Peers {
    Peers::with_patience(None, 1, PATIENCE).unwrap()
}

fn holder(files: &Arc<Endless>) -> (Peers, Peer) {
    let (ip, host) = (Ipv4Addr::LOCALHOST.into(), "127.0.0.1".to_owned());
    let (peers, listening) = (peers(), Listening { ip, port: Some(0), host, advertised_port: None, tls: false });
    let own = serve(&peers, files.clone(), listening).unwrap();
    (peers, own)
}

/// Each reader has a connection of its own, which lasts as long as its `Peers`.
fn open(holder: &Peer) -> io::Result<(FileBytes, Peers)> {
    let reader = peers();
    reader.replace(vec![(holder.clone(), vec![NAME])]);
    Ok((reader.fetch(&NAME).unwrap()?, reader))
}

#[test]
fn a_reader_waits_for_its_turn_past_its_patience() {
    let files = Arc::default();
    let (_serving, holder) = holder(&files);
    let earlier: Vec<_> = (0..MOST_FILES_SENT).map(|_| open(&holder).unwrap()).collect();
    let late = thread::spawn(move || {
        let ((mut file, size), _reader) = open(&holder)?;
        let mut start = [0; 3];
        file.read_exact(&mut start).map(|()| (start, size))
    });
    thread::sleep(PATIENCE * 3 / 2);
    assert_eq!(files.opened.load(SeqCst), MOST_FILES_SENT);
    drop(earlier);
    assert_eq!(late.join().unwrap().unwrap(), ([7; 3], u64::MAX));
}

#[test]
fn no_reader_waits_on_a_disk_that_hangs() {
    let files = Arc::<Endless>::default();
    let (_serving, holder) = holder(&files);
    let _hung = files.disk.write().unwrap();
    thread::scope(|scope| {
        for _ in 0..=MOST_FILES_SENT {
            scope.spawn(|| assert!(open(&holder).err().unwrap().to_string().contains("no answer in time")));
        }
    });
}
