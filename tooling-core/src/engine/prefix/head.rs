//! The headers that a job includes before any code of its own, in the order in which they end.

use super::early::Early;
use super::library::{
    BEFORE_DESCRIBED, IN_CUDA_PRELUDE, IN_NVCC_PRELUDE, cost_of, implied_by, includes_python, is_among, is_described,
    is_of_self_contained, is_of_torch, is_of_unordered_library, is_self_contained, is_standard, keeps_to_namespace,
};
use crate::base::files::is_python;
use crate::engine::scan::{Arms, Include, Line, Macro, Macros, Scan, Scanner};
use crate::engine::toolchain::{ClangCommand, may_be_systems};
use crate::python;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const MAX_DEPTH: usize = 32;
/// About this many bytes of the project's code are parsed in a millisecond.
const BYTES_PER_MILLISECOND: usize = 1500;
/// Instantiating and checking that code takes about this many times as long.
const CHECKING_PER_PARSING: u32 = 50;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Item {
    /// A header of the C or C++ library, the SDK or PyTorch. Neighbours of this kind may come in any order.
    Standard(Arc<str>),
    /// Any other header from a system folder.
    System(Arc<str>),
    /// A header of the project.
    Own(Arc<Path>),
}

impl Item {
    pub(super) fn is_described(&self) -> bool {
        matches!(self, Self::Standard(name) if is_described(name))
    }

    pub(super) fn is_before_described(&self) -> bool {
        matches!(self, Self::Standard(name) if **name == *BEFORE_DESCRIBED)
    }

    pub(crate) fn directive(&self) -> String {
        match self {
            Self::Standard(name) | Self::System(name) => format!("#include <{name}>\n"),
            Self::Own(path) => format!("#include \"{}\"\n", path.display()),
        }
    }
}

/// What must be true of a prefix's system headers, for the job to be the same on it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Assumption {
    /// The job defines this macro before it includes them, and the prefix is built without it.
    NeverMentioned(String),
    /// A condition was decided as if nothing defined this macro.
    NeverDefined(String),
}

#[derive(Clone, Debug)]
struct Entry {
    item: Item,
    cost: u32,
    /// The line of the job's own file that would include an unguarded header again.
    blank: Option<(Range<usize>, String)>,
    /// How many assumptions were made on the way here.
    assumptions: usize,
}

/// How a job is parsed on the part of its head that a prefix covers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Covered {
    pub(crate) blanked: Vec<(Range<usize>, String)>,
    pub(crate) assumptions: Vec<Assumption>,
    pub(super) early: Vec<Arc<Early>>,
}

/// What is left of a job's leading headers once a prefix has covered some.
#[derive(Clone, Debug, Default)]
pub(crate) struct Head {
    rest: Vec<Entry>,
    /// The later headers that a prefix may still take first.
    early: Vec<Arc<Early>>,
    assumptions: Arc<[Assumption]>,
    pub(crate) covered: Covered,
    /// A rough cost of the whole job, to start the longest first.
    pub(crate) weight: u32,
    /// The part of that which is for the project's own text.
    own_weight: u32,
}

/// Follows the preprocessor through the project's files. Past the first code it only keeps track of macros.
struct Builder<'b> {
    scanner: &'b Scanner,
    command: &'b ClangCommand,
    macros: Macros,
    entries: Vec<Entry>,
    assumptions: Vec<Assumption>,
    /// Nothing has come yet that a prefix cannot cover.
    is_leading: bool,
    /// A macro has been defined that a prefix would lack, which only a system header can be shown not to need.
    has_loose_macro: bool,
    /// The position, among the tested macros, of the first that the current header has changed.
    first_changed: usize,
    open: Vec<Arc<Path>>,
    /// The headers that were read, and whether they surely were.
    read: FxHashMap<Arc<Path>, bool>,
    /// The headers whose cost is counted.
    counted: FxHashSet<Item>,
    own_cost: u32,
    early: Vec<Arc<Early>>,
    /// The macros that the project's text has defined or undefined.
    changed: Vec<Arc<str>>,
    /// A library has been read that may configure others, as PyTorch does CUB.
    has_library: bool,
}

