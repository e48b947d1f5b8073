//! Statistics of cells, as NumPy columns.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use rayon::prelude::*;

use super::run::run;
use crate::merit::{self, Gain, Priors, Quantity, Scorer, Statistics};

fn columns<'py>(py: Python<'py>, rows: &[Statistics]) -> PyResult<Bound<'py, PyDict>> {
    let columns = PyDict::new(py);
    let add = |name: &str, field: fn(&Statistics) -> f64| {
        columns.set_item(name, PyArray1::from_iter(py, rows.iter().map(field)))
    };
    add("score", |row| row.score)?;
    add("merit", |row| row.merit)?;
    add("log_evidence", |row| row.log_evidence)?;
    add("p_causal", |row| row.p_causal)?;
    add("log_odds_present", |row| row.log_odds_present)?;
    add("log_odds_absent", |row| row.log_odds_absent)?;
    Ok(columns)
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
fn score_cells<'py>(
    py: Python<'py>,
    n_a: PyReadonlyArray1<f64>,
    n_b: PyReadonlyArray1<f64>,
    total_a: f64,
    total_b: f64,
    class_prior: f64,
    causal_prior: f64,
    shape: (f64, f64),
    threads: usize,
) -> PyResult<Bound<'py, PyDict>> {
    let (n_a, n_b) = (n_a.as_array().to_vec(), n_b.as_array().to_vec());
    let priors = Priors {
        class: class_prior,
        causal: causal_prior,
        shape,
    };
    let rows = run(py, threads, |_| {
        merit::score_cells(&n_a, &n_b, total_a, total_b, priors)
    })?;
    columns(py, &rows)
}

#[pyfunction]
fn fisher_cells<'py>(
    py: Python<'py>,
    n_a: PyReadonlyArray1<u32>,
    n_b: PyReadonlyArray1<u32>,
    total_a: u32,
    total_b: u32,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (n_a, n_b) = (n_a.as_array().to_vec(), n_b.as_array().to_vec());
    let log10_p = run(py, threads, |job| {
        merit::fisher_cells(&n_a, &n_b, total_a, total_b, job)
    })?;
    Ok(log10_p.into_pyarray(py))
}

#[pyfunction]
fn score_tables<'py>(
    py: Python<'py>,
    counts: [PyReadonlyArray1<u32>; 4],
    priors: [PyReadonlyArray1<f64>; 2],
) -> PyResult<Bound<'py, PyDict>> {
    let [n_a, n_b, total_a, total_b] = counts.map(|column| column.as_array().to_vec());
    let [class, causal] = priors.map(|column| column.as_array().to_vec());
    let (rows, log10_p): (Vec<_>, Vec<_>) = run(py, 1, |job| {
        let row = |i: usize| {
            job.check()?;
            let priors = Priors::uniform(class[i], causal[i]);
            let scorer = Scorer::new(total_a[i].into(), total_b[i].into(), priors)?;
            Ok((
                scorer.statistics(n_a[i].into(), n_b[i].into()),
                merit::fisher(n_a[i], n_b[i], total_a[i], total_b[i]),
            ))
        };
        (0..n_a.len()).map(row).collect()
    })?;
    let columns = columns(py, &rows)?;
    columns.set_item("log10_p", log10_p.into_pyarray(py))?;
    Ok(columns)
}

#[pyfunction]
fn causal_prior(given: Option<f64>, sought: f64, screened: f64) -> f64 {
    merit::causal_prior(given, sought, screened)
}

#[pyfunction]
fn log_normal_cdf<'py>(py: Python<'py>, z: PyReadonlyArray1<f64>) -> Bound<'py, PyArray1<f64>> {
    PyArray1::from_iter(py, z.as_array().iter().map(|&z| merit::log_normal_cdf(z)))
}

#[pyclass(name = "Quantity", module = "kmerit._core", frozen)]
pub struct PyQuantity(pub Quantity);

#[pymethods]
impl PyQuantity {
    #[new]
    fn new(py: Python<'_>, values: PyReadonlyArray1<f64>, threads: usize) -> PyResult<Self> {
        let values = values.as_array().to_vec();
        run(py, threads, |_| Quantity::new(values)).map(Self)
    }

    fn gains<'py>(
        &self,
        py: Python<'py>,
        n: PyReadonlyArray1<f64>,
        sums: PyReadonlyArray1<f64>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (n, sums) = (n.as_array().to_vec(), sums.as_array().to_vec());
        let gains: Vec<Gain> = run(py, threads, |_| {
            let cells = n.par_iter().zip(&sums).with_min_len(1024);
            Ok(cells.map(|(&n, &sum)| self.0.gain(n, sum)).collect())
        })?;
        let columns = PyDict::new(py);
        let add = |name: &str, field: fn(&Gain) -> f64| {
            columns.set_item(name, PyArray1::from_iter(py, gains.iter().map(field)))
        };
        add("merit", |gain| gain.merit)?;
        add("log_evidence", |gain| gain.log_evidence)?;
        add("log10_p", |gain| gain.log10_p)?;
        Ok(columns)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyQuantity>()?;
    module.add_function(wrap_pyfunction!(log_normal_cdf, module)?)?;
    module.add_function(wrap_pyfunction!(causal_prior, module)?)?;
    module.add_function(wrap_pyfunction!(score_cells, module)?)?;
    module.add_function(wrap_pyfunction!(fisher_cells, module)?)?;
    module.add_function(wrap_pyfunction!(score_tables, module)?)
}
