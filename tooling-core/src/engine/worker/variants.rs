//! The lines of a kernel that a host job and a GPU do not both have, as under `#ifdef __CUDA_ARCH__`.
//!
//! A host job sees the `#else` that no GPU runs, and misses the barrier that one does. So it proves nothing about such a
//! kernel, and a finding that rests on the difference has low confidence.

use crate::analysis::model::KernelModel;
use crate::base::files::is_for_python;
use crate::engine::scan::{Arms, DEVICE_MACROS, Line, Macro, Macros, Scan, SidedMacro, macros_of_sides};
use crate::syntax::ast::{Decl, Unit};
use crate::{Confidence, Finding, Location};
use regex::bytes::Regex;
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::LazyLock;

static BARRIER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)__sync|\bsync\b|\bbar\.|barrier|wait").expect("the pattern is valid"));

#[derive(Clone)]
struct Region {
    file: PathBuf,
    lines: RangeInclusive<u32>,
    /// Only the host has it. Otherwise only a GPU has.
    is_hosts: bool,
    has_barrier: bool,
}

pub(super) struct Variants<'u> {
    sided_macros: Vec<(&'u Unit<'u>, &'u [SidedMacro])>,
    by_file: FxHashMap<PathBuf, Rc<[Region]>>,
    by_function: FxHashMap<Decl<'u>, Vec<Region>>,
}

/// All macros but the sided ones are unknown until the file itself defines them.
fn regions_of(unit: &Unit<'_>, sided: &[SidedMacro], file: &Path, text: &[u8]) -> Rc<[Region]> {
    let mut names = DEVICE_MACROS.into_iter().chain(sided.iter().map(|sided| sided.name.as_str()));
    if names.all(|name| memchr::memmem::find(text, name.as_bytes()).is_none()) {
        return Rc::new([]);
    }
    let sides = macros_of_sides(&unit.archs(), unit.is_hip(), Macros::unknown);
    let mut sides: Vec<_> = sides.into_iter().map(|macros| (Arms::default(), macros)).collect();
    for SidedMacro { name, states } in sided {
        sides.iter_mut().zip(states).for_each(|((_, macros), state)| macros.set(name, state.clone()));
    }
    let line_of = |offset| memchr::memchr_iter(b'\n', &text[..offset]).count() as u32 + 1;
    let mut regions = Vec::new();
    for line in Scan::of(text).lines {
        match line {
            Line::If(condition) => sides.iter_mut().for_each(|(arms, macros)| arms.open(&condition, macros)),
            Line::Else(condition) => sides.iter_mut().for_each(|(arms, macros)| arms.switch(&condition, macros)),
            Line::End => sides.iter_mut().for_each(|(arms, _)| arms.close()),
            Line::Define(name, _) if sided.iter().any(|sided| sided.name == name) => {}
            Line::Define(name, body) => sides
                .iter_mut()
                .for_each(|(arms, macros)| macros.set_if(arms.are_read(), &name, Macro::Defined(body.clone()))),
            Line::Undefine(name) => {
                sides.iter_mut().for_each(|(arms, macros)| macros.set_if(arms.are_read(), &name, Macro::Undefined))
            }
            Line::Code(bytes) => {
                let may_read = |(arms, _): &(Arms, Macros)| arms.are_read() != Some(false);
                let is_hosts = may_read(&sides[0]);
                if is_hosts != sides[1..].iter().any(may_read) {
                    let (lines, has_barrier) =
                        (line_of(bytes.start)..=line_of(bytes.end), BARRIER.is_match(&text[bytes]));
                    regions.push(Region { file: file.to_owned(), lines, is_hosts, has_barrier });
                }
            }
            _ => {}
        }
    }
    regions.into()
}

impl<'u> Variants<'u> {
    pub(super) fn new(sided_macros: Vec<(&'u Unit<'u>, &'u [SidedMacro])>) -> Self {
        Self { sided_macros, by_file: FxHashMap::default(), by_function: FxHashMap::default() }
    }

    fn in_function(&mut self, function: Decl<'u>) -> &[Region] {
        self.by_function.entry(function).or_insert_with(|| {
            let counts = !function.is_system()
                || !function.is_library() && function.library_folder().is_some_and(|folder| !is_for_python(&folder));
            let Some(definition) = counts.then(|| function.definition()).flatten() else { return Vec::new() };
            let (Some((text, lines)), file) = (definition.file_text(), definition.location().file) else {
                return Vec::new();
            };
            let own = self.sided_macros.iter().find(|(unit, _)| std::ptr::eq(*unit, function.unit()));
            let sided = own.map_or(&[][..], |(_, sided)| sided);
            let all =
                self.by_file.entry(file).or_insert_with_key(|file| regions_of(function.unit(), sided, file, text));
            all.iter()
                .filter(|region| region.lines.start() <= lines.end() && lines.start() <= region.lines.end())
                .cloned()
                .collect()
        })
    }

    fn in_kernel(&mut self, kernel: &KernelModel<'_, 'u>) -> Vec<Region> {
        let own = kernel.functions().filter(|function| function.unit().arch().is_none());
        own.flat_map(|function| self.in_function(*function).to_vec()).collect()
    }

    /// Why the job's verdicts do not hold for every GPU, if some has other text or wider warps.
    pub(super) fn differs_on_device(&mut self, kernel: &KernelModel<'_, 'u>) -> Option<&'static str> {
        let unit = kernel.kernel.unit();
        if unit.archs().iter().any(|arch| arch.warp_size() > unit.warp_size) {
            return Some(
                "its targets have wavefronts of two sizes, and only the narrower was analysed; --all-targets analyses both",
            );
        }
        (!self.in_kernel(kernel).is_empty()).then_some(crate::report::kernels::UNSEEN_ON_DEVICE)
    }

    pub(super) fn lower_confidence(
        &mut self,
        kernel: &KernelModel<'_, 'u>,
        findings: &mut [Finding],
        depends_on_barriers: bool,
    ) {
        let regions = if findings.is_empty() { Vec::new() } else { self.in_kernel(kernel) };
        let hides_barrier = depends_on_barriers && regions.iter().any(|region| region.has_barrier);
        let is_only_on_host = |place: &Location| {
            regions
                .iter()
                .any(|region| region.is_hosts && region.file == place.file && region.lines.contains(&place.line))
        };
        for finding in findings {
            if hides_barrier
                || is_only_on_host(&finding.location)
                || finding.notes.iter().any(|note| is_only_on_host(&note.location))
            {
                finding.confidence = Confidence::Low;
            }
        }
    }
}
