//! Bindings: the only place that knows pyo3. They convert and do not compute.

mod annotate;
mod features;
mod forest;
mod index;
mod merit;
mod motif;
mod patterns;
mod run;
mod samples;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    annotate::register(module)?;
    features::register(module)?;
    forest::register(module)?;
    index::register(module)?;
    merit::register(module)?;
    motif::register(module)?;
    samples::register(module)?;
    Ok(())
}
