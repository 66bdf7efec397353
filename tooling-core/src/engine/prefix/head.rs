//! The headers that a job includes before any code of its own, in the order in which they end.

use super::Scanner;
use crate::engine::toolchain::ClangCommand;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

const MAX_DEPTH: usize = 32;
const C_HEADERS: &str = "assert complex ctype errno fenv float inttypes limits locale math memory setjmp signal stdarg \
    stdbool stddef stdint stdio stdlib string time unistd wchar";
const SDK_HEADERS: [&str; 14] = [
    "cuda",
    "cub/",
    "cublas",
    "cufft",
    "curand",
    "cusolver",
    "cusparse",
    "cuComplex",
    "thrust/",
    "cooperative_groups",
    "mma.h",
    "hip/",
    "vector_",
    "math_constants",
];
/// What the CUDA prelude has included already.
const IN_CUDA_PRELUDE: &str = "cuda_runtime.h cuda_runtime_api.h vector_types.h driver_types.h cmath math.h climits limits.h \
    cstdlib stdlib.h string.h stddef.h";
/// Rough milliseconds to parse a system header, by the start of its name.
const COSTS: [(&str, u32); 12] = [
    ("thrust/", 600),
    ("cub/", 600),
    ("hipcub/", 600),
    ("hip/", 400),
    ("cuda/", 300),
    ("cooperative_groups", 150),
    ("cublas", 120),
    ("cusparse", 120),
    ("cuda_fp", 80),
    ("cuda_bf", 80),
    ("mma.h", 120),
    ("immintrin", 150),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Item {
    /// A header of the C or C++ library or of the SDK. Neighbours of this kind may come in any order.
    Standard(Arc<str>),
    /// Any other header from a system folder.
    System(Arc<str>),
    /// A header of the project.
    Own(Arc<Path>),
}

impl Item {
    pub(crate) fn directive(&self) -> String {
        match self {
            Self::Standard(name) | Self::System(name) => format!("#include <{name}>\n"),
            Self::Own(path) => format!("#include \"{}\"\n", path.display()),
        }
    }
}

#[derive(Clone, Debug)]
struct Entry {
    item: Item,
    cost: u32,
    /// The line of the job's own file that would include an unguarded header again.
    blank: Option<(Range<usize>, String)>,
}

/// What is left of a job's leading headers once a prefix has covered some.
#[derive(Clone, Debug, Default)]
pub(crate) struct Head {
    rest: Vec<Entry>,
    /// The lines to blank for what is covered so far.
    pub(crate) blanked: Vec<(Range<usize>, String)>,
    /// A rough cost of the whole job, to start the longest first.
    pub(crate) weight: u32,
}

struct Builder<'b> {
    scanner: &'b Scanner,
    command: &'b ClangCommand,
    entries: Vec<Entry>,
    open: Vec<Arc<Path>>,
    /// The headers whose cost is counted.
    counted: FxHashSet<Item>,
    has_cuda_prelude: bool,
}

impl Head {
    /// `may_blank` allows unguarded headers, and `with_own` the project's headers at all.
    pub(crate) fn of(file: &Path, command: &ClangCommand, scanner: &Scanner, with_own: bool, may_blank: bool) -> Self {
        let has_cuda_prelude = command.forced.iter().any(|header| header.ends_with("/cuda.h"));
        let mut builder = Builder {
            scanner,
            command,
            entries: Vec::new(),
            open: Vec::new(),
            counted: FxHashSet::default(),
            has_cuda_prelude,
        };
        builder.add_leading(&file.into());
        let weight =
            builder.entries.iter().map(|entry| entry.cost).sum::<u32>() + builder.cost(Item::Own(file.into()), 0);
        let usable =
            |entry: &Entry| (with_own || !matches!(entry.item, Item::Own(_))) && (may_blank || entry.blank.is_none());
        Self { rest: builder.entries.into_iter().take_while(usable).collect(), blanked: Vec::new(), weight }
    }

