//! Parsing a unit, with small edits in memory that keep every offset.

use super::{Request, dialect};
use crate::base::files::digest;
use crate::syntax::sys::{Level, ParseOptions, TranslationUnit};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Each parse shows the errors that the last edits uncovered.
const MAX_PARSES: usize = 3;
/// The prelude's macro for a variable that only gpu-tidy takes as shared. It is as long as the keyword.
const SHARED: &[u8] = b"__shared__";
const SHARED_FOR_US: &[u8] = b"__gt_shrd_";

pub(super) struct Parsed {
    pub(super) unit: TranslationUnit,
    /// The files that libclang saw edited, as they really are.
    pub(super) originals: BTreeMap<PathBuf, Vec<u8>>,
}

pub(super) fn parse(request: &Request, original: Vec<u8>) -> Result<Parsed, String> {
    let mut text = original.clone();
    for (range, expected) in &request.blanked {
        text.get_mut(range.clone())
            .filter(|line| digest(line) == *expected)
            .ok_or("it changed during the run")?
            .fill(b' ');
    }
    let (mut overlay, mut originals) = (BTreeMap::new(), BTreeMap::new());
    if !request.blanked.is_empty() || request.text.is_some() {
        overlay.insert(request.file.clone(), text);
        originals.insert(request.file.clone(), original);
    }
    let mut unit = parse_once(request, &overlay)?;
    for _ in 1..MAX_PARSES {
        // A prefix would be refused for every later job, since its files differ from those on disk.
        if !request.target.is_nvcc || request.save_as.is_some() || !unshare_objects(&unit, &mut overlay, &mut originals)
        {
            break;
        }
        drop(unit);
        unit = parse_once(request, &overlay)?;
    }
    Ok(Parsed { unit, originals })
}

/// nvcc runs no constructor for a `__shared__` object, and clang drops one that has a constructor, with all its uses.
/// Such a variable becomes an ordinary one that is marked as shared. Says whether there was any.
fn unshare_objects(
    unit: &TranslationUnit,
    overlay: &mut BTreeMap<PathBuf, Vec<u8>>,
    originals: &mut BTreeMap<PathBuf, Vec<u8>>,
) -> bool {
    let errors = unit
        .diagnostics()
        .into_iter()
        .filter(|error| error.level == Level::Error && dialect::is_about_shared_constructor(error));
    let mut is_changed = false;
    for place in
        errors.filter(|error| !error.position.is_in_system_header()).filter_map(|error| error.position.spelled())
    {
        let contents = unit.contents(place.file);
        let before = &contents[..(place.offset as usize).min(contents.len())];
        let statement = before.iter().rposition(|byte| matches!(byte, b';' | b'}')).unwrap_or(0);
        let Some(keyword) = memchr::memmem::rfind(&before[statement..], SHARED).map(|at| statement + at) else {
            continue;
        };
        originals.entry(place.file.name()).or_insert_with(|| contents.to_vec());
        let text = overlay.entry(place.file.name()).or_insert_with(|| contents.to_vec());
        text[keyword..keyword + SHARED.len()].copy_from_slice(SHARED_FOR_US);
        is_changed = true;
    }
    is_changed
}

fn parse_once(request: &Request, overlay: &BTreeMap<PathBuf, Vec<u8>>) -> Result<TranslationUnit, String> {
    let options =
        ParseOptions { prefix: request.save_as.is_some(), preprocessor_record: request.analysis.preprocessor };
    let mut arguments = request.arguments.clone();
    arguments.push(request.file.to_string_lossy().into_owned());
    let parsed = TranslationUnit::parse(&arguments, overlay, options).or_else(|| {
        // An option for a processor or a feature that this clang lacks stops it before it reads anything.
        let is_optional =
            |word: &String| word.starts_with("-m") || word.starts_with("-fsanitize=") || word.starts_with("-std=");
        arguments.retain(|word| !is_optional(word));
        TranslationUnit::parse(&arguments, overlay, options)
    });
    let parsed = parsed.ok_or("libclang refused its arguments; `jobs --explain` shows them")?;
    let is_device = ["nvptx", "amdgcn", "spirv"].iter().any(|cpu| parsed.triple().starts_with(cpu));
    match &request.target.arch {
        Some(arch) if !is_device => Err(format!("this libclang cannot parse for {arch}")),
        _ => Ok(parsed),
    }
}