impl Head {
    /// `may_blank` allows unguarded headers, and `with_own` the project's headers at all.
    pub(crate) fn of(file: &Path, command: &ClangCommand, scanner: &Scanner, with_own: bool, may_blank: bool) -> Self {
        let mut builder = Builder {
            scanner,
            command,
            macros: Macros::of(command),
            entries: Vec::new(),
            assumptions: Vec::new(),
            is_leading: true,
            has_loose_macro: false,
            first_changed: usize::MAX,
            open: Vec::new(),
            read: FxHashMap::default(),
            counted: FxHashSet::default(),
            own_cost: 0,
            early: Vec::new(),
            changed: Vec::new(),
            has_library: false,
        };
        if is_python(file) {
            builder.walk_program(file);
        } else {
            builder.walk(&file.into(), true);
        }
        let weight =
            builder.entries.iter().map(|entry| entry.cost).sum::<u32>() + builder.cost(Item::Own(file.into()), 0);
        let usable =
            |entry: &Entry| (with_own || !matches!(entry.item, Item::Own(_))) && (may_blank || entry.blank.is_none());
        Self {
            rest: builder.entries.into_iter().take_while(usable).collect(),
            early: builder.early,
            assumptions: builder.assumptions.into(),
            covered: Covered::default(),
            weight,
            own_weight: builder.own_cost,
        }
    }

    /// Prepares for a prefix that reads the described headers without their bodies.
    pub(crate) fn keep_needed_bodies(&mut self) {
        if let Some(first) = self.rest.iter().position(|entry| entry.item.is_described()) {
            let (item, cost) = (Item::Standard(BEFORE_DESCRIBED.into()), cost_of(BEFORE_DESCRIBED));
            if let Some(early) = self.early.iter().find(|early| early.item == self.rest[first].item) {
                self.early.push(Arc::new(Early { item: item.clone(), cost, ..Early::clone(early) }));
            }
            self.rest.insert(first, Entry { item, cost, ..self.rest[first].clone() });
        }
    }

    pub(crate) fn end_after_described(&mut self) {
        let last = self.rest.iter().rposition(|entry| entry.item.is_described());
        self.rest.truncate(last.map_or(0, |last| last + 1));
    }

    /// A rough cost of the job once its prefix is there.
    pub(crate) fn weight_left(&self) -> u32 {
        let uncovered = self.rest.iter().map(|entry| entry.cost);
        uncovered.fold(self.own_weight.saturating_mul(CHECKING_PER_PARSING), u32::saturating_add)
    }

    pub(crate) fn has_described(&self) -> bool {
        self.rest.iter().any(|entry| entry.item.is_described())
    }

    /// The items that a prefix could cover next, with their costs.
    pub(crate) fn next(&self) -> impl Iterator<Item = (&Item, u32)> {
        let only_early = self.early.iter().filter(|early| self.next_in_order().all(|(item, _)| *item != early.item));
        self.next_in_order().chain(only_early.map(|early| (&early.item, early.cost)))
    }

    fn next_in_order(&self) -> impl Iterator<Item = (&Item, u32)> {
        let run = self.rest.iter().take_while(|entry| matches!(entry.item, Item::Standard(_))).count();
        self.rest.iter().take(run.max(1)).map(|entry| (&entry.item, entry.cost))
    }

    /// Those of them that bring none of the others with them.
    pub(crate) fn innermost_next(&self) -> impl Iterator<Item = (&Item, u32)> {
        let is_next = |name: &str| self.next().any(|(item, _)| matches!(item, Item::Standard(own) if **own == *name));
        let brings_other =
            move |name: &str| implied_by(name).any(is_next) || is_described(name) && is_next(BEFORE_DESCRIBED);
        self.next().filter(move |(item, _)| !matches!(item, Item::Standard(name) if brings_other(name)))
    }

    pub(crate) fn items(&self) -> Vec<Item> {
        self.rest.iter().map(|entry| entry.item.clone()).collect()
    }

    /// Covers an item and returns its cost, if it can come next.
    pub(crate) fn take(&mut self, item: &Item) -> Option<u32> {
        if let Some(index) = self.early.iter().position(|early| early.item == *item) {
            self.rest.retain(|entry| entry.item != *item);
            self.covered.early.push(self.early.remove(index));
            return self.covered.early.last().map(|early| early.cost);
        }
        let index = self.next_in_order().position(|(next, _)| next == item)?;
        let entry = self.rest.remove(index);
        // They now stand after a header of the project, and no longer before all of its text.
        if matches!(entry.item, Item::Own(_)) {
            self.early.clear();
        }
        self.covered.blanked.extend(entry.blank);
        let made = self.assumptions.get(self.covered.assumptions.len()..entry.assumptions);
        self.covered.assumptions.extend_from_slice(made.unwrap_or_default());
        Some(entry.cost)
    }
}

