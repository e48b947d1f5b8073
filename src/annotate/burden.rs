//! For each protein, the samples that have any rare change of one kind.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::detours::{detours, run_up};
use super::graph::{Graph, Set};
use super::hits::tally;
use super::strand::Strand;
use super::{Change, Consequence, Genome};
use crate::{Job, Result};

pub struct Burden {
    pub gene: usize,
    /// Whether its changes destroy the protein, or else alter it.
    pub is_loss: bool,
    /// Commonest first.
    pub changes: Vec<Change>,
    pub samples: Set,
}

impl Genome {
    /// Of the chosen genes. A change is rare if at most `most` samples have it.
    pub fn burdens(
        &self,
        graph: &Graph,
        genes: &[usize],
        most: usize,
        job: &Job,
    ) -> Result<Vec<Burden>> {
        let of_gene = |&gene: &usize| {
            job.check()?;
            let mut tallies = self.protein_changes(graph, gene);
            tallies.retain(|(_, samples)| (1..=most).contains(&samples.count()));
            tallies.sort_by_cached_key(|(change, samples)| {
                (
                    Reverse(samples.count()),
                    change.span.start,
                    change.name.clone(),
                )
            });
            Ok([true, false].map(|is_loss| {
                let (mut changes, mut samples) = (Vec::new(), graph.analysed.none());
                for (change, own) in &tallies {
                    if change.consequence.is_loss() == is_loss {
                        changes.push(change.clone());
                        samples.add(own);
                    }
                }
                (!changes.is_empty()).then_some(Burden {
                    gene,
                    is_loss,
                    changes,
                    samples,
                })
            }))
        };
        let is_protein =
            |&&gene: &&usize| self.genes.get(gene).is_some_and(|gene| gene.code.is_some());
        let found: Vec<_> = genes
            .par_iter()
            .filter(is_protein)
            .map(of_gene)
            .collect::<Result<_>>()?;
        Ok(found.into_iter().flatten().flatten().collect())
    }

    fn protein_changes(&self, graph: &Graph, number: usize) -> Vec<(Change, Set)> {
        let (gene, k) = (&self.genes[number], graph.k as i64);
        let strand = Strand::forward(&self.reference, gene.contig);
        let mut tallies = Vec::new();
        for span in &gene.spans {
            let span = gene.strand(&self.reference).orient(span.clone());
            let touching = |start, end| graph.touching((start..end).map(|at| strand.base(at)));
            let middle = (span.start + span.end) / 2;
            let halves = [
                touching(span.start, middle + k),
                touching(middle - k, span.end),
            ];
            let start = run_up(graph, &strand, span.start, &halves[0], 0);
            let mut seen = graph.analysed.none();
            for detour in detours(graph, &self.reference, strand, start..span.end + 1 - k) {
                for change in self.changes_to(number, &detour.edits) {
                    if change.consequence.alters_protein() {
                        seen.add(&detour.samples);
                        tally(&mut tallies, change, &detour.samples);
                    }
                }
            }
            // No detour leads through a gene that went with a longer stretch.
            if span.end - span.start >= 4 * k {
                let absent = graph
                    .analysed
                    .without(&halves[0].and(&halves[1]))
                    .without(&seen);
                let change = Change {
                    gene: number,
                    name: "del".into(),
                    consequence: Consequence::Ablation,
                    span,
                };
                tally(&mut tallies, change, &absent);
            }
        }
        tallies
    }
}
