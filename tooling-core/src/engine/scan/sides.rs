//! The macros that the headers of a project or its libraries define differently for a GPU, as in
//! `#if __CUDA_ARCH__ >= 750` `#define HAS_MMA`.

use super::{Arms, Line, Macro, Macros, Scanner};
use crate::engine::toolchain::{ClangCommand, variant_macros};
use compile_db::{Arch, Job, Language};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

const MAX_DEPTH: usize = 64;
/// What a GPU's pass defines, for CUDA and for HIP.
pub(crate) const DEVICE_MACROS: [&str; 2] = ["__CUDA_ARCH__", "__HIP_DEVICE_COMPILE__"];

/// A macro with its state on the host, and then on each GPU.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SidedMacro {
    pub(crate) name: String,
    pub(crate) states: Vec<Macro>,
}

/// The macros of the host, and then of each GPU, from those that they have in common.
pub(crate) fn macros_of_sides(archs: &[Arch], is_hip: bool, common: impl Fn() -> Macros) -> Vec<Macros> {
    let side = |value: Option<String>, arch: Option<Arch>| {
        let mut macros = common();
        macros.set(DEVICE_MACROS[usize::from(is_hip)], value.map_or(Macro::Undefined, Macro::Defined));
        for (name, value) in variant_macros(archs, arch) {
            macros.set(&name, value.map_or(Macro::Undefined, Macro::Defined));
        }
        macros
    };
    let number =
        |arch: &Arch| format!("{}0", arch.to_string().matches(|c: char| c.is_ascii_digit()).collect::<String>());
    let mut sides = vec![side(None, None)];
    sides.extend(archs.iter().map(|arch| side(Some(if is_hip { "1".to_owned() } else { number(arch) }), Some(*arch))));
    sides.extend(archs.is_empty().then(|| side(Some("unknown".to_owned()), None)));
    sides
}

struct Walk<'w> {
    scanner: &'w Scanner,
    command: &'w ClangCommand,
    macros: Macros,
    files: FxHashSet<Arc<Path>>,
    /// The macros that are defined and never undefined, so that their last state holds wherever they are used.
    defined: BTreeSet<String>,
    undefined: BTreeSet<String>,
}

impl Walk<'_> {
    fn read(&mut self, file: &Arc<Path>, depth: usize, is_read: Option<bool>) {
        if depth == MAX_DEPTH || !self.files.insert(file.clone()) {
            return;
        }
        let mut arms = Arms::default();
        for line in &self.scanner.scan(file).lines {
            let is_read = if arms.are_read() == Some(true) { is_read } else { arms.are_read() };
            match line {
                Line::If(condition) => arms.open(condition, &mut self.macros),
                Line::Else(condition) => arms.switch(condition, &mut self.macros),
                Line::End => arms.close(),
                _ if is_read == Some(false) => {}
                Line::Define(name, body) => {
                    self.macros.set_if(is_read, name, Macro::Defined(body.clone()));
                    self.defined.insert(name.clone());
                }
                Line::Undefine(name) => {
                    self.macros.set_if(is_read, name, Macro::Undefined);
                    self.undefined.insert(name.clone());
                }
                Line::Include(include)
                    if let Some(header) = self.scanner.resolve_in_libraries(include, file, self.command) =>
                {
                    self.read(&header, depth + 1, is_read);
                }
                _ => {}
            }
        }
    }
}

impl Scanner {
    /// The macros that some GPU has otherwise than a host job. Other jobs have none.
    pub(crate) fn sided_macros(&self, source: &Path, job: &Job, command: &ClangCommand) -> Vec<SidedMacro> {
        if job.arch().is_some() || !job.language().is_gpu() {
            return Vec::new();
        }
        let mut walks = Vec::new();
        for macros in macros_of_sides(job.all_archs(), job.language() == Language::Hip, || Macros::of(command)) {
            let (files, defined, undefined) = Default::default();
            let mut walk = Walk { scanner: self, command, macros, files, defined, undefined };
            for file in command.forced_headers.iter().map(AsRef::as_ref).chain([source]) {
                walk.read(&file.into(), 0, Some(true));
            }
            walks.push(walk);
        }
        let mut names: BTreeSet<_> = walks.iter().flat_map(|walk| walk.defined.iter().cloned()).collect();
        names.retain(|name| walks.iter().all(|walk| !walk.undefined.contains(name)));
        let sided =
            |name: String| SidedMacro { states: walks.iter_mut().map(|walk| walk.macros.get(&name)).collect(), name };
        names
            .into_iter()
            .map(sided)
            .filter(|sided| sided.states.iter().any(|state| *state != sided.states[0]))
            .collect()
    }
}