impl Builder<'_> {
    /// Takes the headers that a program in a Python file starts with. PyTorch's take most of its time.
    fn walk_program(&mut self, file: &Path) {
        let bytes = self.scanner.overlay.read(file).unwrap_or_default();
        let unsaved = |path: &Path| self.scanner.overlay.get(path).map(<[u8]>::to_vec);
        let program = python::program_for(&self.command.own, file, &bytes, &unsaved).ok().flatten();
        let text = program.and_then(|program| program.text).unwrap_or_default();
        for line in &Scan::of(&text.bytes()).lines {
            let Line::Include(include) = line else { return };
            if self.scanner.resolve(include, file, self.command).is_some() || !self.add_system(&include.name) {
                return;
            }
        }
    }

    /// `is_sure` says that the file is known to be included.
    fn walk(&mut self, file: &Arc<Path>, is_sure: bool) {
        let (scan, mut arms) = (self.scanner.scan(file), Arms::default());
        self.open.push(file.clone());
        self.read.insert(file.clone(), is_sure);
        if let Some(guard) = &scan.guard {
            self.change(guard, if is_sure { Macro::Defined(String::new()) } else { Macro::Unknown });
        }
        for line in &scan.lines {
            let is_sure = is_sure && arms.are_read() == Some(true);
            let tested = self.macros.tested.len();
            match line {
                Line::If(condition) => arms.open(condition, &mut self.macros),
                Line::Else(condition) => arms.switch(condition, &mut self.macros),
                Line::End => arms.close(),
                _ if arms.are_read() == Some(false) => {}
                Line::Code(_) => self.is_leading = false,
                Line::ComputedInclude => (self.is_leading, self.macros.has_gap) = (false, true),
                Line::Define(name, body) => self.define(name, Macro::Defined(body.clone()), is_sure),
                Line::Undefine(name) => self.define(name, Macro::Undefined, is_sure),
                Line::Include(include) => self.include(include, file, is_sure),
            }
            if matches!(line, Line::If(_) | Line::Else(_)) {
                let assumed = self.macros.tested[tested..].iter().filter(|(_, is_assumed)| *is_assumed);
                self.assumptions.extend(assumed.map(|(name, _)| Assumption::NeverDefined(name.clone())));
            }
        }
        self.open.pop();
    }

    fn change(&mut self, name: &str, state: Macro) {
        let position = self.macros.first_tests.get(name).copied();
        self.first_changed = self.first_changed.min(position.unwrap_or(usize::MAX));
        self.macros.set(name, state);
        self.changed.push(name.into());
    }

    fn define(&mut self, name: &str, state: Macro, is_sure: bool) {
        self.change(name, if is_sure { state } else { Macro::Unknown });
        self.is_leading &= !may_be_systems(name);
        if self.is_leading {
            self.assumptions.push(Assumption::NeverMentioned(name.to_owned()));
            self.has_loose_macro = true;
        }
    }

    /// A header is looked through: what it starts with may be in a prefix even if it is not, provided that including
    /// those headers again does nothing.
    fn include(&mut self, include: &Include, includer: &Path, is_sure: bool) {
        self.is_leading &= is_sure;
        let Some(header) = self.scanner.resolve(include, includer, self.command) else {
            self.is_leading = self.is_leading && self.add_system(&include.name);
            self.offer_early(&include.name, is_sure);
            return;
        };
        let guarded = self.scanner.scan(&header).guarded;
        let was_read = self.read.get(&header).is_some_and(|was_sure| *was_sure || !is_sure);
        if was_read || self.open.contains(&header) || self.open.len() == MAX_DEPTH {
            self.is_leading &= guarded && was_read && !self.open.contains(&header);
            self.macros.has_gap |= !guarded;
            return;
        }
        // Only a line of the job's own file can be blanked.
        let may_be_item = self.is_leading && !self.has_loose_macro && (guarded || self.open.len() == 1);
        let (tested, entries, assumptions) = (self.macros.tested.len(), self.entries.len(), self.assumptions.len());
        let outer_first_changed = std::mem::replace(&mut self.first_changed, usize::MAX);
        self.walk(&header, is_sure);
        // In a prefix it would run before the conditions that led to it, and must not change their answers.
        let keeps_conditions = self.first_changed >= tested;
        self.first_changed = self.first_changed.min(outer_first_changed);
        if may_be_item && keeps_conditions && !self.scanner.may_read_overlay(&header, self.command) {
            // What the header does after its own leading headers, the real preprocessor does in the prefix.
            self.assumptions.truncate(self.entries[entries..].last().map_or(assumptions, |entry| entry.assumptions));
            self.push(Item::Own(header), (!guarded).then(|| include.directive.clone()));
            (self.is_leading, self.has_loose_macro) = (true, false);
        } else {
            self.is_leading = false;
        }
    }

    /// Notes a library's header that could be read before the project's text, if it is not among the first anyway.
    fn offer_early(&mut self, name: &str, is_sure: bool) {
        let is_in = |folder: &PathBuf| self.scanner.find_in(folder, name).is_some();
        self.has_library |= !is_standard(name) && self.command.libraries.iter().any(is_in);
        let may_be_first = match is_described(name) {
            true => self.is_leading && !includes_python(name) && !self.may_have_configured_torch(),
            false if is_self_contained(name) => !self.has_library && !self.macros_so_far().any(is_of_self_contained),
            false => keeps_to_namespace(name) && !self.has_library,
        };
        if !is_sure || !may_be_first || self.macros.has_gap {
            return;
        }
        for name in implied_by(name).chain([name]) {
            let item = Item::Standard(name.into());
            let first = self.entries.iter().map(|entry| &entry.item).take_while(|it| matches!(it, Item::Standard(_)));
            if !first.chain(self.early.iter().map(|early| &early.item)).any(|known| *known == item) {
                let tested = self.macros.first_tests.keys().map(|name| name.as_str().into()).collect();
                self.early.push(Arc::new(Early { item, cost: cost_of(name), changed: self.changed.clone(), tested }));
            }
        }
    }

    /// The macros that the project's text has changed or tested.
    fn macros_so_far(&self) -> impl Iterator<Item = &str> {
        self.changed.iter().map(|name| &**name).chain(self.macros.first_tests.keys().map(String::as_str))
    }

    /// A job whose prefix turns out not to suit it reads all of PyTorch itself, so this errs on the safe side.
    fn may_have_configured_torch(&self) -> bool {
        let tested = self.macros.first_tests.keys().map(String::as_str).filter(|name| !name.starts_with("__"));
        let mut names = self.changed.iter().map(|name| &**name).chain(tested);
        names.any(is_of_torch) || self.entries.iter().any(|entry| matches!(entry.item, Item::System(_)))
    }

    fn push(&mut self, item: Item, blank: Option<(Range<usize>, String)>) {
        if self.entries.iter().all(|entry| entry.item != item) {
            let cost = self.cost(item.clone(), 0);
            self.entries.push(Entry { item, cost, blank, assumptions: self.assumptions.len() });
        }
    }

    /// Says whether a prefix can hold the header.
    fn add_system(&mut self, name: &str) -> bool {
        let has_prelude = self.command.forced.iter().any(|header| header.ends_with("/cuda.h"));
        let is_nvcc = self.command.macros.iter().any(|(name, _)| name == "__NVCC__");
        if has_prelude && (is_among(name, IN_CUDA_PRELUDE) || is_nvcc && is_among(name, IN_NVCC_PRELUDE)) {
            return true;
        }
        let is_guarded =
            |folder| self.scanner.find_in(folder, name).is_some_and(|path| self.scanner.scan(&path).guarded);
        if !is_standard(name) && !self.command.system_folders().any(is_guarded) {
            return false;
        }
        implied_by(name).chain([name]).for_each(|name| self.push(system_item(name), None));
        true
    }

    /// Rough milliseconds to parse a header and those below it that are not counted yet.
    fn cost(&mut self, item: Item, depth: usize) -> u32 {
        if depth == MAX_DEPTH || !self.counted.insert(item.clone()) {
            return 0;
        }
        match item {
            Item::Standard(name) | Item::System(name) => cost_of(&name),
            Item::Own(path) => {
                let scan = self.scanner.scan(&path);
                let own = 1 + (scan.size / BYTES_PER_MILLISECOND) as u32;
                self.own_cost = self.own_cost.saturating_add(own);
                let below = scan.includes().map(|include| {
                    let header = self.scanner.resolve(include, &path, self.command);
                    self.cost(header.map_or_else(|| system_item(&include.name), Item::Own), depth + 1)
                });
                below.fold(own, u32::saturating_add)
            }
        }
    }
}

fn system_item(name: &str) -> Item {
    if is_standard(name) || is_of_unordered_library(name) {
        Item::Standard(name.into())
    } else {
        Item::System(name.into())
    }
}
