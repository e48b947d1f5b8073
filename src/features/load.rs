//! Brings samples into memory for a search, and stops as soon as they prove unsuitable.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::search::Family;
use crate::input::{Records, Samples};
use crate::{Job, Result, refuse};

const MAX_LETTERS: usize = 100_000_000;

fn read(samples: &Samples, row: usize, buffer: &mut Records, job: &Job) -> Result<Vec<u8>> {
    job.check()?;
    let sample = samples.load(row, 0, buffer, job)?;
    Ok(sample.bases.codes(sample.range))
}

/// One sample's codes.
pub fn load_one(samples: &Samples, row: usize, job: &Job) -> Result<Vec<u8>> {
    read(samples, row, &mut Records::default(), job)
}

/// The codes of the samples in `rows`.
pub fn load(samples: &Samples, rows: &[usize], family: &Family, job: &Job) -> Result<Vec<Vec<u8>>> {
    let letters = AtomicUsize::new(0);
    let one = |buffer: &mut Records, &row: &usize| {
        let codes = read(samples, row, buffer, job)?;
        let is_files = !samples.sources(row).is_empty();
        if matches!(family, Family::Anchored(_)) && is_files && buffer.len() > 1 {
            refuse!(
                "Anchored features count positions along one sequence per sample, but sample {:?} \
                 has {} records. Use another family, or give one aligned record per sample.",
                samples.select(&[row]).names()[0],
                buffer.len()
            );
        }
        if letters.fetch_add(codes.len(), Relaxed) + codes.len() > MAX_LETTERS {
            refuse!(
                "The gapped, iupac, anchored and pairs families take at most {MAX_LETTERS} letters \
                 in all. For whole genomes use exact k-mers, or cut out the regions of interest."
            );
        }
        Ok(codes)
    };
    rows.par_iter().map_init(Records::default, one).collect()
}
