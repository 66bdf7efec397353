//! Can an offset pass the size of its buffer?
//!
//! The prover comes first. If an obligation stays open, the overruns that runs observe are reported. One has low confidence
//! if it goes away for the inputs that a caller would choose to fit: `tile[k]` with a parameter `k` is such a case, and
//! `tile[threadIdx.x + 1]` is not.

use super::{buffer_name, integer_inputs};
use crate::analysis::host::HostModel;
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Access, Expr, ObjectId, ObjectKind, Site, Term};
use crate::analysis::prove::Prover;
use crate::analysis::search::{Evaluation, Goal, Taint};
use crate::analysis::simulate::{Origin, Overrun, Run, Thread, simulate};
use crate::analysis::verdict::{Answer, Fault};
use crate::analysis::witness::{Witness, witnessed};
use crate::base::confidence::Confidence;
use crate::ir::BinaryOp;
use crate::syntax::ast::{Decl, Node};
use gpu_model::effects::Effect;
use gpu_model::logic::Interval;

/// What the runtime pads the rows of a pitched allocation to, on today's GPUs.
const USUAL_ROW_ALIGNMENT: u64 = 512;
/// An address that is further from its buffer than this comes from another pointer, such as a null one.
const MAX_LIKELY_DISTANCE: u64 = 1 << 44;
/// An index that the source itself keeps within this many times its array's size does not follow an input.
const FIXED_EXCESS: i128 = 1024;
/// An input that only the size depends on is made this many times larger, to see whether the overrun needs it small.
const GROWTH: i64 = 64;
/// More items than one block has threads.
const ROOMY_SIZE: i64 = 2048;
const MAX_LIKELY_THREADS: i64 = 1 << 28;

/// What an access passes the end of.
#[derive(Clone, Copy)]
pub enum Limit<'u> {
    Object(ObjectKind<'u>),
    /// An array that is a field.
    Field,
    /// The number of items that a later guard admits.
    Guard,
    /// A number of items that is rounded up somewhere, and that a guard lets the index equal.
    Count,
    /// The number of items that the grid was rounded up from, along an axis.
    Items {
        axis: usize,
    },
}

pub struct StrayAccess<'u> {
    pub site: Site<'u>,
    pub thread: Thread,
    pub is_write: bool,
    pub name: String,
    /// Both in elements of the size that is accessed.
    pub index: i64,
    pub length: i64,
    pub limit: Limit<'u>,
    /// The one parameter of the kernel that is that length, if there is one.
    pub count: Option<Decl<'u>>,
    pub witness: Witness<'u>,
}

/// A copy or a fill that is longer than its buffer.
pub struct CopyOverrun<'u> {
    pub site: Site<'u>,
    pub pointer: Node<'u>,
    pub is_write: bool,
    pub bytes: i64,
    /// The bytes from the pointer to the buffer's end.
    pub room: i64,
    pub object: ObjectKind<'u>,
    pub witness: Witness<'u>,
}

witnessed!(StrayAccess, site.node);

