//! Linear and quadratic forms of patterns.
//!
//! Each pattern is summed by itself in sample order, so unlike a BLAS product its result does not
//! depend on the thread count or on which other patterns there are.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::index::{Patterns, ones};
use crate::{Job, Result};

/// For each of `ids`, with x its pattern within `mask`: xᵀ `linear`, then xᵀ `quadratic` x.
///
/// The matrices have a row per sample in `mask`, and columns that sum to zero. So the smaller of x
/// and its complement can stand for both, which is quicker and makes the two tie bit for bit.
pub fn forms(
    patterns: &Patterns,
    ids: &[u32],
    mask: &[u64],
    (linear, width): (&[f64], usize),
    quadratic: Option<&[f64]>,
    job: &Job,
) -> Result<Vec<f64>> {
    let analysed: Vec<usize> = ones(mask.iter().copied()).collect();
    let mut rank = vec![0; patterns.n_samples()];
    analysed
        .iter()
        .enumerate()
        .for_each(|(row, &sample)| rank[sample] = row);
    let stride = width + usize::from(quadratic.is_some());
    let mut forms = vec![0.0; ids.len() * stride];
    let scratch = || (vec![0; mask.len()], Vec::new());
    forms.par_chunks_mut(stride).zip(ids).try_for_each_init(
        scratch,
        |(row, members), (form, &id)| {
            patterns.write_row(id, row);
            let count: usize = row
                .iter()
                .zip(mask)
                .map(|(row, mask)| (row & mask).count_ones() as usize)
                .sum();
            let has_first = analysed
                .first()
                .is_some_and(|&first| row[first / 64] >> (first % 64) & 1 == 1);
            let flip = if 2 * count + usize::from(has_first) > analysed.len() {
                u64::MAX
            } else {
                0
            };
            members.clear();
            ones(row.iter().zip(mask).map(|(row, mask)| (row ^ flip) & mask))
                .for_each(|sample| members.push(rank[sample]));
            linear_form(&mut form[..width], linear, members);
            if flip != 0 {
                form.iter_mut().for_each(|sum| *sum = -*sum);
            }
            if let Some(quadratic) = quadratic {
                form[width] = quadratic_form(quadratic, analysed.len(), members);
            }
            job.check()
        },
    )?;
    Ok(forms)
}

#[multiversion(targets("x86_64+avx2"))]
fn linear_form(sum: &mut [f64], values: &[f64], members: &[usize]) {
    let width = sum.len();
    for &member in members {
        for (sum, value) in sum.iter_mut().zip(&values[member * width..][..width]) {
            *sum += value;
        }
    }
}

/// `matrix` is symmetric, and `n` wide.
fn quadratic_form(matrix: &[f64], n: usize, members: &[usize]) -> f64 {
    let term = |(before, &member): (usize, &usize)| {
        let row = &matrix[member * n..][..n];
        let (fours, rest) = members[..before].as_chunks::<4>();
        // Four separate sums, so that additions overlap.
        let lanes = fours.iter().fold([0.0; 4], |lanes, four| {
            std::array::from_fn(|lane| lanes[lane] + row[four[lane]])
        });
        row[member]
            + 2.0 * (lanes.iter().sum::<f64>() + rest.iter().map(|&other| row[other]).sum::<f64>())
    };
    members.iter().enumerate().map(term).sum()
}
