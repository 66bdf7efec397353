//! Time and peak memory of loading and planning large databases. Needs Linux, for `/proc`.
//!
//! Each measurement runs in a process of its own, so that it has its own peak.

use compile_db::{Adjustments, Database, Interpreter, Outcome};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

const SIZES: [usize; 2] = [10_000, 100_000];
const RUNS: usize = 3;
const MAX_TIME_RATIO: f64 = 12.0;
const MAX_MEMORY_RATIO: f64 = 4.0;

/// Writes entries as CMake does, with `sharing` files in a row that have the same flags.
fn write_database(root: &Path, count: usize, sharing: usize) -> u64 {
    let mut out = BufWriter::new(File::create(root.join("compile_commands.json")).unwrap());
    let root = root.display();
    for index in 0..count {
        let target = index / sharing;
        let file = format!("{root}/src/module{target}/kernel{index}.cu");
        let output = format!("CMakeFiles/module{target}.dir/kernel{index}.cu.o");
        let command = format!(
            "/usr/local/cuda/bin/nvcc -forward-unknown-to-host-compiler -DUSE_CUDA -DBATCH_SIZE=128 \
             -Dmodule{target}_EXPORTS -I{root}/include -I{root}/src/module{target} -isystem {root}/third_party/include \
             -O3 -DNDEBUG -std=c++17 \"--generate-code=arch=compute_80,code=[compute_80,sm_80]\" \
             \"--generate-code=arch=compute_90,code=[sm_90]\" -Xcompiler=-fPIC,-Wall --extended-lambda \
             -x cu -c {file} -o {output}"
        );
        let entry =
            serde_json::json!({"directory": root.to_string(), "command": command, "file": file, "output": output});
        writeln!(out, "{}{entry:#}", if index == 0 { '[' } else { ',' }).unwrap();
    }
    writeln!(out, "]").unwrap();
    out.into_inner().unwrap().metadata().unwrap().len()
}

fn print_seconds_and_peak_bytes(root: &str) {
    let start = Instant::now();
    let database = Database::load(root).unwrap();
    let planned = Interpreter::new().plan(database.entries(), |_| Adjustments::default());
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(planned.len(), database.entries().len());
    assert!(planned.iter().all(|planned| matches!(&planned.outcome, Outcome::Jobs(jobs) if jobs.len() == 3)));
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
    print!("{seconds} {}", peak.trim().parse::<u64>().unwrap() * 1024);
}

/// The seconds and peak bytes of the fastest run.
fn measure(root: &Path) -> (f64, f64) {
    let run = |_| {
        let output = Command::new(std::env::current_exe().unwrap()).arg("--measure").arg(root).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let printed = String::from_utf8(output.stdout).unwrap();
        let (seconds, bytes) = printed.split_once(' ').unwrap();
        (seconds.parse::<f64>().unwrap(), bytes.parse().unwrap())
    };
    (0..RUNS).map(run).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}

fn main() -> ExitCode {
    if let [_, flag, root] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--measure"
    {
        print_seconds_and_peak_bytes(root);
        return ExitCode::SUCCESS;
    }
    let root = tempfile::tempdir().unwrap();
    let mut within_limits = true;
    for (shape, sharing) in [("50 files a target", 50), ("own flags for every file", 1)] {
        println!("{shape}");
        let [small, large] = SIZES.map(|count| {
            let size = write_database(root.path(), count, sharing) as f64;
            let (seconds, peak) = measure(root.path());
            let (file_mb, peak_mb, ratio) = (size / 1e6, peak / 1e6, peak / size);
            println!(
                "{count:>9} entries: {seconds:.2} s, file {file_mb:.1} MB, peak {peak_mb:.1} MB ({ratio:.2} times)"
            );
            within_limits &= ratio < MAX_MEMORY_RATIO;
            seconds
        });
        println!("   time ratio: {:.1}", large / small);
        within_limits &= large / small <= MAX_TIME_RATIO;
    }
    if within_limits {
        return ExitCode::SUCCESS;
    }
    eprintln!("past the limit of {MAX_TIME_RATIO} times the time or {MAX_MEMORY_RATIO} times the file's size");
    ExitCode::FAILURE
}
