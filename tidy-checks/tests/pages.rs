//! The bad example on each check's page is reported, and the good one is not.

mod support;

use support::{check, extension, for_each};
use tooling_core::testing::Fixture;

const PRELUDE: &str = "#include <algorithm>\n#include <cstdint>\nvoid CHECK(cudaError_t);\n";
const TORCH_PRELUDE: &str = "#include <ATen/core/Tensor.h>\n#include <c10/cuda/CUDAGuard.h>\n";

#[test]
fn every_page_tells_the_truth() {
    let names = tidy_checks::all().into_iter().map(|check| check.meta().name().to_owned());
    // The examples of the `build-*` checks are commands, and those of `gpu-precondition` need settings. The tests of
    // the command line run both.
    for_each(names.filter(|name| !name.starts_with("build-") && name != "gpu-precondition").collect(), |name| {
        let (folder, rest) = name.split_once('-').unwrap();
        let path = format!("{}/src/{folder}/{}.md", env!("CARGO_MANIFEST_DIR"), rest.replace('-', "_"));
        let page = std::fs::read_to_string(path).unwrap();
        assert!(check(name).meta().summary().ends_with('.') && page.starts_with(check(name).meta().summary()));
        for (heading, is_reported) in [("Bad:\n\n```cuda\n", true), ("Good:\n\n```cuda\n", false)] {
            let (code, _) = page.split_once(heading).unwrap().1.split_once("```").unwrap();
            let fixture = match folder {
                "torch" => extension(&format!("{TORCH_PRELUDE}{code}")),
                _ => Fixture::new("a.cu", &format!("{PRELUDE}{code}")),
            };
            let findings = fixture.findings(check(name));
            assert_eq!(!findings.is_empty(), is_reported, "{name}:\n{code}\n{findings:#?}");
        }
    });
}
