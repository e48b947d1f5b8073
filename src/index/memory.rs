//! Memory for tables that are probed at random, where cache and TLB misses are the whole cost.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;

/// Zeroed, aligned to a page, and on huge pages where the system has them.
pub struct Pages<T> {
    map: MmapMut,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Pod> Pages<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = (len * size_of::<T>()).max(1);
        let bytes = if bytes < HUGE_PAGE / 2 {
            bytes
        } else {
            bytes.next_multiple_of(HUGE_PAGE)
        };
        let map = MmapMut::map_anon(bytes).map_err(|error| {
            Error::Input(format!(
                "cannot get {} MB of memory: {error}. Set a lower --memory.",
                bytes >> 20
            ))
        })?;
        // Only a hint: without it the table works, more slowly.
        #[cfg(target_os = "linux")]
        drop(map.advise(memmap2::Advice::HugePage));
        Ok(Self {
            map,
            len,
            item: PhantomData,
        })
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[..self.len * size_of::<T>()])
    }
}

/// Starts loading `item` into the cache. Any address will do.
#[inline(always)]
pub fn prefetch<T>(item: *const T) {
    let address = item.cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has SSE, and a prefetch neither reads nor writes program memory.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address, std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch cannot fault, and neither reads nor writes program memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = address;
}

/// Maps a hash evenly onto `0..len` by its high bits.
#[inline(always)]
pub fn slot(hash: u64, len: usize) -> usize {
    ((u128::from(hash) * len as u128) >> 64) as usize
}
