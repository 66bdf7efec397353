//! Tables of device functions, of which only the chosen row is instantiated.

use crate::prefixes::has_prefix_of;
use crate::proofs::cuda;
use crate::support::{Project, each};

/// Each row may only be instantiated for the kinds that choose it. The second one reads past its array.
const TABLE: &str = "#pragma once
#include <cooperative_groups.h>
template <int Kind> __device__ int dense(int *s) { static_assert(Kind < 2); return s[threadIdx.x]; }
template <int Kind> __device__ int sparse(int *s) { static_assert(Kind == 2); return s[threadIdx.x + 1]; }
template <int Kind> __device__ int load(int *s) {
  switch (Kind) {
    case 0: case 1: return dense<Kind>(s);
    case 2:
      return sparse<Kind>(s);
    default: return 0;
  }
}
template <int Kind> __global__ void sum(int *out) { __shared__ int s[64]; out[threadIdx.x] = load<Kind>(s); }
";
const BOUNDS: &str = "--checks=-*,gpu-out-of-bounds";

fn launching(table: &str, kinds: &[u32]) -> Project {
    let source = |kind| format!("#include \"table.h\"\nvoid run{kind}(int *out) {{ sum<{kind}><<<1, 64>>>(out); }}\n");
    let sources: Vec<_> = kinds.iter().map(|kind| (format!("kind{kind}.cu"), source(kind))).collect();
    let files = sources.iter().map(|(name, text)| (name.as_str(), text.as_str())).chain([("table.h", table)]);
    cuda(&files.collect::<Vec<_>>(), "-std=c++17")
}

#[test]
fn the_chosen_row_is_analysed_with_and_without_a_prefix() {
    let project = launching(TABLE, &[0, 1, 2, 3]);
    assert_eq!(project.places(BOUNDS), ["table.h:4"]);
    assert!(has_prefix_of(&project, "table.h"));
    assert_eq!(project.places(&format!("{BOUNDS} --no-cache --no-pch")), ["table.h:4"]);

    let report = launching(&TABLE.replace('\n', "\r\n"), &[0, 1, 3]).report(BOUNDS);
    assert_eq!(each(&report["verdicts"], "status"), ["proved"]);
}

#[test]
fn a_change_to_a_table_in_a_prefix_is_seen() {
    let project = launching(TABLE, &[0, 1, 2, 3]);
    assert_eq!(project.places(BOUNDS), ["table.h:4"]);
    project.write("table.h", TABLE.replace("x + 1]", "x ^ 1]"));
    assert!(project.places(BOUNDS).is_empty());
}

#[test]
fn a_table_whose_labels_are_no_values_is_parsed_as_it_is() {
    let table = TABLE.replace("static_assert", "(void)").replace("case 0: case 1:", "case SMALL:");
    let project = launching(&table.replace("#include <cooperative_groups.h>", "#define SMALL 0 ... 1"), &[0, 1, 2]);
    assert_eq!(project.places(BOUNDS), ["table.h:4"]);
}

#[test]
fn clangs_own_diagnostics_are_about_every_row() {
    launching(TABLE, &[0]).run("--checks=-*,clang-diagnostic-*").exits(1).prints("table.h:4:");
}
