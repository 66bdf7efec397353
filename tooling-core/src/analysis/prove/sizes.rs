//! The sizes that a kernel needs of the buffers whose sizes are not known.
//!
//! Each offset is bounded in terms of the kernel's arguments and its launch. Those bounds are sufficient, and are shown as
//! the assumptions of the proof. `if (x < w && y < h) out[y * w + x] = 0` needs `out` to hold `h * w` elements, and
//! `in[i - 1]` for `i >= 0` needs one element before `in`. An offset with no such bound is an open obligation.

use super::Prover;
use super::names::Names;
use super::reach::{MAX_ALTERNATIVES, Reach};
use crate::analysis::encode::{Instance, Target, View};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Expr, Influence, ObjectKind, Site, Term};
use crate::analysis::verdict::{Assumption, Reason};
use crate::ir::BinaryOp;
use gpu_model::logic::{Definition, Formula, Int, Logic, Patience};

/// A need this large comes from an index that wraps around. No caller meets it, so to assume it would prove anything.
const BYTES_OF_WRAPPED_INDEX: i128 = 1 << 31;

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Before,
    After,
}

/// A number of bytes that a buffer must have on one side of its pointer.
struct Need {
    root: Term,
    end: End,
    bytes: Int,
}

/// One instance of an access, to one buffer.
pub(super) struct Touched {
    pub(super) address: Term,
    pub(super) view: View,
    pub(super) target: Target,
    pub(super) bytes: Int,
    pub(super) given: Formula,
}

#[derive(Default)]
pub(super) struct NeededSizes {
    needs: Vec<Need>,
    names: Names,
}

impl NeededSizes {
    pub(super) fn add<'p, 'u>(
        &mut self,
        prover: &mut Prover<'_, 'p, 'u>,
        kernel: &KernelModel<'p, 'u>,
        site: Site<'u>,
        Touched { address, view, target, bytes, given }: Touched,
    ) {
        let argument = Self::moved_argument(prover, kernel, address);
        self.names.learn(prover, kernel);
        self.names.learn_scalings(&prover.encoder.logic, kernel, target.offset);
        let is_unnamed = |moved: &Target| self.names.text_of(&prover.encoder.logic, moved.offset).is_none();
        // Where the host's own offset has no name, as in a loop over slices, the slice is the buffer.
        let target = match argument.filter(is_unnamed) {
            Some(moved) => Target {
                root: moved.root,
                offset: prover.encoder.logic.subtract(target.offset, moved.offset),
                ..target
            },
            None => target,
        };
        let logic = &mut prover.encoder.logic;
        for (end, reach) in
            [(End::After, logic.add(target.offset, bytes)), (End::Before, logic.scale(target.offset, -1))]
        {
            let logic = &mut prover.encoder.logic;
            if logic.is_never_positive(reach, given) {
                continue;
            }
            let is_needed = logic.less(Int::ZERO, reach);
            let is_needed = logic.all([is_needed, given]);
            if end == End::Before && !prover.has_open() && prover.is_impossible(is_needed) {
                continue;
            }
            let reach = if prover.has_open() { reach } else { without_wrapping(prover, reach, given) };
            let is_named = &|logic: &Logic, atom| self.names.text_of_atom(logic, atom).is_some();
            let (encoder, sign) = (&mut prover.encoder, if end == End::After { 1 } else { -1 });
            let recombined = Some(encoder.logic.recombined(reach)).filter(|simpler| *simpler != reach);
            let of_whole = std::iter::once(reach)
                .chain(recombined)
                .find_map(|reach| encoder.logic.upper_bounds(reach, given, is_named, Patience::Full));
            let bounds = match of_whole {
                Some(few) if few.len() <= MAX_ALTERNATIVES => Some(few),
                many => Reach { encoder, view, given, is_named }.of_address(address, sign, reach).or(many),
            };
            let is_attainable = |bytes: &Int| {
                let polynomial = prover.encoder.logic.polynomial(*bytes);
                polynomial.terms().iter().all(|(_, factor)| *factor < BYTES_OF_WRAPPED_INDEX)
            };
            match bounds.filter(|bounds| bounds.iter().all(is_attainable)) {
                Some(bounds) => {
                    bounds.into_iter().for_each(|bytes| self.keep(&mut prover.encoder.logic, target.root, end, bytes))
                }
                None if kernel.control(site).has(Influence::DATA) || prover.encoder.has_loaded(reach) => {
                    prover.leave_open(Reason::DependsOnData, site.node)
                }
                None => prover.leave_open(Reason::UnknownSize, site.node),
            }
        }
    }

