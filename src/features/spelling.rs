//! How features are written: `GATTACA`, `GATNNNACA`, `GATWAYA`, `TATAAT@47-53`, `CAGCTG&GATAAG`.

use std::fmt;

use crate::{Result, refuse};

/// Indexed by the set of bases that a letter allows: A is bit 0 and T is bit 3.
const LETTERS: &[u8; 16] = b"-ACMGRSVTWYHKDBN";

/// The letter N.
pub const ANY: u8 = 15;

/// A word as one set of bases per letter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Word(pub Vec<u8>);

impl Word {
    /// The word of a two-bit code, first base highest.
    pub fn from_code(code: u64, length: usize) -> Self {
        let shifts = (0..length).rev();
        Self(shifts.map(|i| 1 << (code >> (2 * i) & 3)).collect())
    }

    pub fn reverse_complement(&self) -> Self {
        let sets = self.0.iter().rev();
        Self(sets.map(|set| set.reverse_bits() >> 4).collect())
    }

    fn letters(&self) -> impl Iterator<Item = u8> {
        self.0.iter().map(|&set| LETTERS[usize::from(set)])
    }

    /// Unless `stranded`, whichever strand's spelling sorts first.
    pub fn canonical(self, stranded: bool) -> Self {
        if !stranded {
            let other = self.reverse_complement();
            if other.letters().lt(self.letters()) {
                return other;
            }
        }
        self
    }

    pub fn spell(&self) -> String {
        self.letters().map(char::from).collect()
    }

    /// Whether `codes` begins with this word.
    pub fn starts(&self, codes: &[u8]) -> bool {
        codes.len() >= self.0.len() && self.0.iter().zip(codes).all(|(set, c)| set >> c & 1 == 1)
    }

    fn parse(text: &str) -> std::result::Result<Self, String> {
        if text.is_empty() {
            return Err("a word is missing".into());
        }
        let set = |letter: char| {
            let upper = match letter.to_ascii_uppercase() {
                'U' => 'T',
                other => other,
            };
            let set = (1..=ANY).find(|&set| char::from(LETTERS[usize::from(set)]) == upper);
            set.ok_or_else(|| format!("{letter:?} is not a base or an IUPAC code"))
        };
        let sets: std::result::Result<_, _> = text.chars().map(set).collect();
        sets.map(Self)
    }
}

/// Something a sample has or lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Feature {
    Word(Word),
    /// The word starts from `first` to `last`, counted from 1, on the given strand.
    Anchored {
        word: Word,
        first: u32,
        last: u32,
    },
    Pair(Word, Word),
}

impl Feature {
    /// Reads any family's spelling, ignoring case and surrounding space. The result is canonical.
    pub fn parse(spelling: &str, stranded: bool) -> Result<Self> {
        match Self::read(spelling.trim(), stranded) {
            Ok(feature) => Ok(feature),
            Err(cause) => {
                let shown: String = spelling.chars().take(80).collect();
                refuse!(
                    "{shown:?} is not a feature: {cause}. Write it like GATTACA, GATNNNACA, \
                     GATWAYA, TATAAT@47-53 or CAGCTG&GATAAG."
                )
            }
        }
    }

    fn read(text: &str, stranded: bool) -> std::result::Result<Self, String> {
        if let Some((word, range)) = text.split_once('@') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            return match (first.parse(), last.parse()) {
                (Ok(first), Ok(last)) if 1 <= first && first <= last => {
                    Word::parse(word).map(|word| Self::Anchored { word, first, last })
                }
                _ => Err("@ takes a start counted from 1, or a rising range of starts".into()),
            };
        }
        let word = |text: &str| Word::parse(text.trim()).map(|word| word.canonical(stranded));
        match text.split_once('&') {
            Some((one, other)) => Ok(Self::pair(word(one)?, word(other)?)),
            None => word(text).map(Self::Word),
        }
    }

    /// Puts two canonical words in alphabetical order.
    pub fn pair(one: Word, other: Word) -> Self {
        if one.letters().le(other.letters()) {
            Self::Pair(one, other)
        } else {
            Self::Pair(other, one)
        }
    }

    /// The letters in its word, or in the longer word of a pair.
    pub fn length(&self) -> usize {
        match self {
            Self::Word(word) | Self::Anchored { word, .. } => word.0.len(),
            Self::Pair(one, other) => one.0.len().max(other.0.len()),
        }
    }

    /// The narrowest family that spells features this way.
    pub fn family(&self) -> &'static str {
        match self {
            Self::Anchored { .. } => "anchored",
            Self::Pair(..) => "pairs",
            Self::Word(Word(sets)) => {
                if sets.iter().all(|set| set.is_power_of_two()) {
                    "exact"
                } else if sets.iter().all(|&set| set.is_power_of_two() || set == ANY) {
                    "gapped"
                } else {
                    "iupac"
                }
            }
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => out.write_str(&word.spell()),
            Self::Anchored { word, first, last } if first == last => {
                write!(out, "{}@{first}", word.spell())
            }
            Self::Anchored { word, first, last } => write!(out, "{}@{first}-{last}", word.spell()),
            Self::Pair(one, other) => write!(out, "{}&{}", one.spell(), other.spell()),
        }
    }
}
