//! Finding the fixes that are to blame when a set of them does harm.
//!
//! All are tried together first, since the fixes of a renaming compile only together. A harm is laid to the one fix on
//! its line or in its function. Where several are suspect, they are taken out and then put back by halves. What is left
//! at the end has been tried exactly as it will be written.

use crate::base::sources::Sources;
use crate::check::finding::Fix;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// A compile error or a finding that edits would bring.
pub(crate) struct Harm {
    pub(crate) reason: String,
    pub(crate) is_error: bool,
    /// Where it and its notes are, as lines of the unedited files.
    pub(crate) places: Vec<(PathBuf, RangeInclusive<u32>)>,
}

/// Fixes that are put back all together or not at all.
type Group<'f> = Vec<&'f Fix>;
type TryFixes<'t, 'f> = &'t mut dyn FnMut(&[&'f Fix]) -> anyhow::Result<Vec<Harm>>;

struct Sifter<'t, 'f> {
    try_fixes: TryFixes<'t, 'f>,
    sources: Sources,
    kept: Vec<&'f Fix>,
    rejected: BTreeMap<Fix, String>,
}

/// The fixes to leave out, each with the reason.
pub(super) fn harmful<'f>(fixes: Vec<&'f Fix>, try_fixes: TryFixes<'_, 'f>) -> anyhow::Result<BTreeMap<Fix, String>> {
    let mut sifter = Sifter { try_fixes, sources: Sources::default(), kept: fixes, rejected: BTreeMap::new() };
    let doubtful = sifter.take_out_suspects()?;
    sifter.put_back(&doubtful)?;
    Ok(sifter.rejected)
}

impl<'f> Sifter<'_, 'f> {
    /// Takes fixes out until the others do no harm, and returns those that may be innocent.
    fn take_out_suspects(&mut self) -> anyhow::Result<Vec<Group<'f>>> {
        let mut doubtful: Vec<&Fix> = Vec::new();
        while !self.kept.is_empty() {
            let harms = (self.try_fixes)(&self.kept)?;
            let count_before = self.kept.len();
            for (harm, suspects) in harms.iter().map(|harm| (harm, self.suspects_of(harm))).collect::<Vec<_>>() {
                match suspects[..] {
                    [culprit] => _ = self.rejected.entry(culprit.clone()).or_insert_with(|| harm.reason.clone()),
                    _ => doubtful.extend(suspects),
                }
            }
            doubtful.sort();
            doubtful.dedup();
            doubtful.retain(|fix| !self.rejected.contains_key(fix));
            self.kept.retain(|fix| !self.rejected.contains_key(fix) && !doubtful.contains(fix));
            if harms.is_empty() {
                break;
            }
            if self.kept.len() == count_before {
                doubtful.append(&mut self.kept);
            }
            // An error far from any edit is the sign of a declaration that has changed.
            if self.kept.is_empty() && harms.iter().any(|harm| harm.is_error) {
                return Ok(self.by_change(doubtful));
            }
        }
        Ok(doubtful.into_iter().map(|fix| vec![fix]).collect())
    }

    /// The fixes that edit the lines of a harm, or else its function.
    fn suspects_of(&mut self, harm: &Harm) -> Vec<&'f Fix> {
        let on_lines = self.fixes_in(&harm.places);
        match harm.places.first() {
            Some((file, lines)) if on_lines.is_empty() => {
                let function = self.function_around(file, *lines.start()).map(|lines| (file.clone(), lines));
                self.fixes_in(function.as_slice())
            }
            _ => on_lines,
        }
    }

    fn fixes_in(&mut self, places: &[(PathBuf, RangeInclusive<u32>)]) -> Vec<&'f Fix> {
        let edits_there = |fix: &&Fix| {
            fix.edits.iter().map(|edit| &edit.span).any(|span| {
                let source = self.sources.get(&span.file);
                let [first, last] = [span.start, span.end].map(|offset| source.line_and_column(offset as usize).0);
                places.iter().any(|(file, lines)| *file == span.file && first <= *lines.end() && *lines.start() <= last)
            })
        };
        self.kept.iter().copied().filter(edits_there).collect()
    }

    fn function_around(&mut self, file: &Path, line: u32) -> Option<RangeInclusive<u32>> {
        let source = self.sources.get(file);
        let line_of = |offset| source.line_and_column(offset).0;
        let functions = source.outline().0.chunk_by(|a, b| a.function == b.function);
        functions
            .filter(|statements| !statements[0].function.is_empty())
            .map(|statements| line_of(statements[0].bytes.start)..=line_of(statements[statements.len() - 1].bytes.end))
            .find(|lines| lines.contains(&line))
    }

    /// Keeps together the fixes that replace one name by another, if one of them edits a declaration outside a body. A
    /// part of such a renaming may compile, and then fail to link.
    fn by_change(&mut self, fixes: Vec<&'f Fix>) -> Vec<Group<'f>> {
        let (mut renamings, mut groups) = (BTreeMap::<_, Group<'f>>::new(), Vec::new());
        for fix in fixes {
            match self.renaming(fix) {
                Some(names) => renamings.entry(names).or_default().push(fix),
                None => groups.push(vec![fix]),
            }
        }
        for renaming in renamings.into_values() {
            if renaming.iter().any(|fix| self.edits_declaration(fix)) {
                groups.push(renaming);
            } else {
                groups.extend(renaming.into_iter().map(|fix| vec![fix]));
            }
        }
        groups
    }

    fn renaming(&mut self, fix: &'f Fix) -> Option<(Vec<u8>, &'f str)> {
        let edit = fix.edits.iter().find(|edit| edit.span.start < edit.span.end)?;
        let old = self.sources.get(&edit.span.file).bytes.get(edit.span.start as usize..edit.span.end as usize)?;
        old.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').then(|| (old.to_vec(), &*edit.text))
    }

    fn edits_declaration(&mut self, fix: &Fix) -> bool {
        fix.edits.iter().any(|edit| {
            let outline = self.sources.get(&edit.span.file).outline();
            outline.position(edit.span.start as usize).is_none_or(|at| {
                let function = &outline.0[at].function;
                function.is_empty() || at == 0 || outline.0[at - 1].function != *function
            })
        })
    }

    fn put_back(&mut self, groups: &[Group<'f>]) -> anyhow::Result<()> {
        if groups.is_empty() {
            return Ok(());
        }
        let tried = [self.kept.clone(), groups.concat()].concat();
        match ((self.try_fixes)(&tried)?.first(), groups) {
            (None, _) => self.kept = tried,
            (Some(harm), [group]) => {
                self.rejected.extend(group.iter().map(|fix| ((*fix).clone(), harm.reason.clone())))
            }
            (Some(_), _) => {
                let (first, second) = groups.split_at(groups.len() / 2);
                self.put_back(first)?;
                self.put_back(second)?;
            }
        }
        Ok(())
    }
}
