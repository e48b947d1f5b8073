//! Gzip, member by member, each by the quickest means that suits it.
//!
//! libdeflate is about twice as fast as a streaming inflater, but needs a member whole. So it takes
//! files of a genome's size, and the blocks of bgzip, which threads share. The rest is streamed.

use std::io::{self, BufRead, Cursor, Read};
use std::ptr::NonNull;

use flate2::{Decompress, FlushDecompress, Status};
use libdeflate_sys as libdeflate;
use rayon::prelude::*;

/// Compressed bytes that are held at once, unless only a glance is wanted.
const WINDOW: usize = 3 << 20;
const GLANCE: usize = 8 << 10;
/// The most that is inflated at once.
const MOST_PLAIN: usize = 12 << 20;

/// The most that a bgzip block holds, before or after inflating.
const BLOCK: usize = 1 << 16;
const BLOCKS_AT_ONCE: usize = 32;

pub struct Gzip<R> {
    input: R,
    window: usize,
    packed: Cursor<Vec<u8>>,
    /// Whether `packed` holds all that is left of the input.
    is_drained: bool,
    plain: Cursor<Vec<u8>>,
    /// The member that is being streamed.
    stream: Option<Decompress>,
    /// Whether the last member was a bgzip block with data. A whole file ends in an empty one.
    awaits_block: bool,
}

impl<R: Read> Gzip<R> {
    /// For a `glance` at the first bytes, little is read or inflated ahead.
    pub fn new(input: R, glance: bool) -> Self {
        Self {
            input,
            window: if glance { GLANCE } else { WINDOW },
            packed: Cursor::default(),
            is_drained: false,
            plain: Cursor::default(),
            stream: None,
            awaits_block: false,
        }
    }

    /// Reads on, unless `wanted` compressed bytes are at hand.
    fn hold(&mut self, wanted: usize) -> io::Result<()> {
        if self.is_drained || self.packed.fill_buf()?.len() >= wanted {
            return Ok(());
        }
        let used = self.packed.position() as usize;
        self.packed.set_position(0);
        let packed = self.packed.get_mut();
        packed.drain(..used);
        let more = self.window.max(wanted) - packed.len();
        packed.reserve_exact(more);
        self.is_drained = self.input.by_ref().take(more as u64).read_to_end(packed)? < more;
        Ok(())
    }

    /// Inflates the next members, or starts to stream one. Returns false at the end.
    fn open_members(&mut self) -> io::Result<bool> {
        self.hold(BLOCK)?;
        let packed = self.packed.fill_buf()?;
        if packed.is_empty() {
            if self.awaits_block {
                return Err(io::Error::other("bgzip's end-of-file block is missing"));
            }
            return Ok(false);
        }
        // Tapes and some transfers pad a file with zeros.
        let mut used = packed.iter().take_while(|&&byte| byte == 0).count();
        if used == 0 {
            self.plain.set_position(0);
            let (blocks, plain) = (leading_blocks(packed), self.plain.get_mut());
            self.awaits_block = blocks.last().is_some_and(|last| plain_len(last) > 0);
            if !blocks.is_empty() {
                inflate_blocks(&blocks, plain)?;
                used = blocks.iter().map(|block| block.len()).sum();
            } else if let Some(n) = self.is_drained.then(|| try_whole(packed, plain)).flatten() {
                used = n;
            } else {
                plain.clear();
                self.stream = Some(Decompress::new_gzip(15));
            }
        }
        self.packed.consume(used);
        Ok(true)
    }

    fn stream_into(&mut self, mut stream: Decompress, buffer: &mut [u8]) -> io::Result<usize> {
        self.hold(1)?;
        let before = (stream.total_in(), stream.total_out());
        let status = stream.decompress(self.packed.fill_buf()?, buffer, FlushDecompress::None)?;
        let (used, made) = (stream.total_in() - before.0, stream.total_out() - before.1);
        self.packed.consume(used as usize);
        if status != Status::StreamEnd {
            if (used, made) == (0, 0) {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            self.stream = Some(stream);
        }
        Ok(made as usize)
    }
}

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let n = match self.stream.take_if(|_| !buffer.is_empty()) {
                Some(stream) => self.stream_into(stream, buffer)?,
                None => self.plain.read(buffer)?,
            };
            if n > 0 || buffer.is_empty() || (self.stream.is_none() && !self.open_members()?) {
                return Ok(n);
            }
        }
    }
}

/// What the last member of `packed` claims to hold.
fn plain_len(packed: &[u8]) -> usize {
    (packed.last_chunk()).map_or(0, |&size| u32::from_le_bytes(size) as usize)
}

/// The whole bgzip blocks that `packed` starts with.
fn leading_blocks(mut packed: &[u8]) -> Vec<&[u8]> {
    let next = || {
        // The header has one extra field, BC, which gives the block's length less one.
        let [
            0x1f,
            0x8b,
            8,
            4,
            _,
            _,
            _,
            _,
            _,
            _,
            6,
            0,
            b'B',
            b'C',
            2,
            0,
            low,
            high,
            ..,
        ] = *packed
        else {
            return None;
        };
        let block = packed.split_off(..usize::from(u16::from_le_bytes([low, high])) + 1)?;
        (plain_len(block) <= BLOCK).then_some(block)
    };
    std::iter::from_fn(next).take(BLOCKS_AT_ONCE).collect()
}