impl<'u> KernelModel<'_, 'u> {
    pub fn out_of_bounds(&self) -> Answer<'u, StrayAccess<'u>> {
        let mut prover = self.prove_by_cases(Fault::OutOfBounds, Self::prove_bounds);
        let mut found = self.unguarded_tails();
        self.add_evident_overruns(&mut found);
        if prover.has_open() {
            self.add_items_past_count(&mut prover, &mut found);
        }
        self.answer(prover, found, |run, found| {
            for overrun in &run.overruns {
                let node = self.program.event(overrun.event).site.node;
                let is_settled =
                    |known: &StrayAccess<'u>| known.site.node == node && known.witness.confidence > Confidence::Low;
                if !found.iter().any(is_settled) {
                    found.extend(self.judge(run, overrun));
                }
            }
        })
    }

    fn judge(&self, run: &Run, overrun: &Overrun) -> Option<StrayAccess<'u>> {
        let (site, access) = (self.program.event(overrun.event).site, self.access(overrun.event)?);
        let kind = self.program.object(overrun.object).kind;
        // A launch that gives no dynamic shared memory at all is a fault of another kind.
        let is_arbitrary = overrun.address_taint.has(Taint::LOADED | Taint::UNDEFINED)
            || overrun.condition_taint.has(Taint::UNDEFINED);
        if is_arbitrary || overrun.size == 0 && kind.is_shared() {
            return None;
        }
        // The solver also finds empty buffers, and sizes so large that the host's count of bytes wraps.
        let threads =
            run.scenario.grid.iter().chain(&run.scenario.block).fold(1i64, |all, extent| all.saturating_mul(*extent));
        let is_extreme = matches!(run.scenario.origin, Origin::DegenerateCounterexample | Origin::Detached)
            || run.scenario.origin == Origin::Counterexample && (overrun.size == 0 || threads > MAX_LIKELY_THREADS);
        let is_unsure = overrun.condition_taint.has(Taint::SCATTERED)
            || is_extreme
            || overrun.offset.unsigned_abs() > MAX_LIKELY_DISTANCE
            || self.needs_assumed_rows(run, overrun)
            || !self.is_inherent(run, overrun, site, access);
        let size = self.program.object(overrun.object).bytes;
        let terms = [self.terms_of(overrun.event), size.into_iter().collect()].concat();
        let mut evaluation = Evaluation::new(self.program, run.scenario.inputs.clone());
        let witness = self.witness(&mut evaluation, &terms).low_confidence_if(is_unsure);
        let variable = if overrun.is_of_field { None } else { kind.variable() };
        let own_name = variable.map(|variable| variable.name().to_owned());
        let element = overrun.bytes.max(1);
        Some(StrayAccess {
            site,
            thread: overrun.thread,
            is_write: access.kind.writes(),
            name: own_name.or_else(|| buffer_name(site.node)).unwrap_or_else(|| site.node.text()),
            index: overrun.offset.div_euclid(element),
            length: overrun.size / element,
            count: self.parameter_for(overrun.size / element, &integer_inputs(self.program, size), &mut evaluation),
            limit: if overrun.is_of_field { Limit::Field } else { Limit::Object(kind) },
            witness,
        })
    }

    /// The only parameter that has a value and is computed from some inputs, all of them and no others.
    pub(super) fn parameter_for(
        &self,
        value: i64,
        inputs: &[Term],
        evaluation: &mut Evaluation<'_, 'u>,
    ) -> Option<Decl<'u>> {
        let mut fitting = self.parameters().zip(self.arguments).filter(|(_, argument)| {
            let own = integer_inputs(self.program, [**argument]);
            self.program.terms.sort(**argument).is_integer()
                && evaluation.number(**argument) == value
                && own.len() == inputs.len()
                && own.iter().all(|input| inputs.contains(input))
        });
        fitting.next().filter(|_| fitting.next().is_none()).map(|(parameter, _)| parameter)
    }

    /// Whether an overrun goes away if an assumed block has only the rows before the thread's own.
    fn needs_assumed_rows(&self, run: &Run, overrun: &Overrun) -> bool {
        let goes_away = |axis: usize| {
            let (extent, rows) = (self.launch.block[axis], overrun.thread.index[axis]);
            let mut evaluation = Evaluation::new(self.program, run.scenario.inputs.clone());
            evaluation.set(extent, Some(rows));
            let scenario = self.scenario_of(self.runs(), &mut evaluation, run.scenario.seed);
            simulate(self.program, &self.runs().plan, scenario)
                .overruns
                .iter()
                .all(|other| other.event != overrun.event)
        };
        let is_assumed =
            |axis: &usize| overrun.thread.index[*axis] > 1 && self.program.terms.is_input(self.launch.block[*axis]);
        self.site.is_none() && (1..3).filter(is_assumed).any(goes_away)
    }

    /// Some inputs, and those that the host has tested to be equal to them.
    fn with_equated(&self, mut inputs: Vec<Term>) -> Vec<Term> {
        let terms = &self.program.terms;
        for test in self.assumed_tests() {
            let Expr::Binary(BinaryOp::Equal, a, b) = terms.expr(*test) else { continue };
            let sides = [a, b].map(|side| integer_inputs(self.program, [side]));
            if sides.iter().any(|side| !side.is_empty() && side.iter().all(|input| inputs.contains(input))) {
                let added: Vec<_> = sides.into_iter().flatten().filter(|input| !inputs.contains(input)).collect();
                inputs.extend(added);
            }
        }
        inputs
    }

    /// The least power of two for an input with which a run's grid is not empty, as it is for `n / 16` with `n = 1`.
    fn least_that_launches(&self, run: &Run, input: Term) -> i64 {
        let mut evaluation = Evaluation::new(self.program, run.scenario.inputs.clone());
        let has_blocks = |value: &i64| {
            evaluation.set(input, Some(*value));
            self.launch.grid.iter().all(|extent| evaluation.number(*extent) >= 1)
        };
        (0..=ROOMY_SIZE.ilog2()).map(|exponent| 1 << exponent).find(has_blocks).unwrap_or(1)
    }

    /// Whether an overrun follows from the source, as opposed to from inputs that a caller would choose to fit.
    fn is_inherent(&self, run: &Run, overrun: &Overrun, site: Site<'u>, access: &Access) -> bool {
        let program = self.program;
        let size = if overrun.is_of_field { None } else { program.object(overrun.object).bytes };
        let influence = self.influence(access.address);
        let extents = [
            (self.launch.grid, crate::analysis::program::Influence::BLOCK),
            (self.launch.block, crate::analysis::program::Influence::THREAD),
        ];
        let used_extents =
            extents.into_iter().filter(|(_, indices)| influence.has(*indices)).flat_map(|(extents, _)| extents);
        let of_size = self.with_equated(integer_inputs(program, size));
        let of_address = integer_inputs(program, [access.address]);
        let of_access = self.with_equated(integer_inputs(program, used_extents.chain(self.terms_of(overrun.event))));
        // An unknown call may have computed the size from the very values that the access uses.
        if of_size
            .iter()
            .any(|input| matches!(program.terms.expr(*input), Expr::Opaque(..)) && !of_access.contains(input))
        {
            return false;
        }
        let mut evaluation = Evaluation::new(program, run.scenario.inputs.clone());
        let larger: Vec<_> = of_size
            .iter()
            .filter(|input| !of_access.contains(input))
            .map(|input| (*input, evaluation.number(*input).max(64).saturating_mul(GROWTH)))
            .collect();
        // A tensor's length follows its sizes.
        let is_of_size = |input: &Term| {
            of_size.contains(input) || evaluation.sizes_of(*input).iter().any(|size| of_size.contains(size))
        };
        let free: Vec<_> = of_access.iter().filter(|input| !is_of_size(input)).copied().collect();
        let stays_with = |changed: &[(Term, i64)]| {
            changed.is_empty()
                || self
                    .variant(run, changed, run.scenario.data_limit)
                    .is_some_and(|other| other.overruns.iter().any(|found| found.event == overrun.event))
        };
        let is_fixed = || {
            let limit = i128::from(overrun.size) * FIXED_EXCESS;
            let offset = self.ranges(site.path).offset(access.address);
            of_size.is_empty()
                && of_address.is_empty()
                && !self.runs().is_shape_chosen
                && offset.is_some_and(|offset| offset.is_within(Interval::new(-limit, limit)))
        };
        let shape_inputs =
            if self.runs().is_shape_chosen { integer_inputs(program, self.launch.block) } else { Vec::new() };
        let chosen = free.iter().filter(|input| !shape_inputs.contains(input));
        let smallest: Vec<_> = chosen.map(|input| (*input, self.least_that_launches(run, *input))).collect();
        let is_by_count = overrun.condition_taint.has(Taint::LOADED);
        // An index below the start may need an input larger, and not smaller.
        let largest: Vec<_> =
            smallest.iter().filter(|(input, _)| of_address.contains(input)).map(|(input, _)| (*input, 4096)).collect();
        // Where the caller gives both the launch's sizes and the buffer's, it will choose them to agree.
        let of_launch = integer_inputs(program, self.launch.grid.into_iter().chain(self.launch.block));
        let is_launch_free = !of_launch.is_empty() && !of_launch.iter().any(is_of_size);
        let roomy: Vec<_> = of_size.iter().map(|input| (*input, ROOMY_SIZE)).chain(smallest.iter().copied()).collect();
        is_fixed()
            || !is_by_count
                && (!is_launch_free || of_size.is_empty() || stays_with(&roomy))
                && stays_with(&larger)
                && stays_with(&smallest)
                && (overrun.offset >= 0 || stays_with(&largest))
    }
}

