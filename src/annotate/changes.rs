//! Names the edits of one sequence by what they do to a gene.

use std::ops::Range;

use super::Consequence::{self, *};
use super::edits::Edit;
use super::genes::{Gene, Genome};
use super::protein::{Protein, spell};
use super::strand::{Strand, letters};

/// As in Ensembl's predictor, a change further than this from its gene is intergenic.
const MAX_DISTANCE: i64 = 5_000;
/// A shorter gap between a gene's parts is a slip of the ribosome or a flaw in the assembly.
const MIN_INTRON: i64 = 20;
/// Shifts of the frame that cancel out within so many bases are named as one change.
const RESTORED: i64 = 90;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub gene: usize,
    pub name: String,
    pub consequence: Consequence,
    /// On the forward strand, every base that its edits could be said to touch.
    pub span: Range<i64>,
}

impl Change {
    /// An insertion at the edge of `span` counts.
    pub(super) fn touches(&self, span: &Range<i64>) -> bool {
        let edge = i64::from(self.span.is_empty());
        self.span.start < span.end + edge && span.start < self.span.end + edge
    }
}

fn overlap(a: &Range<i64>, b: &Range<i64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Genome {
    /// In the order of reading. `edits` are on the forward strand, in order.
    pub(super) fn changes_to(&self, number: usize, edits: &[Edit]) -> Vec<Change> {
        let gene = &self.genes[number];
        let strand = gene.strand(&self.reference);
        let namer = Namer {
            gene,
            strand,
            number,
        };
        let mut changes = match gene.reverse {
            true => namer.name(edits.iter().rev().map(Edit::turned).collect()),
            false => namer.name(edits.to_vec()),
        };
        changes.sort_by_key(|change| strand.orient(change.span.clone()).start);
        changes
    }

    /// As `changes_to`, but a change that lies in another gene instead is named in that one.
    pub(super) fn changes_near(&self, number: usize, edits: &[Edit]) -> Vec<Change> {
        let mut changes = Vec::new();
        for change in self.changes_to(number, edits) {
            let others = match change.consequence.is_outside() {
                true => self.overlapping(self.genes[number].contig, change.span.clone()),
                false => Vec::new(),
            };
            let theirs = (others.into_iter().filter(|&other| other != number))
                .flat_map(|other| self.changes_to(other, edits))
                .find(|their| !their.consequence.is_outside() && their.touches(&change.span));
            let change = theirs.unwrap_or(change);
            if changes.last() != Some(&change) {
                changes.push(change);
            }
        }
        changes
    }
}

/// Positions are on the gene's strand.
struct Namer<'a> {
    gene: &'a Gene,
    strand: Strand<'a>,
    number: usize,
}

