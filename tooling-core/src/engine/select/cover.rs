//! Code that only a device job sees, and the jobs that it takes to see it. All is read from the text.

use crate::base::memo::Memo;
use crate::base::outline::Outline;
use crate::base::sources::Sources;
use crate::base::tokens::words;
use crate::engine::run::Work;
use crate::engine::scan::{Arms, Line, Macro, Macros, Scanner};
use crate::engine::toolchain::{ClangCommand, Toolchain};
use crate::{KernelRecord, Location};
use compile_db::Job;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

const MAX_DEPTH: usize = 64;
/// The starts of the macros that a compiler defines for a device.
const DEVICE_MACROS: [&str; 5] = ["__CUDA_ARCH_", "__HIP_DEVICE_COMPILE__", "__gfx", "__GFX", "__AMDGCN"];

/// Whether only a device pass defines a macro.
pub fn is_device_macro(name: &str) -> bool {
    DEVICE_MACROS.iter().any(|start| name.starts_with(start)) && name != "__CUDA_ARCH_LIST__"
}

/// A function, a macro, or a statement outside functions.
struct Definition {
    /// What other code calls it, if anything.
    name: Option<String>,
    bytes: Range<usize>,
    is_kernel: bool,
}

#[derive(Default)]
struct Definitions {
    all: Vec<Definition>,
    /// For each name, the positions of the definitions that use it.
    users: FxHashMap<String, Vec<usize>>,
}

impl Definitions {
    fn of(text: &[u8]) -> Self {
        let (mut definitions, outline) = (Self::default(), Outline::of(text));
        let mut function: Option<Arc<str>> = None;
        for statement in &outline.0 {
            let tokens: Vec<_> = statement.tokens(text).filter_map(|token| std::str::from_utf8(token).ok()).collect();
            let is_continued = function.as_ref().is_some_and(|open| Arc::ptr_eq(open, &statement.owner));
            let name = match tokens[..] {
                ["#", "define", name, ..] if !is_continued => Some(name),
                ["#", word, ..] if word != "define" => continue,
                _ if !statement.owner.is_empty() => statement.owner.rsplit(':').next(),
                _ => tokens.windows(2).find(|pair| pair[1] == "=").map(|pair| pair[0]),
            };
            match definitions.all.last_mut() {
                Some(last) if is_continued => last.bytes.end = statement.bytes.end,
                _ => definitions.all.push(Definition {
                    name: name.map(str::to_owned),
                    bytes: statement.bytes.clone(),
                    is_kernel: tokens.contains(&"__global__") && !statement.owner.is_empty(),
                }),
            }
            function = Some(statement.owner.clone()).filter(|name| !name.is_empty());
            let position = definitions.all.len() - 1;
            for token in tokens.iter().filter(|token| token.starts_with(|c: char| c.is_alphabetic() || c == '_')) {
                match definitions.users.get_mut(*token) {
                    Some(users) if users.last() == Some(&position) => {}
                    Some(users) => users.push(position),
                    None => _ = definitions.users.insert((*token).to_owned(), vec![position]),
                }
            }
        }
        definitions
    }
}

/// A run of code, by its file, its first byte and its end.
type Region = (Arc<Path>, usize, usize);

/// What another job of a file would read that the selected one does not.
#[derive(Clone, Default, PartialEq, Eq)]
struct Unseen {
    regions: BTreeSet<Region>,
    /// The macros that it defines differently, with their bodies.
    macros: BTreeSet<(String, String)>,
}

/// Follows the preprocessor for the selected job and for another at once.
struct Comparer<'c> {
    scanner: &'c Scanner,
    command: &'c ClangCommand,
    /// To say which kernels use a library's unseen code, its names are too coarse. The analysis of each kernel does that.
    reads_libraries: bool,
    macros: [Macros; 2],
    files: FxHashSet<Arc<Path>>,
    unseen: Unseen,
    /// The code that the selected job reads and the other does not.
    dropped: BTreeSet<Region>,
}

