//! A real card, through NVIDIA's driver, which is loaded at run time.
//!
//! No test of `cargo test` gets past finding the driver, so this layer only passes calls on.
//! `scripts/check/gpu-mock.sh` runs it against a mock of the driver.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

use cudarc::driver::result::{self as cuda, DriverError};
use cudarc::driver::sys::{self, CUdevice_attribute as DeviceFact, CUfunction_attribute as KernelFact, CUresult};
use fifteen_machine::Error;
use fifteen_shared::ByteSize;

use super::card::{Card, Facts, Stream};
use super::records::{Address, Launch, Signals};

const PTX: &str = concat!(include_str!("kernel/scatter.ptx"), "\0");
const KERNEL: &CStr = c"scatter";

/// What the PTX asks for: CUDA 11.0, as the driver numbers it, and the compute capability of a GeForce 10.
const OLDEST_DRIVER: i32 = 11_000;
const OLDEST_CARD: (i32, i32) = (6, 1);

const WARP: u32 = 32;

/// Freeing memory waits for every stream, so a stream starts with room for nearly any launch.
const LEAST_WORK_BYTES: usize = 4 << 20;

fn describe(error: DriverError) -> String {
    // A stub cannot even name its own error.
    if error.0 == CUresult::CUDA_ERROR_STUB_LIBRARY {
        let mapped = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
        let path = mapped.lines().find_map(|line| Some(&line[line.find('/')?..]).filter(|it| it.contains("/libcuda.")));
        let path = path.unwrap_or("libcuda.so");
        return format!("{path} is the CUDA toolkit's stub, and not a driver; take its folder off the library path");
    }
    match (error.error_string(), error.error_name()) {
        (Ok(text), Ok(name)) => format!("{} ({})", text.to_string_lossy(), name.to_string_lossy()),
        _ => format!("driver error {}", error.0 as u32),
    }
}

fn unusable(cause: impl Into<String>) -> Error {
    Error::NoCard(cause.into())
}

fn refused(action: &str) -> impl FnOnce(DriverError) -> Error {
    move |error| unusable(format!("{action}: {}", describe(error)))
}

fn failed(action: &str) -> impl FnOnce(DriverError) -> Error {
    move |error| Error::CardFailed { action: action.to_owned(), cause: describe(error) }
}

/// A card's primary context with the kernel loaded. Neither is ever released: the next engine would only wait for
/// them to be made again.
#[derive(Clone, Copy)]
struct Context {
    context: sys::CUcontext,
    kernel: sys::CUfunction,
    threads: u32,
}

// SAFETY: the driver's handles may be used from any thread that has made their context current.
unsafe impl Send for Context {}
// SAFETY: as above, and the driver's calls are thread-safe.
unsafe impl Sync for Context {}

impl Context {
    /// Every use of the card starts here, since the driver keeps a current context for each thread.
    fn enter(&self) -> Result<(), Error> {
        // SAFETY: the context is never released.
        unsafe { cuda::ctx::set_current(self.context) }.map_err(failed("make its context current"))
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, Error> {
        self.enter()?;
        // SAFETY: the memory is written before it is read. The driver refuses to allocate nothing.
        let address = unsafe { cuda::malloc_sync(bytes.max(1)) };
        let address = address.map_err(failed(&format!("allocate {}", ByteSize(bytes as u64))))?;
        Ok(Buffer { context: *self, address, bytes })
    }
}

struct Buffer {
    context: Context,
    address: Address,
    bytes: usize,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: this is the allocation's only owner, and a stream is idle before its buffers are dropped.
        let _ = self.context.enter().map(|()| unsafe { cuda::free_sync(self.address) });
    }
}

pub(super) struct Driver {
    context: Context,
    facts: Facts,
    stored: Vec<Buffer>,
}

