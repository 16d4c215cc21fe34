//! Calls `learn.py`, for the tests and the benchmark that compare with outside solvers.

use std::process::Command;

use facstream_train::solver::Output;
use ndarray::ArrayView2;
use serde_json::{Value, json};

/// The answer of `program`, run by the interpreter that `FACSTREAM_PYTHON` names.
pub fn ask(
    program: &str,
    features: ArrayView2<u8>,
    outputs: &[Output],
    mut problem: Value,
) -> Value {
    let output = |output: &Output| json!({ "targets": output.targets, "weights": output.weights, "alpha": output.alpha, "ridge": output.ridge });
    problem["outputs"] = outputs.iter().map(output).collect();
    let folder = tempfile::tempdir().unwrap();
    ndarray_npy::write_npy(folder.path().join("features.npy"), &features).unwrap();
    std::fs::write(folder.path().join("problem.json"), problem.to_string()).unwrap();
    let python = std::env::var_os("FACSTREAM_PYTHON")
        .expect("FACSTREAM_PYTHON names a Python with requirements-learn.txt installed");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/learn.py");
    let ran = Command::new(python)
        // Idle threads of the numerical libraries would spin, and count as its CPU time.
        .env("OMP_NUM_THREADS", "1")
        .args([script, program])
        .arg(folder.path())
        .output()
        .unwrap();
    assert!(
        ran.status.success(),
        "{}",
        String::from_utf8_lossy(&ran.stderr)
    );
    serde_json::from_slice(&ran.stdout).unwrap()
}
