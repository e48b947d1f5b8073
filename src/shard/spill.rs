//! Runs of k-mers on disk, in bins by key, each run with the set of samples that have it.
//!
//! A bin is a file of chunks in any order. A chunk is two numbers, of label words and of positions,
//! then the labels, then the bases. A label is where its runs start and the length of its set, in
//! one word, then the set. A k-mer may occur often; its samples are then the union.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::{cast_slice, cast_slice_mut};

use super::slice::{Slice, Splitter};
use crate::index::Shape;
use crate::input::{Packed, Window};
use crate::{Error, Job, Result, refuse};

/// Explains a failure to use a temporary file.
pub fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        Error::Input(format!(
            "{}: cannot use this temporary file: {error}. Give --temp-dir a folder with more room, which any workers can reach too.",
            path.display()
        ))
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One file of a spill.
#[derive(Clone, Debug)]
pub struct Bin {
    pub path: PathBuf,
    pub slice: Slice,
    /// Its k-mers, repeats included.
    pub kmers: u64,
}

impl Bin {
    /// Gives `each` every set of samples, with bases whose k-mers they have, until it returns
    /// false. Returns whether it got to the end.
    pub fn read(&self, mut each: impl FnMut(&[u64], &Packed) -> Result<bool>) -> Result<bool> {
        let failed = failed(&self.path);
        let mut file = BufReader::with_capacity(1 << 16, File::open(&self.path).map_err(&failed)?);
        let (mut labels, mut words, mut own) = (Vec::new(), Vec::new(), Packed::default());
        while !file.fill_buf().map_err(&failed)?.is_empty() {
            let len = read_chunk(&mut file, &mut labels, &mut words).map_err(&failed)?;
            let mut labels = &labels[..];
            while let [head, rest @ ..] = labels {
                let (set, rest) = rest.split_at(*head as u32 as usize);
                let end = rest.first().map_or(len, |next| (next >> 32) as usize);
                own.clear();
                own.push_range(&words, (head >> 32) as usize..end, |window| window);
                if !each(set, &own)? {
                    return Ok(false);
                }
                labels = rest;
            }
        }
        Ok(true)
    }

    /// Runs `work`, which returns whether the bin fitted in `bytes`. If not, runs it on finer bins.
    pub fn divide(
        &self,
        shape: Shape,
        bytes: usize,
        job: &Job,
        work: &mut impl FnMut(&Self) -> Result<bool>,
    ) -> Result<()> {
        if work(self)? {
            return Ok(());
        }
        if self.slice.width() == 1 {
            refuse!(
                "the k-mers that share one minimizer do not fit in a thread's memory. Raise --memory, or lower --threads."
            );
        }
        let finer = Spill::new(&self.path.with_file_name(""), shape, self.slice, 16, bytes);
        self.read(|set, bases| {
            finer
                .add_all(set, bases, 0..bases.len(), job)
                .map(|()| true)
        })?;
        (finer.bins()?.iter()).try_for_each(|bin| bin.divide(shape, bytes, job, work))
    }
}

fn read_chunk(
    file: &mut impl Read,
    labels: &mut Vec<u64>,
    words: &mut Vec<Window>,
) -> io::Result<usize> {
    let mut sizes = [0u64; 2];
    file.read_exact(cast_slice_mut(&mut sizes))?;
    labels.resize(sizes[0] as usize, 0);
    words.resize(sizes[1] as usize / 64 + 2, Window::default());
    file.read_exact(cast_slice_mut(labels))?;
    file.read_exact(cast_slice_mut(words))?;
    Ok(sizes[1] as usize)
}

#[derive(Clone, Default)]
struct Chunk {
    bases: Packed,
    labels: Vec<u64>,
    /// The writer's number for the set in the last label.
    serial: u64,
    kmers: u64,
}

/// One thread's unwritten chunks.
struct Writer {
    splitter: Splitter,
    chunks: Vec<Chunk>,
    set: Vec<u64>,
    serial: u64,
}

/// Takes k-mers from any thread of the pool, and drops those outside its slice. Its files, which
/// are made when needed, go when it does unless it is [kept](Self::keep).
pub struct Spill {
    shape: Shape,
    slice: Slice,
    chunk_bytes: usize,
    bins: Vec<Mutex<Bin>>,
    writers: Vec<Mutex<Option<Writer>>>,
}

