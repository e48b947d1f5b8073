//! Names what edits do to a protein, as AMRFinderPlus spells it.
//!
//! `S91F` and `Q45Ter` change a residue, `V27del` loses one, and `D346DD` gains one after residue
//! 346. `E42RfsTer47` shifts the frame at 42, and the 47th codon from there is a stop. Where a
//! repeat leaves a choice, the last position is named.

use std::ops::Range;

use super::Consequence::{self, *};
use super::edits::Edit;
use super::genes::Gene;
use super::reference::OTHER;
use super::strand::Strand;

/// Longer losses are named by their ends, and longer gains by their length.
const MAX_SPELLED: usize = 30;
/// How many codons of a shifted frame are read in search of its stop.
const MAX_SHIFTED: usize = 10_000;

/// A genetic code. Codons are in the order AAA, AAC ... TTT.
#[derive(Clone, Copy)]
pub struct Code {
    pub residues: [u8; 64],
    /// A bit for each codon that can start a protein.
    pub starts: u64,
}

impl Code {
    fn number(codon: [u8; 3]) -> Option<usize> {
        let number = codon.iter().fold(0, |n, &base| 4 * n + usize::from(base));
        (!codon.contains(&OTHER)).then_some(number)
    }

    pub(super) fn read(&self, codon: [u8; 3]) -> u8 {
        Self::number(codon).map_or(b'X', |number| self.residues[number])
    }

    fn is_start(&self, codon: [u8; 3]) -> bool {
        Self::number(codon).is_some_and(|number| self.starts >> number & 1 == 1)
    }
}

/// Spells a change of bases or of residues. `first` and `last` are the positions of `old`'s ends.
pub(super) fn spell(old: &[u8], first: &str, last: &str, new: &[u8]) -> String {
    let text = |letters: &[u8]| String::from_utf8_lossy(letters).replace('*', "Ter");
    let lost = match old {
        [head, .., tail] if old.len() > MAX_SPELLED => {
            format!("{}{first}_{}{last}", text(&[*head]), text(&[*tail]))
        }
        _ => format!("{}{first}", text(old)),
    };
    match new.len() {
        0 => lost + "del",
        1..=MAX_SPELLED => lost + &text(new),
        n if old.len() == 1 && old[0] == new[0] => format!("{lost}ins{}", n - 1),
        n => format!("{lost}delins{n}"),
    }
}

/// A name, its consequence, and the codons that it concerns.
pub(super) type Named = (String, Consequence, Range<i64>);

pub(super) struct Protein<'a> {
    pub gene: &'a Gene,
    pub strand: Strand<'a>,
    pub code: &'a Code,
}

