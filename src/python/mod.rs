//! Bindings: the only place that knows pyo3. They convert and do not compute.

mod annotate;
mod features;
mod find;
mod forest;
mod index;
mod merit;
mod motif;
mod patterns;
mod run;
mod samples;
mod shard;

use pyo3::prelude::*;

/// Whether this CPU has the instructions that the default build of Polars needs.
fn cpu_runs_polars() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

/// The CPUs that this process may use, by its affinity and its cgroup's quota.
#[pyfunction]
fn available_cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("CPU_RUNS_POLARS", cpu_runs_polars())?;
    module.add_function(wrap_pyfunction!(available_cpus, module)?)?;
    annotate::register(module)?;
    features::register(module)?;
    find::register(module)?;
    forest::register(module)?;
    index::register(module)?;
    merit::register(module)?;
    motif::register(module)?;
    samples::register(module)?;
    shard::register(module)?;
    Ok(())
}
