//! nvcc's options, against `nvcc --dryrun` and `nvcc --help` of CUDA 12.9 and 13.2.

mod common;

use common::{Folder, assert_no_faults, pick, run};
use compile_db::{Adjustments, Entry, Fate, Interpreter, Invocation};
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Macros that come with the toolchain, not the command, or that clang must not see.
const IGNORED_MACROS: &str = "__CUDACC__ __CUDA_ARCH__ __NV_LEGACY_LAUNCH __NVCC_DIAG_PRAGMA_SUPPORT__ \
                              __CUDACC_DEVICE_ATOMIC_BUILTINS__ CUDA_DOUBLE_MATH_FUNCTIONS __CUDACC_VER_BUILD__";

struct Sdk {
    root: PathBuf,
    version: (u32, u32),
}

impl Sdk {
    /// Those that have an nvcc, which the wheels of CUDA 12 lack.
    fn with_nvcc() -> Vec<Self> {
        let both = [("GPU_TIDY_TEST_CUDA12", (12, 9)), ("GPU_TIDY_TEST_CUDA13", (13, 2))].map(|(variable, version)| {
            let root = std::env::var_os(variable);
            Self {
                root: root.unwrap_or_else(|| panic!("set {variable} to the root of CUDA {version:?}")).into(),
                version,
            }
        });
        let sdks: Vec<_> = both.into_iter().filter(|sdk| sdk.root.join("bin/nvcc").exists()).collect();
        assert!(!sdks.is_empty(), "this test needs an SDK with bin/nvcc; scripts/test installs one");
        sdks
    }

    fn nvcc(&self) -> Command {
        let mut command = Command::new(self.root.join("bin/nvcc"));
        command.env_remove("NVCC_PREPEND_FLAGS").env_remove("NVCC_APPEND_FLAGS");
        command
    }

    fn interpret(&self, folder: &Folder, file: &str, words: &[String]) -> Result<Invocation, String> {
        let version = self.version;
        let interpreter = Interpreter::new().with_cuda_version(move |_| Some(version));
        let entry = Entry::from_arguments(&folder.path, file, words);
        interpreter.interpret(&entry, &Adjustments::default()).map_err(|error| error.to_string())
    }
}

/// What one run of the preprocessor is told.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Pass {
    /// `__CUDA_ARCH__`.
    arch: Option<String>,
    macros: BTreeMap<String, String>,
    paths: BTreeMap<&'static str, Vec<PathBuf>>,
}

impl Pass {
    fn of(words: &[String], folder: &Path, sdk: &Sdk) -> Self {
        let mut pass = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let options = ["-D", "-U", "-I", "-isystem", "-include"];
            let Some(option) = options.into_iter().find(|option| word.starts_with(option)) else { continue };
            let value = if word == option { words.next().unwrap() } else { &word[option.len()..] };
            let (name, body) = value.split_once('=').unwrap_or((value, "1"));
            match option {
                "-D" => drop(pass.macros.insert(name.to_owned(), body.to_owned())),
                "-U" => drop(pass.macros.remove(name)),
                _ if value == "cuda_runtime.h" || Path::new(value).starts_with(&sdk.root) => {}
                _ => pass.paths.entry(option).or_default().push(compile_db::absolute(folder, value)),
            }
        }
        pass.arch = pass.macros.get("__CUDA_ARCH__").cloned();
        pass.macros.retain(|name, _| IGNORED_MACROS.split(' ').all(|ignored| ignored != name));
        pass
    }
}

/// The passes of a dry run. nvcc hands each line to a shell, so a shell splits it here.
fn nvcc_passes(printed: &str, folder: &Folder, sdk: &Sdk) -> BTreeSet<Pass> {
    let reads_source = |line: &&str| line.contains(" \"a.cu\"") || line.contains(" \"b.cpp\"");
    let lines = printed.lines().filter_map(|line| line.strip_prefix("#$ gcc ")).filter(reads_source);
    let lines = lines.map(|line| line.split(" > ").next().unwrap());
    let script: String = lines.map(|line| format!("printf '%s\\t' {line}; echo\n")).collect();
    let (_, split) = run(Command::new("sh").args(["-c", &script]), &folder.path);
    let words = |line: &str| line.split('\t').map(str::to_owned).collect::<Vec<_>>();
    split.lines().map(|line| Pass::of(&words(line), &folder.path, sdk)).collect()
}

