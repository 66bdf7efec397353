//! Parsing a unit, again if nvcc would accept what clang refused, with texts in memory in the place of files.

use super::{NEEDS_LIBRARY_PREFIX, Request, dialect, mend};
use crate::base::files::{digest, real};
use crate::engine::scan::rows_of_tables;
use crate::syntax::sys::{Diagnostic, File, Level, ParseOptions, TranslationUnit};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Each parse shows the errors that the last edits uncovered.
const MAX_MENDS: usize = 6;
/// Has the prelude hide from clang where functions run.
const WITHOUT_SIDES: &str = "-D__GPU_TIDY_WITHOUT_SIDES";

/// Has `assert` vanish under `NDEBUG`, as it does in the build, and the header that otherwise keeps it.
const DROP_ASSERTIONS: &str = "-D__GPU_TIDY_DROP_ASSERTIONS";
const KEPT_ASSERTIONS: &str = "gpu_tidy_assumed.h";

pub(super) struct Parsed {
    pub(super) unit: TranslationUnit,
    /// The files that libclang saw edited, as they really are.
    pub(super) originals: BTreeMap<PathBuf, Vec<u8>>,
    /// The arguments that libclang refused.
    pub(super) dropped: BTreeSet<String>,
    /// clang was told that every function runs on both sides, and annotations say where it really does.
    pub(super) hides_sides: bool,
}

struct Parser<'r> {
    request: &'r Request,
    overlay: BTreeMap<PathBuf, Vec<u8>>,
    originals: BTreeMap<PathBuf, Vec<u8>>,
    dropped: BTreeSet<String>,
    /// The macros that the edited texts use.
    definitions: BTreeSet<String>,
}

pub(super) fn parse(request: &Request) -> Result<Parsed, String> {
    let mut parser = Parser {
        request,
        overlay: request.overlay.iter().cloned().collect(),
        originals: BTreeMap::new(),
        dropped: BTreeSet::new(),
        definitions: BTreeSet::new(),
    };
    // libclang names a file as its text is named, so the job's own must go by the job's path.
    let given = parser.overlay.remove(&real(&request.file));
    let original = given
        .clone()
        .map_or_else(|| std::fs::read(&request.file), Ok)
        .map_err(|error| format!("cannot read it: {error}"))?;
    let mut text = original.clone();
    for (range, expected) in &request.blanked {
        text.get_mut(range.clone())
            .filter(|line| digest(line) == *expected)
            .ok_or("it changed during the run")?
            .fill(b' ');
    }
    if !request.blanked.is_empty() || given.is_some() {
        parser.overlay.insert(request.file.clone(), text);
        parser.originals.insert(request.file.clone(), original);
    }
    parser.skip_unchosen_rows();
    let mut unit = parser.parse_and_mend(&[])?;
    let mut hides_sides = false;
    // A prefix holds the prelude as it usually is.
    let has_prelude = request.save_as.is_none() && !request.arguments.iter().any(|word| word == "-include-pch");
    // Something else may have the name of a table's parameter.
    if has_prelude && !request.files_with_tables.is_empty() && !parser.errors(&unit, false).is_empty() {
        drop(unit);
        return parse(&Request { files_with_tables: Vec::new(), ..request.clone() });
    }
    // An assertion may name what only a debug build declares.
    if has_prelude
        && !parser.errors(&unit, false).is_empty()
        && unit.files().iter().any(|file| file.name().ends_with(KEPT_ASSERTIONS))
    {
        let second = parser.parse_and_mend(&[DROP_ASSERTIONS])?;
        if parser.errors(&second, false).len() < parser.errors(&unit, false).len() {
            parser.definitions.insert(DROP_ASSERTIONS.to_owned());
            unit = second;
        }
    }
    if has_prelude && dialect::may_be_about_sides(&request.target, &unit, &parser.errors(&unit, false)) {
        let second = parser.parse_and_mend(&[WITHOUT_SIDES])?;
        if parser.errors(&second, true).len() < parser.errors(&unit, false).len() {
            (unit, hides_sides) = (second, true);
        }
    }
    Ok(Parsed { unit, originals: parser.originals, dropped: parser.dropped, hides_sides })
}

