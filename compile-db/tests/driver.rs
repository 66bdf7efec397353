//! Phases and jobs, against those that clang 22's driver plans.

mod common;

use common::{Folder, assert_no_faults, pick, run};
use compile_db::{CommandError, Emits, Job, Selection};
use fastrand::Rng;
use std::process::Command;

const SOURCES: [&str; 6] = ["a.cu", "b.cpp", "c.hip", "d.c", "e.cu", "f.hip"];
const COMMON: &str = "--target=x86_64-unknown-linux-gnu -nogpulib -nogpuinc -w";

#[derive(Clone, Copy, PartialEq)]
enum Compare {
    Jobs,
    JobsAndPhases,
}

fn sources() -> Folder {
    Folder::with_empty_files(&[&SOURCES[..], &["g.o"]].concat())
}

fn clang(folder: &Folder, mode: &str, line: &str) -> (bool, String) {
    run(Command::new("clang-22").arg(mode).args(line.split_whitespace()), &folder.path)
}

fn row(file: &str, triple: &str, device: Option<(&str, Emits)>, address: bool, mut macros: Vec<&str>) -> String {
    macros.retain(|name| name.starts_with("ON_"));
    macros.sort_unstable();
    macros.dedup();
    format!("{file} {triple} {device:?} address={address} {macros:?}")
}

fn clang_row(line: &str) -> String {
    let words: Vec<_> = line.split_whitespace().map(|word| word.trim_matches('"')).collect();
    let values = |option: &'static str| words.windows(2).filter(move |pair| pair[0] == option).map(|pair| pair[1]);
    let emits = words.iter().find_map(|word| match *word {
        "-emit-obj" => Some(Emits::Object),
        "-emit-llvm-bc" | "-emit-llvm" => Some(Emits::Bitcode),
        "-S" => Some(Emits::Assembly),
        "-E" | "-Eonly" => Some(Emits::Preprocessed),
        "-fsyntax-only" => Some(Emits::None),
        _ => None,
    });
    let is_device = words.contains(&"-fcuda-is-device") || words.contains(&"-fopenmp-is-target-device");
    let device = is_device.then(|| (values("-target-cpu").next().unwrap_or("amdgcnspirv"), emits.unwrap()));
    let mut sanitizers = words.iter().filter_map(|word| word.strip_prefix("-fsanitize=")).flat_map(|s| s.split(','));
    let (file, triple) = (values("-main-file-name").next().unwrap(), values("-triple").next().unwrap());
    row(file, triple, device, sanitizers.any(|name| name == "address"), values("-D").collect())
}

fn our_row(job: &Job) -> String {
    let processor = job.arch().map(|arch| arch.processor().to_string());
    let arguments = job.arguments();
    row(
        job.file().file_name().unwrap().to_str().unwrap(),
        job.triple(),
        processor.as_deref().map(|name| (name, job.emits())),
        job.sanitizers().iter().any(|name| name == "address"),
        arguments.iter().filter_map(|word| word.strip_prefix("-D")).collect(),
    )
}

