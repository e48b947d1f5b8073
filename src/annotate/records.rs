//! Which of some known genes a feature matches. The genes are the contigs of a reference.

use super::strand::turned;
use super::{Best, Reference, chain, encode, search};

/// A weaker match of a longer feature is too often chance, among thousands of features.
const MIN_SCORE: i64 = 22;

/// The gene that `feature` matches or holds, or else one that lies in `element`, the sequence
/// around it. That also decides between genes that match equally well.
pub fn best_record(genes: &Reference, feature: &str, element: &str) -> Option<usize> {
    let codes = encode(feature).filter(|codes| !codes.is_empty())?;
    let records = |best: Best| -> Vec<usize> {
        let is_sure = best.score >= MIN_SCORE.min(codes.len() as i64);
        let hits = best.hits.iter().filter(|_| is_sure);
        hits.map(|hit| genes.contig_at(hit.start).0).collect()
    };
    let held_in = |codes: &[u8], accepts: &dyn Fn(usize, i64) -> bool| {
        records(chain::search(
            genes,
            &[(codes, false), (&turned(codes), true)],
            accepts,
        ))
    };
    let covers = |gene, bases, fifths| 5 * bases >= fifths * genes.span(gene).len() as i64;

    let mut own = records(search(genes, &codes));
    if own.is_empty() {
        own = held_in(&codes, &|gene, bases| covers(gene, bases, 2));
    }
    let accepts = |gene, bases| own.contains(&gene) || own.is_empty() && covers(gene, bases, 4);
    let around = encode(element).filter(|element| own.len() != 1 && element.len() > codes.len());
    let around = around.map_or_else(Vec::new, |element| held_in(&element, &accepts));
    around.into_iter().min().or(own.iter().copied().min())
}
