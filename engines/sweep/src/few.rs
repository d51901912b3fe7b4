//! A short list that the steps on single blocks can afford.

use std::ops::{Deref, DerefMut};

use crate::kernel::MAX_EDGES;

/// At most one thing for each edge, held without a visit to the allocator.
pub struct Few<T> {
    items: Option<[T; MAX_EDGES]>,
    count: usize,
}

impl<T> Default for Few<T> {
    fn default() -> Self {
        Self { items: None, count: 0 }
    }
}

impl<T: Copy> Few<T> {
    pub fn push(&mut self, item: T) {
        self.items.get_or_insert([item; MAX_EDGES])[self.count] = item;
        self.count += 1;
    }
}

impl<T: Copy> FromIterator<T> for Few<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut few = Self::default();
        items.into_iter().for_each(|item| few.push(item));
        few
    }
}

impl<T> Deref for Few<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.items.as_ref().map_or(&[], |items| &items[..self.count])
    }
}

impl<T> DerefMut for Few<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.items.as_mut().map_or(&mut [], |items| &mut items[..self.count])
    }
}
