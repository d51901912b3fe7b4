//! What a move does to a pattern's places, and so to its files, sheets and lanes.

use std::array;

use fifteen_shared::{FileId, Metric, lehmer};

use super::layout::PatternLayout;
use super::subsets::{Places, below, members, set_of};

/// For each place in a target, the place in its source. Past the last place it is the identity, so that a colour of
/// fewer than five tiles can be filled up with tiles that never move.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct PlaceMap(pub [u8; 64]);

impl PlaceMap {
    pub fn identity() -> Self {
        Self(array::from_fn(|place| place as u8))
    }

    fn at(&self, place: u8) -> u8 {
        self.0[usize::from(place)]
    }

    fn image(&self, set: Places) -> Places {
        set_of(members(set).map(|place| self.at(place)))
    }

    /// The map of the places that are left when some are taken out.
    fn without(&self, set: Places) -> Self {
        let (image, mut map) = (self.image(set), Self::identity());
        map.0.iter_mut().zip(members(!set)).for_each(|(to, place)| *to = self.at(place) - below(image, self.at(place)));
        map
    }
}

/// One move from a run, whatever the tiles' places.
#[derive(Debug, Clone)]
pub struct Step {
    run: usize,
    map: PlaceMap,
}

/// One move from every position of a file, which takes them all to one source file.
#[derive(Debug, Clone)]
pub struct Link {
    pub source: FileId,
    /// For each lane of a strip, the lane that it comes from.
    pub lanes: Vec<u8>,
    /// Of the places that the outer anchors leave.
    map: PlaceMap,
    /// Whether every bit comes from the same bit of the source.
    pub is_straight: bool,
}

impl PatternLayout {
    pub(super) fn steps(&self, run: usize) -> Vec<Step> {
        let (family, span) = (self.runs[run].family, self.runs[run].span.clone());
        let reading = &self.readings[family];
        let step = |from: usize, to_family: usize, to_cell| {
            let (run, blank) = self.find(to_family, to_cell);
            let mut map = PlaceMap::identity();
            for (to, &cell) in map.0.iter_mut().zip(reading.iter().filter(|&&cell| cell != reading[from])) {
                let index = self.find(to_family, if cell == to_cell { reading[from] } else { cell }).1;
                *to = (index - usize::from(index > blank)) as u8;
            }
            Step { run, map }
        };
        if self.metric == Metric::Stm {
            let beside = reading.iter().filter(|&&cell| self.picture.board().distance(cell, reading[span.start]) == 1);
            beside.map(|&cell| step(span.start, family, cell)).collect()
        } else {
            // Each member of a class has a class in the other family, with the blank where it is.
            span.map(|index| step(index, 1 - family, reading[index])).collect()
        }
    }

    pub(super) fn source(&self, file: FileId, step: &Step) -> FileId {
        self.file_of(step.run, step.map.image(self.outer_set(file)))
    }

    pub(super) fn links(&self, file: FileId) -> impl Iterator<Item = Link> {
        let set = self.outer_set(file);
        self.run_of(file).steps.iter().map(move |step| {
            let image = step.map.image(set);
            let moved: Vec<u8> = members(set).map(|place| below(image, step.map.at(place))).collect();
            let origin = |lane| {
                let mut order = self.outer_order(lane);
                order[..self.outer].iter_mut().for_each(|nth| *nth = moved[usize::from(*nth)]);
                lehmer::rank(&order[..self.outer], self.outer) as u8
            };
            let map = step.map.without(set);
            let is_straight = map == PlaceMap::identity() && moved.is_sorted();
            Link { source: self.source(file, step), lanes: (0..self.width()).map(origin).collect(), map, is_straight }
        })
    }

    /// The sheet of the source that a sheet moves to, and the map of the places that all the anchors leave.
    pub(super) fn cross(&self, link: &Link, sheet: usize) -> (usize, PlaceMap) {
        let mut places = self.inner_places(sheet);
        let places = &mut places[..self.inner];
        let map = link.map.without(set_of(places.iter().copied()));
        places.iter_mut().for_each(|place| *place = link.map.at(*place));
        (lehmer::rank(places, self.places - self.outer) as usize, map)
    }
}
