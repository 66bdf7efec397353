//! What the test files share.
#![allow(dead_code, reason = "each test file uses a part")]

use compile_db::{Adjustments, CommandError, Entry, Interpreter, Invocation, Job};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A temporary folder, named without symbolic links.
pub struct Folder {
    pub path: PathBuf,
    _removed_on_drop: tempfile::TempDir,
}

impl Folder {
    pub fn with_empty_files(names: &[&str]) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let folder = Self { path: temporary.path().canonicalize().unwrap(), _removed_on_drop: temporary };
        for name in names {
            folder.write(name, "");
        }
        folder
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    pub fn interpret(&self, file: &str, command: &str) -> Result<Invocation, CommandError> {
        Interpreter::new().interpret(&Entry::from_command(&self.path, file, command), &Adjustments::default())
    }

    pub fn jobs(&self, file: &str, command: &str) -> Vec<Job> {
        self.interpret(file, command).unwrap_or_else(|error| panic!("{command}: {error}")).jobs()
    }

    /// A job's flags as one line, with `.` for this folder.
    pub fn flags(&self, job: &Job) -> String {
        let mut words = Vec::new();
        job.flags().for_each(|flag| flag.push_to(&mut words));
        words.join(" ").replace(self.path.to_str().unwrap(), ".")
    }
}

/// Whether the tool succeeded, and all that it printed.
pub fn run(command: &mut Command, folder: &Path) -> (bool, String) {
    let tool = command.get_program().to_owned();
    let output =
        command.current_dir(folder).output().unwrap_or_else(|error| panic!("this test needs {tool:?}: {error}"));
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

pub fn pick<'a>(rng: &mut fastrand::Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Fails with the shortest few of the faults, which are the easiest to read.
pub fn assert_no_faults(mut faults: Vec<String>) {
    faults.sort_by_key(String::len);
    let shortest = &faults[..faults.len().min(8)];
    assert!(faults.is_empty(), "{} faults, of which the shortest are:\n\n{}", faults.len(), shortest.join("\n\n"));
}
