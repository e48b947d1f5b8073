use numpy::{IntoPyArray, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use super::run::run;
use super::samples::PySamples;
use crate::annotate::{Place, Reference, place_all};

#[pyfunction]
fn place_features<'py>(
    py: Python<'py>,
    contigs: PyRef<'py, PySamples>,
    features: Vec<PyBackedStr>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<i64>>> {
    let contigs = &contigs.0;
    let places = run(py, threads, |job| {
        let reference = Reference::new(&contigs.codes(job)?, job)?;
        place_all(&reference, &features, job)
    })?;
    let row = |at: Place| [at.contig, at.start, at.end, at.reverse.into(), at.count];
    let cells: Vec<i64> = places
        .into_iter()
        .flat_map(|place| place.map_or([0; 5], row).map(|cell| cell as i64))
        .collect();
    cells.into_pyarray(py).reshape([features.len(), 5])
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(place_features, module)?)
}
