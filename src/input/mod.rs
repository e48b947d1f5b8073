//! Bytes to packed bases: files, compression, FASTA and FASTQ, and lists of samples.

mod fasta;
mod fastq;
mod gzip;
mod letters;
mod packed;
mod read;
mod records;
mod samples;
mod source;

pub use packed::{Packed, Window, low_bits};
pub use records::{Pause, Records};
pub use samples::{Sample, Samples};
pub use source::Source;
