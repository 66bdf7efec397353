//! A temporary project with a cache of its own, and ways to run programs in it.

use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

pub const BINARY: &str = env!("CARGO_BIN_EXE_gpu-tidy");
/// Forced into every job, so that plain C++ has findings without an SDK.
pub const API: &str = "#pragma once\nenum cudaError_t { cudaSuccess };\ncudaError_t cudaFree(void*);\n\
    cudaError_t cudaThreadSynchronize();\ncudaError_t cudaDeviceSynchronize();\n#define CHECK(call) (void)(call)\n";
/// One finding of gpu-unchecked-status, whose fix needs [`WRAP`] and is unsafe.
pub const DROPPED: &str = "void f() { cudaFree(0); }\n";
/// One finding of gpu-deprecated-api, with a safe fix.
pub const OLD: &str = "int g() { return cudaThreadSynchronize(); }\n";
pub const NEW: &str = "int g() { return cudaDeviceSynchronize(); }\n";
pub const WRAP: &str = "CheckOptions: {gpu-unchecked-status.Macro: CHECK}\n";
pub const NONE: [&str; 0] = [];

pub struct Project {
    pub root: PathBuf,
    pub cache: PathBuf,
    _folder: tempfile::TempDir,
}

impl Project {
    /// Writes the files, and a database of those that are sources.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let project = Self { root: top.join("project"), cache: top.join("cache"), _folder: folder };
        project.write("api.h", API);
        files.iter().for_each(|(name, text)| project.write(name, text));
        let sources: Vec<_> = files.iter().map(|(name, _)| *name).filter(|name| name.ends_with(".cpp")).collect();
        project.database(&sources, "");
        project
    }

    pub fn database(&self, sources: &[&str], flags: &str) {
        let entry = |file: &&str| {
            let words = ["g++", "-include", "api.h"].into_iter().chain(flags.split_whitespace()).chain(["-c", file]);
            json!({"directory": ".", "file": file, "arguments": words.collect::<Vec<_>>()})
        };
        self.write("compile_commands.json", sources.iter().map(entry).collect::<Value>().to_string());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env("XDG_CACHE_HOME", &self.cache);
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// gpu-tidy, with arguments that are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    pub fn report(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --format json")).json()
    }

    /// The `file:line` of each finding of a run that succeeds.
    #[track_caller]
    pub fn places(&self, arguments: &str) -> Vec<String> {
        self.places_in(&self.run(&format!("{arguments} --format json")).exits(0).json())
    }

    pub fn places_in(&self, report: &Value) -> Vec<String> {
        let place = |finding: &Value| {
            let file = Path::new(finding["file"].as_str().unwrap());
            format!("{}:{}", file.strip_prefix(&self.root).unwrap_or(file).display(), finding["line"])
        };
        report["findings"].as_array().unwrap().iter().map(place).collect()
    }

    /// Runs another program, which must succeed.
    #[track_caller]
    pub fn tool(&self, line: &str) -> Run {
        let mut words = line.split_whitespace();
        Run::of(self.program(words.next().unwrap()).args(words)).exits(0)
    }

    pub fn commit(&self, folder: &str) {
        for step in ["init -q", "add .", "-c user.name=Test -c user.email=test@example.com commit -qm test"] {
            self.tool(&format!("git -C {folder} {step}"));
        }
    }

    /// Source text that stops its parse until the test lets it go on, by including a named pipe.
    pub fn gate(&self, name: &str) -> String {
        self.tool(&format!("mkfifo {name}"));
        format!("#define GATE \"{name}\"\n#include GATE\n")
    }

    /// Waits until a parse is at the gate. It goes on when the result is dropped.
    pub fn hold(&self, name: &str) -> fs::File {
        let path = self.path(name);
        let opening = std::thread::spawn(move || fs::File::options().write(true).open(path).unwrap());
        eventually("a worker reaches the gate", || opening.is_finished());
        fs::remove_file(self.path(name)).unwrap();
        self.write(name, "");
        opening.join().unwrap()
    }
}

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Run {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        match command.spawn() {
            Ok(child) => Self::end_of(child),
            Err(error) => panic!("this test needs {:?}: {error}", command.get_program()),
        }
    }

    pub fn end_of(child: Child) -> Self {
        let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
        let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!err.contains("panicked"), "{err}");
        Self { status: status.code(), out, err }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.out.contains(text), "no {text:?} on standard output: {self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.err.contains(text), "no {text:?} on standard error: {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// A variable that `scripts/test` sets.
pub fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("this test needs {name}; scripts/test sets it"))
}

/// One field of each element of an array.
pub fn each(array: &Value, field: &str) -> Vec<Value> {
    array.as_array().unwrap().iter().map(|element| element[field].clone()).collect()
}

/// Waits for a condition. The limit only keeps a broken build from hanging the tests.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(90), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}
