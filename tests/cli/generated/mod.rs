//! Verdicts on generated code, compared with oracles. `GPU_TIDY_TEST_KERNELS=20000` makes a long run of it.

mod integers;
mod interpreter;
mod kernel;

use crate::support::Project;
use interpreter::{Faults, faults_of};
use kernel::Kernel;
use std::collections::{BTreeMap, HashMap};

const KERNELS_IN_FILE: usize = 100;
const CHECKS: [&str; 5] = [
    "gpu-out-of-bounds",
    "gpu-shared-memory-race",
    "gpu-global-memory-race",
    "gpu-uninitialized-shared",
    "gpu-divergent-barrier",
];

/// The status of each kernel and check.
type Verdicts = HashMap<(String, String), String>;

fn analyse(project: &Project, source: &str, checks: &str) -> Verdicts {
    project.write("a.cu", source);
    let report =
        project.run(&format!("--checks=-*,{checks} --format json a.cu -- nvcc -std=c++17 -arch=sm_80")).exits(0).json();
    let entry = |verdict: &serde_json::Value| {
        let [function, check, status] =
            ["function", "check", "status"].map(|field| verdict[field].as_str().unwrap().to_owned());
        ((function, check), status)
    };
    report["verdicts"].as_array().unwrap().iter().map(entry).collect()
}

fn status<'v>(verdicts: &'v Verdicts, kernel: &str, check: &str) -> &'v str {
    &verdicts[&(kernel.to_owned(), check.to_owned())]
}

/// Whether the kernel has each check's fault. `None` where another fault leaves that without a meaning.
fn truths(faults: Faults) -> [Option<bool>; 5] {
    let has_order = !faults.divergent_barrier;
    let has_contents = has_order && !faults.shared_race && !faults.out_of_bounds;
    [
        Some(faults.out_of_bounds),
        has_order.then_some(faults.shared_race),
        has_order.then_some(faults.global_race),
        has_contents.then_some(faults.unwritten_read),
        Some(faults.divergent_barrier),
    ]
}

#[test]
fn no_proof_and_no_finding_is_refuted_by_a_run_of_all_sizes() {
    let count = std::env::var("GPU_TIDY_TEST_KERNELS").map_or(KERNELS_IN_FILE, |count| count.parse().unwrap());
    let (project, mut tally, mut refuted) = (Project::new(&[]), BTreeMap::new(), Vec::new());
    for file in 0..count.div_ceil(KERNELS_IN_FILE) {
        let mut random = fastrand::Rng::with_seed(file as u64);
        let kernels: Vec<_> = (0..KERNELS_IN_FILE).map(|_| Kernel::random(&mut random)).collect();
        let lines: Vec<_> = kernels.iter().enumerate().map(|(number, kernel)| kernel.source(number)).collect();
        let verdicts = analyse(&project, &format!("{}{}", Kernel::HEADERS, lines.join("\n")), &CHECKS.join(","));
        for (number, kernel) in kernels.iter().enumerate() {
            for (check, truth) in CHECKS.into_iter().zip(truths(faults_of(kernel))) {
                let (Some(is_faulty), status) = (truth, status(&verdicts, &format!("k{number}"), check)) else {
                    continue;
                };
                *tally.entry((check, if is_faulty { "faulty" } else { "correct" }, status.to_owned())).or_insert(0) +=
                    1;
                if status == if is_faulty { "proved" } else { "found" } {
                    refuted.push(format!("{check} wrongly {status}: {}", lines[number]));
                }
            }
        }
    }
    tally.iter().for_each(|((check, truth, status), kernels)| println!("{check}: {kernels} {truth} and {status}"));
    refuted.sort_by_key(String::len);
    assert!(refuted.is_empty(), "{}", refuted.join("\n"));
    // Saying "undecided" to everything would pass the test above.
    for check in CHECKS {
        for (truth, decided) in [("correct", "proved"), ("faulty", "found")] {
            let [decided, undecided] = [decided, "undecided"]
                .map(|status| tally.get(&(check, truth, status.to_owned())).copied().unwrap_or(0));
            assert!(
                decided > 0 && decided * 2 >= undecided,
                "{check} decides {decided} {truth} kernels and leaves {undecided}"
            );
        }
    }
}
