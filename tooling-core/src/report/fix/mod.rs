//! Choosing a consistent set of fixes, and applying, previewing or exporting it.

mod sift;

pub(crate) use sift::Harm;

use crate::base::files::{digest, real, repository_path, stage};
use crate::base::location::{Edit, conflict};
use crate::base::sources::Sources;
use crate::check::finding::{Finding, Fix, NOT_REWRITTEN};
use anyhow::Context as _;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub(crate) struct EditedFile {
    pub(crate) path: PathBuf,
    pub(crate) old: Vec<u8>,
    pub(crate) new: Vec<u8>,
}

/// Which fixes are wanted, and in what form.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wanted {
    pub(crate) with_unsafe: bool,
    /// The changed lines go through clang-format.
    pub(crate) formatted: bool,
    /// They are to be written, and not only shown.
    pub(crate) in_place: bool,
}

/// Fixes that do not conflict, for files that have not changed since they were analysed.
#[derive(Default)]
pub(crate) struct FixSet {
    edits: BTreeMap<PathBuf, BTreeSet<Edit>>,
    sources: Sources,
    /// The indices of the findings whose fix is in the set.
    pub(crate) fixed: Vec<usize>,
    /// Why each other fix was left out.
    pub(crate) skipped: Vec<String>,
    /// How many more `--unsafe-fixes` would try.
    pub(crate) held_back: usize,
    pub(crate) wanted: Wanted,
    /// The fixes that were tried and did harm, each with the reason.
    rejected: BTreeMap<Fix, String>,
}

/// Why a file must not be replaced.
fn protection(file: &Path) -> Option<&'static str> {
    let metadata = std::fs::metadata(file).ok()?;
    if metadata.permissions().readonly() || nix::unistd::access(file, nix::unistd::AccessFlags::W_OK).is_err() {
        Some("the file is read-only")
    } else {
        (metadata.nlink() > 1).then_some("the file has another hard link, which would keep the old text")
    }
}

impl FixSet {
    pub(crate) fn choose(findings: &[Finding], wanted: Wanted) -> Self {
        Self::choose_except(findings, wanted, BTreeMap::new())
    }

    fn choose_except(findings: &[Finding], wanted: Wanted, rejected: BTreeMap<Fix, String>) -> Self {
        let mut set = Self { wanted, rejected, ..Self::default() };
        let mut hashes = BTreeMap::new();
        for (index, finding) in findings.iter().enumerate() {
            match &finding.fix {
                None => {}
                Some(fix) if !fix.safe && !wanted.with_unsafe => set.held_back += 1,
                Some(fix) => {
                    match set.rejected.get(fix).cloned().or_else(|| set.obstacle(fix, &mut hashes).map(Into::into)) {
                        Some(why) => {
                            set.skipped.push(format!("{}: fix for {} skipped: {why}", finding.location, finding.check))
                        }
                        None => {
                            set.add(fix);
                            set.fixed.push(index);
                        }
                    }
                }
            }
        }
        set
    }

    fn add(&mut self, fix: &Fix) {
        for edit in &fix.edits {
            self.edits.entry(edit.span.file.clone()).or_default().insert(edit.clone());
        }
    }

    /// Chooses again, without the fixes that do harm. `try_texts` says what some edited texts would bring, and
    /// `can_try` whether it would notice a fault in a file at all.
    pub(crate) fn without_harmful(
        mut self,
        findings: &[Finding],
        can_try: impl Fn(&Path) -> bool,
        try_texts: impl Fn(&[EditedFile]) -> anyhow::Result<Vec<Harm>>,
    ) -> anyhow::Result<Self> {
        let wanted = self.wanted;
        let mut last_harmless = BTreeMap::new();
        let mut try_fixes = |fixes: &[&Fix]| {
            let mut set = Self { wanted, ..Self::default() };
            fixes.iter().for_each(|fix| set.add(fix));
            let harms = if set.edits == last_harmless { Vec::new() } else { try_texts(&set.results()?)? };
            if harms.is_empty() {
                last_harmless = set.edits;
            }
            Ok(harms)
        };
        // Leaving a fix out may make room for one that conflicted with it, which must be tried too.
        loop {
            let chosen: BTreeSet<_> = self.fixed.iter().filter_map(|index| findings[*index].fix.as_ref()).collect();
            let untried: Vec<_> = self.edits.keys().filter(|file| !can_try(file)).collect();
            let (blind, triable): (Vec<_>, Vec<_>) =
                chosen.into_iter().partition(|fix| fix.edits.iter().any(|edit| untried.contains(&&edit.span.file)));
            let mut rejected = sift::harmful(triable, &mut try_fixes)?;
            let why =
                "it cannot be tried, since no command that was found compiles the file; give the database with -p";
            rejected.extend(blind.into_iter().map(|fix| (fix.clone(), why.to_owned())));
            if rejected.is_empty() {
                return Ok(self);
            }
            rejected.append(&mut self.rejected);
            self = Self::choose_except(findings, wanted, rejected);
        }
    }

