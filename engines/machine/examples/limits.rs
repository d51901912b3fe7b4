//! This machine's limits for the two kernels, with every core busy: the time to set a bit in a batch's bitmap, and
//! the speed of reading memory.

use std::hint::black_box;
use std::time::Instant;

use fifteen_machine::{Error, Pages};

/// The words of a batch's bitmap.
const BITMAP_WORDS: u16 = 30_240;
const MARKS: usize = 16_384;
const MARK_PASSES: usize = 100_000;
const READ_BYTES: usize = 1 << 30;
const READ_PASSES: usize = 20;

/// Random bits whose places are known already, so that nothing is ranked or fetched.
fn nanoseconds_for_a_bit() -> Result<f64, Error> {
    let mut random = fastrand::Rng::with_seed(0);
    let marks: Vec<(u16, u8)> = (0..MARKS).map(|_| (random.u16(..BITMAP_WORDS), random.u8(..60))).collect();
    let mut pages = Pages::zeroed(2 << 20)?;
    let words: &mut [u64; 1 << 16] = bytemuck::cast_slice_mut(&mut pages).first_chunk_mut().expect("they fit");
    let started = Instant::now();
    for _ in 0..MARK_PASSES {
        for &(word, bit) in black_box(&marks) {
            words[usize::from(word)] |= 1u64.wrapping_shl(bit.into());
        }
        black_box(&mut *words);
    }
    Ok(started.elapsed().as_secs_f64() * 1e9 / (MARKS * MARK_PASSES) as f64)
}

/// One word of each cache line, in order.
fn gigabytes_a_second() -> Result<f64, Error> {
    let mut pages = Pages::zeroed(READ_BYTES)?;
    pages.fill(1);
    let lines: &[[u64; 8]] = bytemuck::cast_slice(&pages);
    let started = Instant::now();
    for _ in 0..READ_PASSES {
        black_box(black_box(lines).iter().fold(0, |any, line| any | line[0]));
    }
    Ok((READ_BYTES * READ_PASSES) as f64 / 1e9 / started.elapsed().as_secs_f64())
}

fn mean_of_cores(measure: fn() -> Result<f64, Error>) -> Result<f64, Error> {
    let figures = rayon::broadcast(|_| measure());
    let cores = figures.len() as f64;
    Ok(figures.into_iter().sum::<Result<f64, Error>>()? / cores)
}

fn main() -> Result<(), Error> {
    println!("setting a bit: {:.2} ns", mean_of_cores(nanoseconds_for_a_bit)?);
    println!("reading memory: {:.1} GB/s for each core", mean_of_cores(gigabytes_a_second)?);
    Ok(())
}
