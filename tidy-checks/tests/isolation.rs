//! A panic in the analysis of one function costs only that function.

use tooling_core::analysis::model::KernelModel;
use tooling_core::testing::Fixture;
use tooling_core::{Check, Context, Meta, Outcome};

struct Fragile;

impl Check for Fragile {
    fn meta(&self) -> Meta {
        Meta::new("fragile", "Fails on one kernel.").with_verdicts()
    }

    fn visit_kernel(&self, kernel: &KernelModel<'_, '_>, cx: &mut Context<'_>) {
        assert_ne!(kernel.kernel.name(), "second", "this failure is planted");
        cx.faults(kernel.out_of_bounds());
    }
}

#[test]
fn the_other_kernels_keep_their_verdicts() {
    let text = "__global__ void first() {}\n__global__ void second() {}\n__global__ void third() {}
        void run() { first<<<1, 1>>>(); second<<<1, 1>>>(); third<<<1, 1>>>(); }";
    let (_, verdicts) = Fixture::new("a.cu", text).verdicts(Fragile);
    let outcomes: Vec<_> = verdicts.values().map(|verdict| verdict.status).collect();
    assert_eq!(outcomes, [Outcome::Proved, Outcome::Undecided, Outcome::Proved]);
    assert!(verdicts[&2].reason.as_ref().is_some_and(|reason| reason.contains("a bug in gpu-tidy")));
}
