//! From the products of a class to the depths of its members.
//!
//! A product *arrives* at one stop of its track, at its depth, and reaches the other members by moves along the track.
//! Most classes owe every member's depth to their first product, so those are only counted by their arrival. A later
//! product that gets to its stop sooner than the first does is a *rival*, and a class with one is worked out in full.

use std::hint::select_unpredictable;

use fifteen_cosets::{STOPS, STOPS_OF_A_COLOUR, Track};
use fifteen_machine::prefetch::prefetch_at;

/// How many rivals ahead a class's place is fetched.
const AHEAD: usize = 24;

/// The depths of this many classes are compared at once, and so many times before a byte's count could run over.
const ABREAST: usize = 2;
const ROWS: usize = u8::MAX as usize;

/// A depth, times the stops of a colour, plus the stop's number within its colour. The depth's parity is the colour, so
/// the lowest bits are the stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(crate) struct Arrival(pub u16);

impl Arrival {
    #[inline(always)]
    pub fn new(depth: usize, stop: u32) -> Self {
        Self((depth * STOPS_OF_A_COLOUR + stop as usize % STOPS_OF_A_COLOUR) as u16)
    }

    /// The greatest at a depth.
    #[inline(always)]
    pub fn last_at(depth: usize) -> Self {
        Self::new(depth, STOPS_OF_A_COLOUR as u32 - 1)
    }

    /// The greatest up to this one whose lowest byte is `tag`.
    #[inline(always)]
    pub fn back_to(self, tag: u8) -> Self {
        Self(self.0.wrapping_sub((self.0 as u8).wrapping_sub(tag).into()))
    }

    #[inline(always)]
    pub fn depth(self) -> usize {
        usize::from(self.0) / STOPS_OF_A_COLOUR
    }

    #[inline(always)]
    fn stop(self) -> usize {
        usize::from(self.0) % STOPS
    }

    /// Whether a product that arrives so gets to its stop sooner than an earlier one of its class does.
    #[inline(always)]
    pub fn beats(self, earlier: Self, track: &Track) -> bool {
        self.depth() < earlier.depth() + usize::from(track.distances[self.stop()][earlier.stop()])
    }

    /// The depth that it gives each stop.
    #[inline(always)]
    fn spread(self, track: &Track) -> [u8; STOPS] {
        track.distances[self.stop()].map(|moves| moves.saturating_add(self.depth() as u8))
    }
}

/// The counts of some leaves of one track.
pub(crate) struct Tally {
    /// By arrival, the classes that have no rival.
    pub firsts: Vec<u64>,
    /// By depth and stop, the members of the other classes.
    members: Vec<[u64; STOPS]>,
}

impl Tally {
    /// For products up to this depth.
    pub fn new(depth: u32) -> Self {
        // No position is as deep as `u8::MAX`, which stands for any depth that is too great.
        let depths = depth as usize + 1;
        Self { firsts: vec![0; depths * STOPS_OF_A_COLOUR], members: vec![[0; STOPS]; depths.min(u8::MAX.into())] }
    }

    /// The positions at each depth and stop.
    pub fn positions(self, track: &Track) -> Vec<[u64; STOPS]> {
        let Self { firsts, mut members } = self;
        for (arrival, &classes) in (0..).map(Arrival).zip(&firsts).filter(|&(_, &classes)| classes > 0) {
            let depths = arrival.spread(track);
            for stop in track.stops.iter().map(|&(_, stop)| usize::from(stop)) {
                members.get_mut(usize::from(depths[stop])).into_iter().for_each(|row| row[stop] += classes);
            }
        }
        members
    }

    /// Adds the members of some classes, none of which is at less than the `least` depth.
    #[inline(always)]
    fn add_members(&mut self, rows: &[[u8; ABREAST * STOPS]], least: usize) {
        for (depth, members) in self.members.iter_mut().enumerate().skip(least) {
            let mut counts = [0u8; ABREAST * STOPS];
            for row in rows {
                counts = std::array::from_fn(|at| counts[at].wrapping_add(u8::from(row[at] == depth as u8)));
                // Without this the compiler works on many rows at once, a byte at a time.
                std::hint::black_box(());
            }
            for counts in counts.as_chunks::<STOPS>().0 {
                members.iter_mut().zip(counts).for_each(|(members, &count)| *members += u64::from(count));
            }
        }
    }

    /// The positions at a depth, on a track of one cell.
    pub fn at(&self, depth: u32) -> u64 {
        self.firsts[usize::from(Arrival::new(depth as usize, 0).0)]
    }
}

/// A later product of a class, with the class's first. The sieve numbers the classes of a leaf.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(8))]
pub(crate) struct Meeting {
    pub class: u32,
    pub first: Arrival,
    pub later: Arrival,
}

/// The rivals of one leaf.
#[derive(Default)]
pub(crate) struct Rivals {
    list: Vec<Meeting>,
    count: usize,
    /// For each class that has a rival, one more than its index in `depths`; 0 for the others.
    places: Vec<u32>,
    /// The depth of each member of those classes.
    depths: Vec<[u8; STOPS]>,
}

impl Rivals {
    /// Keeps those of at most `most` meetings that are with a rival.
    #[inline(always)]
    pub fn note(&mut self, track: &Track, most: usize, meetings: impl Iterator<Item = Meeting>) {
        if self.list.len() < self.count + most + AHEAD {
            self.list.resize(self.count + most + AHEAD, bytemuck::Zeroable::zeroed());
        }
        let (list, mut count) = (&mut self.list[..], self.count);
        for meeting in meetings {
            list[count] = meeting;
            count += usize::from(meeting.later.beats(meeting.first, track));
        }
        self.count = count;
    }

    /// Moves the leaf's classes that have a rival from the firsts of `tally` to its members. All their numbers are less
    /// than `classes`.
    #[inline(always)]
    pub fn settle(&mut self, track: &Track, classes: usize, tally: &mut Tally) {
        let count = std::mem::take(&mut self.count);
        if count == 0 {
            return;
        }
        self.places.resize(self.places.len().max(classes), 0);
        self.depths.resize(self.depths.len().max(count + ABREAST), [0; STOPS]);
        let (list, places, depths, mut end) = (&mut self.list[..], &mut self.places[..], &mut self.depths[..], 0);
        list[..AHEAD.min(count)].iter().for_each(|meeting| prefetch_at(places, meeting.class as usize));
        for index in 0..count {
            prefetch_at(places, list[index + AHEAD].class as usize);
            // The class is added whether or not it is new, since a branch would often be guessed wrong. Its meeting takes
            // the place of one that is done with.
            let meeting = list[index];
            (depths[end], list[end]) = (meeting.first.spread(track), meeting);
            let place = &mut places[meeting.class as usize];
            let is_new = *place == 0;
            end += usize::from(is_new);
            *place = select_unpredictable(is_new, end as u32, *place);
            let (depths, own) = (&mut depths[*place as usize - 1], meeting.later.spread(track));
            *depths = std::array::from_fn(|stop| depths[stop].min(own[stop]));
        }
        depths[end..][..ABREAST].fill([u8::MAX; STOPS]);
        let rows = depths[..end.next_multiple_of(ABREAST)].as_flattened().as_chunks().0;
        for (meetings, rows) in list[..end].chunks(ROWS * ABREAST).zip(rows.chunks(ROWS)) {
            let mut least = usize::MAX;
            for meeting in meetings {
                places[meeting.class as usize] = 0;
                tally.firsts[usize::from(meeting.first.0)] -= 1;
                least = least.min(meeting.first.depth());
            }
            tally.add_members(rows, least);
        }
    }
}
