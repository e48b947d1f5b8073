//! An ordered list of samples: records held in memory, or files read when they are needed.

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::packed::Packed;
use super::records::Records;
use super::source::Source;
use crate::{Job, Result};

/// Up to so many letters of a file are best read in small steps.
const GLANCE: usize = 1 << 17;

/// One sample's bases.
#[derive(Clone, Debug)]
pub struct Sample<'a> {
    pub bases: &'a Packed,
    pub range: Range<usize>,
    /// The length of `range` without the breaks between records.
    pub letters: usize,
    /// Whether it is files of reads, which hold errors that depth can tell apart.
    pub is_read_set: bool,
}

impl Sample<'_> {
    /// The stretches of positions where a k-mer starts.
    pub fn kmer_starts(&self, k: usize) -> impl Iterator<Item = Range<usize>> + '_ {
        self.bases.kmer_starts(self.range.clone(), k)
    }
}

#[derive(Debug)]
enum Store {
    Records(Records),
    Files { name: String, sources: Vec<Source> },
}

#[derive(Clone, Debug, Default)]
pub struct Samples {
    stores: Vec<Arc<Store>>,
    /// Per sample: its store, and its record there.
    places: Vec<(usize, usize)>,
}

impl From<Records> for Samples {
    fn from(records: Records) -> Self {
        let places = (0..records.len()).map(|record| (0, record)).collect();
        Self {
            stores: vec![Arc::new(Store::Records(records))],
            places,
        }
    }
}

impl Samples {
    /// Each record of a FASTA or FASTQ input is a sample. To `keep_gaps` is to read alignment gaps
    /// as unknown bases, so that later bases keep their positions.
    pub fn from_records(path: &Path, keep_gaps: bool, job: &Job) -> Result<Self> {
        let mut records = Records::new(keep_gaps);
        records.read(&Source::new(path), 0, job, &mut |_| {
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(records.into())
    }

    /// Each list of files is a sample.
    pub fn from_files(names: Vec<String>, paths: &[Vec<PathBuf>], job: &Job) -> Result<Self> {
        let mut samples = Self::default();
        for (name, paths) in names.into_iter().zip(paths) {
            let sources = paths
                .iter()
                .map(|path| Source::rereadable(path, job))
                .collect::<Result<_>>()?;
            samples.places.push((samples.stores.len(), 0));
            samples
                .stores
                .push(Arc::new(Store::Files { name, sources }));
        }
        Ok(samples)
    }

    pub fn from_strings(names: &[impl AsRef<str>], sequences: &[impl AsRef<str>]) -> Result<Self> {
        Self::from_gapped_strings(names, sequences, false)
    }

    /// For `keep_gaps`, see [`from_records`](Self::from_records).
    pub fn from_gapped_strings(
        names: &[impl AsRef<str>],
        sequences: &[impl AsRef<str>],
        keep_gaps: bool,
    ) -> Result<Self> {
        let mut records = Records::new(keep_gaps);
        for (name, sequence) in names.iter().zip(sequences) {
            records.push(name.as_ref(), sequence.as_ref())?;
        }
        records.check_is_dna("the sequences")?;
        Ok(records.into())
    }

    /// From 0 to 3 for A, C, G and T, and 4 for any other letter.
    pub fn from_codes(names: Vec<String>, codes: &[Vec<u8>]) -> Self {
        let mut records = Records::default();
        for (name, codes) in names.iter().zip(codes) {
            codes.iter().for_each(|&code| records.bases.push_code(code));
            records.close(name.as_bytes());
        }
        records.into()
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    pub fn name(&self, row: usize) -> Cow<'_, str> {
        let (store, record) = self.places[row];
        match &*self.stores[store] {
            Store::Records(records) => records.name(record),
            Store::Files { name, .. } => name.into(),
        }
    }

    pub fn names(&self) -> Vec<String> {
        (0..self.len()).map(|row| self.name(row).into()).collect()
    }

    pub fn concat(&self, other: &Self) -> Self {
        let moved = other
            .places
            .iter()
            .map(|&(store, record)| (store + self.stores.len(), record));
        Self {
            stores: [&self.stores[..], &other.stores].concat(),
            places: self.places.iter().copied().chain(moved).collect(),
        }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            stores: self.stores.clone(),
            places: rows.iter().map(|&row| self.places[row]).collect(),
        }
    }

    /// The files of sample `row`; none if it is a record in memory.
    pub fn sources(&self, row: usize) -> &[Source] {
        match &*self.stores[self.places[row].0] {
            Store::Records(_) => &[],
            Store::Files { sources, .. } => sources,
        }
    }

    /// Sample `row`, read into `buffer` unless it is in memory already.
    #[inline]
    pub fn load<'a>(
        &'a self,
        row: usize,
        min_quality: u8,
        buffer: &'a mut Records,
        job: &Job,
    ) -> Result<Sample<'a>> {
        let (store, record) = self.places[row];
        if let Store::Records(records) = &*self.stores[store] {
            return Ok(Sample {
                bases: &records.bases,
                range: records.range(record),
                letters: records.range(record).len(),
                is_read_set: false,
            });
        }
        self.read(row, min_quality, usize::MAX, buffer, job)?;
        let range = 0..buffer.bases.len().saturating_sub(1);
        Ok(Sample {
            bases: &buffer.bases,
            range,
            letters: buffer.letters(),
            is_read_set: buffer.are_reads,
        })
    }

    /// Reads the files of sample `row` until `buffer` holds `cap` letters.
    fn read(
        &self,
        row: usize,
        min_quality: u8,
        cap: usize,
        buffer: &mut Records,
        job: &Job,
    ) -> Result<()> {
        buffer.clear();
        buffer.is_glance = cap <= GLANCE;
        for source in self.sources(row) {
            buffer.read(source, min_quality, job, &mut |records| {
                Ok(if records.letters() < cap {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                })
            })?;
        }
        Ok(())
    }

    /// Letters per sample, counted no further than `cap`.
    pub fn lengths(&self, cap: usize, job: &Job) -> Result<Vec<u64>> {
        let length = |buffer: &mut Records, row: usize| {
            let (store, record) = self.places[row];
            let letters = match &*self.stores[store] {
                Store::Records(records) => records.range(record).len(),
                Store::Files { .. } => self
                    .read(row, 0, cap, buffer, job)
                    .map(|()| buffer.letters())?,
            };
            Ok(letters.min(cap) as u64)
        };
        (0..self.len())
            .into_par_iter()
            .map_init(Records::default, length)
            .collect()
    }

    /// Every sample as 0 to 3 for bases, and 4 for other letters and between records.
    pub fn codes(&self, job: &Job) -> Result<Vec<Vec<u8>>> {
        let codes = |buffer: &mut Records, row| {
            job.check()?;
            let sample = self.load(row, 0, buffer, job)?;
            Ok(sample.bases.codes(sample.range))
        };
        (0..self.len())
            .into_par_iter()
            .map_init(Records::default, codes)
            .collect()
    }
}
