//! Products of patterns with columns of numbers: by pattern, and by sample.
//!
//! Each result adds its terms in one order, so unlike a BLAS product it does not depend on the
//! thread count. Columns are taken a panel at a time, which stays in registers, and samples a band
//! at a time, which stays in the cache.

use std::array::from_fn;

use multiversion::multiversion;
use rayon::prelude::*;

use super::sides::Side;
use crate::index::Patterns;
use crate::{Job, Result};

const BAND: usize = 1024;
const TILE: usize = 512;
const WIDE: usize = 32;
const NARROW: usize = 8;

/// Columns `first..first + W` of a matrix that is `width` wide, padded with zeros.
fn panel<const W: usize>(values: &[f64], width: usize, first: usize) -> Vec<[f64; W]> {
    let cut = |row: &[f64]| from_fn(|column| row.get(first + column).copied().unwrap_or(0.0));
    values.chunks(width).map(cut).collect()
}

fn put<const W: usize>(panel: &[[f64; W]], matrix: &mut [f64], width: usize, first: usize) {
    let kept = W.min(width - first);
    for (row, values) in matrix.chunks_mut(width).zip(panel) {
        row[first..first + kept].copy_from_slice(&values[..kept]);
    }
}

#[inline(always)]
fn add<const W: usize>(sum: &mut [f64; W], term: &[f64; W]) {
    for column in 0..W {
        sum[column] += term[column];
    }
}

/// For each of `ids`, the sum of its samples' rows of `values`, which is `width` wide.
pub fn sums(
    patterns: &Patterns,
    ids: &[u32],
    values: &[f64],
    width: usize,
    job: &Job,
) -> Result<Vec<f64>> {
    let (mut sums, mut first) = (vec![0.0; ids.len() * width], 0);
    while first < width {
        let sum_panel = match width - first {
            1 => sum_panel::<1>,
            left if left <= 2 * NARROW => sum_panel::<NARROW>,
            _ => sum_panel::<WIDE>,
        };
        first += sum_panel(patterns, ids, values, (width, first), &mut sums, job)?;
    }
    Ok(sums)
}

/// Returns how many columns it took.
fn sum_panel<const W: usize>(
    patterns: &Patterns,
    ids: &[u32],
    values: &[f64],
    (width, first): (usize, usize),
    sums: &mut [f64],
    job: &Job,
) -> Result<usize> {
    let (values, mut total) = (panel::<W>(values, width, first), [0.0; W]);
    values.iter().for_each(|row| add(&mut total, row));
    let tiles = sums.par_chunks_mut(TILE * width).zip(ids.par_chunks(TILE));
    tiles.try_for_each(|(sums, ids)| {
        put(&sum_tile(patterns, ids, &values, total), sums, width, first);
        job.check()
    })?;
    Ok(W)
}

#[multiversion(targets("x86_64+avx2+popcnt+bmi1"))]
fn sum_tile<const W: usize>(
    patterns: &Patterns,
    ids: &[u32],
    values: &[[f64; W]],
    total: [f64; W],
) -> Vec<[f64; W]> {
    let mut sides = Vec::with_capacity(ids.len());
    for &id in ids {
        sides.push(Side::of(patterns, id));
    }
    let (mut sums, step) = (vec![[0.0; W]; ids.len()], BAND * WIDE / W);
    for start in (0..values.len()).step_by(step) {
        for (side, stored) in sides.iter().zip(&mut sums) {
            let mut sum = *stored;
            side.for_each_in(
                start..values.len().min(start + step),
                #[inline(always)]
                |sample| add(&mut sum, &values[sample]),
            );
            *stored = sum;
        }
    }
    for (side, sum) in sides.iter().zip(&mut sums) {
        if side.is_lacking {
            *sum = from_fn(|column| total[column] - sum[column]);
        }
    }
    sums
}

/// For each sample, the sum of the rows of `values`, one for each of `ids`, whose patterns it has.
pub fn totals(
    patterns: &Patterns,
    ids: &[u32],
    values: &[f64],
    width: usize,
    job: &Job,
) -> Result<Vec<f64>> {
    let sides: Vec<Side> = ids.par_iter().map(|&id| Side::of(patterns, id)).collect();
    let (mut totals, mut first) = (vec![0.0; patterns.n_samples() * width], 0);
    while first < width {
        let total_panel = match width - first {
            left if left <= 2 * NARROW => total_panel::<NARROW>,
            _ => total_panel::<WIDE>,
        };
        first += total_panel(&sides, values, (width, first), &mut totals, job)?;
    }
    Ok(totals)
}

/// Returns how many columns it took.
fn total_panel<const W: usize>(
    sides: &[Side],
    values: &[f64],
    (width, first): (usize, usize),
    totals: &mut [f64],
    job: &Job,
) -> Result<usize> {
    // A pattern that few lack is given to everyone, then taken from those few.
    let (mut values, mut everyone) = (panel::<W>(values, width, first), [0.0; W]);
    for (side, value) in sides.iter().zip(&mut values) {
        if side.is_lacking {
            add(&mut everyone, value);
            *value = value.map(|number| -number);
        }
    }
    let bands = totals.par_chunks_mut(BAND * width).enumerate();
    bands.try_for_each(|(number, totals)| {
        let mut band = vec![everyone; totals.len() / width];
        add_to_band(sides, &values, number * BAND, &mut band);
        put(&band, totals, width, first);
        job.check()
    })?;
    Ok(W)
}

#[multiversion(targets("x86_64+avx2+popcnt+bmi1"))]
fn add_to_band<const W: usize>(
    sides: &[Side],
    values: &[[f64; W]],
    start: usize,
    band: &mut [[f64; W]],
) {
    for (side, &value) in sides.iter().zip(values) {
        side.for_each_in(
            start..start + band.len(),
            #[inline(always)]
            |sample| add(&mut band[sample - start], &value),
        );
    }
}