    fn obstacle(&mut self, fix: &Fix, hashes: &mut BTreeMap<PathBuf, String>) -> Option<&'static str> {
        fix.edits.iter().find_map(|edit| {
            let (file, bytes) = (&edit.span.file, &self.sources.get(&edit.span.file).bytes);
            let mut others = self
                .edits
                .get(file)
                .into_iter()
                .flatten()
                .chain(fix.edits.iter().filter(|other| other.span.file == *file));
            if fix.hashes.get(file) != Some(hashes.entry(file.clone()).or_insert_with(|| digest(bytes)))
                || bytes.get(edit.span.start as usize..edit.span.end as usize).is_none()
            {
                Some("the file changed since it was analysed")
            } else if self.wanted.in_place
                && let Some(why) = protection(file)
            {
                Some(why)
            } else {
                others
                    .any(|other| conflict(edit, other))
                    .then_some("it conflicts with another fix; run again to apply it")
            }
        })
    }

    fn results(&mut self) -> anyhow::Result<Vec<EditedFile>> {
        let mut results = Vec::new();
        for (path, edits) in &self.edits {
            let old = self.sources.get(path).bytes.clone();
            let edited = apply_edits(&old, edits);
            let new =
                if self.wanted.formatted { super::formatter::format_changes(path, &old, edited)? } else { edited };
            results.extend((old != new).then(|| EditedFile { path: path.clone(), old, new }));
        }
        Ok(results)
    }

    /// Writes every file beside its original before it replaces any, so that a full disk changes nothing.
    pub(crate) fn apply(&mut self) -> anyhow::Result<usize> {
        let mut staged = Vec::new();
        for EditedFile { path, old, new } in self.results()? {
            let write = || {
                anyhow::ensure!(std::fs::read(&path)? == old, "it changed since it was analysed");
                let file = stage(&path, &new)?;
                file.as_file().sync_all()?;
                Ok(file.into_temp_path())
            };
            staged.push((
                write()
                    .with_context(|| format!("no fix was applied, because '{}' cannot be written", path.display()))?,
                path,
            ));
        }
        let count = staged.len();
        for (file, path) in staged {
            file.persist(&path).with_context(|| format!("cannot replace '{}'", path.display()))?;
        }
        Ok(count)
    }

    /// A unified diff that `git apply` or `patch -p1` accepts, in the files' own bytes.
    pub(crate) fn diff(&mut self) -> anyhow::Result<Vec<u8>> {
        let mut text = Vec::new();
        for EditedFile { path, old, new } in self.results()? {
            let name = repository_path(&path, &[&real(Path::new(".")), Path::new("/")]).unwrap_or(&path).display();
            let [before, after] = ["a", "b"].map(|side| patch_name(&format!("{side}/{name}")));
            writeln!(text, "--- {before}\n+++ {after}")?;
            // To git and patch only a line feed ends a line.
            let [old, new] = [&old, &new].map(|bytes| bytes.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
            let diff = similar::TextDiff::from_slices(&old, &new);
            for hunk in diff.unified_diff().iter_hunks() {
                writeln!(text, "{}", hunk.header())?;
                for change in hunk.iter_changes() {
                    write!(text, "{}", change.tag())?;
                    text.extend_from_slice(change.value());
                    if !change.value().ends_with(b"\n") {
                        text.extend_from_slice(b"\n\\ No newline at end of file\n");
                    }
                }
            }
        }
        Ok(text)
    }

    /// The findings in the YAML of `clang-tidy --export-fixes`. JSON is valid YAML, and quotes every string.
    pub(crate) fn export(&mut self, findings: &[Finding]) -> String {
        let mut exported = BTreeSet::new();
        let diagnostic = |(index, finding): (usize, &Finding)| {
            let fix = if self.fixed.binary_search(&index).is_ok() { finding.fix.as_ref() } else { None };
            let edits = fix.into_iter().flat_map(|fix| &fix.edits);
            let replacement = |Edit { span, text }: &Edit| {
                let text = with_line_ends_of(&self.sources.get(&span.file).bytes, text);
                json!({"FilePath": span.file, "Offset": span.start, "Length": span.end - span.start, "ReplacementText": text})
            };
            let replacements: Vec<_> = edits.filter(|edit| exported.insert((*edit).clone())).map(replacement).collect();
            let place = &finding.location;
            let offset = self.sources.get(&place.file).offset(place.line, place.column);
            json!({
                "DiagnosticName": finding.check,
                "DiagnosticMessage": {"Message": finding.message, "FilePath": place.file, "FileOffset": offset, "Replacements": replacements},
                "Level": if finding.severity == crate::Severity::Error { "Error" } else { "Warning" },
                "BuildDirectory": "/",
            })
        };
        format!(
            "---\n{:#}\n...\n",
            json!({"MainSourceFile": "", "Diagnostics": findings.iter().enumerate().map(diagnostic).collect::<Vec<_>>()})
        )
    }
}

