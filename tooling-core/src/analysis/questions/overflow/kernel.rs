//! Which 32-bit values of a kernel grow with its grid, and what becomes of them.

use super::search::Search;
use super::{Fate, Overflow, Product, products_in};
use crate::analysis::encode::ThreadId;
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Expr, Influence, Linear, ObjectKind, PathId, Site, Term, Usage, Use};
use crate::analysis::prove::Prover;
use crate::analysis::verdict::{Answer, Fault, Reason};
use crate::syntax::ast::{Kind, Node, Operator};
use gpu_model::logic::Interval;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Whether a subscript only starts a row, as in `float *row = &v[y * width]`.
fn is_kept_as_pointer(subscript: Node<'_>) -> bool {
    let address = subscript.user().map(|(user, _)| user).filter(|user| user.operator() == Some(Operator::AddressOf));
    address.and_then(Node::user).is_some_and(|(user, _)| user.kind() == Kind::Variable)
}

impl<'p, 'u> KernelModel<'p, 'u> {
    /// The overflows with one of some fates.
    pub fn overflows(&self, fates: &[Fate]) -> Answer<'u, Overflow<'u>> {
        let mut prover = self.prover(if fates.contains(&Fate::Divided) { Fault::NarrowIndex } else { Fault::Overflow });
        self.prove_fits(&mut prover, fates);
        let found = if prover.has_open() { self.new_overflows(fates) } else { Vec::new() };
        self.conclude(prover, found)
    }

    /// The obligation that each value with one of some fates, and each product in it, fits its 32 bits.
    fn prove_fits(&self, prover: &mut Prover<'_, 'p, 'u>, fates: &[Fate]) {
        let (program, terms) = (self.program, &self.program.terms);
        let is_given = |term| {
            self.arguments
                .iter()
                .chain(&self.launch.grid)
                .chain(&self.launch.block)
                .any(|given| terms.bare(*given) == term)
        };
        let is_computed = |term| {
            let term = terms.bare(term);
            !terms.is_input(term) && !is_given(term) && !matches!(terms.expr(term), Expr::Outcome(_) | Expr::Lost(_))
        };
        let uses: Vec<_> = self
            .uses()
            .iter()
            .filter(|used| is_computed(used.term) && self.fate(used).is_some_and(|fate| fates.contains(&fate)))
            .collect();
        if uses.first().is_none_or(|first| self.gives_up_at(prover, first.site.node)) {
            return;
        }
        self.assume_host_fits(prover);
        for used in uses {
            let whole = Product { term: used.term, limit: terms.sort(used.term).greatest() };
            for instance in prover.encoder.instances(used.site, ThreadId::FIRST) {
                // The search for a witness does not start from the solver's solution, so one open obligation is enough.
                if prover.has_open() || self.gives_up_at(prover, used.site.node) {
                    return;
                }
                let mut wraps = Vec::new();
                for Product { term, limit } in products_in(program, used.term).into_iter().chain([whole]) {
                    let value = prover.encoder.ideal(term, instance.view);
                    let logic = &mut prover.encoder.logic;
                    let excess = logic.shift(value, -limit);
                    // A negative number is no overflow, even where it is taken as unsigned.
                    let least = i32::MIN.into();
                    let fits = if logic.is_never_positive(excess, instance.reached) {
                        Interval::at_least(least)
                    } else {
                        Interval::new(least, limit)
                    };
                    let fits = logic.is_within(value, fits);
                    wraps.push(logic.not(fits));
                }
                let wraps = prover.encoder.logic.any(wraps);
                let violation = prover.encoder.logic.all([wraps, instance.reached]);
                prover.rule_out(violation, &[instance.view], Reason::Unconfirmed, used.site.node);
            }
        }
    }

