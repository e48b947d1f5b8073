//! Reads from an index how samples differ from the reference.
//!
//! A sample that has one k-mer of the reference but not the next takes a detour there. Its own
//! k-mers are followed until they are the reference's again. Each sample takes one way at a fork,
//! the reference's if it can, so its detour does not depend on which others are being followed.

use std::ops::Range;

use super::Reference;
use super::edits::Edit;
use super::follow::Follower;
use super::graph::{Graph, Node, Set, Side};
use super::reference::OTHER;
use super::strand::Strand;

/// The most bases of a detour, and so how far before a place one is sought.
const MAX_LENGTH: i64 = 1_000;
/// From a repeat, a detour this long has most likely followed another copy.
const MAX_IN_REPEAT: i64 = 100;
/// After so many bases that align nowhere near, a detour has left the reference.
const MAX_UNALIGNED: usize = 150;

/// Edits on the forward strand, and the samples that have them all.
pub(super) struct Detour {
    /// Where the last k-mer of the reference before it starts.
    pub anchor: i64,
    pub samples: Set,
    pub edits: Vec<Edit>,
}

/// Where a search must start to meet `samples` on the reference before `at`, all but `spare`.
pub(super) fn run_up(graph: &Graph, strand: &Strand, at: i64, samples: &Set, spare: usize) -> i64 {
    let (k, mut unseen) = (graph.k as i64, samples.clone());
    let earliest = (at - MAX_LENGTH).max(strand.span().start);
    let (mut start, mut step) = (at - k + 1, 1);
    while start > earliest && unseen.count() > spare {
        let bases = (start - step..start + k - 1).map(|at| strand.base(at));
        unseen = unseen.without(&graph.touching(bases));
        (start, step) = (start - step, (2 * step).min(32));
    }
    start.max(strand.span().start)
}

/// The detours that leave from the k-mers which start in `anchors`, in order.
pub(super) fn detours(
    graph: &Graph,
    reference: &Reference,
    strand: Strand,
    anchors: Range<i64>,
) -> Vec<Detour> {
    let (k, mut found) = (graph.k as i64, Vec::new());
    let mut nodes = graph.trace((anchors.start..anchors.end + k).map(|at| strand.base(at)));
    let mut here = nodes.next().flatten();
    for (anchor, next) in anchors.zip(nodes) {
        if let Some(node) = here
            && next.is_none_or(|next| next.pattern != node.pattern)
            && strand.base(anchor + k) != OTHER
        {
            let mut samples = graph.samples(node.pattern);
            if let Some(next) = next {
                samples = samples.without(&graph.samples(next.pattern));
            }
            if !samples.is_empty() {
                let is_unique = reference.copies(&strand.bases(anchor..anchor + k)) == 1;
                let longest = if is_unique { MAX_LENGTH } else { MAX_IN_REPEAT };
                let follower = Follower::new(strand, anchor + k);
                walk(
                    graph,
                    (node, samples, follower, 0),
                    anchor,
                    longest,
                    &mut found,
                );
            }
        }
        here = next;
    }
    found
}

/// Where some samples have got to, and after how many bases.
type Trail<'a> = (Node, Set, Follower<'a>, i64);

fn walk(graph: &Graph, first: Trail, anchor: i64, longest: i64, found: &mut Vec<Detour>) {
    let mut trails = vec![first];
    let mut end = |samples, edits: Vec<Edit>| {
        if !edits.is_empty() {
            found.push(Detour {
                anchor,
                samples,
                edits,
            });
        }
    };
    while let Some((mut node, mut samples, mut follower, mut length)) = trails.pop() {
        'bases: while follower.matched < graph.k && length < longest {
            if follower.unaligned() > MAX_UNALIGNED {
                follower.depart();
                break;
            }
            length += 1;
            let expected = follower.expected() & 3;
            for base in (0..4).map(|turn| (expected + turn) & 3) {
                let Some(next) = graph.step(&node, base, Side::Right) else {
                    continue;
                };
                if next.pattern != node.pattern {
                    let going = graph.among(next.pattern, &samples);
                    if going.is_empty() {
                        continue;
                    } else if going != samples {
                        samples = samples.without(&going);
                        let mut follower = follower.clone();
                        follower.push(base);
                        trails.push((next, going, follower, length));
                        continue;
                    }
                }
                follower.push(base);
                node = next;
                continue 'bases;
            }
            break;
        }
        end(samples, follower.edits);
    }
}