    /// The argument that an address starts from, with that argument's offset within its own buffer.
    fn moved_argument(
        prover: &mut Prover<'_, '_, '_>,
        kernel: &KernelModel<'_, '_>,
        mut address: Term,
    ) -> Option<Target> {
        while !kernel.arguments.contains(&address) {
            let Expr::Binary(BinaryOp::Offset, base, _) = kernel.program.terms.expr(address) else { return None };
            address = base;
        }
        let [target] = prover.encoder.targets(address, View::FIRST)?[..] else { return None };
        Some(Target { root: address, ..target })
    }

    /// Keeps a need unless another implies it.
    fn keep(&mut self, logic: &mut Logic, root: Term, end: End, bytes: Int) {
        let is_same_end = |need: &Need| (need.root, need.end) == (root, end);
        let is_implied =
            self.needs.iter().any(|need| is_same_end(need) && logic.at_most(bytes, need.bytes) == Formula::TRUE);
        if !is_implied && logic.interval(bytes).greatest > 0 {
            self.needs.retain(|need| !is_same_end(need) || logic.at_most(need.bytes, bytes) != Formula::TRUE);
            self.needs.push(Need { root, end, bytes });
        }
    }

    /// Makes each need an assumption of the proof.
    pub(super) fn assume<'p, 'u>(self, prover: &mut Prover<'_, 'p, 'u>, kernel: &KernelModel<'p, 'u>) {
        for Need { root, end, bytes } in &self.needs {
            let logic = &mut prover.encoder.logic;
            let (buffer, element) = describe_buffer(kernel, *root);
            let in_elements = element.filter(|size| *size > 1).and_then(|size| {
                let (count, rest) = logic.polynomial(*bytes).split(&[], size.into());
                rest.terms().is_empty().then(|| logic.integer(count))
            });
            let (count, unit) = in_elements.map_or((*bytes, "byte"), |count| (count, "element"));
            let plural = if count == Int::ONE { "" } else { "s" };
            let Some(count) = self.names.text_of(logic, count) else {
                prover.leave_open(Reason::UnknownSize, kernel.kernel.node());
                continue;
            };
            let amount = format!("{count} {unit}{plural}");
            prover.assume(match end {
                End::After => Assumption::Holds { buffer, amount },
                End::Before => Assumption::HoldsBefore { buffer, amount },
            });
        }
    }
}

/// An offset without the cases in which an unsigned index such as `i - 1` wraps around, if a guard rules those out.
fn without_wrapping(prover: &mut Prover<'_, '_, '_>, mut offset: Int, given: Formula) -> Int {
    for atom in prover.encoder.logic.polynomial(offset).atoms() {
        let logic = &mut prover.encoder.logic;
        let Definition::Choice(is_plain, plain, wrapped) = *logic.definition(atom) else { continue };
        let period = logic.subtract(wrapped, plain);
        if logic.value(period) == Some(1 << 32) {
            let wraps = logic.not(is_plain);
            let wraps = logic.all([wraps, given]);
            if prover.is_impossible(wraps) {
                offset = prover.encoder.logic.substitute(offset, atom, plain).unwrap_or(offset);
            }
        }
    }
    offset
}

/// Whether a guard such as `i <= n` lets an index reach `n`. To assume room for that would hide the commonest slip of all.
pub(super) fn admits_one_more<'p, 'u>(
    prover: &mut Prover<'_, 'p, 'u>,
    kernel: &KernelModel<'p, 'u>,
    site: Site<'u>,
    address: Term,
    instance: Instance,
) -> bool {
    kernel.inclusive_guards(site, address).into_iter().any(|guard| {
        let [index, limit] = [guard.index, guard.limit].map(|term| prover.encoder.value(term, instance.view));
        let [is_first, is_last] = [Int::ZERO, limit].map(|item| {
            let is_item = prover.encoder.logic.equal(index, item);
            prover.encoder.logic.all([is_item, instance.reached])
        });
        !prover.is_impossible(is_first) && !prover.is_impossible(is_last)
    })
}

/// What a reader calls a buffer, and the size of its elements if its declaration gives one.
fn describe_buffer(kernel: &KernelModel<'_, '_>, root: Term) -> (String, Option<u64>) {
    let program = kernel.program;
    let kind = program.object_at(root).map(|object| program.object(object).kind);
    let parameter = kernel.parameters().zip(kernel.arguments).find(|(_, argument)| **argument == root);
    match (parameter.map(|(parameter, _)| parameter).or_else(|| kind?.variable()), kind) {
        (_, Some(ObjectKind::DynamicShared(_))) => ("the dynamic shared memory".to_owned(), None),
        (Some(variable), _) => {
            let element = variable.ty().pointee().or_else(|| variable.ty().element());
            (format!("'{}'", variable.name()), element.and_then(|element| element.size()))
        }
        _ => (format!("'{}'", kernel.name_of(root).unwrap_or_else(|| program.show(root))), None),
    }
}