impl Spill {
    /// Several spills can share a `folder`, which is made when the first file is. Each thread
    /// that adds holds about `bytes`.
    pub fn new(folder: &Path, shape: Shape, slice: Slice, n_bins: u64, bytes: usize) -> Self {
        // A task that is run twice, as a cluster may do, must not share files with itself.
        let token = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0);
        let bin = |i| Bin {
            path: folder.join(format!("{token:016x}-{i}.bin")),
            slice: slice.nth(i, n_bins),
            kmers: 0,
        };
        Self {
            shape,
            slice,
            // A vector may have room for twice its length.
            chunk_bytes: (bytes / 2 / n_bins as usize).clamp(1 << 10, 1 << 15),
            bins: (0..n_bins).map(bin).map(Mutex::new).collect(),
            writers: (0..rayon::current_num_threads())
                .map(|_| Mutex::default())
                .collect(),
        }
    }

    /// Whether nothing was ever added.
    pub fn is_unused(&self) -> bool {
        self.writers.iter().all(|writer| lock(writer).is_none())
            && self.bins.iter().all(|bin| lock(bin).kmers == 0)
    }

    /// Records that the samples `set` have the k-mers within `range`.
    pub fn add_all(
        &self,
        set: &[u64],
        bases: &Packed,
        range: Range<usize>,
        job: &Job,
    ) -> Result<()> {
        self.add(
            set,
            bases.words(),
            bases.kmer_starts(range, self.shape.k),
            job,
        )
    }

    /// Records that the samples `set` have the k-mers that start in `pieces`.
    pub fn add(
        &self,
        set: &[u64],
        bases: &[Window],
        pieces: impl IntoIterator<Item = Range<usize>>,
        job: &Job,
    ) -> Result<()> {
        let mut writer = lock(&self.writers[rayon::current_thread_index().unwrap_or(0)]);
        let writer = writer.get_or_insert_with(|| Writer {
            splitter: Splitter::new(self.shape),
            chunks: vec![Chunk::default(); self.bins.len()],
            set: Vec::new(),
            serial: 0,
        });
        if writer.set != set {
            set.clone_into(&mut writer.set);
            writer.serial += 1;
        }
        let mut take = |key, run: Range<usize>| {
            let Some(bin) = self.slice.place(key, self.bins.len() as u64) else {
                return job.check();
            };
            let chunk = &mut writer.chunks[bin];
            if chunk.serial != writer.serial {
                chunk.serial = writer.serial;
                chunk
                    .labels
                    .push((chunk.bases.len() as u64) << 32 | set.len() as u64);
                chunk.labels.extend(set);
            }
            chunk.kmers += run.len() as u64;
            chunk
                .bases
                .push_range(bases, run.start..run.end + self.shape.k - 1, |window| {
                    window
                });
            chunk.bases.push_break();
            if size_of_val(chunk.bases.words()) + size_of_val(&chunk.labels[..]) >= self.chunk_bytes
            {
                self.write(bin, chunk)?;
                job.check()?;
            }
            Ok(())
        };
        (pieces.into_iter()).try_for_each(|starts| writer.splitter.split(bases, starts, &mut take))
    }

    #[cold]
    fn write(&self, bin: usize, chunk: &mut Chunk) -> Result<()> {
        let sizes = [chunk.labels.len() as u64, chunk.bases.len() as u64];
        let bytes: Vec<u8> = [
            cast_slice(&sizes),
            cast_slice(&chunk.labels),
            cast_slice::<_, u8>(chunk.bases.words()),
        ]
        .concat();
        let mut bin = lock(&self.bins[bin]);
        let is_new = bin.kmers == 0;
        bin.kmers += std::mem::take(&mut chunk.kmers);
        let append = || {
            if is_new {
                make_folder_for(&bin.path)?;
            }
            // Opened each time, since a process may be allowed fewer open files than there are bins.
            File::options()
                .append(true)
                .create(true)
                .open(&bin.path)?
                .write_all(&bytes)
        };
        append().map_err(failed(&bin.path))?;
        chunk.bases.clear();
        chunk.labels.clear();
        chunk.serial = 0;
        Ok(())
    }

    /// Writes what is left and frees the buffers. Returns the bins that hold anything.
    pub fn bins(&self) -> Result<Vec<Bin>> {
        for writer in self.writers.iter().filter_map(|writer| lock(writer).take()) {
            for (bin, mut chunk) in writer.chunks.into_iter().enumerate() {
                if chunk.kmers > 0 {
                    self.write(bin, &mut chunk)?;
                }
            }
        }
        let bins = self.bins.iter().map(|bin| lock(bin).clone());
        Ok(bins.filter(|bin| bin.kmers > 0).collect())
    }

    /// As [`bins`](Self::bins), and leaves their files to the caller.
    pub fn keep(mut self) -> Result<Vec<Bin>> {
        let bins = self.bins()?;
        self.bins.clear();
        Ok(bins)
    }
}

impl Drop for Spill {
    fn drop(&mut self) {
        for bin in self.bins.iter().map(lock).filter(|bin| bin.kmers > 0) {
            // Whatever stays goes with its folder.
            drop(fs::remove_file(&bin.path));
        }
    }
}

/// Only its owner can read the folder.
fn make_folder_for(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    match path.parent().map(|folder| builder.create(folder)) {
        Some(Err(error)) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