impl Parser<'_> {
    fn skip_unchosen_rows(&mut self) {
        for file in &self.request.files_with_tables {
            let file = Some(real(file)).filter(|real| self.overlay.contains_key(real)).unwrap_or(file.clone());
            let Some(text) = self.overlay.get(&file).cloned().or_else(|| std::fs::read(&file).ok()) else { continue };
            for row in rows_of_tables(&text) {
                self.apply(&file, &text, mend::only_if_chosen(&row));
            }
        }
    }

    fn apply(&mut self, file: &Path, contents: &[u8], mend: mend::Mend) {
        self.originals.entry(file.to_owned()).or_insert_with(|| contents.to_vec());
        let text = self.overlay.entry(file.to_owned()).or_insert_with(|| contents.to_vec());
        mend.offsets.iter().for_each(|offset| text[*offset..][..mend.text.len()].copy_from_slice(&mend.text));
        self.definitions.extend(mend.definition);
    }

    fn errors<'u>(&self, unit: &'u TranslationUnit, hides_sides: bool) -> Vec<Diagnostic<'u>> {
        let counts = |error: &Diagnostic<'_>| {
            error.level == Level::Error
                && !dialect::is_harmless(&self.request.target, hides_sides, dialect::messages(error))
                && dialect::notes(error).chain([error]).any(|part| !part.position.is_in_system_header())
        };
        unit.diagnostics().into_iter().filter(counts).collect()
    }

    fn parse_and_mend(&mut self, more_arguments: &[&str]) -> Result<TranslationUnit, String> {
        let mut unit = self.parse_once(more_arguments)?;
        for _ in 0..MAX_MENDS {
            let mends = self.mends(&unit);
            if mends.is_empty() {
                break;
            }
            // A mended prefix would be refused for every later job, since its files differ from those on disk.
            let is_in_prefix = |(file, _): &(File<'_>, _)| self.request.prefix_files.contains(&real(&file.name()));
            if self.request.save_as.is_some() || mends.iter().any(is_in_prefix) {
                return Err(NEEDS_LIBRARY_PREFIX.to_owned());
            }
            for (file, mend) in mends {
                self.apply(&file.name(), unit.contents(file), mend);
            }
            drop(unit);
            unit = self.parse_once(more_arguments)?;
        }
        Ok(unit)
    }

    fn mends<'u>(&self, unit: &'u TranslationUnit) -> Vec<(File<'u>, mend::Mend)> {
        let (request, mut mends) = (self.request, Vec::new());
        if request.target.is_nvcc && request.save_as.is_none() {
            let errors: Vec<_> = unit.diagnostics().into_iter().filter(|error| error.level == Level::Error).collect();
            mends = mend::launch_brackets(unit, &errors);
            if mends.is_empty() {
                mends.extend(errors.iter().filter_map(|error| mend::of(unit, error)));
            }
        }
        let is_system = |name: PathBuf| {
            name.starts_with("/usr")
                || request.arguments.windows(2).any(|pair| pair[0] == "-isystem" && name.starts_with(&pair[1]))
        };
        for file in unit.files().into_iter().filter(|file| request.target.is_gpu && !is_system(file.name())) {
            mends.extend(mend::assumptions(unit.contents(file)).into_iter().map(|mend| (file, mend)));
        }
        mends
    }

    fn parse_once(&mut self, more_arguments: &[&str]) -> Result<TranslationUnit, String> {
        let request = self.request;
        let options = ParseOptions {
            prefix: request.save_as.is_some(),
            skips_instantiation: request.analysis.only_as_written,
            skips_bodies: request.skips_bodies,
            preprocessor_record: request.analysis.preprocessor,
        };
        let mut arguments = request.arguments.clone();
        arguments.extend((!options.skips_instantiation).then(|| "-fpch-instantiate-templates".to_owned()));
        arguments.extend(more_arguments.iter().map(|word| (*word).to_owned()));
        arguments.extend(self.definitions.iter().cloned());
        arguments.extend(self.definitions.first().map(|_| "-fdollars-in-identifiers".to_owned()));
        arguments.push(request.file.to_string_lossy().into_owned());
        let mut parsed = TranslationUnit::parse(&arguments, &self.overlay, options);
        // An option for a processor or a feature that this clang lacks stops it before it reads anything.
        for starts in [&["-m"][..], &["-fsanitize="], &["-std="], &["-m", "-fsanitize=", "-std="]] {
            let (dropped, kept): (Vec<_>, Vec<_>) =
                arguments.iter().cloned().partition(|word| starts.iter().any(|start| word.starts_with(start)));
            if parsed.is_none() && !dropped.is_empty() {
                parsed = TranslationUnit::parse(&kept, &self.overlay, options);
                if parsed.is_some() {
                    self.dropped.extend(dropped);
                }
            }
        }
        let parsed = parsed.ok_or("libclang refused its arguments; `jobs --explain` shows them")?;
        let is_device = ["nvptx", "amdgcn", "spirv"].iter().any(|cpu| parsed.triple().starts_with(cpu));
        match &request.target.arch {
            Some(arch) if !is_device => Err(format!("this libclang cannot parse for {arch}")),
            _ => Ok(parsed),
        }
    }
}
