//! From bins to parts. A bin is indexed alone, so its table stays in the cache; then it joins the
//! open part, which is written once it is large enough.

use std::io;
use std::path::{Path, PathBuf};

use super::sets::Joiner;
use super::spill::{Bin, failed};
use crate::index::{Block, Dictionary, Distinct, Index, Patterns, blocks, text};
use crate::input::Window;
use crate::{Job, Result};

/// The memory that a scan of an index takes: itself, copies of patterns, and their statistics.
pub fn scan_bytes(text: &[Window], blocks: &[Block], patterns: &Patterns) -> usize {
    size_of_val(text) + size_of_val(blocks) + 3 * patterns.bytes() + 120 * patterns.len()
}

/// A part on disk.
pub struct Written {
    pub path: PathBuf,
    pub kmers: u64,
    pub scan_bytes: usize,
}

/// Writes the k-mers of `bins` as parts whose names start with `stem`, within `bytes` of memory.
/// A part takes about `part_bytes` to scan. Also returns each sample's number of k-mers in them.
///
/// `blank` gives the samples. There is at least one part.
pub fn write_parts(
    blank: &Index,
    bins: &[Bin],
    stem: &Path,
    bytes: usize,
    part_bytes: usize,
    job: &Job,
) -> Result<(Vec<Written>, Vec<u64>)> {
    // Leaves room for the table that a query builds.
    let part_bytes = part_bytes.min(bytes / 6);
    let n_samples = blank.names.len();
    let (mut written, mut totals) = (Vec::new(), vec![0; n_samples]);
    let mut write = |part: Part| -> Result<()> {
        let (path, scan_bytes) = (
            stem.with_extension(written.len().to_string()),
            part.scan_bytes(),
        );
        let (index, kmers) = part.finish(blank);
        index.save(&path).map_err(failed(&path))?;
        totals
            .iter_mut()
            .zip(&index.facts)
            .for_each(|(total, facts)| *total += facts.kmers);
        written.push(Written {
            path,
            kmers,
            scan_bytes,
        });
        Ok(())
    };
    let mut open = Part::new(n_samples);
    let mut add = |bin: &Bin| {
        let Some(more) = index_bin(bin, blank, bytes / 2, job)? else {
            return Ok(false);
        };
        if !open.blocks.is_empty() && open.scan_bytes() + more.scan_bytes() > part_bytes {
            write(std::mem::replace(&mut open, Part::new(n_samples)))?;
        }
        open.append(&more);
        Ok(true)
    };
    for bin in bins {
        bin.divide(blank.shape, bytes / 2, job, &mut add)?;
    }
    write(open)?;
    Ok((written, totals))
}

struct Part {
    text: Vec<Window>,
    blocks: Vec<Block>,
    patterns: Distinct,
}

impl Part {
    fn new(n_samples: usize) -> Self {
        Self {
            text: text::empty().into_words(),
            blocks: Vec::new(),
            patterns: Distinct::new(n_samples),
        }
    }

    fn scan_bytes(&self) -> usize {
        scan_bytes(&self.text, &self.blocks, self.patterns.patterns())
    }

    fn append(&mut self, more: &Self) {
        let patterns = more.patterns.patterns().iter();
        let ids: Vec<u32> = patterns
            .map(|pattern| self.patterns.insert(pattern))
            .collect();
        let shift = (self.text.len() * 64) as u32;
        self.text.extend_from_slice(&more.text);
        self.blocks.extend(more.blocks.iter().map(|block| Block {
            start: block.start + shift,
            end: block.end + shift,
            pattern: ids[block.pattern as usize],
        }));
    }

    /// The index, and its number of k-mers.
    fn finish(self, blank: &Index) -> (Index, u64) {
        let patterns = self.patterns.into_patterns();
        let mut index = Index::new(
            blank.shape,
            blank.names.clone(),
            blank.facts.clone(),
            self.text,
            self.blocks,
            patterns,
        );
        let kmers = index.recount();
        (index, kmers)
    }
}

/// K-mers of the text that the samples of one set have.
#[derive(Clone, Copy)]
struct Cover {
    start: u32,
    end: u32,
    set: u32,
}