impl Comparer<'_> {
    fn walk(&mut self, file: &Arc<Path>, depth: usize, is_all_unseen: bool) {
        if depth == MAX_DEPTH || !self.files.insert(file.clone()) {
            return;
        }
        let mut arms = [Arms::default(), Arms::default()];
        // For each open conditional, whether it asks about the device.
        let mut asks: Vec<bool> = Vec::new();
        for line in &self.scanner.scan(file).lines {
            let [selected, other] = arms.each_ref().map(Arms::are_read);
            let is_in_doubt = selected != Some(true) && asks.contains(&true);
            let is_unseen = is_all_unseen || selected == Some(false) || is_in_doubt;
            match line {
                Line::If(condition) | Line::Else(condition) => {
                    let is_first = matches!(line, Line::If(_));
                    let asked_before = !is_first && asks.pop() == Some(true);
                    let differs =
                        |word: &str| is_device_macro(word) || self.unseen.macros.iter().any(|(name, _)| name == word);
                    asks.push(asked_before || words(condition).any(differs));
                    for (arms, macros) in arms.iter_mut().zip(&mut self.macros) {
                        if is_first { arms.open(condition, macros) } else { arms.switch(condition, macros) }
                    }
                }
                Line::End => {
                    asks.pop();
                    arms.iter_mut().for_each(Arms::close);
                }
                Line::Define(name, body) => {
                    self.set(name, &Macro::Defined(body.clone()), [selected, other], is_all_unseen);
                    if is_unseen && other != Some(false) {
                        self.unseen.macros.insert((name.clone(), body.clone()));
                    }
                }
                Line::Undefine(name) => self.set(name, &Macro::Undefined, [selected, other], is_all_unseen),
                Line::Code(bytes) if other == Some(false) && selected == Some(true) => {
                    _ = self.dropped.insert((file.clone(), bytes.start, bytes.end))
                }
                _ if other == Some(false) => {}
                Line::Code(bytes) if is_unseen => {
                    _ = self.unseen.regions.insert((file.clone(), bytes.start, bytes.end))
                }
                Line::Include(include) => {
                    let resolve = if self.reads_libraries { Scanner::resolve_in_libraries } else { Scanner::resolve };
                    if let Some(header) = resolve(self.scanner, include, file, self.command) {
                        self.walk(&header, depth + 1, is_unseen);
                    }
                }
                _ => {}
            }
        }
    }

    fn set(&mut self, name: &str, state: &Macro, [selected, other]: [Option<bool>; 2], is_all_unseen: bool) {
        let selected = if is_all_unseen { Some(false) } else { selected };
        for (macros, is_read) in self.macros.iter_mut().zip([selected, other]) {
            macros.set_if(is_read, name, state.clone());
        }
    }
}

/// A kernel by its file, its first byte, its end and its name.
type UnseenKernel = (Arc<Path>, usize, usize, String);

/// What one more job would add.
#[derive(Clone)]
struct Gain {
    job: Job,
    unseen: Unseen,
    /// Whether the file's own code uses any of that.
    reaches_source: bool,
    /// Whether some code computes with the architecture's number, so that no job stands for another.
    reads_number: bool,
    /// The kernels that use any of it.
    kernels: Vec<UnseenKernel>,
    /// Whether any condition asks about the device.
    asks_about_device: bool,
}

pub(super) struct Cover<'c> {
    toolchain: &'c Toolchain,
    scanner: &'c Scanner,
    definitions: Memo<Arc<Path>, Arc<Definitions>>,
}

impl<'c> Cover<'c> {
    pub(super) fn new(toolchain: &'c Toolchain, scanner: &'c Scanner) -> Self {
        Self { toolchain, scanner, definitions: Memo::default() }
    }

    /// Adds the device jobs that reach unseen code, where the settings ask for that. Returns the kernels that then
    /// still have such code. A job is also added where `change` touches the code that it alone sees.
    pub(super) fn complete(&self, works: &mut Vec<Work>, change: Option<&super::change::Change>) -> Vec<KernelRecord> {
        let gains: Vec<_> = works.par_iter().map(|work| self.gains(work)).collect();
        let is_changed =
            |file: &Path, bytes| change.is_some_and(|change| change.touches_bytes(&self.scanner.real(file), bytes));
        for (work, gains) in works.iter_mut().zip(&gains) {
            work.covers |= gains.iter().any(|gain| {
                gain.unseen.regions.iter().any(|(file, start, end)| is_changed(file, *start..*end))
                    || gain.kernels.iter().any(|(file, start, end, _)| is_changed(file, *start..*end))
            });
        }
        let (mut kernels, mut seen, mut added) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for (work, gains) in works.iter().zip(&gains) {
            if !work.covers {
                kernels.extend(gains.iter().flat_map(|gain| &gain.kernels));
                continue;
            }
            for (position, gain) in gains.iter().enumerate().filter(|(_, gain)| gain.reaches_source) {
                if gain.reads_number || gains[..position].iter().all(|earlier| earlier.unseen != gain.unseen) {
                    seen.extend(&gain.unseen.regions);
                    added.push(work.with_job(gain.job.clone()));
                }
            }
        }
        // A header's code that no file uses is still checked, in one job.
        for (work, gains) in works.iter().zip(&gains).filter(|(work, _)| work.covers) {
            for gain in gains.iter().filter(|gain| !gain.reaches_source) {
                if gain.unseen.regions.iter().any(|region| !seen.contains(region)) {
                    seen.extend(&gain.unseen.regions);
                    added.push(work.with_job(gain.job.clone()));
                }
            }
        }
        works.append(&mut added);
        let mut sources = Sources::new(&self.scanner.overlay);
        let record = |(file, start, end, name): &UnseenKernel| {
            let file = self.scanner.real(file);
            let [first, last] = [start, end].map(|offset| sources.get(&file).line_and_column(*offset).0);
            KernelRecord {
                name: name.clone(),
                location: Location::new(&*file, first, 0),
                lines: Some((first, last)),
                unseen: Some(crate::report::kernels::UNSEEN_ON_DEVICE.to_owned()),
                ..KernelRecord::default()
            }
        };
        kernels.into_iter().map(record).collect()
    }

