//! Several units as one program: a declaration in one stands for the definition in another.
//!
//! The units share one [`Results`](super::Results), so a model inlines a linked body as it does one of its own unit. After
//! `float *make(int n);` is linked to its definition, `k<<<1, 32>>>(make(16))` gives `k` a buffer of 16 floats.

use super::explore::{functions, key_of};
use super::symbols::Symbol;
use crate::base::memo::Table;
use crate::syntax::ast::{Decl, Kind, Node, Unit};
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};

#[derive(Default)]
pub(super) struct Links<'u> {
    /// By the ids of their symbols. There are none unless units are linked.
    definitions: OnceCell<FxHashMap<String, Decl<'u>>>,
    /// The first declaration that was seen of each external variable.
    variables: RefCell<FxHashMap<String, Decl<'u>>>,
    resolved: Table<Decl<'u>, Decl<'u>>,
    gpu_unit: OnceCell<&'u Unit<'u>>,
}

/// Links some units, and returns the functions of the first that have the keys `starts`. Each of `symbols` is an id, and
/// the position of the unit that defines it. Also says whether all were found, which those in a prefix are not.
pub(crate) fn link<'u>(
    units: &[&'u Unit<'u>],
    symbols: &[(String, usize)],
    starts: &[String],
) -> (Vec<Decl<'u>>, bool) {
    let (links, mut definitions) = (&units[0].analyses().links, FxHashMap::default());
    for (position, unit) in units.iter().enumerate() {
        for function in functions(&unit.roots()).into_iter().filter(|function| function.is_external()) {
            let wanted = (Symbol::of(function).id, position);
            if symbols.contains(&wanted) {
                definitions.insert(wanted.0, function);
            }
        }
    }
    // A constant's definition stands for it, since only that has its value.
    let declared = units.iter().flat_map(|unit| unit.roots()).flat_map(|root| {
        root.descendants_where(|node| matches!(node.kind(), Kind::Namespace | Kind::LinkageSpec))
            .take_while(move |node| matches!(root.kind(), Kind::Namespace | Kind::LinkageSpec) || *node == root)
    });
    let variables = declared.filter(|node| node.kind() == Kind::Variable).filter_map(Node::decl);
    let constants = variables.filter(|it| it.is_external() && it.ty().is_const() && it.initializer().is_some());
    links.variables.borrow_mut().extend(constants.map(|constant| (constant.usr(), constant)));
    let has_all_symbols = definitions.len() == symbols.len();
    links.definitions.get_or_init(|| definitions);
    let gpu_unit = units.iter().find(|unit| unit.arch().is_some()).or_else(|| units.iter().find(|unit| unit.is_gpu()));
    links.gpu_unit.get_or_init(|| gpu_unit.unwrap_or(&units[0]));
    let mut found = functions(&units[0].roots());
    found.retain(|function| starts.contains(&key_of(*function)));
    let has_all_starts = starts.iter().all(|start| found.iter().any(|function| key_of(*function) == *start));
    (found, has_all_symbols && has_all_starts)
}

impl<'u> Unit<'u> {
    /// The unit whose GPU a program runs on. A plain C++ unit knows of none.
    pub(super) fn gpu_unit(&self) -> &Self {
        self.analyses().links.gpu_unit.get().copied().unwrap_or(self)
    }

    /// Whether a function is one that calls in other units were linked to.
    pub(super) fn is_link_target(&self, function: Decl<'u>) -> bool {
        let definitions = self.analyses().links.definitions.get();
        definitions.is_some_and(|all| all.values().any(|target| target.canonical() == function.canonical()))
    }
}

impl Decl<'_> {
    /// The one declaration that stands for a function or a global variable in all linked units.
    pub(super) fn linked(self) -> Self {
        let links = &self.unit().analyses().links;
        let Some(definitions) = links.definitions.get() else { return self };
        links.resolved.get(self, || match self.kind() {
            _ if !self.is_external() || self.is_system() => self,
            Kind::Variable => *links.variables.borrow_mut().entry(self.usr()).or_insert(self),
            _ if self.definition().is_some() => self,
            _ => definitions.get(&Symbol::of(self).id).copied().unwrap_or(self),
        })
    }
}
