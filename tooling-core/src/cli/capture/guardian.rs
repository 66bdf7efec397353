//! A second process that undoes the build if the capture itself is killed.

use super::journal;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// Names the folder of the capture to guard.
const GUARDED: &str = "GPU_TIDY_GUARDED_CAPTURE";

pub(super) struct Guardian(Child);

impl Guardian {
    pub(super) fn start(capture: &Path) -> std::io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        // In a group of its own, it does not get the signals that end the capture.
        command.env(GUARDED, capture).process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.0.wait();
    }
}

/// The capture's folder, if this process is a guardian.
pub(super) fn role() -> Option<PathBuf> {
    std::env::var_os(GUARDED).map(PathBuf::from)
}

/// Waits for the end of its input, which comes however the capture ends.
pub(super) fn run(capture: &Path) -> anyhow::Result<u8> {
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
    if journal::is_pending(capture) {
        journal::undo(capture)?;
        std::fs::remove_dir_all(capture)?;
    }
    Ok(0)
}