/// How our plan differs from clang's, or `Err` if clang refuses the command.
fn difference(folder: &Folder, line: &str, compare: Compare) -> Result<Option<String>, String> {
    let full = format!("{COMMON} {line}");
    let (accepted, printed) = clang(folder, "-###", &full);
    // A missing ROCm installation does not change the plan.
    if !accepted && printed.lines().any(|line| line.contains("error: ") && !line.contains("cannot find ROCm")) {
        return Err(printed);
    }
    let command = format!("clang {full}");
    let files: Vec<_> = line.split_whitespace().filter(|word| SOURCES.contains(word)).collect();
    // With OpenMP the host's bitcode goes through the front end a second time, which parses nothing.
    let parses = |line: &&str| line.contains(r#""-cc1""#) && !line.contains(r#""-x" "ir""#);
    let mut theirs: Vec<_> = printed.lines().filter(parses).map(clang_row).collect();
    let mut ours: Vec<_> = files.iter().flat_map(|file| folder.jobs(file, &command)).map(|job| our_row(&job)).collect();
    for rows in [&mut theirs, &mut ours] {
        rows.sort();
    }
    let (mut theirs, mut ours) = (theirs.join("\n"), ours.join("\n"));
    if theirs == ours && compare == Compare::JobsAndPhases {
        theirs = clang(folder, "-ccc-print-phases", &full).1;
        ours = folder.interpret(files[0], &command).unwrap().phases();
    }
    let lines = || theirs.lines().chain(["the end"]).zip(ours.lines().chain(["the end"]));
    Ok(lines()
        .find(|(theirs, ours)| theirs != ours)
        .map(|(theirs, ours)| format!("{line}\nclang: {theirs}\nours:  {ours}")))
}

/// Compares generated commands, a few of which clang may refuse.
fn compare_generated(seed: u64, count: usize, compare: Compare, generate: impl Fn(&mut Rng) -> Vec<String>) {
    let (folder, mut rng) = (sources(), Rng::with_seed(seed));
    let line = |_| {
        let mut parts = generate(&mut rng);
        // clang 22 loses the flags behind `-Xarch_` for an AMD device under `-fno-gpu-sanitize`. We keep them.
        let loses_flags = parts.iter().any(|part| part == "-fno-gpu-sanitize");
        parts.retain(|part| !(part.is_empty() || loses_flags && part.starts_with("-Xarch_")));
        rng.shuffle(&mut parts);
        parts.join(" ")
    };
    let compared: Vec<_> = (0..count).map(line).filter_map(|line| difference(&folder, &line, compare).ok()).collect();
    assert!(compared.len() * 2 > count, "clang accepted only {} of {count} commands", compared.len());
    assert_no_faults(compared.into_iter().flatten().collect());
}

fn some_of(rng: &mut Rng, choices: &[&str], counts: std::ops::RangeInclusive<usize>) -> Vec<String> {
    let count = rng.usize(counts);
    rng.choose_multiple(choices, count).into_iter().map(|choice| (*choice).to_owned()).collect()
}

fn mode(rng: &mut Rng) -> String {
    pick(rng, &["", "", "-c", "-c", "-S", "-E", "-M", "-fsyntax-only", "-c -emit-llvm", "-S -emit-llvm"]).to_owned()
}

fn offload_options(rng: &mut Rng, archs: &[&str]) -> Vec<String> {
    let sanitizers = ["-fsanitize=address", "-fsanitize=undefined", "-fno-gpu-sanitize", "-fno-sanitize=all"];
    let scoped = ["-Xarch_host -DON_HOST", "-Xarch_device -DON_DEVICE", "-Xarch_host -fsanitize=address"];
    let named = some_of(rng, archs, 1..=2).into_iter().map(|arch| format!("--offload-arch={arch}"));
    let mut parts: Vec<_> = named.collect();
    parts.push(mode(rng));
    parts.push(pick(rng, &["", "", "", "--offload-host-only", "--offload-device-only"]).to_owned());
    parts.extend(some_of(rng, &sanitizers, 0..=2));
    parts.extend(some_of(rng, &scoped, 0..=1));
    parts.extend(some_of(rng, &["b.cpp", "d.c", "g.o", "-lm"], 0..=2));
    parts
}

fn gpu_command(rng: &mut Rng, is_hip: bool) -> Vec<String> {
    let (files, archs, scoped): (_, &[&str], _) = if is_hip {
        let archs = &["gfx90a:xnack+", "gfx908:sramecc-:xnack-", "gfx906", "gfx1100", "amdgcnspirv"];
        (["c.hip", "f.hip"], archs, "-Xarch_gfx906 -DON_906")
    } else {
        (["a.cu", "e.cu"], &["sm_52", "sm_70", "sm_80", "sm_100"], "-Xarch_sm_70 -DON_70")
    };
    let mut parts = offload_options(rng, archs);
    parts.extend(some_of(rng, &files, 1..=2));
    parts.extend([pick(rng, &["", "", "-fgpu-rdc"]), pick(rng, &["", "", scoped])].map(str::to_owned));
    parts
}

#[test]
fn usual_commands_match_clang() {
    let builds = [
        "a.cu",
        "--offload-arch=sm_70 a.cu",
        "--offload-arch=sm_52 --offload-arch=sm_70 a.cu b.cpp",
        "--offload-arch=sm_70,sm_80,sm_90 --no-offload-arch=sm_80 -fsanitize=address a.cu",
        "--cuda-gpu-arch=sm_80 -fgpu-rdc -x cuda b.cpp",
        "--offload-arch=gfx90a c.hip d.c",
        "--offload-arch=gfx90a --offload-arch=gfx1100 -fgpu-rdc c.hip",
        "--offload-arch=amdgcnspirv --offload-arch=gfx90a c.hip",
        "--offload-arch=gfx90a:xnack+ --offload-arch=gfx908 --offload-arch=gfx906:xnack- -fsanitize=address c.hip",
        "--offload-arch=gfx90a:xnack+ -fsanitize=address -fno-gpu-sanitize c.hip",
        "--offload-arch=gfx90a:xnack+ -fsanitize=undefined c.hip",
        "b.cpp d.c",
    ];
    let modes = ["", "-c", "-fsyntax-only", "-E", "-c --cuda-host-only", "-c --cuda-device-only"];
    let cross = "--offload-new-driver --target=powerpc64le-ibm-linux-gnu --offload-arch=sm_52,sm_70 a.cu b.cpp";
    let lines = builds.iter().flat_map(|build| modes.map(|mode| format!("{mode} {build}"))).chain([cross.to_owned()]);
    let folder = sources();
    assert_no_faults(lines.filter_map(|line| difference(&folder, &line, Compare::JobsAndPhases).unwrap()).collect());
}

#[test]
fn rare_commands_match_clang() {
    let folder = sources();
    let faults = [
        ("-S --offload-arch=amdgcnspirv,gfx906 c.hip", Compare::JobsAndPhases),
        ("c.hip g.o -lm g.o d.c", Compare::JobsAndPhases),
        ("-fgpu-rdc g.o c.hip", Compare::JobsAndPhases),
        ("-fgpu-rdc --offload-host-only c.hip g.o", Compare::JobsAndPhases),
        ("-fgpu-rdc --offload-device-only --offload-arch=gfx906,gfx908 c.hip g.o", Compare::JobsAndPhases),
        ("-S --offload-new-driver --offload-device-only --offload-arch=amdgcnspirv c.hip", Compare::Jobs),
        ("-c --offload-new-driver --offload-device-only -fgpu-rdc c.hip d.c", Compare::Jobs),
        ("-fsyntax-only -fopenmp --offload-device-only --offload-arch=gfx906 b.cpp", Compare::Jobs),
    ]
    .map(|(line, compare)| difference(&folder, line, compare).unwrap());
    assert_no_faults(faults.into_iter().flatten().collect());
}

#[test]
fn generated_cuda_commands_match_clang() {
    compare_generated(1, 50, Compare::JobsAndPhases, |rng| gpu_command(rng, false));
}

#[test]
fn generated_hip_commands_match_clang() {
    compare_generated(2, 70, Compare::JobsAndPhases, |rng| gpu_command(rng, true));
}

#[test]
fn jobs_of_the_other_offload_driver_match_clang() {
    compare_generated(3, 70, Compare::Jobs, |rng| {
        let is_hip = rng.bool();
        let driver = if is_hip { "--offload-new-driver" } else { "--no-offload-new-driver" };
        [gpu_command(rng, is_hip), vec![driver.to_owned()]].concat()
    });
}

#[test]
fn jobs_of_openmp_offload_match_clang() {
    compare_generated(4, 50, Compare::Jobs, |rng| {
        let mut parts = offload_options(rng, &["gfx90a:xnack+", "gfx906", "gfx1100", "sm_70", "sm_80"]);
        // clang 22 skips the `xnack+` rule for OpenMP. We apply it as for HIP.
        let lacks_xnack = parts.iter().any(|part| part.ends_with("gfx906") || part.ends_with("gfx1100"));
        parts.retain(|part| !(part == "b.cpp" || lacks_xnack && part == "-fsanitize=address"));
        [parts, vec!["-fopenmp b.cpp".to_owned()]].concat()
    });
}

#[test]
fn generated_apple_commands_match_clang() {
    compare_generated(5, 20, Compare::JobsAndPhases, |rng| {
        let mut parts = some_of(rng, &["-arch arm64", "-arch x86_64"], 0..=2);
        parts.extend(some_of(rng, &["b.cpp", "d.c"], 1..=2));
        parts.extend([mode(rng), "--target=x86_64-apple-macos12".to_owned()]);
        parts.extend(some_of(rng, &["-Xarch_arm64 -DON_ARM", "-Xarch_x86_64 -DON_X86"], 0..=1));
        parts
    });
}

fn targets(jobs: &[Job]) -> Vec<String> {
    jobs.iter().map(Job::target).collect()
}

#[test]
fn an_offload_toolchain_applies_only_to_inputs_of_its_language() {
    let folder = sources();
    for (gpu_file, arch) in [("a.cu", "sm_70"), ("c.hip", "gfx90a")] {
        let command = format!("clang --offload-arch={arch} {gpu_file} b.cpp");
        assert_eq!(targets(&folder.jobs(gpu_file, &command)), ["host", arch]);
        assert_eq!(targets(&folder.jobs("b.cpp", &command)), ["host"]);
        assert_eq!(folder.interpret("b.cpp", &command).unwrap().phases().matches("-fatbin").count(), 1);
    }
}

#[test]
fn selection_assumes_no_number_of_top_level_actions() {
    let folder = sources();
    let apple = "--target=x86_64-apple-macos12 -arch arm64 -arch x86_64";
    for build in ["-x cuda --offload-arch=sm_70", "-x hip --offload-arch=gfx90a", apple] {
        for mode in ["-fsyntax-only", "-E", "-M"] {
            let jobs = folder.jobs("b.cpp", &format!("clang {mode} {build} b.cpp"));
            assert_eq!(targets(&Selection::Host.pick(&jobs).unwrap()), ["host"], "{mode} {build}");
        }
    }
}

#[test]
fn target_ids_are_checked_and_decide_the_sanitizers() {
    let folder = sources();
    let refusal = |ids: &str| folder.interpret("c.hip", &format!("clang --offload-arch={ids} c.hip")).unwrap_err();
    for id in ["gfx90a:xnack", "gfx1100:xnack+", "gfx90a:xnack+:xnack-", "gfx900:sramecc+", "gfx9999", "sm_70"] {
        assert!(matches!(refusal(id), CommandError::InvalidArch(named, _) if named == id), "{id}");
    }
    assert!(matches!(refusal("gfx90a,gfx90a:xnack+"), CommandError::ConflictingTargets(..)));

    for language in ["-x hip", "-fopenmp"] {
        let device = |flags: &str| {
            let command = format!("clang {language} -fsanitize=address,undefined {flags} -c b.cpp");
            folder.jobs("b.cpp", &command).pop().unwrap()
        };
        let with_xnack = device("--offload-arch=gfx90a:xnack+:sramecc-");
        assert_eq!(with_xnack.target(), "gfx90a:sramecc-:xnack+");
        assert_eq!(with_xnack.sanitizers(), ["address"]);
        let without = device("--offload-arch=gfx90a:xnack-");
        assert!(without.sanitizers().is_empty());
        assert!(without.dropped_sanitizers()[0].warning.contains("'gfx90a:xnack-'"));
        let host_only = device("--offload-arch=gfx90a:xnack+ -fno-gpu-sanitize");
        assert!(host_only.sanitizers().is_empty() && host_only.dropped_sanitizers().is_empty());
        let no_id = device("--offload-arch=native -fopenmp-targets=amdgcn-amd-amdhsa");
        assert_eq!(no_id.sanitizers(), ["address", "undefined"]);
    }
}

#[test]
fn spirv_stops_at_bitcode_while_other_targets_reach_objects() {
    let jobs = sources().jobs("c.hip", "clang -c --offload-arch=amdgcnspirv,gfx90a c.hip");
    let devices: Vec<_> = jobs[1..].iter().map(|job| (job.triple(), job.emits())).collect();
    assert_eq!(devices, [("spirv64-amd-amdhsa", Emits::Bitcode), ("amdgcn-amd-amdhsa", Emits::Object)]);
}