fn our_passes(invocation: &Invocation, folder: &Folder, sdk: &Sdk) -> BTreeSet<Pass> {
    let pass = |job: compile_db::Job| Pass {
        arch: job.arch().and_then(|arch| arch.compute_capability()).map(|number| format!("{number}0")),
        ..Pass::of(&job.arguments(), &folder.path, sdk)
    };
    invocation.jobs().into_iter().map(pass).collect()
}

/// How our reading differs from nvcc's, or `Err` if nvcc refuses the command.
fn difference(
    sdk: &Sdk,
    folder: &Folder,
    variables: &[(&str, &str)],
    words: &[&str],
) -> Result<Option<String>, String> {
    let (accepted, printed) = run(sdk.nvcc().envs(variables.iter().copied()).arg("--dryrun").args(words), &folder.path);
    if !accepted {
        return Err(printed);
    }
    let assignments = variables.iter().map(|(name, value)| format!("{name}={value}"));
    let command: Vec<_> = assignments.chain(["nvcc"].iter().chain(words).map(|word| (*word).to_owned())).collect();
    let file = if words.contains(&"b.cpp") { "b.cpp" } else { "a.cu" };
    let theirs = nvcc_passes(&printed, folder, sdk);
    let detail = match sdk.interpret(folder, file, &command).map(|ours| our_passes(&ours, folder, sdk)) {
        Ok(ours) if ours == theirs => return Ok(None),
        Ok(ours) => format!("nvcc: {:?}\nours: {:?}", theirs.difference(&ours).next(), ours.difference(&theirs).next()),
        Err(error) => error,
    };
    Ok(Some(format!("{:?} {command:?}\n{detail}", sdk.version)))
}

/// `|` separates words.
#[rustfmt::skip]
const OPTIONS: &[&str] = &[
    "-DA", "-DA=2,B=3", "-D|B=4", "-D=C=5", "--define-macro=A=6,C", "--define-macro|F(x)=x", r"-DPAIR=1\,2",
    "-DTEXT=\"x,y\"", "-DTEXT=\"x y\"", r#"-DTEXT=\"x\""#, "-DSUM=1 + 2", "-DCHAR='c'", "-DEMPTY=", "-DL=[a,b]",
    r#"-DLINE="a\\n""#, "-UA", "-U|B,C", "--undefine-macro=TEXT",
    "-Ione", "-I|two,three", "-I=four", "--include-path|with space", "-I\"a,b\"", "-I../up/./x",
    "-isystem|sys", "-isystem=s1,s2", "--system-include|s3", "-include|p.h", "-include=p.h,q.h", "--pre-include|q.h",
    "-Xcompiler|-DA=7,-Ihost", "-Xcompiler=-DB=8 -UA", "--compiler-options|\"-DC=9\",-fPIC", "-Xcompiler|-isystem,hs",
    "-Xcompiler|\"-DA=10 -DB=11\"", "-Xcompiler|-I|-Xcompiler|apart", r#"-Xcompiler|-DTEXT=\\\"x\\\""#,
    "-forward-unknown-to-host-compiler|-Wall|-pthread|-fPIC",
    "--options-file|plain.rsp", "-optf=nested.rsp,quoted.rsp", "-optf|quoted.rsp",
    "-rdc=true", "-rdc|false", "-G", "-G|-dopt=on", "--extended-lambda", "--expt-relaxed-constexpr", "-ewp",
    "--default-stream|per-thread", "-default-stream=legacy", "--use_fast_math", "-std=c++17", "-O3", "-t4", "-dlto",
    "-dlto|-dw",
];

#[rustfmt::skip]
const ARCHS: &[&str] = &[
    "-arch=sm_80", "-arch|compute_75", "--gpu-architecture=sm_90a", "-arch=compute_90a", "-arch=sm_100f", "-arch=sm_120a",
    "-arch=all", "-arch=all-major", "-arch=native", "-arch=compute_80|-code=sm_86,compute_80", "-arch=lto_80",
    "-arch=compute_90a|-code=sm_90a", "-gencode|arch=compute_75,code=sm_80", "-gencode=arch=compute_90a,code=sm_90a",
    "--generate-code=arch=compute_86,code=[compute_86,sm_86]", "-gencode|arch=compute_89,code=\"sm_89,compute_89\"",
    r#"-gencode=arch=compute_80,code=\"sm_80,compute_80\""#, "-gencode|code=sm_100,arch=compute_100f",
];

#[rustfmt::skip]
const MODES: &[&str] = &[
    "-c|a.cu", "a.cu", "-dc|a.cu", "-dw|a.cu", "-ptx|a.cu", "-cubin|a.cu", "-fatbin|a.cu", "-M|a.cu",
    "-c|b.cpp", "-E|b.cpp", "-dc|b.cpp", "-c|b.cpp|-x|cu", "-x=c++|-c|a.cu",
];