/// Starts the driver, and finds the card with this number.
fn find_card(number: usize) -> Result<sys::CUdevice, Error> {
    // SAFETY: loading NVIDIA's library runs its initialisers, which is what it is for. Any other call would panic
    // without the library.
    if !unsafe { sys::is_culib_present() } {
        let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
        return Err(unusable(format!("NVIDIA's driver library, {name}, is not installed or not on the library path")));
    }
    let mut version = 0;
    // SAFETY: the call writes one integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().map_err(refused("the driver does not answer"))?;
    if version < OLDEST_DRIVER {
        let name = |version: i32| format!("{}.{}", version / 1000, version % 1000 / 10);
        let (found, needed) = (name(version), name(OLDEST_DRIVER));
        return Err(unusable(format!("the driver supports CUDA {found}, and the kernel needs {needed} or later")));
    }
    cuda::init().map_err(refused("the driver does not start"))?;
    match cuda::device::get_count().map_err(refused("the driver cannot count its cards"))? as usize {
        0 => Err(unusable("the driver sees no card")),
        cards if number >= cards => Err(Error::NoSuchCard { number, cards }),
        _ => cuda::device::get(number as i32).map_err(refused("the driver cannot find the card")),
    }
}

impl Driver {
    pub fn open(number: usize) -> Result<Self, Error> {
        let device = find_card(number)?;
        let name = cuda::device::get_name(device).map_err(refused("the card has no name"))?;
        // SAFETY: the device came from the driver.
        let fact = |fact| unsafe { cuda::device::get_attribute(device, fact) }.map_err(refused(&name));
        let major = fact(DeviceFact::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = fact(DeviceFact::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        if (major, minor) < OLDEST_CARD {
            return Err(unusable(format!(
                "{name} has compute capability {major}.{minor}, and the kernel needs {}.{} or later",
                OLDEST_CARD.0, OLDEST_CARD.1
            )));
        }
        let processors = fact(DeviceFact::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32;
        // Cards before Volta have nothing to opt in to.
        let shared_bytes = fact(DeviceFact::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            .max(fact(DeviceFact::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?);
        let (context, bitmap_room) =
            load_kernel(device, shared_bytes).map_err(refused(&format!("{name} cannot load the kernel")))?;
        let (free_bytes, _) = cuda::mem_get_info().map_err(refused(&name))?;
        let facts = Facts { name, processors, bitmap_room, free_bytes: free_bytes as u64 };
        Ok(Self { context, facts, stored: Vec::new() })
    }
}

/// Leaves the context current, and also returns the shared memory that the kernel's own variables leave.
fn load_kernel(device: sys::CUdevice, shared_bytes: i32) -> Result<(Context, u32), DriverError> {
    // SAFETY: each handle comes from the call before it, and the PTX ends with a zero byte.
    unsafe {
        let context = cuda::primary_ctx::retain(device)?;
        cuda::ctx::set_current(context)?;
        let kernel = cuda::module::get_function(cuda::module::load_data(PTX.as_ptr().cast())?, KERNEL.into())?;
        let fact = |fact| cuda::function::get_function_attribute(kernel, fact);
        let threads = fact(KernelFact::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u32 / WARP * WARP;
        let room = shared_bytes - fact(KernelFact::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        // A launch may ask for more than 48 KiB only once this is set.
        let dynamic_limit = KernelFact::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        if fact(dynamic_limit)? < room {
            cuda::function::set_function_attribute(kernel, dynamic_limit, room)?;
        }
        Ok((Context { context, kernel, threads }, room as u32))
    }
}

impl Card for Driver {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn store(&mut self, bytes: &[u8]) -> Result<Address, Error> {
        let buffer = self.context.allocate(bytes.len())?;
        if !bytes.is_empty() {
            // SAFETY: the buffer is as long as the bytes.
            let copied = unsafe { cuda::memcpy_htod_sync(buffer.address, bytes) };
            // The copy may return with its last part still on the way, and our streams would not wait for that.
            copied.and_then(|()| cuda::ctx::synchronize()).map_err(failed("take a copy of the table"))?;
        }
        let address = buffer.address;
        self.stored.push(buffer);
        Ok(address)
    }

    fn fetch(&self, address: Address, bytes: &mut [u8]) -> Result<(), Error> {
        self.context.enter()?;
        // SAFETY: the copy writes only `bytes`, and has ended on return. The driver refuses an address not its own.
        unsafe { cuda::memcpy_dtoh_sync(bytes, address) }.map_err(failed("return its copy of the table"))
    }

    fn stream(&self) -> Result<Box<dyn Stream>, Error> {
        let work = self.context.allocate(LEAST_WORK_BYTES)?;
        Ok(Box::new(DriverStream::new(work).map_err(failed("make a stream"))?))
    }
}

struct DriverStream {
    stream: sys::CUstream,
    work: Buffer,
    /// Host memory that the card can reach, and its address there.
    signals: NonNull<Signals>,
    signals_address: Address,
}

// SAFETY: a stream may be used from any thread that has made its context current, and the signals are atomic.
unsafe impl Send for DriverStream {}

impl DriverStream {
    fn new(work: Buffer) -> Result<Self, DriverError> {
        let stream = cuda::stream::create(cuda::stream::StreamKind::NonBlocking)?;
        let mut signals_address = 0;
        // SAFETY: the driver returns aligned memory of the size asked for, which is initialised here.
        let signals = unsafe {
            let memory = cuda::malloc_host(size_of::<Signals>(), sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            let signals = NonNull::new(memory.cast()).ok_or(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY))?;
            signals.write(Signals::default());
            sys::cuMemHostGetDevicePointer_v2(&mut signals_address, memory, 0).result()?;
            signals
        };
        Ok(Self { stream, work, signals, signals_address })
    }
}

impl Stream for DriverStream {
    fn start(&mut self, mut launch: Launch, work: &[u8], blocks: u32) -> Result<(), Error> {
        let context = self.work.context;
        context.enter()?;
        if work.len() > self.work.bytes {
            self.work = context.allocate(work.len().next_power_of_two())?;
        }
        let (grid, block, shared_bytes) = ((blocks, 1, 1), (context.threads, 1, 1), launch.bitmap_bytes);
        let (mut work_address, mut signals_address) = (self.work.address, self.signals_address);
        let mut arguments: [*mut c_void; 3] =
            [(&raw mut launch).cast(), (&raw mut work_address).cast(), (&raw mut signals_address).cast()];
        // SAFETY: the buffer holds the work, and the copy has ended before the borrow does. The arguments are the
        // kernel's three, in order, and the driver copies them before it returns.
        unsafe {
            cuda::memcpy_htod_async(self.work.address, work, self.stream)
                .and_then(|()| cuda::stream::synchronize(self.stream))
                .and_then(|()| {
                    cuda::launch_kernel(context.kernel, grid, block, shared_bytes, self.stream, &mut arguments)
                })
        }
        .map_err(failed("start the kernel"))
    }

    fn has_finished(&self) -> Result<bool, Error> {
        self.work.context.enter()?;
        // SAFETY: the stream lives as long as this value.
        match unsafe { sys::cuStreamQuery(self.stream) } {
            CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            status => status.result().map(|()| true).map_err(failed("run the kernel")),
        }
    }

    fn signals(&self) -> &Signals {
        // SAFETY: the memory was initialised, lives as long as this value, and holds only atomics.
        unsafe { self.signals.as_ref() }
    }

    fn read(&mut self, sums: &mut [u64]) -> Result<(), Error> {
        assert!(size_of_val(sums) <= self.work.bytes, "the sums are part of the work");
        self.work.context.enter()?;
        // SAFETY: the buffer holds the sums, and the copy has ended before the borrow does.
        unsafe {
            cuda::memcpy_dtoh_async(sums, self.work.address, self.stream)
                .and_then(|()| cuda::stream::synchronize(self.stream))
        }
        .map_err(failed("return its sums"))
    }
}

impl Drop for DriverStream {
    fn drop(&mut self) {
        if self.work.context.enter().is_ok() {
            // SAFETY: once the stream is idle nothing uses it or the signals, and this is their only owner.
            unsafe {
                let _ = cuda::stream::synchronize(self.stream);
                let _ = cuda::stream::destroy(self.stream);
                let _ = cuda::free_host(self.signals.as_ptr().cast());
            }
        }
    }
}
