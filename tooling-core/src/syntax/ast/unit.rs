//! A parsed translation unit. It copies the shape of the user's code out of libclang once, for all checks.

use super::assignments::Assignments;
use super::decl::DeclData;
use super::node::{Slot, Tree};
use super::{Decl, Kind, Node};
use crate::base::memo::Table;
use crate::base::tokens::tokens;
use crate::syntax::sys::{Cursor, File, PackedCursor, Place, Position, TranslationUnit, Walk};
use better_any::Tid;
use compile_db::{Arch, Job};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;
use typed_arena::Arena;

/// What checks may know of the job that a unit was parsed for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Target {
    pub(crate) arch: Option<String>,
    pub(crate) all_archs: Vec<String>,
    pub(crate) is_gpu: bool,
    pub(crate) is_hip: bool,
    pub(crate) is_nvcc: bool,
}

impl Target {
    pub(crate) fn of(job: &Job) -> Self {
        Self {
            arch: job.arch().map(|arch| arch.to_string()),
            all_archs: job.all_archs().iter().map(Arch::to_string).collect(),
            is_gpu: job.language().is_gpu(),
            is_hip: job.language() == compile_db::Language::Hip,
            is_nvcc: job.compiler() == compile_db::Compiler::Nvcc,
        }
    }
}

#[derive(Default)]
pub(crate) struct Arenas<'u> {
    trees: Arena<Tree<'u>>,
    decls: Arena<DeclData<'u>>,
    units: Arena<Unit<'u>>,
    pub(super) texts: Arena<Vec<u8>>,
}

/// One file as parsed for one job. Headers in a precompiled prefix form a unit of their own.
pub struct Unit<'u> {
    pub(crate) raw: &'u TranslationUnit,
    pub(crate) target: &'u Target,
    pub(crate) warp_size: u32,
    /// The major version of the SDK, or 0 if there is none.
    pub(crate) sdk_major: u32,
    /// Stream 0 is each host thread's own, and not the one that all blocking streams wait for.
    pub(crate) has_per_thread_stream: bool,
    /// clang was told that every function runs on both sides, and annotations say where it really does.
    pub(crate) hides_sides: Cell<bool>,
    /// Where the compile errors are.
    pub(crate) errors: RefCell<Vec<crate::base::location::Location>>,
    /// An error in a library's header may have made clang drop code of the user's without a word.
    /// If there is such an error, these are the names of what did not compile.
    pub(crate) invalid_names: RefCell<Option<rustc_hash::FxHashSet<String>>>,
    /// The folders of libraries, whose code is followed but not checked.
    pub(crate) libraries: RefCell<Vec<PathBuf>>,
    /// What the analyses remember. Its type is hidden, since they build on this module.
    pub(crate) attachment: &'u dyn Tid<'u>,
    /// The functions that the settings give a row, by name.
    pub(crate) declared: RefCell<Vec<(String, gpu_model::effects::Known)>>,
    pub(super) assignments: Table<Node<'u>, Rc<Assignments<'u>>>,
    /// The USRs of the user's functions whose body an analysis looked for in vain.
    pub(crate) missing_bodies: RefCell<BTreeSet<String>>,
    /// The constants that the `__launch_bounds__` of kernel templates name.
    pub(crate) named_constants: RefCell<FxHashMap<(Decl<'u>, String), Option<i64>>>,
    pub(super) paths: RefCell<FxHashMap<File<'u>, PathBuf>>,
    /// The files that this parse read outside the system's folders.
    pub(super) own_files: Vec<File<'u>>,
    pub(super) texts: RefCell<FxHashMap<File<'u>, &'u [u8]>>,
    pub(super) arenas: &'u Arenas<'u>,
    /// The project's files that the prefix holds, which libclang does not list.
    pub(crate) prefix_files: RefCell<Vec<PathBuf>>,
    pub(super) definitions: OnceCell<super::macros::Definitions>,
    roots: OnceCell<Vec<Node<'u>>>,
    decls: RefCell<FxHashMap<usize, Decl<'u>>>,
    nodes: RefCell<FxHashMap<usize, Node<'u>>>,
}