    /// One for each job that is not selected. Most files read the same on every GPU, and are followed only once.
    fn gains(&self, work: &Work) -> Vec<Gain> {
        let mut gains: Vec<Gain> = Vec::new();
        for job in &work.unselected {
            let is_alike = |last: &&Gain| !last.asks_about_device && last.job.flags().eq(job.flags());
            let alike = gains.last().filter(is_alike).map(|last| Gain { job: job.clone(), ..last.clone() });
            gains.push(alike.unwrap_or_else(|| self.gain(work, job)));
        }
        gains
    }

    fn gain(&self, work: &Work, job: &Job) -> Gain {
        let [selected, other] = [&work.job, job].map(|job| self.toolchain.command(job, &work.settings.ownership));
        let mut comparer = Comparer {
            scanner: self.scanner,
            command: &other,
            reads_libraries: work.covers,
            macros: [&selected, &other].map(Macros::of),
            files: FxHashSet::default(),
            unseen: Unseen::default(),
            dropped: BTreeSet::new(),
        };
        let source: Arc<Path> = work.source.as_path().into();
        other.forced_headers.iter().for_each(|header| comparer.walk(&header.as_path().into(), 0, false));
        comparer.walk(&source, 0, false);
        let asks_about_device = comparer.macros[1].first_tests.keys().any(|name| is_device_macro(name));
        let gain_of = |unseen: Unseen| {
            let mut gain = Gain {
                job: job.clone(),
                unseen,
                reaches_source: false,
                reads_number: false,
                kernels: Vec::new(),
                asks_about_device,
            };
            if !gain.unseen.regions.is_empty() || !gain.unseen.macros.is_empty() {
                self.spread(&mut gain, &source, comparer.files.clone());
            }
            gain
        };
        // A kernel is another one on the device if it only lacks some code there, such as a barrier.
        let (gain, regions) = (gain_of(comparer.unseen), comparer.dropped);
        let lacking = gain_of(Unseen { regions, macros: BTreeSet::new() });
        if lacking.kernels.iter().all(|kernel| gain.kernels.contains(kernel)) {
            return gain;
        }
        gain_of(Unseen { regions: &gain.unseen.regions | &lacking.unseen.regions, macros: gain.unseen.macros })
    }

    /// Follows unseen code to all that names it, directly or not.
    fn spread(&self, gain: &mut Gain, source: &Arc<Path>, files: FxHashSet<Arc<Path>>) {
        let read = |file: Arc<Path>| {
            let text = || self.scanner.overlay.read(&file).unwrap_or_default();
            (self.definitions.get(&file, || Arc::new(Definitions::of(&text()))), file)
        };
        let files: Vec<_> = Vec::from_iter(files).into_par_iter().map(read).collect();
        let users_of = |name: &str| -> Vec<(usize, usize)> {
            let in_file = |(file, (definitions, _)): (usize, &(Arc<Definitions>, _))| {
                definitions.users.get(name).into_iter().flatten().map(|user| (file, *user)).collect::<Vec<_>>()
            };
            files.iter().enumerate().flat_map(in_file).collect()
        };
        let mut open = users_of("__CUDA_ARCH__");
        gain.reads_number = !open.is_empty();
        open.extend(gain.unseen.macros.iter().flat_map(|(name, _)| users_of(name)));
        for (position, (definitions, file)) in files.iter().enumerate() {
            for (_, start, end) in gain.unseen.regions.iter().filter(|(region_file, ..)| region_file == file) {
                let first = definitions.all.partition_point(|definition| definition.bytes.end <= *start);
                let inside = definitions.all[first..].iter().take_while(|definition| definition.bytes.start < *end);
                open.extend((first..first + inside.count()).map(|definition| (position, definition)));
            }
        }
        // What names a kernel only launches it, and is the same on the device. So the other kernels are reached first.
        let (mut reached, mut names, mut launchers) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
        let mut is_past_kernels = false;
        loop {
            let Some((file, position)) = open.pop() else {
                if launchers.is_empty() {
                    return;
                }
                (open, is_past_kernels) = (std::mem::take(&mut launchers), true);
                continue;
            };
            let ((definitions, path), is_new) = (&files[file], reached.insert((file, position)));
            let definition = &definitions.all[position];
            gain.reaches_source |= path == source;
            if is_new && definition.is_kernel && !is_past_kernels {
                gain.kernels.push((
                    path.clone(),
                    definition.bytes.start,
                    definition.bytes.end,
                    definition.name.clone().unwrap_or_default(),
                ));
            }
            if let Some(name) = definition.name.as_ref().filter(|name| names.insert(*name)) {
                if definition.is_kernel { &mut launchers } else { &mut open }.extend(users_of(name));
            }
        }
    }
}