/// Takes away the fixes of a macro's body that some other expansion of it does not want. `is_disputed` tells of an
/// expansion that did not match.
pub(crate) fn withdraw_disputed(findings: &mut [Finding], is_disputed: impl Fn(&str, &str) -> bool) {
    let mut wanted: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for finding in findings.iter() {
        if let Some(code) = &finding.origin.shared_code {
            wanted
                .entry((finding.check.clone(), code.clone()))
                .or_default()
                .insert(finding.fix.clone().map(|fix| fix.edits));
        }
    }
    for finding in findings {
        let Some(code) = finding.origin.shared_code.take() else { continue };
        let disagree = is_disputed(&finding.check, &code) || wanted[&(finding.check.clone(), code)].len() > 1;
        if finding.fix.take_if(|_fix| disagree).is_some() {
            finding.note(
                finding.location.clone(),
                format!("{NOT_REWRITTEN}the macro's expansions do not all want this edit"),
            );
        }
    }
}

/// A name as git writes it: in quotes if it has special characters, and with a tab after it if it has a space.
fn patch_name(name: &str) -> String {
    let is_special = |c: char| c.is_ascii_control() || c == '"' || c == '\\';
    if name.contains(is_special) {
        let escape = |c: char| if is_special(c) { format!("\\{:03o}", u32::from(c)) } else { c.to_string() };
        format!("\"{}\"", name.chars().map(escape).collect::<String>())
    } else if name.contains(' ') {
        format!("{name}\t")
    } else {
        name.to_owned()
    }
}

pub(crate) fn with_line_ends_of(file: &[u8], text: &str) -> String {
    let has_crlf = || memchr::memchr(b'\n', file).is_some_and(|at| file[..at].ends_with(b"\r"));
    if text.contains('\n') && has_crlf() { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() }
}

/// Applies ordered edits that do not overlap. New lines get the file's own line ends.
pub(crate) fn apply_edits(old: &[u8], edits: &BTreeSet<Edit>) -> Vec<u8> {
    let (mut new, mut done) = (Vec::with_capacity(old.len()), 0);
    for edit in edits {
        new.extend_from_slice(old.get(done..edit.span.start as usize).unwrap_or_default());
        new.extend_from_slice(with_line_ends_of(old, &edit.text).as_bytes());
        done = done.max(edit.span.end as usize);
    }
    new.extend_from_slice(old.get(done..).unwrap_or_default());
    new
}
