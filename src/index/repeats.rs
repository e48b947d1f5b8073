//! Finding where a piece of text shares a word with another, or with itself.

use std::ops::Range;

use multiversion::multiversion;

use super::kmer::Shape;
use super::memory::{prefetch, slot};
use super::sieve::{self, Kmers};
use crate::input::Window;
use crate::{Job, Result};

/// So many look-ups are begun before the first is waited for.
const IN_FLIGHT: usize = 64;

/// With more words than this, one filter would not stay in the cache.
const MOST_FOR_ONE_FILTER: usize = 1 << 20;

/// A Bloom filter whose bits for one hash share a word.
struct Filter(Vec<u64>);

impl Filter {
    fn new(bits: usize) -> Self {
        Self(vec![0; bits / 64 + 1])
    }

    #[inline(always)]
    fn word(&mut self, hash: u64) -> &mut u64 {
        let at = slot(hash, self.0.len());
        &mut self.0[at]
    }

    #[inline(always)]
    fn bits(hash: u64) -> u64 {
        [6, 12, 18, 24]
            .iter()
            .fold(0, |bits, shift| bits | 1 << (hash >> shift & 63))
    }

    #[inline(always)]
    fn may_hold(&mut self, hash: u64) -> bool {
        Self::bits(hash) & !*self.word(hash) == 0
    }

    #[inline(always)]
    fn insert(&mut self, hash: u64) {
        *self.word(hash) |= Self::bits(hash);
    }

    /// Inserts and drains `hashes`, and adds to `again` those that it may have held already.
    #[inline(always)]
    fn absorb(&mut self, hashes: &mut Vec<u64>, again: &mut Vec<u64>) {
        hashes.iter().for_each(|&hash| prefetch(self.word(hash)));
        for hash in hashes.drain(..) {
            if self.may_hold(hash) {
                again.push(hash);
            }
            self.insert(hash);
        }
    }
}

/// A word starts at each position of a piece, and at its end. Returns, in order, the inner
/// positions whose word occurs anywhere else in `pieces`, and a harmless few others.
pub fn inner(
    text: &[Window],
    word: Shape,
    pieces: &[Range<usize>],
    job: &Job,
) -> Result<Vec<usize>> {
    if pieces.iter().map(|piece| piece.len()).sum::<usize>() <= MOST_FOR_ONE_FILTER {
        return by_one_filter(text, word, pieces, job);
    }
    let inner = sieve::tasks(pieces.iter().map(|piece| piece.start + 1..piece.end));
    let ends = pieces.iter().flat_map(|piece| [piece.start, piece.end]);
    let ends = sieve::tasks(ends.map(|end| end..end + 1));
    let [inner, ends]: [Vec<Kmers>; 2] =
        [&inner, &ends].map(|tasks| tasks.iter().map(|pieces| (text, &pieces[..])).collect());
    let repeated = sieve::repeated(word, &inner, &ends, job)?;
    Ok(repeated.into_iter().flatten().flatten().collect())
}

#[multiversion(targets(
    "x86_64+avx512f+avx512dq+avx512bw+avx512vl+bmi1+bmi2+lzcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt"
))]
fn by_one_filter(
    text: &[Window],
    word: Shape,
    pieces: &[Range<usize>],
    job: &Job,
) -> Result<Vec<usize>> {
    let mut seen = Filter::new(16 * pieces.iter().map(|piece| piece.len() + 1).sum::<usize>());
    let (mut waiting, mut again, mut buffer) = (Vec::new(), Vec::new(), [0; 64]);
    // In a shard nearly every end meets another. Leaving those out keeps `suspects` in the cache.
    for some in pieces.chunks(IN_FLIGHT / 2) {
        job.check()?;
        for piece in some {
            waiting.push(word.hash_at(text, piece.start));
            waiting.push(word.hash_at(text, piece.end));
        }
        seen.absorb(&mut waiting, &mut again);
        again.clear();
    }
    for piece in pieces {
        let mut start = piece.start + 1;
        while start < piece.end {
            let hashes = word.hash_some(text, start..piece.end, &mut buffer);
            start += hashes.len();
            waiting.extend_from_slice(hashes);
            if waiting.len() >= IN_FLIGHT {
                job.check()?;
                seen.absorb(&mut waiting, &mut again);
            }
        }
    }
    seen.absorb(&mut waiting, &mut again);
    drop(seen);

    let mut suspects = Filter::new(128 * again.len());
    again.into_iter().for_each(|hash| suspects.insert(hash));
    let mut repeated = Vec::new();
    for piece in pieces {
        let mut start = piece.start + 1;
        while start < piece.end {
            job.check()?;
            for &hash in word.hash_some(text, start..piece.end, &mut buffer) {
                if suspects.may_hold(hash) {
                    repeated.push(start);
                }
                start += 1;
            }
        }
    }
    Ok(repeated)
}
