//! Words with a few degenerate letters, by branch and bound.
//!
//! The tree holds *skeletons*: words with a blank wherever a degenerate letter will go. One list
//! of sites then serves all 11^j ways to fill j blanks. A skeleton bounds its fillings and its
//! extensions alike, since both can only lose samples. Words with no blank are searched first,
//! then with one, and so on, so that each pass starts from a high floor.

mod fill;
mod sites;

use std::cmp::Reverse;

use self::fill::Filler;
use self::sites::{ROOT, Site, Skeleton, Strands};
use super::best::{Best, Flow, Ranking, Visitor};
use super::space::{Classes, Space, check_extent};
use crate::Result;
use crate::merit::Cell;

/// Words of up to `length` letters, at most `degenerate` of them degenerate, with no N at an end.
#[derive(Clone, Debug)]
pub struct Iupac {
    pub length: usize,
    pub degenerate: usize,
}

/// Ways to write letters that each are one of 4 bases or of `choices[i]` degenerate codes, with
/// at most `most` of the latter.
fn spellings(choices: impl Iterator<Item = u128>, most: usize) -> u128 {
    let mut ways = vec![0; most + 1];
    ways[0] = 1;
    for codes in choices {
        for used in (0..=most).rev() {
            ways[used] = 4 * ways[used] + if used > 0 { codes * ways[used - 1] } else { 0 };
        }
    }
    ways.iter().sum()
}

impl Iupac {
    fn size(&self, length: usize, stranded: bool) -> u128 {
        let choices = |i: usize| if i == 0 || i == length - 1 { 10 } else { 11 };
        let all = spellings((0..length).map(choices), self.degenerate);
        if stranded {
            return all;
        }
        // A palindrome of odd length has S, W or, inside a word, N in the middle.
        let middles = match length {
            1 => 2,
            _ if length % 2 == 1 => 3,
            _ => 1,
        };
        let halves = |spare: usize| spellings((0..length / 2).map(choices), spare / 2);
        let palindromes = middles * self.degenerate.checked_sub(length % 2).map_or(0, halves);
        (all + palindromes) / 2
    }

    /// The tasks for words with exactly `blanks` degenerate letters.
    fn roots(&self, blanks: usize) -> Vec<Skeleton> {
        let (mut roots, mut level) = (Vec::new(), vec![Skeleton::default()]);
        for length in 1..=ROOT.min(self.length) {
            let children = |parent: Skeleton| (0..5).map(move |letter| parent.extended(letter));
            level = level.into_iter().flat_map(children).collect();
            level.retain(|x| x.blanks() <= blanks && length + blanks - x.blanks() <= self.length);
            roots.extend(
                level
                    .iter()
                    .filter(|x| length == ROOT || x.blanks() == blanks),
            );
        }
        roots
    }
}

/// One task's depth-first walk.
struct Walk<'a, 'b> {
    classes: &'a Classes,
    visitor: &'a mut Visitor<'b>,
    longest: usize,
    /// How many degenerate letters this pass's words have.
    blanks: usize,
    filler: Filler,
}

impl Walk<'_, '_> {
    fn root(&mut self, root: Skeleton, strands: &Strands) -> Flow {
        let totals = self.classes.totals;
        if root.length() < ROOT {
            return (self.filler).visit(root, strands.sites(root), totals, self.visitor);
        }
        let mut sites = Vec::new();
        strands.sites(root).for_each(|site| sites.push(site));
        let mut scratch = vec![Vec::new(); self.longest];
        self.descend(root, &sites, totals, &mut scratch)
    }

    /// The shortest word that this pass can make of `skeleton`.
    fn shortest(&self, skeleton: Skeleton) -> usize {
        skeleton.length() + self.blanks - skeleton.blanks()
    }

    fn is_open(&self, skeleton: Skeleton, most: Cell) -> bool {
        let shortest = self.shortest(skeleton);
        shortest <= self.longest && !self.visitor.hopeless(shortest, most)
    }

    /// `sites` holds every site of `skeleton`, in at most `most` samples.
    fn descend(
        &mut self,
        skeleton: Skeleton,
        sites: &[Site],
        most: Cell,
        scratch: &mut [Vec<Site>],
    ) -> Flow {
        self.visitor.check()?;
        if skeleton.blanks() == self.blanks {
            (self.filler).visit(skeleton, sites.iter().copied(), most, self.visitor)?;
        } else if self.is_open(skeleton.extended(4), most) {
            self.descend(skeleton.extended(4), sites, most, scratch)?;
        }
        if !self.is_open(skeleton.extended(0), most) {
            return Ok(());
        }
        let depth = skeleton.length();
        let (sizes, cells) = sites::census(sites, depth, self.classes.totals[0]);
        if !(0..4).any(|base| self.is_open(skeleton.extended(base), cells[base])) {
            return Ok(());
        }
        let (sorted, scratch) = scratch.split_first_mut().expect("one list per letter");
        for (base, sites) in sites::split(sites, depth, sizes, sorted)
            .into_iter()
            .enumerate()
        {
            if self.is_open(skeleton.extended(base), cells[base]) {
                self.descend(skeleton.extended(base), sites, cells[base], scratch)?;
            }
        }
        Ok(())
    }
}

impl Space for Iupac {
    fn sizes(&self, classes: &Classes, _: &Ranking) -> Result<Vec<(usize, u128)>> {
        check_extent("max_length", self.length, 1, 30)?;
        check_extent("max_degenerate", self.degenerate, 0, 4)?;
        // Sizes rise with length, so Q0 never does, and a bound for one length holds for longer.
        let size = |length| (length, self.size(length, classes.stranded));
        Ok((1..=self.length).map(size).collect())
    }

    fn explore(&self, classes: &Classes, best: &mut Best) -> Result<()> {
        let strands = Strands::new(&classes.text, classes.stranded);
        for blanks in 0..=self.degenerate {
            // Start where the best words so far start: their variants raise the floor soonest.
            let leaders: Vec<_> = best
                .leaders()
                .take(200)
                .flat_map(Skeleton::strands)
                .collect();
            let mut roots = self.roots(blanks);
            roots.sort_by_cached_key(|root| {
                Reverse(leaders.iter().filter(|word| root.agrees(word)).count())
            });
            best.run(&roots, |&root, visitor| {
                let mut walk = Walk {
                    classes,
                    visitor,
                    longest: self.length,
                    blanks,
                    filler: Filler::new(classes),
                };
                walk.root(root, &strands)
            })?;
        }
        Ok(())
    }
}
