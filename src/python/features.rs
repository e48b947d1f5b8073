//! The searched families, and features by spelling.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;

use super::index::PyIndex;
use super::merit::PyQuantity;
use super::run::{guarded, run};
use super::samples::PySamples;
use crate::features::{self, Anchored, Family, Feature, Found, Gapped, Iupac, Pairs, Ranking};
use crate::scan::Row;
use crate::{Result, refuse};

#[derive(FromPyObject)]
struct Extents {
    gapped_bases: usize,
    gapped_span: usize,
    half_length: usize,
    max_spacer: usize,
    max_length: usize,
    max_degenerate: usize,
    anchored_length: usize,
    anchored_ranges: Vec<usize>,
}

impl Extents {
    fn family(self, name: &str, k: Vec<usize>) -> Result<Family> {
        Ok(match name {
            "gapped" => Family::Gapped(Gapped {
                bases: self.gapped_bases,
                span: self.gapped_span,
                half: self.half_length,
                spacer: self.max_spacer,
            }),
            "iupac" => Family::Iupac(Iupac {
                length: self.max_length,
                degenerate: self.max_degenerate,
            }),
            "anchored" => Family::Anchored(Anchored {
                length: self.anchored_length,
                ranges: self.anchored_ranges,
            }),
            "pairs" => Family::Pairs(Pairs { lengths: k }),
            _ => refuse!("Cannot search {name:?}: choose gapped, iupac, anchored or pairs."),
        })
    }
}

fn fields(py: Python<'_>, found: Found) -> PyResult<Bound<'_, PyDict>> {
    let counts = |class: usize| PyArray1::from_iter(py, found.cells.iter().map(|cell| cell[class]));
    let fields = PyDict::new(py);
    fields.set_item("n_a", counts(0))?;
    fields.set_item("n_b", counts(1))?;
    fields.set_item("sums", found.sums.into_pyarray(py))?;
    fields.set_item("features", found.features)?;
    fields.set_item("length", found.length)?;
    fields.set_item("screened", found.screened)?;
    fields.set_item("causal_prior", found.causal_prior)?;
    fields.set_item("visited", found.visited)?;
    fields.set_item("proven", found.proven)?;
    Ok(fields)
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
fn search_family<'py>(
    py: Python<'py>,
    samples: &PySamples,
    family: &str,
    rows: [Vec<usize>; 2],
    k: Vec<usize>,
    stranded: bool,
    extents: Extents,
    top: usize,
    class_prior: f64,
    sought: f64,
    causal_prior: Option<f64>,
    shape: (f64, f64),
    min_count: u32,
    budget: Option<u64>,
    quantity: Option<&PyQuantity>,
    threads: usize,
) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let family = extents.family(family, k)?;
    let ranking = Ranking {
        top,
        class_prior,
        sought,
        causal_prior,
        shape,
        min_count,
        budget,
    };
    let found = run(py, threads, |job| {
        let codes = features::load(&samples.0, &rows.concat(), &family, job)?;
        features::search(
            codes,
            rows[0].len(),
            &family,
            stranded,
            &ranking,
            quantity.map(|q| &q.0),
            job,
        )
    })?;
    found.into_iter().map(|found| fields(py, found)).collect()
}

fn parse(spellings: &[PyBackedStr], stranded: bool) -> Result<Vec<Feature>> {
    let parsed = spellings.iter().map(|text| Feature::parse(text, stranded));
    parsed.collect()
}

#[pyfunction]
fn parse_features(
    spellings: Vec<PyBackedStr>,
    stranded: bool,
) -> PyResult<Vec<(String, &'static str, usize)>> {
    let features = guarded(|| parse(&spellings, stranded))?;
    let describe = |feature: &Feature| (feature.to_string(), feature.family(), feature.length());
    Ok(features.iter().map(describe).collect())
}

#[pyfunction]
fn feature_presence<'py>(
    py: Python<'py>,
    samples: &PySamples,
    spellings: Vec<PyBackedStr>,
    stranded: bool,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<u64>>> {
    let samples = &samples.0;
    let rows = run(py, threads, |job| {
        let load = |row| features::load_one(samples, row, job);
        let features = parse(&spellings, stranded)?;
        features::presence(samples.len(), load, &features, stranded, job)
    })?;
    let shape = [spellings.len(), samples.len().div_ceil(64)];
    rows.into_pyarray(py).reshape(shape)
}

#[pyfunction]
fn kmers_after<'py>(
    py: Python<'py>,
    index: &PyIndex,
    last: Option<String>,
    top: usize,
    threads: usize,
) -> PyResult<(Vec<String>, Bound<'py, PyArray1<u32>>)> {
    let rows = run(py, threads, |job| {
        index.0.kmers_after(last.as_deref(), top, job)
    })?;
    let patterns = PyArray1::from_iter(py, rows.iter().map(|row| row.choice));
    let spell = |row: Row| String::from_utf8_lossy(&row.feature).into_owned();
    Ok((rows.into_iter().map(spell).collect(), patterns))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(kmers_after, module)?)?;
    module.add_function(wrap_pyfunction!(search_family, module)?)?;
    module.add_function(wrap_pyfunction!(parse_features, module)?)?;
    module.add_function(wrap_pyfunction!(feature_presence, module)?)
}
