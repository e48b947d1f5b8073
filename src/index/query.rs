//! Which samples have a sequence, meaning all of its k-mers, and how many each has.

use rayon::prelude::*;

use super::Index;
use super::patterns::ones;
use super::table::Table;
use super::text::Matcher;
use crate::input::{Records, Sample, Samples, low_bits};
use crate::{Job, Result};

/// What an index knows of one sequence.
pub struct Answer {
    /// The samples that have all of its k-mers that are in the index.
    pub row: Vec<u64>,
    /// How many of its k-mers, repeats included, are in the index.
    pub found: u64,
}

impl Index {
    /// Finds k-mers in the text. The first call builds its table.
    pub fn matcher(&self, job: &Job) -> Result<Matcher<'_>> {
        Ok(Matcher {
            shape: self.shape,
            text: &self.text,
            table: self.table(job)?,
        })
    }

    pub fn query(&self, sequences: &Samples, job: &Job) -> Result<Vec<Answer>> {
        let n_samples = self.names.len();
        let everyone = (0..n_samples)
            .step_by(64)
            .map(|first| low_bits((n_samples - first).min(64)));
        let blank = || Answer {
            row: everyone.clone().collect(),
            found: 0,
        };
        self.tally(sequences, job, blank, |answer, row, kmers| {
            answer.found += kmers as u64;
            for (kept, has) in answer.row.iter_mut().zip(row) {
                *kept &= has;
            }
        })
    }

    /// For each sequence and sample: how many of its k-mers, repeats included, the sample has.
    pub fn count_shared(&self, sequences: &Samples, job: &Job) -> Result<Vec<Vec<u64>>> {
        let blank = || vec![0; self.names.len()];
        self.tally(sequences, job, blank, |counts, row, kmers| {
            ones(row.iter().copied()).for_each(|sample| counts[sample] += kmers as u64);
        })
    }

    fn table(&self, job: &Job) -> Result<&Table> {
        if let Some(table) = self.table.get() {
            return Ok(table);
        }
        let pieces = self.blocks().chunk_by(|a, b| a.end == b.start);
        let pieces = pieces.map(|piece| piece[0].range().start..piece[piece.len() - 1].range().end);
        let n_kmers = pieces.clone().map(|piece| piece.len()).sum();
        let table = Table::build(&self.text, self.shape, pieces, n_kmers, false, job)?;
        Ok(self.table.get_or_init(|| table))
    }

    /// Gives `add` each stretch of a sequence's k-mers that share a pattern: its row and length.
    fn tally<T: Send>(
        &self,
        sequences: &Samples,
        job: &Job,
        blank: impl Fn() -> T + Sync,
        add: impl Fn(&mut T, &[u64], usize) + Sync,
    ) -> Result<Vec<T>> {
        let matcher = self.matcher(job)?;
        let one = |buffer: &mut Records, sequence| {
            job.check()?;
            let mut total = blank();
            let sequence = sequences.load(sequence, 0, buffer, job)?;
            self.walk(matcher, &sequence, |row, kmers| add(&mut total, row, kmers));
            Ok(total)
        };
        (0..sequences.len())
            .into_par_iter()
            .map_init(Records::default, one)
            .collect()
    }

    fn walk(&self, matcher: Matcher, sequence: &Sample, mut visit: impl FnMut(&[u64], usize)) {
        let (bases, mut row) = (sequence.bases.words(), vec![0; self.patterns.row_len()]);
        for starts in sequence.kmer_starts(self.shape.k) {
            let mut start = starts.start;
            while start < starts.end {
                let Some(place) =
                    matcher.locate(bases, start..starts.end, self.shape.hash_at(bases, start))
                else {
                    start += 1;
                    continue;
                };
                start += place.len();
                let first = self
                    .blocks()
                    .partition_point(|block| block.range().end <= place.start);
                for block in self.blocks()[first..]
                    .iter()
                    .take_while(|block| block.range().start < place.end)
                {
                    self.patterns.write_row(block.pattern, &mut row);
                    let held = block.range();
                    visit(&row, held.end.min(place.end) - held.start.max(place.start));
                }
            }
        }
    }
}
