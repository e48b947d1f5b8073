//! Finding a model's k-mers, and summing over its features' bits, for Python.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::run::{guarded, run};
use super::samples::PySamples;
use crate::find::{Finder, find, vote};
use crate::index::{ReadFilter, Shape};
use crate::products::{Lists, sum_by_row};

#[pyclass(name = "Finder", module = "kmerit._core", frozen)]
struct PyFinder(Finder);

#[pymethods]
impl PyFinder {
    #[new]
    fn new(
        py: Python<'_>,
        runs: PyReadonlyArray1<u8>,
        features: PyReadonlyArray1<u32>,
        n_features: usize,
        k: usize,
        stranded: bool,
    ) -> PyResult<Self> {
        let (runs, features) = (runs.as_slice()?, features.as_slice()?);
        run(py, 1, |job| {
            Finder::new(runs, features, n_features, Shape::new(k, stranded)?, job)
        })
        .map(Self)
    }
}

#[pyfunction]
fn find_features<'py>(
    py: Python<'py>,
    finders: Vec<Py<PyFinder>>,
    samples: &PySamples,
    min_quality: u8,
    min_depth: Option<u32>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<bool>>> {
    let finders: Vec<_> = finders.iter().map(|finder| &finder.get().0).collect();
    let filter = ReadFilter {
        min_quality,
        min_depth,
    };
    Ok(run(py, threads, |job| find(&finders, &samples.0, filter, job))?.into_pyarray(py))
}

#[pyfunction]
fn vote_patterns<'py>(
    py: Python<'py>,
    rows: PyReadonlyArray2<u64>,
    sizes: PyReadonlyArray1<u64>,
    features: PyReadonlyArray1<u32>,
    n_features: usize,
) -> PyResult<Bound<'py, PyArray1<u64>>> {
    let (width, rows) = (rows.shape()[1], rows.as_slice()?);
    let (sizes, features) = (sizes.as_slice()?, features.as_slice()?);
    Ok(guarded(|| Ok(vote(rows, width, sizes, features, n_features)))?.into_pyarray(py))
}

#[pyfunction]
fn sum_bits<'py>(
    py: Python<'py>,
    rows: PyReadonlyArray2<u64>,
    columns: PyReadonlyArray2<f64>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (width, rows) = (rows.shape()[1], rows.as_slice()?);
    sum_columns(py, columns, threads, |column| {
        sum_by_row(rows, width, column)
    })
}

#[pyclass(name = "BitLists", module = "kmerit._core", frozen)]
struct PyLists(Lists);

#[pymethods]
impl PyLists {
    #[new]
    fn new(py: Python<'_>, rows: PyReadonlyArray2<u64>, threads: usize) -> PyResult<Self> {
        let (width, rows) = (rows.shape()[1], rows.as_slice()?);
        run(py, threads, |_| Ok(Self(Lists::new(rows, width))))
    }

    fn sums<'py>(
        &self,
        py: Python<'py>,
        columns: PyReadonlyArray2<f64>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        sum_columns(py, columns, threads, |column| self.0.sum_by_row(column))
    }
}

fn sum_columns<'py>(
    py: Python<'py>,
    columns: PyReadonlyArray2<f64>,
    threads: usize,
    sum: impl Fn(&[f64]) -> Vec<f64> + Sync,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (length, columns) = (columns.shape()[1], columns.as_slice()?);
    let sums = run(py, threads, |job| {
        let mut sums = Vec::new();
        for column in columns.chunks(length) {
            job.check()?;
            sums.extend(sum(column));
        }
        Ok(sums)
    })?;
    Ok(sums.into_pyarray(py))
}

#[pyfunction]
fn are_files(samples: &PySamples) -> bool {
    (0..samples.0.len()).any(|row| !samples.0.sources(row).is_empty())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyFinder>()?;
    module.add_class::<PyLists>()?;
    module.add_function(wrap_pyfunction!(find_features, module)?)?;
    module.add_function(wrap_pyfunction!(vote_patterns, module)?)?;
    module.add_function(wrap_pyfunction!(sum_bits, module)?)?;
    module.add_function(wrap_pyfunction!(are_files, module)?)
}
