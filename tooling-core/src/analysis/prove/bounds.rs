//! The obligation that each access lies within its buffer.
//!
//! For a buffer of known size that is `0 <= offset and offset + bytes <= size` under the access's path condition. A
//! buffer of unknown size is never in bounds by default: the size that it needs becomes an assumption of the proof.
//! A pointer that escapes, or that is not derived from a known buffer, leaves the obligation open.

use super::Prover;
use super::sizes::{NeededSizes, Touched, admits_one_more};
use crate::analysis::encode::{Instance, ThreadId, View};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Action, Site, Term, Usage};
use crate::analysis::verdict::Reason;
use gpu_model::logic::{Formula, Int};
use rustc_hash::FxHashSet;

/// This many of the newest premises, such as an assumed stride, and of those about an offset are tried without the solver too.
const MAX_PREMISES_TRIED: usize = 4;

/// What an access or an indexed variable must stay within.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Extent {
    address: Term,
    bytes: Term,
    /// The index into a field that is an array, and that array's length.
    field: Option<(Term, u64)>,
}

impl<'p, 'u> KernelModel<'p, 'u> {
    pub(in crate::analysis) fn prove_bounds(&self, prover: &mut Prover<'_, 'p, 'u>) {
        let mut extents = Vec::new();
        for (id, event) in self.events() {
            match event.action {
                Action::Access(access) => {
                    let extent = Extent { address: access.address, bytes: access.bytes, field: access.field };
                    extents.push((event.site, extent, Some(id)));
                }
                Action::Escape { .. } => prover.leave_open(Reason::Escapes, event.site.node),
                _ => {}
            }
        }
        for used in self.uses() {
            if let Usage::Element { bytes, field } = used.usage {
                extents.push((used.site, Extent { address: used.term, bytes, field }, None));
            }
        }
        let (mut seen, mut needed) = (FxHashSet::default(), NeededSizes::default());
        for (site, extent, id) in extents {
            if !seen.insert((extent, site.path, site.within)) {
                continue;
            }
            if self.gives_up_at(prover, site.node) {
                return;
            }
            let open_before = prover.suspects.len();
            for instance in prover.encoder.instances(site, ThreadId::FIRST) {
                let violation = self.overrun(prover, &mut needed, site, extent, instance);
                prover.rule_out(violation, &[instance.view], self.blame(id.as_slice()), site.node);
                if prover.suspects.len() > open_before {
                    break;
                }
            }
        }
        needed.assume(prover, self);
    }

    /// That one instance of an access passes an end of its field or of a buffer of known size.
    fn overrun(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        needed: &mut NeededSizes,
        site: Site<'u>,
        extent: Extent,
        Instance { view, reached }: Instance,
    ) -> Formula {
        let program = self.program;
        let mut violations = Vec::new();
        if let Some((index, length)) = extent.field {
            let (index, length) = (prover.encoder.value(index, view), prover.encoder.logic.constant(length.into()));
            violations.push(prover.leaves(index, Int::ONE, length, reached));
        }
        let Some(targets) = prover.encoder.targets(extent.address, view) else {
            prover.leave_open(Reason::UnknownPointer, site.node);
            return prover.encoder.logic.any(violations);
        };
        let bytes = prover.encoder.value(extent.bytes, view);
        for target in targets {
            let given = prover.encoder.logic.all([reached, target.when]);
            match program.object_at(target.root).and_then(|object| program.object(object).bytes) {
                _ if program.terms.value(target.root) == Some(0) => violations.push(given),
                Some(size) => {
                    let size = prover.encoder.value(size, View::FIRST);
                    violations.push(prover.leaves(target.offset, bytes, size, given));
                }
                None if let Some((start, size)) = program
                    .stated_size(target.root, self.host_path())
                    .or_else(|| program.stated_size(target.root, site.path))
                    && !program.terms.varies(size)
                    && start == target.root =>
                {
                    let size = prover.encoder.value(size, View::FIRST);
                    violations.push(prover.leaves(target.offset, bytes, size, given));
                }
                None if admits_one_more(prover, self, site, extent.address, Instance { view, reached }) => {
                    prover.leave_open(Reason::OneMore, site.node)
                }
                None => needed.add(prover, self, site, Touched { address: extent.address, view, target, bytes, given }),
            }
        }
        prover.encoder.logic.any(violations)
    }
}

impl Prover<'_, '_, '_> {
    /// That `[start, start + length)` is not within `[0, size)` while `given` holds.
    pub(in crate::analysis) fn leaves(&mut self, start: Int, length: Int, size: Int, given: Formula) -> Formula {
        let logic = &mut self.encoder.logic;
        let atoms = logic.polynomial(start);
        let about_start = self.premises.iter().filter(|premise| logic.compares_any(**premise, atoms.atoms()));
        let newest = self.premises.iter().rev().take(MAX_PREMISES_TRIED);
        let premises: Vec<_> = newest.chain(about_start.take(MAX_PREMISES_TRIED)).copied().collect();
        let known = logic.all(std::iter::once(given).chain(premises));
        let end = logic.add(start, length);
        let excesses = [logic.scale(start, -1), logic.subtract(end, size)];
        let possible = excesses.map(|excess| {
            let recombined = Some(logic.recombined(excess)).filter(|simpler| *simpler != excess);
            let mut forms = recombined.into_iter().chain([excess]);
            if forms.any(|form| logic.is_never_positive(form, given) || logic.is_never_positive(form, known)) {
                Formula::FALSE
            } else {
                logic.less(Int::ZERO, excess)
            }
        });
        let (is_outside, is_not_empty) = (logic.any(possible), logic.less(Int::ZERO, length));
        logic.all([is_outside, is_not_empty, given])
    }
}
