//! The exact top K of a family.

use super::anchored::Anchored;
use super::best::{Best, Found, Ranking};
use super::gapped::Gapped;
use super::iupac::Iupac;
use super::pairs::Pairs;
use super::space::{Classes, Space};
use super::text::Text;
use crate::merit::Quantity;
use crate::{Job, Result, refuse};

/// A family and its extent.
#[derive(Clone, Debug)]
pub enum Family {
    Gapped(Gapped),
    Iupac(Iupac),
    Anchored(Anchored),
    Pairs(Pairs),
}

/// The best features of `family`, by score and then by spelling, grouped by length.
/// The first `total_a` sequences are class A. A `quantity`, with a value for each sequence, takes
/// the place of the classes in the families that are counted out.
pub fn search(
    sequences: Vec<Vec<u8>>,
    total_a: usize,
    family: &Family,
    stranded: bool,
    ranking: &Ranking,
    quantity: Option<&Quantity>,
    job: &Job,
) -> Result<Vec<Found>> {
    let space: &dyn Space = match family {
        Family::Gapped(space) => space,
        Family::Anchored(space) => space,
        _ if quantity.is_some() => refuse!("This family is searched by classes alone."),
        Family::Iupac(space) => space,
        Family::Pairs(space) => space,
    };
    let mut text = Text::default();
    let totals = [total_a as u32, (sequences.len() - total_a) as u32];
    for sequence in sequences {
        text.push(&sequence);
    }
    let classes = Classes {
        text,
        totals,
        stranded,
    };
    let mut best = Best::new(
        totals,
        &space.sizes(&classes, ranking)?,
        ranking,
        quantity,
        job,
    )?;
    space.explore(&classes, &mut best)?;
    Ok(best.finish())
}
