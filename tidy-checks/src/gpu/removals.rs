//! What CUDA 12 and 13 took away, from a comparison of the SDKs' headers. `tests/cli/porting.rs` holds the lists against them.
//!
//! Most are rules in `cuda13/`. Each names what is gone from the top, as in `"::cub::Sum"`, and is tried only on nodes with
//! that name. The tables here have those whose fixes a rule cannot make.

use rustc_hash::FxHashMap;
use std::sync::LazyLock;
use tooling_core::matcher::Rule;

const RULE_FILES: [&str; 4] = [
    include_str!("cuda13/runtime.yaml"),
    include_str!("cuda13/fields.yaml"),
    include_str!("cuda13/cub.yaml"),
    include_str!("cuda13/thrust.yaml"),
];

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    RULE_FILES.into_iter().flat_map(|file| Rule::parse_all(file).expect("the built-in rules are valid")).collect()
});

static RULES_BY_NAME: LazyLock<FxHashMap<&str, &Rule>> = LazyLock::new(|| {
    let removed_by = |rule: &'static Rule| {
        let removed = rule.asked_names().iter().filter(|name| name.starts_with("::"));
        removed.filter_map(move |name| Some((name.rsplit(':').next()?, rule)))
    };
    RULES.iter().flat_map(removed_by).collect()
});

/// The rule about something with this name, in any scope.
pub(crate) fn rule_about(name: &str) -> Option<&'static Rule> {
    RULES_BY_NAME.get(name).copied()
}

/// What the audit says of a function that is gone.
pub(crate) struct Removal {
    pub(crate) version: u32,
    pub(crate) instead: &'static str,
}

/// The removal of a function outside any namespace, as its rule words it.
pub(crate) fn removal(function: &str) -> Option<Removal> {
    let rule = rule_about(function).filter(|rule| rule.asked_names().contains(&format!("::{function}")))?;
    let (version, instead) = rule.message().split_once(" is gone in CUDA ")?.1.split_once("; use ")?;
    Some(Removal { version: version.parse().ok()?, instead })
}

/// What takes the place of a class template.
#[derive(Clone, Copy)]
pub(crate) enum Successor {
    /// A class of this name and header, whose constructors are explicit.
    Explicit(&'static str, &'static str),
    /// Nothing, since it is a base class that only gave some typedefs.
    NoBase,
}

/// Each template with its namespace.
pub(crate) const TEMPLATES: [(&str, &str, Successor); 4] = [
    (
        "cub",
        "CountingInputIterator",
        Successor::Explicit("thrust::counting_iterator", "thrust/iterator/counting_iterator.h"),
    ),
    (
        "cub",
        "ConstantInputIterator",
        Successor::Explicit("thrust::constant_iterator", "thrust/iterator/constant_iterator.h"),
    ),
    ("thrust", "unary_function", Successor::NoBase),
    ("thrust", "binary_function", Successor::NoBase),
];

/// How CUDA 13 changed the parameters of a function.
#[derive(Clone, Copy)]
pub(crate) enum Change {
    /// The device at a position became a location, which flags may follow.
    Location { position: usize, has_flags: bool },
    /// A pointer that may be null was added at a position.
    Added(usize),
    /// In another way.
    Other,
}

/// Each function with the number of its old parameters.
pub(crate) const SIGNATURES: [(&str, usize, Change); 20] = [
    ("cudaMemPrefetchAsync", 4, Change::Location { position: 2, has_flags: true }),
    ("cudaMemAdvise", 4, Change::Location { position: 3, has_flags: false }),
    ("cudaGraphAddDependencies", 4, Change::Added(3)),
    ("cudaGraphRemoveDependencies", 4, Change::Added(3)),
    ("cudaGraphGetEdges", 4, Change::Added(3)),
    ("cudaGraphNodeGetDependencies", 3, Change::Added(2)),
    ("cudaGraphNodeGetDependentNodes", 3, Change::Added(2)),
    ("cudaGraphAddNode", 5, Change::Added(3)),
    ("cudaStreamUpdateCaptureDependencies", 4, Change::Added(2)),
    ("cudaStreamGetCaptureInfo", 6, Change::Added(5)),
    ("cuStreamGetCaptureInfo", 6, Change::Added(5)),
    ("cudaMemcpyBatchAsync", 9, Change::Other),
    ("cuCtxCreate", 3, Change::Added(1)),
    ("cuMemPrefetchAsync", 4, Change::Other),
    ("cuGraphAddDependencies", 4, Change::Added(3)),
    ("cuGraphRemoveDependencies", 4, Change::Added(3)),
    ("cuGraphGetEdges", 4, Change::Added(3)),
    ("cuGraphNodeGetDependencies", 3, Change::Added(2)),
    ("cuGraphNodeGetDependentNodes", 3, Change::Added(2)),
    ("cuGraphAddNode", 5, Change::Added(3)),
];

/// The compute capability before which CUDA 13 builds for none.
pub(crate) const OLDEST_IN_CUDA_13: u16 = 75;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_is_found_by_each_name_that_it_removes() {
        for rule in RULES.iter() {
            let removed: Vec<_> = rule.asked_names().iter().filter(|name| name.starts_with("::")).collect();
            let is_found = |name: &&String| {
                name.rsplit(':').next().and_then(rule_about).is_some_and(|found| std::ptr::eq(found, rule))
            };
            assert!(!removed.is_empty() && removed.iter().all(is_found), "{}", rule.message());
        }
    }

    #[test]
    fn the_audit_learns_the_version_and_the_successor() {
        let told = |function| removal(function).map(|removal| (removal.version, removal.instead));
        assert_eq!(told("cudaThreadExit"), Some((13, "cudaDeviceReset")));
        assert_eq!(told("cudaUnbindTexture"), Some((12, "a texture object")));
        assert_eq!(["cudaDeviceSynchronize", "cudaDeviceReset", "Sum"].map(told), [None; 3]);
    }
}
