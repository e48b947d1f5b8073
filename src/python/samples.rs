//! `Samples` for Python.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use super::run::{guarded, run};
use crate::input::{Samples, Source};

#[pyclass(name = "Samples", module = "kmerit._core", frozen)]
pub struct PySamples(pub Samples);

#[pymethods]
impl PySamples {
    #[staticmethod]
    #[pyo3(signature = (path, threads, keep_gaps = false))]
    fn from_records(
        py: Python<'_>,
        path: PathBuf,
        threads: usize,
        keep_gaps: bool,
    ) -> PyResult<Self> {
        run(py, threads, |job| {
            Samples::from_records(&path, keep_gaps, job)
        })
        .map(Self)
    }

    #[staticmethod]
    fn from_files(
        py: Python<'_>,
        names: Vec<String>,
        paths: Vec<Vec<PathBuf>>,
        threads: usize,
    ) -> PyResult<Self> {
        run(py, threads, |job| Samples::from_files(names, &paths, job)).map(Self)
    }

    #[staticmethod]
    #[pyo3(signature = (names, sequences, keep_gaps = false))]
    fn from_strings(
        names: Vec<PyBackedStr>,
        sequences: Vec<PyBackedStr>,
        keep_gaps: bool,
    ) -> PyResult<Self> {
        guarded(|| Samples::from_gapped_strings(&names, &sequences, keep_gaps)).map(Self)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn names(&self) -> Vec<String> {
        self.0.names()
    }

    fn concat(&self, other: &Self) -> Self {
        Self(self.0.concat(&other.0))
    }

    fn select(&self, rows: Vec<usize>) -> PyResult<Self> {
        guarded(|| Ok(Self(self.0.select(&rows))))
    }

    fn lengths<'py>(
        &self,
        py: Python<'py>,
        cap: usize,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray1<u64>>> {
        Ok(run(py, threads, |job| self.0.lengths(cap, job))?.into_pyarray(py))
    }

    fn strings(&self, py: Python<'_>, threads: usize) -> PyResult<Vec<String>> {
        let spell = |codes: Vec<u8>| {
            codes
                .iter()
                .map(|&code| char::from(b"ACGTN"[usize::from(code)]))
                .collect()
        };
        run(py, threads, |job| {
            Ok(self.0.codes(job)?.into_iter().map(spell).collect())
        })
    }
}

#[pyfunction]
fn read_bytes(py: Python<'_>, path: PathBuf) -> PyResult<Vec<u8>> {
    run(py, 1, |job| Source::new(&path).bytes(job))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_bytes, module)?)?;
    module.add_class::<PySamples>()
}
