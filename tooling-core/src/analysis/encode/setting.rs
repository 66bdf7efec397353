//! What the encoding knows of a program's leaves: its inputs, its launch and its memory.

use crate::analysis::program::{Expr, Influence, Influences, Linear, LoopId, Program, Term, interval_of};
use crate::ir::{BinaryOp, Sort};
use gpu_model::logic::Interval;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// No address is larger.
const MAX_ADDRESS: i128 = 1 << 62;

/// The values that a search holds fixed while it looks for others.
pub trait Pins {
    /// `None` for a term that the search may change.
    fn value(&mut self, term: Term) -> Option<i64>;
    /// Whether the search chooses the term's value outright.
    fn is_variable(&self, term: Term) -> bool;
    fn iteration(&self, id: LoopId) -> i64;
}

/// How a launch is made simpler, when a proof about it as it is has failed.
#[derive(Clone, Default)]
pub struct Simplification {
    /// A term of the host, and the one of its values that the proof is about.
    pub case: Option<(Term, i128)>,
    /// The host's terms that are taken for inputs, whatever they are computed from.
    pub forgotten: Vec<Term>,
}

#[derive(Default)]
pub struct Setting {
    /// The grid and the block, in a kernel.
    pub extents: Option<([Term; 3], [Term; 3])>,
    pub influences: Option<Rc<Influences>>,
    /// The first of a kernel's loops. Earlier ones are the host's, and all threads see one iteration of them.
    pub first_loop: usize,
    /// The roots of the buffers that the kernel reads and never writes.
    pub read_only: FxHashSet<Term>,
    /// The inputs that are assumed to have one value.
    pub fixed: FxHashMap<Term, i128>,
    /// The host's terms that it has tested to equal a constant or an earlier term, each with that one.
    pub equals: FxHashMap<Term, Term>,
    pub simplification: Simplification,
    /// The inputs that are taken for sizes, each with the least value that it is assumed to have.
    pub sizes: FxHashMap<Term, i128>,
}

impl Setting {
    pub(super) fn influence(&self, program: &Program<'_>, term: Term) -> Influence {
        match &self.influences {
            _ if !program.terms.varies(term) => Influence::default(),
            Some(influences) => influences.of(program, term) | Influence::BLOCK,
            None => Influence::DIVERGENT | Influence::BLOCK,
        }
    }

    pub(super) fn is_read_only(&self, root: Term) -> bool {
        self.read_only.contains(&root)
    }

    pub(super) fn least_size(&self, input: Term) -> Option<i128> {
        self.sizes.get(&input).copied()
    }

    pub(super) fn interval_of_input(&self, program: &Program<'_>, input: Term) -> Interval {
        match (program.terms.expr(input), program.terms.sort(input)) {
            _ if let Some(value) = self.fixed.get(&input) => Interval::point(*value),
            (Expr::Address(_), _) => Interval::new(1, MAX_ADDRESS),
            (_, Sort::Pointer) => Interval::new(0, MAX_ADDRESS),
            (Expr::Property(..), sort) => Interval::new(0, sort.greatest()),
            (_, sort) => interval_of(sort),
        }
    }

    /// The inputs below some terms that are used as only a size is: as a factor, in a division, as the bound of a
    /// loop or of an unsigned number, or as the start of an unsigned index.
    pub fn sizes_in(program: &Program<'_>, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let terms = &program.terms;
        let (mut sizes, mut dividends) = (Vec::new(), Vec::new());
        for term in program.below(roots, |term| terms.is_input(term)) {
            let Expr::Binary(op, a, b) = terms.expr(term) else { continue };
            match op {
                _ if !terms.sort(a).is_integer() => {}
                BinaryOp::Mul if terms.value(b).is_none() || !terms.sort(a).is_signed() => sizes.extend([a, b]),
                BinaryOp::Less if !terms.sort(a).is_signed() => sizes.push(b),
                BinaryOp::Add if terms.varies(term) && !terms.sort(a).is_signed() => {
                    let is_signed_input = |start: &Term| matches!(terms.expr(*start), Expr::Convert(inner) if terms.is_input(inner) && terms.sort(inner).is_signed());
                    sizes.extend([a, b].into_iter().filter(is_signed_input));
                }
                BinaryOp::Less if matches!(terms.expr(a), Expr::Carried(..)) => {
                    sizes.extend(Linear::of(program, b).factors())
                }
                BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shr if terms.varies(a) => sizes.push(b),
                BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shr => {
                    dividends.push(a);
                    sizes.push(b);
                }
                _ => {}
            }
        }
        // What only decides a choice, as the result of `strcmp` does, is no part of the dividend.
        let has_no_part = |term| terms.is_input(term) || terms.sort(term) == Sort::BOOL;
        sizes.extend(program.below(dividends, has_no_part).into_iter().filter(|term| terms.is_input(*term)));
        // The factors of a size are sizes too, and so are the arms of a choice.
        let is_made_of_sizes = |term| match terms.expr(term) {
            Expr::Convert(_) | Expr::Final(..) | Expr::Binary(BinaryOp::Mul, ..) | Expr::Select(..) => {
                !terms.varies(term)
            }
            _ => false,
        };
        let bare =
            program.below(sizes.into_iter().map(|size| terms.bare(size)), |term| !is_made_of_sizes(term)).into_iter();
        bare.filter(|size| terms.is_input(*size) && terms.sort(*size).bits() >= 16 && terms.sort(*size).is_integer())
            .collect()
    }
}