fn project() -> Folder {
    let folder = Folder::with_empty_files(&["a.cu", "b.cpp", "p.h", "q.h"]);
    folder.write("plain.rsp", "-DA=20 -Ifile\r\n-isystem\nfiled -UC\n");
    folder.write("nested.rsp", "-DB=21 --options-file plain.rsp -Xcompiler -DH=1,-DI=2");
    folder.write("quoted.rsp", r#"-I"in quotes" -DQ=\"x\" -DR="\\\"y\\\"" "-DS=1 2" -DT='t' -DU="a,b" -DV=c\\,d"#);
    folder
}

#[test]
fn each_form_of_option_matches_nvcc() {
    let folder = project();
    let options = OPTIONS.iter().chain(ARCHS).map(|option| format!("{option}|-c|a.cu"));
    let lines: Vec<_> = options.chain(MODES.iter().map(|mode| (*mode).to_owned())).collect();
    let mut faults = Vec::new();
    for sdk in Sdk::with_nvcc() {
        let compare = |line: &String| difference(&sdk, &folder, &[], &line.split('|').collect::<Vec<_>>()).ok();
        faults.extend(lines.iter().filter_map(compare).flatten());
        // nvcc preprocesses only one architecture of several, so `-E` is not among the generated modes.
        faults.extend(difference(&sdk, &folder, &[], &["-E", "-arch=sm_80", "a.cu"]).unwrap());
    }
    assert_no_faults(faults);
}

#[test]
fn generated_commands_match_nvcc() {
    const COUNT: usize = 80;
    let (folder, mut rng) = (project(), Rng::with_seed(1));
    let mut faults = Vec::new();
    for sdk in Sdk::with_nvcc() {
        let compare = |_| {
            let mut parts = vec![pick(&mut rng, MODES)];
            parts.extend((0..rng.usize(..7)).map(|_| pick(&mut rng, OPTIONS)));
            parts.extend((0..rng.usize(..3)).map(|_| pick(&mut rng, ARCHS)));
            rng.shuffle(&mut parts);
            let flags = ["", "", "", "-DA=30 -Ienv", "-UB -arch=sm_86", "-DE=\"e f\",G -Xcompiler -DB=31"];
            let variables = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"].map(|name| (name, pick(&mut rng, &flags)));
            let words: Vec<_> = parts.iter().flat_map(|part| part.split('|')).collect();
            difference(&sdk, &folder, &variables, &words).ok()
        };
        let compared: Vec<_> = (0..COUNT).filter_map(compare).collect();
        assert!(compared.len() * 2 > COUNT, "nvcc accepted only {} of {COUNT} commands", compared.len());
        faults.extend(compared.into_iter().flatten());
    }
    assert_no_faults(faults);
}

#[test]
fn every_option_in_the_help_is_known_and_takes_its_value() {
    let folder = Folder::with_empty_files(&["a.cu", "cu"]);
    let unknown = folder.interpret("a.cu", "nvcc --no-such-option a.cu").unwrap().arguments()[0].fate.clone();
    assert!(matches!(unknown, Fate::Dropped(_)));
    let mut faults = Vec::new();
    for sdk in Sdk::with_nvcc() {
        let (_, help) = run(sdk.nvcc().arg("--help"), &folder.path);
        let headings: Vec<_> = help.lines().filter(|line| line.starts_with("--")).collect();
        assert!(headings.len() > 100, "{help}");
        for heading in headings {
            let parts: Vec<_> = heading.split_whitespace().map(|part| part.trim_matches(['(', ')'])).collect();
            // The help leaves out the values of two options.
            let takes_value = parts.len() > 2 || matches!(parts[0], "--dependency-output" | "--qpp-config");
            let value = match parts[0] {
                "--gpu-architecture" | "--gpu-code" => "sm_80",
                "--generate-code" => "arch=compute_80,code=sm_80",
                _ => "cu",
            };
            for name in [parts[0], parts[parts.len() - 1]] {
                let with_value = [format!("{name} {value}"), format!("{name}={value}")];
                for written in if takes_value { with_value.to_vec() } else { vec![name.to_owned()] } {
                    let invocation = folder.interpret("a.cu", &format!("nvcc {written} a.cu")).unwrap();
                    let first = &invocation.arguments()[0];
                    if first.fate == unknown || first.words.join(" ") != written {
                        faults.push(format!("{written}: {first:?}"));
                    }
                }
            }
        }
    }
    assert_no_faults(faults);
}
