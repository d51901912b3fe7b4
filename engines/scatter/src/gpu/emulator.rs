//! A card for tests: the kernel's own source, compiled for the CPU with `emulator/emulator.cpp`.
#![allow(unsafe_code)]

use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, LazyLock};
use std::thread::{self, JoinHandle};

use fifteen_machine::{Error, Pages};
use libloading::{Library, Symbol};

use super::card::{Card, Facts, Stream};
use super::records::{Address, Launch, Signals};

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let (compiler, library) = (std::env::var("CXX").unwrap_or("c++".to_owned()), folder.path().join("emulator.so"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/gpu/emulator/emulator.cpp");
    let flags = ["-std=c++17", "-O2", "-fno-strict-aliasing", "-w", "-shared", "-fPIC", source, "-o"];
    let status = Command::new(&compiler).args(flags).arg(&library).status();
    assert!(status.as_ref().is_ok_and(|status| status.success()), "these tests need the C++ compiler {compiler}");
    // SAFETY: the library was just built from this crate's source, and has no initialisers.
    unsafe { Library::new(library) }.unwrap()
});

fn function<F>(name: &str) -> Symbol<'static, F> {
    // SAFETY: each caller gives the type that `emulator.cpp` declares.
    unsafe { LIBRARY.get(name) }.unwrap()
}

/// The kernel's rank for an entry.
pub(super) fn ranker() -> impl Fn(u32, &[u8; 16], u64, bool) -> u32 {
    let rank = function::<extern "C" fn(u32, &[u8; 16], u64, bool) -> u32>("emulate_rank");
    move |entry, slot_of_label, label_of_place, mirrored| rank(entry, slot_of_label, label_of_place, mirrored)
}

/// What a test can see of a card, and do to it, after the engine has taken it.
#[derive(Default)]
pub(super) struct Probe {
    pub launches: AtomicU32,
    pub running: AtomicU32,
    /// Launches that ended after they were told to stop.
    pub stopped: AtomicU32,
    /// While this is not 0, launches fail to start.
    pub broken: AtomicU32,
    /// The stored byte at this address comes back with a bit flipped.
    pub spoilt: AtomicU64,
}

pub(super) struct Emulator {
    pub facts: Facts,
    pub probe: Arc<Probe>,
    threads: u32,
    stored: Vec<Pages>,
}

impl Emulator {
    /// A card whose blocks have this much shared memory and this many threads. Few threads run faster.
    pub fn new(shared_kib: u32, threads: u32) -> Box<Self> {
        let kernel_bytes = function::<extern "C" fn() -> u32>("emulated_static_shared_bytes")();
        let bitmap_room = shared_kib * 1024 - kernel_bytes;
        let facts = Facts { name: "emulator".to_owned(), processors: 132, bitmap_room, free_bytes: 80 << 30 };
        Box::new(Self { facts, probe: Arc::default(), threads, stored: Vec::new() })
    }
}

fn aligned_copy(bytes: &[u8]) -> Result<Pages, Error> {
    let mut pages = Pages::zeroed(bytes.len())?;
    pages.copy_from_slice(bytes);
    Ok(pages)
}

impl Card for Emulator {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn store(&mut self, bytes: &[u8]) -> Result<Address, Error> {
        let pages = aligned_copy(bytes)?;
        let address = pages.as_ptr().expose_provenance() as Address;
        self.stored.push(pages);
        Ok(address)
    }

    fn fetch(&self, address: Address, bytes: &mut [u8]) -> Result<(), Error> {
        let holds = |pages: &&Pages| pages.as_ptr_range().contains(&std::ptr::without_provenance(address as usize));
        let pages = self.stored.iter().find(holds).expect("the address is on the card");
        bytes.copy_from_slice(&pages[address as usize - pages.as_ptr().addr()..][..bytes.len()]);
        bytes[0] ^= u8::from(self.probe.spoilt.load(Relaxed) == address);
        Ok(())
    }

    fn stream(&self) -> Result<Box<dyn Stream>, Error> {
        let (threads, probe) = (self.threads, self.probe.clone());
        Ok(Box::new(EmulatedStream { threads, probe, signals: Arc::default(), launch: None }))
    }
}

struct EmulatedStream {
    threads: u32,
    probe: Arc<Probe>,
    signals: Arc<Signals>,
    /// Ends with the work as the kernel left it.
    launch: Option<JoinHandle<Pages>>,
}

impl Stream for EmulatedStream {
    fn start(&mut self, launch: Launch, work: &[u8], blocks: u32) -> Result<(), Error> {
        let (threads, probe, signals) = (self.threads, self.probe.clone(), self.signals.clone());
        if probe.broken.load(Relaxed) != 0 {
            return Err(Error::CardFailed { action: "launch".into(), cause: "the emulated card is broken".into() });
        }
        let mut work = aligned_copy(work)?;
        probe.launches.fetch_add(1, Relaxed);
        probe.running.fetch_add(1, Relaxed);
        self.launch = Some(thread::spawn(move || {
            let run = function::<unsafe extern "C" fn(&Launch, *mut u8, &Signals, u32, u32, u32)>("emulate_launch");
            // SAFETY: the feeder keeps the card, and so the memory that the launch names, until the launch has ended.
            unsafe { run(&launch, work.as_mut_ptr(), &signals, blocks, threads, launch.bitmap_bytes) };
            probe.stopped.fetch_add(signals.stop.load(Relaxed), Relaxed);
            probe.running.fetch_sub(1, Relaxed);
            work
        }));
        Ok(())
    }

    fn has_finished(&self) -> Result<bool, Error> {
        Ok(self.launch.as_ref().is_none_or(JoinHandle::is_finished))
    }

    fn signals(&self) -> &Signals {
        &self.signals
    }

    fn read(&mut self, sums: &mut [u64]) -> Result<(), Error> {
        let work = self.launch.take().expect("a launch was started").join().unwrap();
        sums.copy_from_slice(bytemuck::cast_slice(&work[..size_of_val(sums)]));
        Ok(())
    }
}