    /// The items that a prefix could cover next, with their costs.
    pub(crate) fn next(&self) -> impl Iterator<Item = (&Item, u32)> {
        let run = self.rest.iter().take_while(|entry| matches!(entry.item, Item::Standard(_))).count();
        self.rest.iter().take(run.max(1)).map(|entry| (&entry.item, entry.cost))
    }

    pub(crate) fn items(&self) -> Vec<Item> {
        self.rest.iter().map(|entry| entry.item.clone()).collect()
    }

    /// Covers an item and returns its cost, if it can come next.
    pub(crate) fn take(&mut self, item: &Item) -> Option<u32> {
        let index = self.next().position(|(next, _)| next == item)?;
        let entry = self.rest.remove(index);
        self.blanked.extend(entry.blank);
        Some(entry.cost)
    }
}

impl Builder<'_> {
    /// Adds the leading headers of a file. Returns false if it stopped before the last of them.
    ///
    /// A header is looked through: what it starts with may be in a prefix even if it is not, provided that including
    /// those headers again does nothing.
    fn add_leading(&mut self, file: &Arc<Path>) -> bool {
        if self.open.contains(file) || self.open.len() == MAX_DEPTH {
            return false;
        }
        let scan = self.scanner.scan(file);
        let is_main = self.open.is_empty();
        self.open.push(file.clone());
        let complete = scan.includes[..scan.leading].iter().all(|include| {
            let Some(header) = self.scanner.resolve(include, file, self.command) else {
                return self.add_system(&include.name);
            };
            let item = Item::Own(header.clone());
            let guarded = self.scanner.scan(&header).guarded;
            if self.entries.iter().any(|entry| entry.item == item) || self.open.contains(&header) {
                return guarded && !self.open.contains(&header);
            }
            self.add_leading(&header);
            if guarded || is_main {
                let cost = self.cost(item.clone(), 0);
                self.entries.push(Entry { item, cost, blank: (!guarded).then(|| include.directive.clone()) });
            }
            guarded || is_main
        });
        self.open.pop();
        complete
    }

    fn add_system(&mut self, name: &str) -> bool {
        if self.has_cuda_prelude && IN_CUDA_PRELUDE.split(' ').any(|known| known == name) {
            return true;
        }
        let item = system_item(name);
        if matches!(item, Item::System(_))
            && !self
                .command
                .system_folders()
                .any(|folder| self.scanner.find_in(folder, name).is_some_and(|path| self.scanner.scan(&path).guarded))
        {
            return false;
        }
        if self.entries.iter().all(|entry| entry.item != item) {
            let cost = self.cost(item.clone(), 0);
            self.entries.push(Entry { item, cost, blank: None });
        }
        true
    }

    /// Rough milliseconds to parse a header and those below it that are not counted yet.
    fn cost(&mut self, item: Item, depth: usize) -> u32 {
        if depth == MAX_DEPTH || !self.counted.insert(item.clone()) {
            return 0;
        }
        match item {
            Item::Standard(name) | Item::System(name) => {
                let usual = if name.contains('.') || name.starts_with("cstd") { 5 } else { 50 };
                COSTS.iter().find(|(start, _)| name.starts_with(start)).map_or(usual, |(_, cost)| *cost)
            }
            Item::Own(path) => {
                let scan = self.scanner.scan(&path);
                let below = scan.includes.iter().map(|include| {
                    let item = self
                        .scanner
                        .resolve(include, &path, self.command)
                        .map_or_else(|| system_item(&include.name), Item::Own);
                    self.cost(item, depth + 1)
                });
                below.fold(1 + (scan.size / 1500) as u32, u32::saturating_add)
            }
        }
    }
}

fn system_item(name: &str) -> Item {
    let is_c = name.strip_suffix(".h").is_some_and(|stem| C_HEADERS.split(' ').any(|known| known == stem));
    let is_cxx = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let is_sdk = SDK_HEADERS.iter().any(|start| name.starts_with(start)) && !name.contains("interop");
    if is_c || is_cxx || is_sdk { Item::Standard(name.into()) } else { Item::System(name.into()) }
}