impl<'p, 'u> HostModel<'p, 'u> {
    /// The copies and fills that are longer than a buffer whose size the function shows.
    pub fn copy_overruns(&self) -> Answer<'u, CopyOverrun<'u>> {
        let mut buffers = Vec::new();
        // What the C and C++ libraries do with the host's own memory is left to other tools.
        for (site, call) in self
            .calls()
            .filter(|(_, call)| call.work.is_some() || matches!(call.effect(), Some(Effect::Copy | Effect::Fill)))
        {
            for buffer in call.buffers.iter().filter(|buffer| self.program.may_have_size(buffer.address)) {
                buffers.extend(buffer.bytes.map(|bytes| {
                    (site, buffer.address, bytes, call.written(site.node, buffer.position), buffer.writes)
                }));
            }
        }
        let setting = self.setting_for(buffers.iter().map(|(_, _, bytes, ..)| *bytes));
        let (mut prover, mut found) = (Prover::new(self.program, &setting, Fault::OutOfBounds), Vec::new());
        for (site, pointer, bytes, node, is_write) in buffers {
            self.prove_fits(&mut prover, site, pointer, bytes);
            if prover.has_open()
                && let Some(object) = self.program.object_of(pointer)
                && let Some((bytes, room, witness)) = self.copy_overrun(site, pointer, bytes, object)
            {
                let object = self.program.object(object).kind;
                found.push(CopyOverrun { site, pointer: node, is_write, bytes, room, object, witness });
            }
        }
        let place = found.first().map(|overrun| overrun.site.node);
        prover.conclude(found, place, |input| self.program.name_of(input))
    }

