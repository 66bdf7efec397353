//! Each row for the runtime and the driver names a function that an SDK declares with that many parameters.

use regex::Regex;
use std::collections::BTreeSet;
use tooling_core::analysis::model::{Family, plain_name};

const HEADERS: [&str; 4] = ["cuda_runtime_api.h", "cuda_runtime.h", "cuda.h", "hip_runtime_api.h"];

/// The name without its prefix, and the number of parameters, of all that the SDKs declare.
fn declarations() -> BTreeSet<(String, usize)> {
    let sdk = |name| std::env::var(name).unwrap_or_else(|_| panic!("this test needs {name}; scripts/test sets it"));
    let folders = [sdk("GPU_TIDY_TEST_CUDA12"), sdk("GPU_TIDY_TEST_CUDA13"), "/usr/include/hip".to_owned()];
    let [noise, declaration] = [
        r"(?s)/\*.*?\*/|__d(?:v|parm)\([^)]*\)",
        r"(?:cudaError_t|CUresult|hipError_t)\s+(?:CUDA(?:RT)?API\s+)?(?:cuda|cu|hip)(\w+)\s*\(([^;{]*)\)\s*[;{]",
    ]
    .map(|pattern| Regex::new(pattern).unwrap());
    let mut found = BTreeSet::new();
    for file in folders.iter().flat_map(walkdir::WalkDir::new).flatten() {
        if HEADERS.iter().any(|header| file.file_name() == *header) {
            let text = String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).into_owned();
            for (_, [name, parameters]) in
                declaration.captures_iter(&noise.replace_all(&text, "")).map(|one| one.extract())
            {
                let count = if matches!(parameters.trim(), "" | "void") { 0 } else { parameters.split(',').count() };
                found.insert((plain_name(name).to_owned(), count));
            }
        }
    }
    found
}

#[test]
fn rows_agree_with_the_headers() {
    let declared = declarations();
    let rows =
        [Family::Runtime, Family::Driver].into_iter().flat_map(Family::rows).filter(|row| !row.names.contains('*'));
    let named = rows.flat_map(|row| row.names.split_whitespace().map(|name| (name.to_owned(), row.arguments.len())));
    // The kernel's own arguments follow those that this row names.
    let unknown: Vec<_> =
        named.filter(|row| !declared.contains(row) && *row != ("LaunchKernelEx".to_owned(), 2)).collect();
    assert!(unknown.is_empty(), "{unknown:?}");
}
