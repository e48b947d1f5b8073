//! An array that was either built in memory or is part of a mapped file.

use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::Mmap;

pub enum Store<T> {
    Owned(Vec<T>),
    /// Bytes that are aligned for `T`, and a whole number of them.
    Mapped(Arc<Mmap>, Range<usize>),
}

impl<T: Pod> Store<T> {
    /// Returns where the items now start.
    pub fn append(&mut self, items: &[T]) -> usize {
        let start = self.len();
        match self {
            Self::Owned(owned) => owned.extend_from_slice(items),
            Self::Mapped(..) => *self = Self::Owned([self, items].concat()),
        }
        start
    }
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self::Owned(Vec::new())
    }
}

impl<T> From<Vec<T>> for Store<T> {
    fn from(items: Vec<T>) -> Self {
        Self::Owned(items)
    }
}

impl<T: Pod> Deref for Store<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Owned(items) => items,
            Self::Mapped(map, bytes) => bytemuck::cast_slice(&map[bytes.clone()]),
        }
    }
}
