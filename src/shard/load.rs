//! Loading one sample within a thread's share of memory. One too large goes straight to the spill.

use std::ops::{ControlFlow, Range};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use rayon::Scope;

use super::matched::{Matched, Solid};
use super::plan::Plan;
use super::spill::Spill;
use crate::index::{Dictionary, runs, text};
use crate::input::{Packed, Records, Sample, Samples, low_bits};
use crate::{Error, Job, Result};

/// Reads are counted in helpings of this many bases.
const HELPING: usize = 1 << 17;

/// Helpings that may wait for a thread.
const MOST_WAITING: usize = 8;

/// A record's name and place.
const BYTES_PER_RECORD: usize = 128;

pub struct Loader<'a> {
    pub samples: &'a Samples,
    pub plan: &'a Plan,
    pub spill: &'a Spill,
    pub bytes: usize,
    /// See [`Gathered`](super::Gathered).
    pub digest: &'a AtomicU64,
}

impl Loader<'_> {
    /// What is left of sample `row` after any spilling as `set`. Of a read set, errors are dropped,
    /// and what `dictionary` has is given apart. Any other sample has a minimum depth of 0.
    pub fn load<'a>(
        &'a self,
        row: usize,
        set: &[u64],
        dictionary: &Dictionary,
        buffer: &'a mut Records,
        job: &Job,
    ) -> Result<(Sample<'a>, Solid)> {
        let (plan, sources) = (self.plan, self.samples.sources(row));
        let digest = |bases: &Packed, range| {
            if plan.must_spill {
                self.digest.fetch_add(
                    composition(bases, range).wrapping_mul(set[0] << 1 | 1),
                    Relaxed,
                );
            }
        };
        if sources.is_empty() {
            let mut sample = self.samples.load(row, 0, buffer, job)?;
            digest(sample.bases, sample.range.clone());
            if sample.letters * plan.bytes_per_base() > self.bytes {
                self.spill
                    .add_all(set, sample.bases, sample.range.clone(), job)?;
                sample.range = 0..0;
            }
            return Ok((sample, Solid::default()));
        }

        let filters = plan.filter.min_depth != Some(1);
        let (mut letters, mut spilled) = (0, false);
        let (blank, reads) = (OnceLock::new(), OnceLock::new());
        let start_counting = || {
            let dictionary = if Matched::can_use(dictionary, self.bytes) {
                dictionary
            } else {
                let empty = Dictionary::new(plan.shape, text::empty(), job)?;
                blank.get_or_init(|| empty)
            };
            let matched = Matched::new(dictionary.matcher(), &plan.folder, self.bytes, job)?;
            Ok::<_, Error>(reads.get_or_init(|| matched))
        };
        let helpers = Helpers::default();
        rayon::in_place_scope(|scope| {
            let mut drain = |buffer: &mut Records, is_last: bool| {
                let held =
                    buffer.bases.len() * plan.bytes_per_base() + buffer.len() * BYTES_PER_RECORD;
                let is_full = held > self.bytes / 2;
                // A later file may be reads, and then the earlier ones count towards depth too.
                let counts = filters && (buffer.are_reads || (is_full && sources.len() > 1));
                if counts && reads.get().is_none() {
                    start_counting()?;
                }
                match reads.get() {
                    Some(reads) if is_last || buffer.bases.len() >= HELPING => {
                        for bases in helpings(&buffer.bases, plan.shape.k) {
                            helpers.run(scope, move || reads.add(&bases, job))?;
                        }
                    }
                    None if is_full || (spilled && is_last) => {
                        self.spill
                            .add_all(set, &buffer.bases, 0..buffer.bases.len(), job)?;
                        spilled = true;
                    }
                    _ => return Ok(ControlFlow::Continue(())),
                }
                let kept = if is_last {
                    0
                } else {
                    overlap(buffer, plan.shape.k)
                };
                digest(&buffer.bases, 0..buffer.bases.len() - kept);
                letters += empty(buffer, kept);
                Ok(ControlFlow::Continue(()))
            };
            buffer.clear();
            for source in sources {
                buffer.read(source, plan.filter.min_quality, job, &mut |buffer| {
                    drain(buffer, false)
                })?;
            }
            drain(buffer, true).map(drop)
        })?;
        helpers.finish()?;
        letters += buffer.letters();
        digest(&buffer.bases, 0..buffer.bases.len());

        let mut solid = Solid::default();
        let are_reads = buffer.are_reads;
        if let Some(reads) = reads.get() {
            let asked = if are_reads {
                plan.filter.min_depth
            } else {
                Some(1)
            };
            solid = reads.finish(asked, job, |text, pieces, is_all| {
                if !is_all {
                    return self.spill.add(set, text, pieces, job);
                }
                // Runs as long as an assembler's make a text that later samples match quickly.
                let mut runs = runs::join(text, plan.shape, &pieces, job)?;
                runs.sort_unstable();
                (runs.iter()).try_for_each(|run| buffer.push("", &String::from_utf8_lossy(run)))
            })?;
        }
        solid.min_depth = if are_reads { solid.min_depth.max(1) } else { 0 };
        let sample = Sample {
            bases: &buffer.bases,
            range: 0..buffer.bases.len().saturating_sub(1),
            letters,
            is_read_set: false,
        };
        Ok((sample, solid))
    }
}