impl Namer<'_> {
    fn change(&self, name: String, consequence: Consequence, span: Range<i64>) -> Change {
        Change {
            gene: self.number,
            name,
            consequence,
            span: self.strand.orient(span),
        }
    }

    fn name(&self, edits: Vec<Edit>) -> Vec<Change> {
        let (mut changes, mut coding, mut free) = (Vec::new(), Vec::new(), i64::MIN + 1);
        for (i, edit) in edits.iter().enumerate() {
            let limit = edits.get(i + 1).map_or(i64::MAX, |next| next.span.start);
            let first = edit.turned().slid(&self.strand.opposite(), -free).turned();
            let last = edit.clone().slid(&self.strand, limit);
            let reach = first.span.start..last.span.end;
            // Of equal readings, one that spares the gene is the true one.
            let spares = self.is_inside(&last.span) && !self.is_inside(&first.span);
            let edit = if spares { first } else { last };
            free = edit.span.end;

            let whole =
                |part: &Range<i64>| edit.span.start <= part.start && part.end <= edit.span.end;
            if self.gene.parts.iter().all(whole) {
                changes.push(self.change("del".into(), Ablation, reach));
            } else if let Some(span) = self.in_coding(&edit.span) {
                coding.push((Edit { span, ..edit }, reach));
            } else {
                changes.push(self.change(self.spell_bases(&edit), self.region(&edit), reach));
            }
        }
        coding.sort_by_key(|(edit, _)| edit.span.start);
        self.name_coding(&coding, &mut changes);
        changes
    }

    fn is_inside(&self, span: &Range<i64>) -> bool {
        self.gene.parts.iter().any(|part| overlap(part, span))
    }

    fn introns(&self) -> impl Iterator<Item = Range<i64>> {
        let gaps = self
            .gene
            .parts
            .windows(2)
            .map(|two| two[0].end..two[1].start);
        gaps.filter(|gap| gap.end - gap.start >= MIN_INTRON)
    }

    /// The offsets in the coding sequence of a span that starts there and takes in no intron.
    fn in_coding(&self, span: &Range<i64>) -> Option<Range<i64>> {
        self.gene.code?;
        let holds =
            |(part, _): &(&Range<i64>, i64)| overlap(part, span) && part.start <= span.start;
        let (part, offset) = self.gene.offsets().find(holds)?;
        let is_spliced = self.introns().any(|intron| overlap(&intron, span));
        (!is_spliced).then(|| offset + span.start - part.start..offset + span.end - part.start)
    }

    /// Each edit comes with its reach on the strand.
    fn name_coding(&self, edits: &[(Edit, Range<i64>)], changes: &mut Vec<Change>) {
        let Some(code) = &self.gene.code else { return };
        let (gene, strand) = (self.gene, self.strand);
        let protein = Protein { gene, strand, code };
        let (departures, edits): (Vec<_>, Vec<_>) = edits
            .iter()
            .cloned()
            .partition(|(edit, _)| edit.is_departure());
        for (edit, reach) in departures {
            let codon = (edit.span.start - 1) / 3;
            let name = spell(
                &[protein.residue(codon)],
                &(codon + 1).to_string(),
                "",
                b"ins",
            );
            changes.push(self.change(name, Truncation, reach));
        }
        let (edits, reaches): (Vec<_>, Vec<_>) = edits.into_iter().unzip();
        let mut first = 0;
        while first < edits.len() {
            let group = first..first + acting_together(&edits[first..]);
            let are_substitutions = edits[group.clone()].iter().all(|edit| edit.growth() == 0);
            for (name, consequence, codons) in protein.name(&edits[group.clone()]) {
                let bases = 3 * codons.start..3 * codons.end;
                let own = (group.clone())
                    .filter(|&i| !are_substitutions || overlap(&edits[i].span, &bases))
                    .map(|i| reaches[i].clone());
                if let Some(span) = own.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) {
                    changes.push(self.change(name, consequence, span));
                }
            }
            first = group.end;
        }
    }

    /// How far `at` lies before the gene (negative) or after it, whichever is nearer.
    fn distance(&self, at: i64) -> i64 {
        let parts = &self.gene.parts;
        let (mut before, mut after) = (parts[0].start - at, at + 1 - parts[parts.len() - 1].end);
        if self.gene.is_circular {
            let contig = self.strand.span();
            let round = |bases: i64| (bases - 1).rem_euclid(contig.end - contig.start) + 1;
            (before, after) = (round(before), round(after));
        }
        if before > 0 && (after <= 0 || before <= after) {
            -before
        } else {
            after
        }
    }

    /// `15` in the gene, `-15` before it, `+15` after it, and `120+2` or `121-2` in an intron.
    fn position(&self, at: i64) -> String {
        let inside = |at| {
            let (part, offset) = self.gene.offsets().find(|(part, _)| part.contains(&at))?;
            Some(offset + at - part.start + 1)
        };
        if let Some(position) = inside(at) {
            return position.to_string();
        }
        let mut gaps = self
            .gene
            .parts
            .windows(2)
            .map(|two| two[0].end..two[1].start);
        let Some(gap) = gaps.find(|gap| gap.contains(&at)) else {
            return format!("{:+}", self.distance(at));
        };
        let is_early = at - gap.start < gap.end - at;
        let edge = if is_early { gap.start - 1 } else { gap.end };
        format!("{}{:+}", inside(edge).unwrap_or(0), at - edge)
    }

    /// An insertion is named with the base before it.
    fn spell_bases(&self, edit: &Edit) -> String {
        let span = edit.span.start - i64::from(edit.span.is_empty())..edit.span.end;
        let old = letters(&self.strand.bases(span.clone()));
        let new = match (edit.is_departure(), edit.span.is_empty()) {
            (true, _) => "ins".into(),
            (false, true) => old.clone() + &letters(&edit.bases),
            (false, false) => letters(&edit.bases),
        };
        let (first, last) = (self.position(span.start), self.position(span.end - 1));
        spell(old.as_bytes(), &first, &last, new.as_bytes())
    }

    /// The consequence of an edit that is not within the coding sequence.
    fn region(&self, edit: &Edit) -> Consequence {
        let span = &edit.span;
        let in_intron = |part: fn(Range<i64>) -> Range<i64>| {
            self.introns().any(|intron| overlap(&part(intron), span))
        };
        if in_intron(|intron| intron.end - 2..intron.end) {
            return SpliceAcceptor;
        } else if in_intron(|intron| intron.start..intron.start + 2) {
            return SpliceDonor;
        } else if self.is_inside(span) {
            return match self.gene.code {
                Some(_) => StartLost,
                None if edit.is_departure() => Truncation,
                None => NonCoding,
            };
        }
        let between = |two: &[Range<i64>]| (two[0].end..=two[1].start).contains(&span.start);
        if self.gene.parts.windows(2).any(between) {
            return Intron;
        }
        let is_before = self.distance(span.end - 1) < 0;
        let distance = self.distance(if is_before { span.end - 1 } else { span.start });
        match (
            self.gene.spans.iter().any(|own| overlap(own, span)),
            is_before,
        ) {
            (true, true) => FivePrime,
            (true, false) => ThreePrime,
            _ if distance.abs() > MAX_DISTANCE => Intergenic,
            (false, true) => Upstream,
            (false, false) => Downstream,
        }
    }
}

/// How many edits, from the first, share codons or restore one another's frame.
fn acting_together(edits: &[Edit]) -> usize {
    let mut count = 1;
    loop {
        let end = edits[count - 1].span.end;
        let mut growth: i64 = edits[..count].iter().map(Edit::growth).sum();
        let mut later = (edits[count..].iter()).take_while(|edit| edit.span.start < end + RESTORED);
        let shares_codon = |next: &Edit| next.span.start / 3 < (end + 2) / 3;
        let restores = |edit: &Edit| {
            growth += edit.growth();
            growth % 3 == 0
        };
        if edits.get(count).is_some_and(shares_codon) {
            count += 1;
        } else if edits[..count].iter().map(Edit::growth).sum::<i64>() % 3 != 0
            && let Some(last) = later.position(restores)
        {
            count += last + 1;
        } else {
            return count;
        }
    }
}