impl<'u> Unit<'u> {
    pub(crate) fn new(
        raw: &'u TranslationUnit,
        target: &'u Target,
        arguments: &'u [String],
        arenas: &'u Arenas<'u>,
        attachment: &'u dyn Tid<'u>,
    ) -> &'u Self {
        let named = arguments
            .windows(2)
            .filter(|pair| matches!(pair[0].as_str(), "-isystem" | "-resource-dir"))
            .map(|pair| pair[1].as_str());
        // clang spells the folders of gcc's library from its own, or from the root.
        let system_folders: Vec<_> = named.chain(["/usr/include", "/usr/lib", "/usr/bin", "/../lib"]).collect();
        let is_in_system_folder = |name: PathBuf| system_folders.iter().any(|folder| name.starts_with(folder));
        let defined = |name: &str| arguments.iter().find_map(|word| word.strip_prefix(name)?.parse().ok());
        arenas.units.alloc(Self {
            warp_size: defined("-D__GPU_TIDY_WARP_SIZE=").unwrap_or(32),
            sdk_major: defined("-D__GPU_TIDY_SDK_MAJOR=").unwrap_or(0),
            has_per_thread_stream: arguments
                .iter()
                .any(|word| word.starts_with("-D") && word.contains("API_PER_THREAD_DEFAULT_STREAM")),
            hides_sides: Cell::new(false),
            errors: RefCell::default(),
            invalid_names: RefCell::default(),
            libraries: RefCell::default(),
            raw,
            target,
            arenas,
            own_files: raw.files().into_iter().filter(|file| !is_in_system_folder(file.name())).collect(),
            texts: RefCell::default(),
            attachment,
            declared: RefCell::default(),
            assignments: Table::default(),
            missing_bodies: RefCell::default(),
            named_constants: RefCell::default(),
            paths: RefCell::default(),
            prefix_files: RefCell::default(),
            definitions: OnceCell::new(),
            roots: OnceCell::new(),
            decls: RefCell::default(),
            nodes: RefCell::default(),
        })
    }

    pub(crate) fn own_file_names(&self) -> impl Iterator<Item = PathBuf> {
        self.own_files.iter().map(|file| file.name())
    }

    /// Whether the language is CUDA or HIP.
    pub fn is_gpu(&self) -> bool {
        self.target.is_gpu
    }

    /// Whether the language is HIP.
    pub fn is_hip(&self) -> bool {
        self.target.is_hip
    }

    /// The architecture of a device job; `None` for a host job.
    pub fn arch(&self) -> Option<Arch> {
        self.target.arch.as_ref()?.parse().ok()
    }

    /// The architectures that the code runs on: that of a device job, or all that a host job's file is built for.
    pub fn archs(&self) -> Vec<Arch> {
        self.arch().map_or_else(
            || self.target.all_archs.iter().filter_map(|name| name.parse().ok()).collect(),
            |arch| vec![arch],
        )
    }

    pub(crate) fn is_main_file(&self, file: File<'u>) -> bool {
        file.name().as_os_str() == &*self.raw.cursor().spelling()
    }

    /// The top-level nodes outside system headers. Instantiated functions are among them.
    pub(crate) fn roots(&'u self) -> Vec<Node<'u>> {
        self.roots.get_or_init(|| self.copy_roots()).clone()
    }

    fn copy_roots(&'u self) -> Vec<Node<'u>> {
        let mut cursors = Vec::new();
        self.raw.cursor().walk(|cursor, _| {
            let position = cursor.position();
            if !position.is_in_system_header() && position.in_file().is_some() {
                cursors.push(cursor);
            }
            Walk::Over
        });
        cursors.into_iter().map(|cursor| self.copy_tree(cursor)).collect()
    }

    pub(super) fn decl(&'u self, cursor: Cursor<'u>) -> Decl<'u> {
        *self
            .decls
            .borrow_mut()
            .entry(cursor.id())
            .or_insert_with(|| Decl(self.arenas.decls.alloc(DeclData::new(self, cursor))))
    }

    /// The declaration whose name is at a position.
    pub(crate) fn decl_at(&'u self, position: Position<'u>) -> Option<Decl<'u>> {
        let cursor = self.raw.cursor_at(position).filter(|cursor| Kind::from_raw(cursor.kind()).is_declaration())?;
        // For a place in a template, libclang may give an instantiation that has lost its body.
        let mut found = None;
        self.decl(cursor).pattern().cursor().walk(|inner, _| {
            if inner.position().id() == position.id() && Kind::from_raw(inner.kind()).is_declaration() {
                found = Some(inner);
                return Walk::Stop;
            }
            Walk::Into
        });
        Some(self.decl(found.unwrap_or(cursor)))
    }

    /// What the name at a position declares or refers to.
    pub(crate) fn decl_named_at(&'u self, position: Position<'u>) -> Option<Decl<'u>> {
        let cursor = self.raw.cursor_at(position)?.referenced()?;
        Kind::from_raw(cursor.kind()).is_declaration().then(|| self.decl(cursor))
    }

    /// The node of a declaration, copied on demand if it lies in a prefix or a system header.
    pub(super) fn node_of(&'u self, cursor: Cursor<'u>) -> Node<'u> {
        let known = self.nodes.borrow().get(&cursor.id()).copied();
        known.unwrap_or_else(|| self.copy_tree(cursor))
    }

    fn copy_tree(&'u self, root: Cursor<'u>) -> Node<'u> {
        let slot = |cursor: Cursor<'u>, parent| Slot {
            cursor: PackedCursor::new(cursor),
            kind: Kind::from_raw(cursor.kind()),
            parent,
            end: 0,
            decl: Cell::new(None),
        };
        // An attribute or a reference has the id of the declaration that it belongs to.
        let holds = |slot: &Slot<'u>, cursor: Cursor<'u>| {
            let own = slot.cursor.unpacked(root);
            (own.id(), own.kind()) == (cursor.id(), cursor.kind())
        };
        let mut slots = vec![slot(root, 0)];
        let mut open = vec![0u32];
        let mut added_test = None;
        root.walk(|cursor, parent| {
            if added_test == Some(parent.id()) && Kind::from_raw(cursor.kind()).is_expression() {
                return Walk::Over;
            }
            let depth = open.iter().rposition(|&index| holds(&slots[index as usize], parent));
            let next = slots.len() as u32;
            for closed in open.drain(depth.map_or(open.len(), |depth| depth + 1)..) {
                slots[closed as usize].end = next;
            }
            let parent = open.last().copied().unwrap_or(0);
            // `extern "C" { #include <stdio.h> }` puts system code below a node of the user's.
            if matches!(slots[parent as usize].kind, Kind::Namespace | Kind::LinkageSpec)
                && cursor.position().is_in_system_header()
            {
                return Walk::Over;
            }
            // libclang shows an evaluated constant, as in `if constexpr (!a)`, as its expression with itself below.
            let above = &slots[parent as usize];
            if above.kind.is_expression() && holds(above, cursor) {
                return Walk::Into;
            }
            if above.kind == Kind::Case && self.is_added_test(cursor) {
                added_test = Some(cursor.id());
                return Walk::Into;
            }
            slots.push(slot(cursor, parent));
            open.push(next);
            Walk::Into
        });
        for index in open {
            slots[index as usize].end = slots.len() as u32;
        }
        let tree: &Tree<'u> = self.arenas.trees.alloc(Tree { unit: self, root, slots: slots.into() });
        let root = Node { tree, index: 0 };
        let mut nodes = self.nodes.borrow_mut();
        for node in root.descendants().filter(|node| node.kind().is_declaration()) {
            nodes.entry(node.cursor().id()).or_insert(node);
        }
        root
    }

    /// Whether a statement is an `if constexpr` that only libclang was shown, where the source has `return`.
    fn is_added_test(&self, statement: Cursor<'u>) -> bool {
        let is_return = |place: Place<'u>| {
            tokens(self.contents(place.file), place.offset as usize).next().is_some_and(|first| first.text == b"return")
        };
        Kind::from_raw(statement.kind()) == Kind::If && statement.position().expanded().is_some_and(is_return)
    }
}