    /// A kernel's instantiations mostly have the same products that may wrap. Once those have been reported, there are no new ones.
    fn new_overflows(&self, fates: &[Fate]) -> Vec<Overflow<'u>> {
        let mut ranges = self.ranges(PathId::ALWAYS);
        let products = self.uses().iter().filter(|used| {
            let limit = self.program.terms.sort(used.term).greatest();
            used.usage == Usage::Product
                && self.influence(used.term).has(Influence::BLOCK)
                && self.scales_with_grid(used.term) == Some(true)
                && ranges.unwrapped(used.term).is_none_or(|range| range.greatest > limit)
        });
        let places: BTreeSet<_> = products.map(|used| used.site.node.position().id()).collect();
        self.search_unless_settled((places, fates), || self.search_overflows(fates))
    }

    fn search_overflows(&self, fates: &[Fate]) -> Vec<Overflow<'u>> {
        let mut sites: FxHashMap<Term, Vec<Site<'u>>> = FxHashMap::default();
        // A library guards its own products, as PyTorch does when it refuses a 32-bit accessor of a large tensor.
        let is_users = |site: Site<'u>| {
            let function = self.program.frame(site.frame).function;
            !function.is_library() && !function.is_system()
        };
        self.uses()
            .iter()
            .filter(|used| used.usage == Usage::Product && is_users(used.site))
            .for_each(|used| sites.entry(used.term).or_default().push(used.site));
        let mut search = Search::new(self);
        let mut found: Vec<Overflow<'u>> = Vec::new();
        for used in self.uses() {
            let Some(fate) = self.fate(used).filter(|fate| {
                fates.contains(fate) && self.influence(used.term).has(Influence::BLOCK | Influence::INPUT)
            }) else {
                continue;
            };
            let products = products_in(self.program, used.term);
            // Each use is laid to the product in its own expression, or else to the last one before it.
            let site_of = |product: Term| {
                let earlier = sites.get(&product)?;
                earlier.iter().find(|site| used.site.node.contains(site.node)).or(earlier.first()).copied()
            };
            let overflow =
                products.iter().find_map(|product| search.product(*product, site_of(product.term)?, used, fate));
            let overflow = match overflow {
                None if fate == Fate::Widened => search.counter(used),
                found => found,
            };
            let Some(mut overflow) = overflow else { continue };
            if used.site.node.contains(overflow.site.node) && overflow.fate != Fate::Counter {
                let mut ranges = self.ranges(used.site.path);
                let may_wrap = |product: &&Product| {
                    ranges.unwrapped(product.term).is_none_or(|range| range.greatest > product.limit)
                };
                let nodes =
                    products.iter().filter(may_wrap).filter_map(|product| site_of(product.term)).map(|site| site.node);
                overflow.to_widen = nodes.filter(|node| used.site.node.contains(*node)).collect();
            }
            match found.iter_mut().find(|known| known.site.node == overflow.site.node) {
                Some(known) if overflow.fate < known.fate => *known = overflow,
                Some(_) => {}
                None => found.push(overflow),
            }
        }
        found
    }

    fn fate(&self, used: &Use<'u>) -> Option<Fate> {
        let sort = self.program.terms.sort(used.term);
        match used.usage {
            _ if !sort.is_integer() || sort.bits() != 32 => None,
            Usage::Widened if !self.is_narrowed_again(used) => Some(Fate::Widened),
            Usage::Offset { address, is_subscript, .. } if self.is_global(address) => {
                Some(match is_subscript && !is_kept_as_pointer(used.site.node) {
                    true if self.is_of_tensor(address) => Fate::TensorSubscript,
                    true => Fate::Subscript,
                    false => Fate::PointerOffset,
                })
            }
            Usage::Dividend => Some(Fate::Divided),
            _ => None,
        }
    }

    fn is_of_tensor(&self, address: Term) -> bool {
        let object = self.program.object_of(address);
        object.is_some_and(|object| matches!(self.program.object(object).kind, ObjectKind::TensorData { .. }))
    }

    fn is_global(&self, address: Term) -> bool {
        self.program.object_of(address).is_none_or(|object| {
            let kind = self.program.object(object).kind;
            !kind.is_shared() && !matches!(kind, ObjectKind::Local(_) | ObjectKind::LocalArray(_))
        })
    }

    /// Whether a sum is wide only because one of its terms is, and ends in 32 bits all the same.
    fn is_narrowed_again(&self, widened: &Use<'u>) -> bool {
        let later = self.uses().iter().skip_while(|used| !std::ptr::eq(*used, widened)).take(8);
        later.into_iter().any(|used| used.usage == Usage::Narrowed && used.site.node.contains(widened.site.node))
    }

    /// Whether a product grows with the grid, and if so whether it does so by a stride that only the run knows.
    pub(super) fn scales_with_grid(&self, product: Term) -> Option<bool> {
        let (program, terms) = (self.program, &self.program.terms);
        let Expr::Binary(_, a, b) = terms.expr(product) else { return None };
        let is_among = |factor: Term, extents: [Term; 3]| {
            terms.value(factor).is_none() && extents.iter().any(|extent| terms.bare(*extent) == terms.bare(factor))
        };
        let is_index = |factor: Term| {
            is_among(factor, self.launch.grid)
                || Linear::of(program, factor).factors().any(|part| self.influence(part).has(Influence::BLOCK))
        };
        let is_stride = |factor: Term| {
            let is_run_time = |part: Term| {
                !is_among(part, self.launch.block)
                    && !is_among(part, self.launch.grid)
                    && self.influence(part).has(Influence::INPUT | Influence::DATA)
            };
            !is_among(factor, self.launch.block)
                && !is_among(factor, self.launch.grid)
                && Linear::of(program, factor).factors().any(is_run_time)
        };
        let has_stride =
            [(a, b), (b, a)].into_iter().filter(|(index, _)| is_index(*index)).map(|(_, other)| is_stride(other));
        has_stride.max()
    }
}