fn inflate_blocks(blocks: &[&[u8]], plain: &mut Vec<u8>) -> io::Result<()> {
    plain.resize(blocks.iter().map(|block| plain_len(block)).sum(), 0);
    let mut free = &mut plain[..];
    let tasks: Vec<_> = (blocks.iter())
        .map_while(|&block| Some((block, free.split_off_mut(..plain_len(block))?)))
        .collect();
    let is_sound = |(block, plain): (&[u8], &mut [u8])| {
        inflate(block, plain) == Some((block.len(), plain.len()))
    };
    // Outside a pool rayon would use its global one, which hangs after `fork`.
    let are_sound = match rayon::current_thread_index() {
        Some(_) => tasks.into_par_iter().all(is_sound),
        None => tasks.into_iter().all(is_sound),
    };
    if are_sound {
        Ok(())
    } else {
        Err(io::Error::other("a bgzip block fails its check"))
    }
}

/// Replaces `plain` with the first member of `packed`, if that is sound and no longer than the last
/// claims to be. Returns its compressed length.
fn try_whole(packed: &[u8], plain: &mut Vec<u8>) -> Option<usize> {
    plain.resize(Some(plain_len(packed)).filter(|&n| n <= MOST_PLAIN)?, 0);
    let (used, made) = inflate(packed, plain)?;
    plain.truncate(made);
    Some(used)
}

/// Inflates and checks one member. Returns the bytes that it took and gave.
fn inflate(packed: &[u8], plain: &mut [u8]) -> Option<(usize, usize)> {
    let (mut used, mut made) = (0, 0);
    // SAFETY: the decompressor is not null, and is freed once, after its only use. libdeflate stays
    // within the lengths that it is given, whatever the bytes.
    let result = unsafe {
        let inflater = NonNull::new(libdeflate::libdeflate_alloc_decompressor())?.as_ptr();
        let result = libdeflate::libdeflate_gzip_decompress_ex(
            inflater,
            packed.as_ptr().cast(),
            packed.len(),
            plain.as_mut_ptr().cast(),
            plain.len(),
            &mut used,
            &mut made,
        );
        libdeflate::libdeflate_free_decompressor(inflater);
        result
    };
    (result == libdeflate::libdeflate_result_LIBDEFLATE_SUCCESS).then_some((used, made))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, GzBuilder};
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    fn member(builder: GzBuilder, plain: &[u8]) -> Vec<u8> {
        let mut encoder = builder.write(Vec::new(), Compression::fast());
        encoder.write_all(plain).unwrap();
        encoder.finish().unwrap()
    }

    fn gzip(plain: &[u8]) -> Vec<u8> {
        member(GzBuilder::new(), plain)
    }

    fn block(plain: &[u8]) -> Vec<u8> {
        let mut block = member(GzBuilder::new().extra(*b"BC\x02\0\0\0"), plain);
        let last = block.len() as u16 - 1;
        block[16..18].copy_from_slice(&last.to_le_bytes());
        block
    }

    /// The result, which must not depend on how much is held.
    fn gunzip(packed: &[u8]) -> Option<Vec<u8>> {
        let [whole, glanced] = [false, true].map(|glance| {
            let mut plain = Vec::new();
            let read = Gzip::new(packed, glance).read_to_end(&mut plain);
            read.ok().map(|_| plain)
        });
        assert!(whole == glanced);
        whole
    }

    fn noise(len: usize) -> Vec<u8> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        (0..len).map(|_| rng.random_range(..64)).collect()
    }

    #[test]
    fn any_members_and_padding_give_the_plain_bytes() {
        let plain = noise(200_000);
        let (short, long) = plain.split_at(1000);
        let blocks: Vec<u8> = plain
            .chunks(3000)
            .chain([&[][..]])
            .flat_map(block)
            .collect();
        for (packed, expected) in [
            (gzip(&plain), plain.clone()),
            ([gzip(short), gzip(long)].concat(), plain.clone()),
            ([gzip(long), gzip(short)].concat(), [long, short].concat()),
            (gzip(short).repeat(2), short.repeat(2)),
            ([gzip(&plain), vec![0; 100_000]].concat(), plain.clone()),
            ([gzip(short), vec![0], gzip(long)].concat(), plain.clone()),
            ([&blocks[..], &blocks, &[0; 9]].concat(), plain.repeat(2)),
        ] {
            assert!(gunzip(&packed) == Some(expected));
        }
    }

    #[test]
    fn every_cut_and_every_change_of_the_data_is_refused() {
        let plain = noise(100);
        let blocks = [block(&plain), block(&plain), block(&[])].concat();
        for packed in [gzip(&plain), blocks] {
            for len in 1..packed.len() {
                assert_eq!(gunzip(&packed[..len]), None, "cut at {len}");
                let mut changed = packed.clone();
                changed[len] ^= 16;
                assert!(gunzip(&changed).is_none_or(|read| Some(read) == gunzip(&packed)));
            }
            assert_eq!(gunzip(&[&packed[..], b"more"].concat()), None);
        }
    }
}