/// Sets end to end.
struct Sets {
    words: Vec<u64>,
    ends: Vec<usize>,
}

impl Sets {
    fn get(&self, set: u32) -> &[u64] {
        &self.words[self.ends[set as usize]..self.ends[set as usize + 1]]
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.words[..]) + 2 * size_of_val(&self.ends[..])
    }
}

/// None if it takes more than `bytes`.
fn index_bin(bin: &Bin, blank: &Index, bytes: usize, job: &Job) -> Result<Option<Part>> {
    // Keeps the positions of a bin, and of the part that it joins, within 32 bits.
    let bytes = bytes.min(1 << 30);
    let mut dictionary = Dictionary::new(blank.shape, text::empty(), job)?;
    dictionary.most = (bin.kmers as usize / 4 * 5 + 128).min(bytes / 16);
    dictionary.expected = dictionary.most;
    let mut sets = Sets {
        words: Vec::new(),
        ends: vec![0],
    };
    let (mut covers, mut found, mut seen) = (Vec::new(), Vec::new(), 0);
    let fits = bin.read(|set, bases| {
        dictionary.absorb(bases, &mut found, job)?;
        seen += found
            .iter()
            .map(|[start, end]| u64::from(end - start))
            .sum::<u64>();
        if !found.is_sorted_by(|a, b| a[1] < b[0]) {
            let edges = blocks::union(std::mem::take(&mut found));
            found.extend(edges.chunks(2).map(|pair| [pair[0], pair[1]]));
        }
        let id = sets.ends.len() as u32 - 1;
        covers.extend(found.drain(..).map(|[start, end]| Cover {
            start,
            end,
            set: id,
        }));
        sets.words.extend(set);
        sets.ends.push(sets.words.len());
        let held = size_of_val(dictionary.text.words()) + size_of_val(&covers[..]) + sets.bytes();
        Ok(dictionary.n_kmers <= bytes / 16 && held <= bytes / 3)
    })?;
    if !fits {
        return Ok(None);
    }
    if seen != bin.kmers {
        return Err(failed(&bin.path)(io::ErrorKind::UnexpectedEof.into()));
    }
    let text = dictionary.into_text().into_words();
    let mut part = Part {
        text,
        ..Part::new(blank.names.len())
    };
    covers.sort_unstable_by_key(|cover| cover.start);
    Ok(sweep(&covers, &sets, &mut part, bytes, job)?.then_some(part))
}

/// Gives `part` its blocks, unless they outgrow `bytes`. `covers` are in order of start.
fn sweep(covers: &[Cover], sets: &Sets, part: &mut Part, bytes: usize, job: &Job) -> Result<bool> {
    let mut joiner = Joiner::new(part.patterns.patterns().n_samples());
    let mut alone = vec![None; sets.ends.len()];
    let (mut waiting, mut open) = (covers.iter().copied().peekable(), Vec::<Cover>::new());
    let mut start = 0;
    loop {
        match waiting.peek() {
            Some(next) if open.is_empty() => start = next.start,
            None if open.is_empty() => return Ok(true),
            _ => {}
        }
        open.extend(std::iter::from_fn(|| {
            waiting.next_if(|next| next.start == start)
        }));
        let next_start = waiting.peek().map_or(u32::MAX, |next| next.start);
        let end = open
            .iter()
            .fold(next_start, |end, cover| end.min(cover.end));
        let mut join = || {
            joiner.join(
                open.iter().map(|cover| sets.get(cover.set)),
                &mut part.patterns,
            )
        };
        let pattern = match open[..] {
            [only] => *alone[only.set as usize].get_or_insert_with(join),
            _ => join(),
        };
        match part.blocks.last_mut() {
            Some(last) if (last.end, last.pattern) == (start, pattern) => last.end = end,
            _ => part.blocks.push(Block {
                start,
                end,
                pattern,
            }),
        }
        open.retain(|cover| cover.end > end);
        start = end;
        if part.blocks.len().is_multiple_of(64) {
            job.check()?;
            if part.scan_bytes() > bytes {
                return Ok(false);
            }
        }
    }
}
