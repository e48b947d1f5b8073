//! Extends features through an index to the sequence that their carriers share.

use std::ops::Range;

use memchr::memmem;
use rustc_hash::FxHashSet;

use super::flanks::{FLANK, Flanks, ends_in_reference};
use super::graph::{Graph, Node, Set, Side};
use super::strand::{letters, turned};
use super::{Place, Reference, encode};
use crate::{Job, Result};

/// The most bases added to a side.
const MAX_SIDE: usize = 50_000;
/// The longest stretch in which some carriers may differ from the rest.
const MAX_DISPUTED: usize = 500;

/// Nine in ten: a few samples always lack a k-mer, where a contig ends.
pub(super) fn nearly_all(some: usize, all: usize) -> bool {
    10 * some >= 9 * all
}

/// A sequence that some samples share.
pub struct Element {
    codes: Vec<u8>,
    /// The part before the sequence that the other samples have too.
    pub own: Range<usize>,
    carriers: Set,
    flanks: Flanks,
}

impl Element {
    pub fn letters(&self) -> String {
        letters(&self.codes)
    }
}

/// A feature's element, and where its flanks put it on the reference.
pub struct Extended {
    pub element: usize,
    pub place: Option<Place>,
}

/// Features that lie on one sequence, in nearly the same samples, get the same element.
pub fn extend_all<S: AsRef<str>>(
    graph: &Graph,
    reference: Option<&Reference>,
    features: &[S],
    job: &Job,
) -> Result<(Vec<Element>, Vec<Option<Extended>>)> {
    let mut elements: Vec<Element> = Vec::new();
    let mut extend = |feature: &S| {
        let codes = encode(feature.as_ref())?;
        let carriers = graph.carriers(&codes);
        if carriers.is_empty() {
            return None;
        }
        let strands = [(&codes, false), (&turned(&codes), true)];
        let known = elements.iter().enumerate().find_map(|(number, element)| {
            let either = carriers.count().max(element.carriers.count());
            nearly_all(carriers.shared(&element.carriers), either).then_some(())?;
            let find = |(own, turn): (&Vec<u8>, _)| {
                Some((number, memmem::find(&element.codes, own)?, turn))
            };
            strands.into_iter().find_map(find)
        });
        let (element, offset, is_turned) = known.unwrap_or_else(|| {
            let (element, offset) = grow(graph, reference, &codes, carriers);
            elements.push(element);
            (elements.len() - 1, offset, false)
        });
        let (flanks, middle) = (&elements[element].flanks, offset + codes.len() / 2);
        let place = reference.and_then(|reference| flanks.place(reference, middle, is_turned));
        Some(Extended { element, place })
    };
    let rows = features
        .iter()
        .map(|feature| job.check().map(|()| extend(feature)));
    let rows = rows.collect::<Result<_>>()?;
    Ok((elements, rows))
}

/// Also returns where the feature starts in its element.
fn grow(
    graph: &Graph,
    reference: Option<&Reference>,
    codes: &[u8],
    carriers: Set,
) -> (Element, usize) {
    let others = graph.analysed.without(&carriers);
    let mut seen: FxHashSet<_> = graph
        .trace(codes.iter().copied())
        .flatten()
        .map(|node| node.kmer)
        .collect();
    let [(left, own_left), (right, own_right)] = [Side::Left, Side::Right].map(|side| {
        let (mut own, mut common, mut last) = (0, 0, (u32::MAX, false));
        let added = shared_flank(graph, codes, &carriers, side, |node, added| {
            if node.pattern != last.0 {
                let shared = graph.samples(node.pattern).shared(&others);
                last = (node.pattern, 2 * shared > others.count());
            }
            if common < FLANK {
                common = if last.1 { common + 1 } else { 0 };
                own = added.len() - common;
            }
            let has_arrived = match reference {
                Some(reference) => ends_in_reference(reference, added, side),
                None => common >= FLANK,
            };
            // A circle is complete when it meets itself.
            added.len() < MAX_SIDE && !has_arrived && seen.insert(node.kmer)
        });
        let own = own.min(added.len());
        (added, own)
    });
    let (start, end) = (left.len(), left.len() + codes.len());
    let codes: Vec<u8> = left
        .iter()
        .rev()
        .chain(codes)
        .chain(&right)
        .copied()
        .collect();
    let element = Element {
        flanks: reference.map_or_else(Flanks::default, |reference| Flanks::of(reference, &codes)),
        codes,
        own: start - own_left..end + own_right,
        carriers,
    };
    (element, start)
}

/// The bases to one side of `codes` in most of `carriers`, from the nearest outwards.
///
/// It passes a place where some carriers differ if they come back to the same sequence. It ends
/// where they part for good, at a repeat, or when `goes_on` says so of the bases so far.
pub(super) fn shared_flank(
    graph: &Graph,
    codes: &[u8],
    carriers: &Set,
    side: Side,
    mut goes_on: impl FnMut(&Node, &[u8]) -> bool,
) -> Vec<u8> {
    let (total, mut added) = (carriers.count(), Vec::new());
    let end = match side {
        Side::Left => codes.get(..graph.k),
        Side::Right => codes
            .len()
            .checked_sub(graph.k)
            .map(|start| &codes[start..]),
    };
    let Some(mut node) = end.and_then(|end| graph.trace(end.iter().copied()).next()?) else {
        return added;
    };
    // The last k-mer that nearly all have, the bases up to it, and those who lacked the next.
    let (mut agreed, mut length, mut apart, mut count) = (node, 0, None, total);
    while added.len() < length + MAX_DISPUTED {
        let mut ways = (0..4)
            .filter_map(|base| {
                let next = graph.step(&node, base, side)?;
                let going = match next.pattern == node.pattern {
                    true => count,
                    false => graph.samples(next.pattern).shared(carriers),
                };
                (going > 0).then_some((going, base, next))
            })
            .collect::<Vec<_>>();
        ways.sort_by_key(|&(going, base, _)| (going, base));
        let (Some((going, base, next)), second) = (ways.pop(), ways.pop()) else {
            break;
        };
        if second.is_some_and(|(also, ..)| 2 * also > total) || 4 * going < total {
            break;
        }
        added.push(base);
        (node, count) = (next, going);
        let is_agreed = nearly_all(count, total);
        if !is_agreed {
            apart.get_or_insert_with(|| carriers.without(&graph.samples(node.pattern)));
        } else if let Some(apart) = apart.take()
            && !comes_back(graph, agreed, apart, side, &node, added.len() - length)
        {
            break;
        } else {
            (agreed, length) = (node, added.len());
        }
        if !goes_on(&node, &added) && is_agreed {
            break;
        }
    }
    added.truncate(length);
    added
}

/// Whether `samples` get from `node` to `goal` in about `steps`, or their contigs end first.
fn comes_back(
    graph: &Graph,
    mut node: Node,
    mut samples: Set,
    side: Side,
    goal: &Node,
    steps: usize,
) -> bool {
    for _ in 0..steps + FLANK {
        let ways = (0..4).filter_map(|base| graph.step(&node, base, side));
        let ways = ways.map(|next| (next, graph.among(next.pattern, &samples)));
        match ways.max_by_key(|(_, going)| going.count()) {
            Some(way) if !way.1.is_empty() && way.0.kmer != goal.kmer => (node, samples) = way,
            _ => return true,
        }
    }
    false
}
