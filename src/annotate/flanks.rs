//! Places a sequence that the reference lacks by its ends, where the reference has those.

use super::chain::extend;
use super::follow::{MAX_DELETION, anchor};
use super::graph::Side;
use super::strand::{Strand, turned};
use super::{Place, Reference, place};

/// The bases at an end that are sought in the reference.
pub(super) const FLANK: usize = 100;
/// The least score of their match.
const MIN_SCORE: i64 = 28;
/// Only where a word of so many bases is in the reference is a whole flank worth seeking.
const PROBE: usize = 25;

/// Whether the last of some bases, which were added to `side`, have one place in the reference.
pub(super) fn ends_in_reference(reference: &Reference, added: &[u8], side: Side) -> bool {
    let last = |count: usize| {
        let mut codes = added[added.len() - count..].to_vec();
        if side == Side::Left {
            codes.reverse();
        }
        codes
    };
    added.len() >= FLANK
        && added.len().is_multiple_of(PROBE)
        && reference.copies(&last(PROBE)) == 1
        && place(reference, &last(FLANK)).is_some_and(|at| at.count == 1 && at.score >= 70)
}

/// The first base of a sequence that is past a flank, and where the reference is by then.
#[derive(Clone, Copy)]
struct Junction {
    offset: i64,
    contig: usize,
    reverse: bool,
    at: i64,
}

impl Junction {
    fn after_start(reference: &Reference, codes: &[u8]) -> Option<Self> {
        let flank = &codes[..codes.len().min(FLANK)];
        let found = place(reference, flank).filter(|at| at.count == 1 && at.score >= MIN_SCORE)?;
        let (strand, span) = found.on(reference);
        let (offset, at) = anchor(&strand, flank, span)?;
        let pairs = codes[offset..].iter().zip(at..);
        let (matched, _) = extend(pairs.map(|(&code, at)| (code, strand.base(at))));
        Some(Self {
            offset: (offset + matched) as i64,
            contig: found.contig,
            reverse: found.reverse,
            at: at + matched as i64,
        })
    }
}

#[derive(Default)]
pub(super) struct Flanks {
    left: Option<Junction>,
    right: Option<Junction>,
}

impl Flanks {
    pub fn of(reference: &Reference, codes: &[u8]) -> Self {
        let right = Junction::after_start(reference, &turned(codes)).map(|turned| Junction {
            offset: codes.len() as i64 - turned.offset,
            reverse: !turned.reverse,
            at: -turned.at,
            ..turned
        });
        Self {
            left: Junction::after_start(reference, codes),
            right,
        }
    }

    /// The base of the reference that stands for the sequence's base `offset`: the last before an
    /// insertion, or one as far from the nearer flank in a stretch that is replaced.
    pub fn place(&self, reference: &Reference, offset: usize, is_turned: bool) -> Option<Place> {
        let offset = offset as i64;
        let sides = [(self.left, -1), (self.right, 0)].into_iter();
        let (near, inward) = sides
            .filter_map(|(junction, inward)| Some((junction?, inward)))
            .min_by_key(|(junction, _)| junction.offset.abs_diff(offset))?;
        let strand = Strand::forward(reference, near.contig).opposite_if(near.reverse);
        let forward = |at: i64| strand.orient(at..at + 1).start;
        let mut at = forward(near.at + inward);
        if let (Some(left), Some(right)) = (self.left, self.right)
            && (left.contig, left.reverse) == (right.contig, right.reverse)
            && (-(FLANK as i64)..MAX_DELETION).contains(&(right.at - left.at))
        {
            let between = strand.orient(left.at..right.at);
            let last = between.end.max(between.start) - 1;
            at = forward(near.at + offset - near.offset).clamp(between.start - 1, last);
        }
        let span = reference.span(near.contig);
        let start = (at.max(0) as usize).clamp(span.start, span.end - 1) - span.start;
        Some(Place {
            contig: near.contig,
            start,
            end: start + 1,
            reverse: near.reverse != is_turned,
            count: 0,
            score: 0,
        })
    }
}