impl Protein<'_> {
    fn codon(&self, number: i64) -> [u8; 3] {
        [0, 1, 2].map(|i| self.gene.base(&self.strand, 3 * number + i))
    }

    fn has_start(&self) -> bool {
        self.code.is_start(self.codon(0))
    }

    /// Any start codon is read as M at the start.
    fn read(&self, codon: [u8; 3], number: i64) -> u8 {
        if number == 0 && self.has_start() && self.code.is_start(codon) {
            return b'M';
        }
        self.code.read(codon)
    }

    pub fn residue(&self, number: i64) -> u8 {
        self.read(self.codon(number), number)
    }

    fn named(&self, codons: Range<i64>, new: &[u8], consequence: Consequence) -> Named {
        let old: Vec<u8> = codons.clone().map(|number| self.residue(number)).collect();
        let (first, last) = ((codons.start + 1).to_string(), codons.end.to_string());
        (spell(&old, &first, &last, new), consequence, codons)
    }

    /// Names edits that act together. Their spans are offsets in the coding sequence, in order.
    pub fn name(&self, edits: &[Edit]) -> Vec<Named> {
        let base = |offset| self.gene.base(&self.strand, offset);
        let codons = edits[0].span.start / 3..(edits[edits.len() - 1].span.end + 2) / 3;
        let (mut bases, mut copied) = (Vec::new(), 3 * codons.start);
        for edit in edits {
            bases.extend((copied..edit.span.start).map(base));
            bases.extend(&edit.bases);
            copied = edit.span.end;
        }
        let growth: i64 = edits.iter().map(Edit::growth).sum();
        let mut bases = bases.into_iter().chain((copied..).map(base));
        let new = std::iter::from_fn(|| Some([bases.next()?, bases.next()?, bases.next()?]));
        let new = new.zip(codons.start..);
        if growth == 0 {
            let own = new.take_while(|(_, number)| codons.contains(number));
            let changed = own.filter(|&(codon, number)| codon != self.codon(number));
            return changed.map(|(codon, n)| self.replaced(codon, n)).collect();
        }

        let mut new = new.take(MAX_SHIFTED).peekable();
        while let Some(&(codon, number)) = new.peek() {
            let (old, residue) = (self.residue(number), self.read(codon, number));
            if old != residue {
                if number == 0 && self.has_start() {
                    return vec![self.named(0..1, &[residue], StartLost)];
                }
                break;
            }
            if old == b'*' {
                return vec![self.named(number..number + 1, b"*", StopRetained)];
            }
            new.next();
        }
        let Some(&(_, first)) = new.peek() else {
            return Vec::new();
        };
        let residues = new.map(|(codon, number)| self.read(codon, number));
        vec![match growth % 3 {
            0 => self.resized(first, codons.end, growth / 3, residues),
            _ => self.shifted(first, residues),
        }]
    }

    fn replaced(&self, codon: [u8; 3], number: i64) -> Named {
        let (old, new) = (self.residue(number), self.read(codon, number));
        let consequence = match (old == new, old, new) {
            (true, ..) if number == 0 && self.has_start() => StartRetained,
            (false, ..) if number == 0 && self.has_start() => StartLost,
            (true, b'*', _) => StopRetained,
            (true, ..) => Synonymous,
            (false, b'*', _) => StopLost,
            (false, _, b'*') => StopGained,
            _ => Missense,
        };
        self.named(number..number + 1, &[new], consequence)
    }

    /// `residues` are the new ones from codon `first`, where they start to differ. From the old
    /// codon `end` they are the old ones again, `growth` places later.
    fn resized(
        &self,
        first: i64,
        end: i64,
        growth: i64,
        residues: impl Iterator<Item = u8>,
    ) -> Named {
        let mut end = end.max(first).max(first - growth);
        let mut new: Vec<u8> = residues.take((end + growth - first) as usize).collect();
        while end > first && new.last() == Some(&self.residue(end - 1)) {
            new.pop();
            end -= 1;
        }
        let consequence = if let Some(stop) = new.iter().position(|&residue| residue == b'*') {
            new.truncate(stop + 1);
            StopGained
        } else if (first..end).any(|number| self.residue(number) == b'*') {
            end = end.min(self.gene.length() / 3).max(first + 1);
            StopLost
        } else if growth > 0 {
            InframeInsertion
        } else {
            InframeDeletion
        };
        if end > first || first == 0 || new == b"*" {
            return self.named(first..end.max(first + 1), &new, consequence);
        }
        new.insert(0, self.residue(first - 1));
        self.named(first - 1..first, &new, consequence)
    }

    fn shifted(&self, first: i64, residues: impl Iterator<Item = u8>) -> Named {
        let mut residues = residues.peekable();
        let new = residues.peek().copied().unwrap_or(b'X');
        let is_last = self.residue(first) == b'*';
        let consequence = if is_last { StopLost } else { Frameshift };
        let (mut name, consequence, codons) = self.named(first..first + 1, &[new], consequence);
        match residues
            .enumerate()
            .find(|(_, residue)| b"*X".contains(residue))
        {
            Some((0, b'*')) => {}
            Some((before, b'*')) => name += &format!("fsTer{}", before + 1),
            _ => name += "fs",
        }
        (name, consequence, codons)
    }
}
