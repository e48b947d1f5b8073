//! Random forests for two classes or a quantity, which draw their split candidates by weight.
//!
//! [`grow`] makes [`Trees`] from a [`Matrix`] of bits, dense numbers or sparse numbers. The three
//! forms of one matrix give the same trees, and so does any number of threads or order of samples.
//!
//! ```
//! use kmerit::Job;
//! use kmerit::forest::{Bits, Matrix, Settings, Training, grow};
//!
//! // Feature 1 is in the samples of class 1. Feature 0 is noise.
//! let matrix = Matrix::Bits(Bits::new(&[0b0101_0101, 0b1111_0000], 2, 8)?);
//! let samples: Vec<u32> = (0..8).collect();
//! let labels: Vec<f32> = (0..8).map(|sample| f32::from(sample >= 4)).collect();
//! let training = Training { matrix: &matrix, samples: &samples, labels: &labels };
//! let settings = Settings { trees: 50, candidates: 1, node_size: 1, seed: 0 };
//!
//! let forest = grow(&training, &[0.0, 1.0], &settings, &Job::default())?;
//! let predicted = forest.trees.predict(&matrix, &[0, 7], &Job::default())?;
//! assert!(predicted[0] < 0.1 && predicted[1] > 0.9);
//! # Ok::<(), kmerit::Error>(())
//! ```

mod bit_search;
mod candidates;
mod growth;
mod matrix;
mod popcount;
mod sorted_search;
mod split;
#[cfg(test)]
mod tests;
mod trees;

pub use growth::{Forest, Settings, Training, grow};
pub use matrix::{Bits, Dense, Matrix, Sparse};
pub use trees::Trees;
