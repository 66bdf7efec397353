//! Findings on given lines only: `--line-filter` and `--changed-since`.

use crate::base::files::real;
use crate::check::finding::Finding;
use anyhow::{Context as _, ensure};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileLines {
    /// The end of a path.
    name: PathBuf,
    /// First and last lines; `None` for the whole file.
    lines: Option<Vec<(u32, u32)>>,
}

pub(crate) struct LineFilter(Vec<FileLines>);

fn git(folder: &Path, arguments: &[&str]) -> anyhow::Result<String> {
    let output = Command::new("git")
        .current_dir(folder)
        .args(["-c", "core.quotePath=false", "-c", "core.fsmonitor="])
        .args(arguments)
        .output()
        .context("cannot run git")?;
    ensure!(output.status.success(), "git {}: {}", arguments[0], String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The lines that a hunk header such as `@@ -3,2 +4,5 @@` adds. A deletion counts as the lines around it.
fn hunk_lines(line: &str) -> Option<(u32, u32)> {
    let added = line.strip_prefix("@@ -")?.split(' ').nth(1)?.strip_prefix('+')?;
    let (first, count) = added.split_once(',').unwrap_or((added, "1"));
    let (first, count): (u32, u32) = (first.parse().ok()?, count.parse().ok()?);
    Some((first, first + count.checked_sub(1).unwrap_or(1)))
}

impl LineFilter {
    /// From clang-tidy's JSON form. An empty list filters nothing.
    pub(crate) fn parse(text: &str) -> anyhow::Result<Option<Self>> {
        let mut files: Vec<FileLines> = serde_saphyr::from_str(text).map_err(|error| {
            anyhow::anyhow!("--line-filter needs the form [{{\"name\":\"a.cu\",\"lines\":[[1,9]]}}]: {error}")
        })?;
        files.iter_mut().for_each(|file| drop(file.lines.take_if(|lines| lines.is_empty())));
        Ok((!files.is_empty()).then_some(Self(files)))
    }

    /// The lines of the work tree around `folder` that differ from a revision. Untracked files count whole.
    pub(crate) fn changed_since(revision: &str, folder: &Path) -> anyhow::Result<Self> {
        let root = real(Path::new(git(folder, &["rev-parse", "--show-toplevel"])?.trim_end_matches('\n')));
        let commit = git(&root, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])
            .with_context(|| format!("'{revision}' is not a commit"))?;
        let diff = [
            "diff",
            "--no-ext-diff",
            "--no-textconv",
            "--no-color",
            "--text",
            "--find-renames",
            "--inter-hunk-context=0",
            commit.trim(),
        ];
        let names = git(&root, &[&diff[..], &["--name-only", "-z", "--"]].concat())?;
        let hunks = git(&root, &[&diff[..], &["-U0", "--submodule=short", "--"]].concat())?;
        // Both list the files in one order, and only the first gives names without quoting.
        let mut sections: Vec<Vec<_>> = Vec::new();
        let mut header = "";
        for line in hunks.lines() {
            if line.starts_with("diff --git ") && std::mem::replace(&mut header, line) != line {
                sections.push(Vec::new());
            }
            sections.last_mut().into_iter().for_each(|section| section.extend(hunk_lines(line)));
        }
        let changed = names
            .split_terminator('\0')
            .zip(sections)
            .map(|(name, lines)| FileLines { name: root.join(name), lines: Some(lines) });
        let untracked = git(&root, &["ls-files", "--others", "--exclude-standard", "-z"])?;
        // A job that includes a header that is gone must run, to show the error.
        let gone = git(&root, &["diff", "--no-renames", "--diff-filter=D", "--name-only", "-z", commit.trim(), "--"])?;
        let whole = untracked + &gone;
        Ok(Self(
            changed
                .chain(whole.split_terminator('\0').map(|name| FileLines { name: root.join(name), lines: None }))
                .collect(),
        ))
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|listed| listed.name.as_path())
    }

    pub(crate) fn has_file(&self, file: &Path) -> bool {
        self.0.iter().any(|listed| file.ends_with(&listed.name))
    }

    /// Whether the finding or one of its notes is on a listed line.
    pub(crate) fn keeps(&self, finding: &Finding) -> bool {
        std::iter::once(&finding.location).chain(finding.notes.iter().map(|note| &note.location)).any(|place| {
            let mut listed = self
                .0
                .iter()
                .filter(|listed| place.file.ends_with(listed.name.strip_prefix(".").unwrap_or(&listed.name)));
            listed.any(|listed| {
                listed
                    .lines
                    .as_ref()
                    .is_none_or(|lines| lines.iter().any(|(first, last)| (*first..=*last).contains(&place.line)))
            })
        })
    }
}
