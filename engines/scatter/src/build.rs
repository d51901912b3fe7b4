//! Building the table, a layer at a time.
//!
//! Each list pulls in its neighbours' lists from the last layer, and keeps the entries that the last two layers
//! lack: every step can be taken back, so a neighbour of layer `d` lies in `d - 1`, `d` or `d + 1`.
//!
//! A first pass decides what is kept, which gives every shelf its address, and a second writes the shelves.
//! So nothing is held twice, and the bytes do not depend on the threads or the kernel.

use std::ops::Range;

use fifteen_machine::prefetch::prefetch_at;
use fifteen_machine::{Error, Pages, Spares};
use rayon::prelude::*;

use super::bitmap::{Bitmap, Marker};
use super::graph::{Graph, Node, Word};
use super::lanes::{Lanes, NibbleMap, PIECE, RANKED, Values};
use super::roles::Roles;
use super::table::{Extents, HEADER_WORDS, Head, LINE_WORDS, Layer, MOST_TABLE_BYTES, Shelf, Tail, address};

/// The table within `radius` of the goal, or `None` if it would take more than `most_bytes` or outgrow its addresses.
pub(super) fn build(
    lanes: impl Lanes,
    roles: &Roles,
    graph: &Graph,
    radius: u32,
    most_bytes: u64,
) -> Result<Option<Pages>, Error> {
    let mut pages = Pages::zeroed(most_bytes.min(MOST_TABLE_BYTES) as usize / 4 * 4)?;
    let content: &mut [u32] = bytemuck::cast_slice_mut(&mut pages);
    let builder = Builder::new(lanes, roles, graph);
    let mut layers: Vec<Layer> = Vec::new();
    let mut end = HEADER_WORDS;
    for distance in 0..=radius {
        let extents = Extents::new(roles, if distance == radius { graph.doors() } else { 1 });
        let Some((built, room)) = content.split_at_mut_checked(end) else { return Ok(None) };
        let drafts =
            if distance == 0 { builder.goal_drafts(extents) } else { builder.drafts(built, &layers, extents)? };
        if drafts.is_empty() {
            break;
        }
        let index_words = (graph.sections() * extents.heads).next_multiple_of(LINE_WORDS);
        let layer = Layer { index: end, extents };
        // Kernels read whole vectors, so the table ends with a spare one.
        if index_words + drafts.iter().map(Draft::words).sum::<usize>() + RANKED > room.len() {
            return Ok(None);
        }
        let (index, mut room) = room.split_at_mut(index_words);
        end += index_words;
        let mut shelves = Vec::with_capacity(drafts.len());
        for draft in drafts {
            index[draft.index_slot] = address(end);
            end += draft.words();
            shelves.push((room.split_off_mut(..draft.words()).expect("the room was measured"), draft));
        }
        shelves.into_par_iter().with_max_len(1).for_each(|(shelf, draft)| builder.write(built, draft, shelf));
        layers.push(layer);
    }
    content[0] = layers.len() as u32;
    for (pair, layer) in content[1..].chunks_mut(2).zip(layers) {
        pair.copy_from_slice(&[address(layer.index), layer.extents.doors as u32]);
    }
    pages.truncate((end + RANKED) * 4);
    Ok(Some(pages))
}

/// A section, with the word that leaves its nodes as they are and the word through each door, in door order.
struct Section {
    stay: Word,
    twin: Option<Word>,
    exits: Vec<(usize, Word)>,
}

impl Section {
    /// Of two heads that are each other's images in one section, the lesser stands for both.
    fn holds(&self, head: &Head) -> bool {
        self.twin.is_none_or(|twin| head.key(&self.stay) <= head.key(&twin))
    }
}

/// A shelf whose size is known.
struct Draft<'a> {
    index_slot: usize,
    directory: Vec<u32>,
    entries: Entries<'a>,
}

enum Entries<'a> {
    Goal(u32),
    /// For each tail, each source's list in vectors: `kept` has a bit for each entry of each vector.
    Pulled {
        tails: Vec<Tail>,
        sources: Vec<Source<'a>>,
        kept: Vec<u32>,
    },
}

struct Source<'a> {
    door: usize,
    word: &'a Word,
    shelf: Shelf,
}

impl Draft<'_> {
    fn words(&self) -> usize {
        (self.directory.len() + self.directory[self.directory.len() - 1] as usize).next_multiple_of(LINE_WORDS)
    }
}

/// Turns each list's length, stored one on, into its offset.
fn accumulate(directory: &mut [u32]) {
    for list in 1..directory.len() {
        directory[list] += directory[list - 1];
    }
}

