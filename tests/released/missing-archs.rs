//! Lists the GPU files that lack an architecture which other files are built for. It needs `compile-db` alone.
//!
//!     cargo run --example missing-archs -- build

use compile_db::{Adjustments, Arch, Database, Interpreter, Outcome};
use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

fn main() -> ExitCode {
    let database = match Database::load(std::env::args_os().nth(1).unwrap_or_else(|| ".".into())) {
        Ok(database) => database,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::from(2);
        }
    };
    let mut built: BTreeMap<_, BTreeSet<Arch>> = BTreeMap::new();
    let mut status = ExitCode::SUCCESS;
    for planned in Interpreter::new().plan(database.entries(), |_| Adjustments::default()) {
        let file = planned.entry.file();
        match planned.outcome {
            Outcome::Jobs(jobs) => built.entry(file).or_default().extend(jobs.iter().filter_map(|job| job.arch())),
            Outcome::Skipped(_) => {}
            Outcome::Failed(error) => {
                eprintln!("{}: {error}", file.display());
                status = ExitCode::from(2);
            }
        }
    }
    let all: BTreeSet<Arch> = built.values().flatten().copied().collect();
    for (file, own) in &built {
        let same_vendor = |arch: &&Arch| own.iter().any(|other| other.vendor() == arch.vendor());
        for arch in all.difference(own).filter(same_vendor) {
            println!("{}: not built for {arch}", file.display());
        }
    }
    status
}
