//! The core of kmerit. Data flows one way, and so do imports:
//! samples ([`input`]) → patterns ([`index`], [`features`]) → cells ([`merit`]) → rows ([`scan`]).

pub mod annotate;
pub mod error;
pub mod features;
pub mod find;
pub mod forest;
pub mod index;
pub mod input;
pub mod job;
pub mod merit;
pub mod motif;
pub mod products;
#[cfg(feature = "python")]
mod python;
pub mod scan;
pub mod shard;

pub use error::{Error, Result};
pub use job::Job;