struct Builder<'a, L> {
    lanes: L,
    roles: &'a Roles,
    graph: &'a Graph,
    sections: Vec<Section>,
    /// Tiles are labelled by their places, and the blank by this.
    blank: u8,
    heads: Vec<Head>,
    bitmaps: Spares<Bitmap>,
}

impl<'a, L: Lanes> Builder<'a, L> {
    fn new(lanes: L, roles: &'a Roles, graph: &'a Graph) -> Self {
        let section = |node| {
            let exit = |(door, next): (u8, Node)| graph.words(&next).map(move |word| (usize::from(door), word));
            let mut exits: Vec<_> = graph.neighbours(&node).into_iter().flat_map(exit).collect();
            exits.sort_by_key(|(door, _)| *door);
            Section { stay: graph.word(&node), twin: graph.twin(&node), exits }
        };
        let blank = roles.board().cells() as u8 - 1;
        let heads = Head::all(roles, &roles.head, blank, 1 << blank, |_| None);
        Self {
            lanes,
            roles,
            graph,
            sections: graph.section_nodes().into_iter().map(section).collect(),
            blank,
            heads,
            bitmaps: Spares::default(),
        }
    }

    fn goal_drafts(&self, extents: Extents) -> Vec<Draft<'_>> {
        let Roles { puzzle, head, tail, stored, .. } = self.roles;
        let home = |tile| Some(puzzle.home_of(tile));
        let head = Head::all(self.roles, head, puzzle.blank(), 0, home)[0];
        let tail = Tail::all(self.roles, tail, puzzle.blank(), 0, home)[0];
        let draft = |word: Word| {
            let spares = (0..self.roles.spare_nibbles()).map(|spare| (puzzle.board().cells() + spare) as u8);
            let places = spares.chain(stored.iter().map(|&tile| word.place_of[usize::from(puzzle.home_of(tile))]));
            let mut directory = vec![0; extents.directory_words()];
            directory[tail.key(&word) + 1] = 1;
            accumulate(&mut directory);
            let entry = places.rfold(0, |entry, place| entry << 4 | u32::from(place));
            Draft { index_slot: extents.index_slot(&word, &head), directory, entries: Entries::Goal(entry) }
        };
        let words = self.graph.nodes_at(puzzle.blank()).into_iter().map(|node| self.graph.word(&node));
        words.filter(|word| !word.mirrored).map(draft).collect()
    }

    /// The first pass, for the layer after `layers`.
    fn drafts(&self, built: &[u32], layers: &[Layer], extents: Extents) -> Result<Vec<Draft<'_>>, Error> {
        let recent = &layers[layers.len().saturating_sub(2)..];
        let last = recent[recent.len() - 1];
        let reached = self
            .sections
            .iter()
            .flat_map(|section| self.heads.iter().filter(|head| section.holds(head)).map(move |head| (section, head)));
        let reached: Vec<_> = reached
            .filter(|(section, head)| section.exits.iter().any(|(_, word)| last.shelf(built, word, head).is_some()))
            .collect();
        let drafts = reached.into_par_iter().with_max_len(1).map(|(section, head)| {
            let draft = |bitmap: &mut Bitmap| {
                Ok(self.lanes.enter(
                    #[inline(always)]
                    || self.draft(built, recent, extents, section, head, bitmap.marker()),
                ))
            };
            self.bitmaps.with(|| Bitmap::new(self.roles), draft)
        });
        drafts.filter_map(Result::transpose).collect()
    }

    #[inline(always)]
    fn draft<'s>(
        &self,
        built: &[u32],
        recent: &[Layer],
        extents: Extents,
        section: &'s Section,
        head: &Head,
        mut marker: Marker,
    ) -> Option<Draft<'s>> {
        let last = recent[recent.len() - 1];
        let known: Vec<Shelf> = recent.iter().filter_map(|layer| layer.shelf(built, &section.stay, head)).collect();
        let source =
            |(door, word): &'s (usize, Word)| Some(Source { door: *door, word, shelf: last.shelf(built, word, head)? });
        let sources: Vec<_> = section.exits.iter().filter_map(source).collect();
        let mut tails = Tail::all(self.roles, &self.roles.tail, self.blank, head.taken, |_| None);
        tails.retain(|tail| sources.iter().any(|source| !source.list(built, tail).is_empty()));
        tails.shrink_to_fit();

        let mut directory = vec![0; extents.directory_words()];
        let vectors = |tail| sources.iter().map(move |source| source.list(built, tail).len().div_ceil(RANKED));
        let mut kept = Vec::with_capacity(tails.iter().flat_map(vectors).sum());
        for (number, tail) in tails.iter().enumerate() {
            self.prefetch(built, &sources, tails.get(number + 1));
            let slots = Values::new(self.roles.slots(tail.taken));
            let key = tail.key(&section.stay);
            let unmoved = self.lanes.nibble_map(&slots, &section.stay.label_of, false);
            for shelf in &known {
                for vector in vectors_of(shelf.list(built, key)) {
                    let ticket = self.rank(built, vector.start, &unmoved, &mut marker);
                    marker.set(ticket, vector.len());
                }
            }
            for source in &sources {
                let map = self.lanes.nibble_map(&slots, &source.word.label_of, source.word.mirrored);
                for vector in vectors_of(source.list(built, tail)) {
                    let ticket = self.rank(built, vector.start, &map, &mut marker);
                    let fresh = marker.set_telling(self.lanes, ticket, vector.len());
                    kept.push(fresh);
                    directory[key * extents.doors + source.door.min(extents.doors - 1) + 1] += fresh.count_ones();
                }
            }
            marker.clear();
        }
        accumulate(&mut directory);
        let is_empty = directory[directory.len() - 1] == 0;
        (!is_empty).then(|| Draft {
            index_slot: extents.index_slot(&section.stay, head),
            directory,
            entries: Entries::Pulled { tails, sources, kept },
        })
    }

    /// The second pass, for one shelf.
    fn write(&self, built: &[u32], draft: Draft, shelf: &mut [u32]) {
        let (directory, entries) = shelf.split_at_mut(draft.directory.len());
        // The padding is left out, so that it stays zero.
        let entries = &mut entries[..draft.directory[draft.directory.len() - 1] as usize];
        directory.copy_from_slice(&draft.directory);
        match draft.entries {
            Entries::Goal(entry) => entries[0] = entry,
            Entries::Pulled { tails, sources, kept } => self.lanes.enter(
                #[inline(always)]
                || self.pull(built, &tails, &sources, &kept, entries),
            ),
        }
    }

    #[inline(always)]
    fn pull(&self, built: &[u32], tails: &[Tail], sources: &[Source], kept: &[u32], entries: &mut [u32]) {
        let places = Values::new(std::array::from_fn(|place| place as u8));
        let (mut kept, mut written) = (kept.iter(), 0);
        for (number, tail) in tails.iter().enumerate() {
            self.prefetch(built, sources, tails.get(number + 1));
            for source in sources {
                let map = self.lanes.nibble_map(&places, &source.word.label_of, source.word.mirrored);
                for (vector, &fresh) in vectors_of(source.list(built, tail)).zip(&mut kept) {
                    let relabelled = self.relabel(built, vector.start, &map);
                    if let Some(out) = entries[written..].first_chunk_mut() {
                        written += self.lanes.pack(&relabelled, fresh, out);
                    } else {
                        let mut packed = [0; RANKED];
                        let count = self.lanes.pack(&relabelled, fresh, &mut packed);
                        entries[written..][..count].copy_from_slice(&packed[..count]);
                        written += count;
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn prefetch(&self, built: &[u32], sources: &[Source], tail: Option<&Tail>) {
        let Some(tail) = tail else { return };
        for source in sources {
            let start = source.list(built, tail).start;
            for line in 0..4 {
                prefetch_at(built, start + line * LINE_WORDS);
            }
        }
    }

    #[inline(always)]
    fn relabel(&self, built: &[u32], start: usize, map: &NibbleMap) -> [u32; RANKED] {
        // A vector may run past the layers built so far; what it finds there is never used.
        let mut padded = [0; RANKED];
        let vector = built[start..].first_chunk().unwrap_or_else(|| {
            padded[..built.len() - start].copy_from_slice(&built[start..]);
            &padded
        });
        let mut relabelled = [0; RANKED];
        for (piece, out) in vector.as_chunks::<PIECE>().0.iter().zip(relabelled.as_chunks_mut().0) {
            self.lanes.relabel(piece, map, out);
        }
        relabelled
    }

    #[inline(always)]
    fn rank(&self, built: &[u32], start: usize, map: &NibbleMap, marker: &mut Marker) -> usize {
        let slots = self.relabel(built, start, map);
        marker.enter(
            #[inline(always)]
            |ranks| self.lanes.rank(&slots, ranks),
        )
    }
}

impl Source<'_> {
    #[inline(always)]
    fn list(&self, built: &[u32], tail: &Tail) -> Range<usize> {
        self.shelf.list(built, tail.key(self.word))
    }
}

#[inline(always)]
fn vectors_of(list: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    list.clone().step_by(RANKED).map(move |start| start..list.end.min(start + RANKED))
}
