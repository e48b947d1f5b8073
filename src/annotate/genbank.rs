//! Reads the sequences and features of a GenBank file.

use gb_io::reader::SeqReader;
use gb_io::seq::Location;

use crate::{Result, refuse};

/// From 0 and half-open, and whether it is read on the reverse strand.
pub type Part = (i64, i64, bool);
/// Its type, its parts in the order of reading, and its qualifiers.
pub type Feature = (String, Vec<Part>, Vec<(String, String)>);
/// Its name if the LOCUS line gives one plainly, its VERSION, its letters and its features.
pub type Record = (Option<String>, Option<String>, String, Vec<Feature>);

/// Only the qualifiers with one of `keys` are kept. `place` names the file in a message.
pub fn read_genbank(text: &str, place: &str, keys: &[String]) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for record in SeqReader::new(text.as_bytes()) {
        let record = match record {
            Ok(record) => record,
            Err(error) => refuse!(
                "{place}, record {}: it cannot be read as GenBank ({}). Get the file again, or \
                 give its FASTA and GFF.",
                records.len() + 1,
                error.to_string().escape_debug()
            ),
        };
        let features = record.features.into_iter().map(|feature| {
            let kept = (feature.qualifiers.into_iter())
                .filter(|(key, _)| keys.iter().any(|wanted| wanted == key))
                .map(|(key, value)| (key.into(), value.unwrap_or_default()));
            (
                feature.kind.into(),
                parts(&feature.location),
                kept.collect(),
            )
        });
        let letters = String::from_utf8_lossy(&record.seq).into_owned();
        records.push((record.name, record.version, letters, features.collect()));
    }
    Ok(records)
}

/// Parts in other records, and places between bases, are left out.
fn parts(location: &Location) -> Vec<Part> {
    match location {
        Location::Range((start, _), (end, _)) => vec![(*start, *end, false)],
        Location::Join(several) | Location::Order(several) => {
            several.iter().flat_map(parts).collect()
        }
        Location::Complement(inner) => {
            let inner = parts(inner).into_iter().rev();
            inner
                .map(|(start, end, reverse)| (start, end, !reverse))
                .collect()
        }
        _ => Vec::new(),
    }
}
