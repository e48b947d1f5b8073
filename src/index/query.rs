//! Which samples have a sequence, meaning all of its k-mers.

use rayon::prelude::*;

use super::Index;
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
        let matcher = self.matcher(job)?;
        let answer = |buffer: &mut Records, row| {
            job.check()?;
            Ok(self.answer(matcher, &sequences.load(row, 0, buffer, job)?))
        };
        (0..sequences.len())
            .into_par_iter()
            .map_init(Records::default, answer)
            .collect()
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

    fn answer(&self, matcher: Matcher, sequence: &Sample) -> Answer {
        let n_samples = self.names.len();
        let everyone = (0..n_samples)
            .step_by(64)
            .map(|first| low_bits((n_samples - first).min(64)));
        let mut answer = Answer {
            row: everyone.collect(),
            found: 0,
        };
        let (bases, mut row) = (sequence.bases.words(), answer.row.clone());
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
                answer.found += place.len() as u64;
                let first = self
                    .blocks()
                    .partition_point(|block| block.range().end <= place.start);
                for block in self.blocks()[first..]
                    .iter()
                    .take_while(|block| block.range().start < place.end)
                {
                    self.patterns.write_row(block.pattern, &mut row);
                    answer
                        .row
                        .iter_mut()
                        .zip(&row)
                        .for_each(|(kept, has)| *kept &= has);
                }
            }
        }
        answer
    }
}