/// Leaves a few tasks for idle threads, so that reading goes on meanwhile.
#[derive(Default)]
struct Helpers {
    waiting: AtomicUsize,
    failure: OnceLock<Error>,
}

impl Helpers {
    /// Does `task` at once if enough others wait.
    fn run<'a>(
        &'a self,
        scope: &Scope<'a>,
        task: impl FnOnce() -> Result<()> + Send + 'a,
    ) -> Result<()> {
        if self.waiting.load(Relaxed) >= rayon::current_num_threads().min(MOST_WAITING) {
            return task();
        }
        self.waiting.fetch_add(1, Relaxed);
        scope.spawn(|_| {
            self.waiting.fetch_sub(1, Relaxed);
            if let Err(error) = task() {
                self.failure.get_or_init(|| error);
            }
        });
        Ok(())
    }

    fn finish(self) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }
}

/// Pieces of `bases` that hold each of its k-mers once.
fn helpings(bases: &Packed, k: usize) -> impl Iterator<Item = Packed> {
    (0..bases.len()).step_by(2 * HELPING).map(move |start| {
        let mut helping = Packed::default();
        let end = bases.len().min(start + 2 * HELPING + k - 1);
        helping.push_range(bases.words(), start..end, |window| window);
        helping
    })
}

/// How many of the last positions belong to k-mers that are still to be read.
fn overlap(buffer: &Records, k: usize) -> usize {
    let closed = buffer
        .len()
        .checked_sub(1)
        .map_or(0, |last| buffer.range(last).end + 1);
    (buffer.bases.len() - closed).min(k - 1)
}

/// A hash of how often each base occurs, which adds over pieces.
fn composition(bases: &Packed, range: Range<usize>) -> u64 {
    let mut counts = [0u64; 4];
    for start in range.clone().step_by(64) {
        let window = bases.window(start);
        let ok = window.ok & low_bits((range.end - start).min(64));
        for (count, bits) in
            counts
                .iter_mut()
                .zip([ok, window.hi, window.lo, window.hi & window.lo])
        {
            *count += u64::from((bits & ok).count_ones());
        }
    }
    (counts.iter()).fold(0, |hash: u64, &count| {
        hash.wrapping_add(count).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}

/// Empties `buffer` but for its last `kept` positions. Returns how many letters went.
fn empty(buffer: &mut Records, kept: usize) -> usize {
    let (letters, are_reads, len) = (buffer.letters(), buffer.are_reads, buffer.bases.len());
    let tail = buffer.bases.codes(len - kept..len);
    buffer.clear();
    buffer.are_reads = are_reads;
    tail.iter().for_each(|&code| buffer.bases.push_code(code));
    letters - tail.len()
}
