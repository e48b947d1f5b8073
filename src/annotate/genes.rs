//! The genes of a reference, and which of them lie near a place.

use std::ops::Range;

use super::protein::Code;
use super::strand::Strand;
use super::{Change, Reference};
use crate::{Result, refuse};

/// A gene as the annotation gives it. Positions count from 0 in its contig, and may pass the end
/// of a circular one.
pub struct Described {
    pub contig: usize,
    pub is_circular: bool,
    pub span: Range<usize>,
    pub reverse: bool,
    /// What is translated, or else transcribed, in the order of reading.
    pub parts: Vec<Range<usize>>,
    pub code: Option<Code>,
    /// Nothing says that it is translated, so it is only if it reads as a whole protein.
    pub is_doubtful: bool,
}

/// Positions are those of the gene's own [`Strand`].
pub(super) struct Gene {
    pub contig: usize,
    pub is_circular: bool,
    pub reverse: bool,
    pub spans: Vec<Range<i64>>,
    /// At least one, in the order of reading.
    pub parts: Vec<Range<i64>>,
    pub code: Option<Code>,
}

impl Gene {
    pub fn strand<'a>(&self, reference: &'a Reference) -> Strand<'a> {
        Strand::forward(reference, self.contig).opposite_if(self.reverse)
    }

    /// The base at an offset in the joined parts. Past their end, the contig goes on.
    pub fn base(&self, strand: &Strand, mut offset: i64) -> u8 {
        let mut end = 0;
        for part in &self.parts {
            if offset < part.end - part.start {
                return strand.base(part.start + offset);
            }
            (offset, end) = (offset - (part.end - part.start), part.end);
        }
        strand.base(end + offset)
    }

    /// Each part, with its offset in the joined parts.
    pub fn offsets(&self) -> impl Iterator<Item = (&Range<i64>, i64)> {
        self.parts.iter().scan(0, |total, part| {
            *total += part.end - part.start;
            Some((part, *total - (part.end - part.start)))
        })
    }

    pub fn length(&self) -> i64 {
        self.parts.iter().map(|part| part.end - part.start).sum()
    }

    fn reads_whole(&self, strand: &Strand, code: &Code) -> bool {
        let is_stop = |at: &i64| code.read([0, 1, 2].map(|i| self.base(strand, at + i))) == b'*';
        (0..self.length()).step_by(3).find(is_stop) == Some(self.length() - 3)
    }
}

/// A reference with its genes.
pub struct Genome {
    pub reference: Reference,
    pub(super) genes: Vec<Gene>,
    /// By start: a span on the forward strand, its gene, and the furthest end so far.
    spans: Vec<(Range<i64>, usize, i64)>,
}

impl Genome {
    pub fn new(reference: Reference, described: Vec<Described>) -> Result<Self> {
        let (mut genes, mut spans) = (Vec::new(), Vec::new());
        for gene in described {
            if gene.contig >= reference.contigs() {
                refuse!("a gene lies on a contig that the reference lacks.");
            }
            let forward = Strand::forward(&reference, gene.contig);
            let strand = forward.opposite_if(gene.reverse);
            let placed = |span: &Range<usize>| {
                let mut pieces = wrapped(span, forward.span());
                if gene.reverse {
                    pieces.reverse();
                }
                pieces.into_iter().map(|piece| strand.orient(piece))
            };
            let mut own = Gene {
                contig: gene.contig,
                is_circular: gene.is_circular,
                reverse: gene.reverse,
                spans: placed(&gene.span).collect(),
                parts: gene.parts.iter().flat_map(placed).collect(),
                code: None,
            };
            if own.parts.is_empty() || own.spans.is_empty() {
                refuse!("a gene has no bases.");
            }
            own.code =
                (gene.code).filter(|code| !gene.is_doubtful || own.reads_whole(&strand, code));
            let forwards = own.spans.iter().map(|span| strand.orient(span.clone()));
            spans.extend(forwards.map(|span| (span, genes.len(), 0)));
            genes.push(own);
        }
        spans.sort_by_key(|(span, gene, _)| (span.start, *gene));
        let mut furthest = 0;
        for (span, _, reach) in &mut spans {
            furthest = span.end.max(furthest);
            *reach = furthest;
        }
        Ok(Self {
            reference,
            genes,
            spans,
        })
    }

    pub fn contig_of(&self, gene: usize) -> Option<usize> {
        self.genes.get(gene).map(|gene| gene.contig)
    }

    /// Where a change starts in its contig, from 0.
    pub fn position(&self, change: &Change) -> i64 {
        change.span.start - self.reference.span(self.genes[change.gene].contig).start as i64
    }

    /// The genes of `contig` that overlap a span of the forward strand.
    pub(super) fn overlapping(&self, contig: usize, span: Range<i64>) -> Vec<usize> {
        let until = self.spans.partition_point(|(own, ..)| own.start < span.end);
        let mut genes: Vec<usize> = (self.spans[..until].iter().rev())
            .take_while(|(.., reach)| *reach > span.start)
            .filter(|(own, gene, _)| own.end > span.start && self.genes[*gene].contig == contig)
            .map(|(_, gene, _)| *gene)
            .collect();
        genes.sort_unstable();
        genes.dedup();
        genes
    }
}

/// A span of a contig as spans of the text: two if it crosses the origin.
fn wrapped(span: &Range<usize>, contig: Range<i64>) -> Vec<Range<i64>> {
    let length = contig.end - contig.start;
    let (start, end) = (span.start as i64, span.end as i64);
    let pieces = [start..end, start - length..end - length];
    let inside =
        |piece: Range<i64>| contig.start + piece.start.max(0)..contig.start + piece.end.min(length);
    let pieces = pieces.into_iter().map(inside);
    pieces.filter(|piece| !piece.is_empty()).collect()
}