    /// The length, the room and the witness, if a copy is too long for small and for large inputs alike.
    fn copy_overrun(
        &self,
        site: Site<'u>,
        pointer: Term,
        bytes: Term,
        object: ObjectId,
    ) -> Option<(i64, i64, Witness<'u>)> {
        let program = self.program;
        let (size, start) = (program.object(object).bytes?, program.root(pointer)?);
        if size == bytes && pointer == start {
            return None;
        }
        // A pitch is not the caller's to choose, and follows from the width.
        let inputs_of = |terms: &[Term]| {
            let width_for = |input| program.pitches.values().find(|rows| rows.pitch == input).map(|rows| rows.width);
            let inputs = integer_inputs(program, terms.iter().copied());
            integer_inputs(program, inputs.into_iter().map(|input| width_for(input).unwrap_or(input)))
        };
        let (of_size, of_copy) = (inputs_of(&[size]), inputs_of(&[pointer, bytes]));
        let has_same_inputs =
            |other: &[Term]| other.len() == of_size.len() && other.iter().all(|input| of_size.contains(input));
        // Where other inputs say where the copy starts, it counts only if it is longer than the whole buffer.
        let pointer = match has_same_inputs(&of_copy) {
            true => pointer,
            false if has_same_inputs(&inputs_of(&[bytes])) => start,
            false => return None,
        };
        let mut evaluation = self.reach(site.path, &[Goal::at_least(size, 1)])?;
        for rows in program.pitches.values() {
            let pitch = evaluation.number(rows.width).cast_unsigned().checked_next_multiple_of(USUAL_ROW_ALIGNMENT)?;
            evaluation.set(rows.pitch, Some(pitch.cast_signed()));
        }
        (program.pitches.is_empty() || evaluation.holds(program.condition(site.path))).then_some(())?;
        let room = evaluation.exact(start)? + evaluation.exact(size)? - evaluation.exact(pointer)?;
        let length = evaluation.exact(bytes).filter(|length| *length > room)?;
        // A test that is not followed, as one of `typeid`, may be there to pick the copy that fits.
        let is_picked = program.tests(site.path).any(|path| {
            path.decision.is_some_and(|decision| decision.statement.contains(site.node))
                && program.inputs_of([path.test]).iter().any(|input| !program.terms.is_given(*input))
        });
        Some((
            length as i64,
            room as i64,
            self.witness(&mut evaluation, site, &[size, bytes, pointer]).low_confidence_if(is_picked),
        ))
    }
}
