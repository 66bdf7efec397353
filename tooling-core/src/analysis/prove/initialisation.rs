//! The obligation that each byte of shared memory which is read has been written earlier.
//!
//! That is a claim of the form "for each read there is a writer". The writer is guessed by solving each earlier write's
//! offset for its thread and its iterations, and the solver then checks the guess. A wrong guess only leaves the
//! obligation open. Whether the write is also *ordered* before the read is the question about races.
//!
//! For `s[threadIdx.x] = x; __syncthreads(); y = s[i];` the guess is thread `i`, and the violation is that `i` is no
//! thread of the block.

use super::Prover;
use crate::analysis::encode::{Instance, Target, ThreadId, View};
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Access, AccessKind, Action, EventId, Influence, LoopId, Term};
use crate::analysis::simulate::may_be_shared;
use crate::analysis::verdict::{Assumption, Reason};
use gpu_model::logic::{Definition, Formula, Int, Interval};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most writes that are tried for one read.
const MAX_WRITES: usize = 16;

/// One byte that one instance of an access reads.
#[derive(Clone, Copy)]
struct Byte {
    root: Term,
    offset: Int,
    view: View,
}

impl<'p, 'u> KernelModel<'p, 'u> {
    pub(in crate::analysis) fn prove_written(&self, prover: &mut Prover<'_, 'p, 'u>) {
        let program = self.program;
        if self.shared_objects().next().is_none() {
            return;
        }
        let may_read = |address| {
            may_be_shared(program, address) || program.roots(address).iter().any(|root| program.terms.varies(*root))
        };
        let mut seen = FxHashSet::default();
        for (id, event) in self.events() {
            let access = match event.action {
                Action::Escape { address, .. } if may_read(address) => {
                    prover.leave_open(Reason::Escapes, event.site.node);
                    continue;
                }
                // The read of an update is an event of its own.
                Action::Access(access) if !access.replaces && access.kind != AccessKind::Update => access,
                _ => continue,
            };
            // What was written for an earlier read is still written.
            if !may_read(access.address)
                || !seen.insert((access.address, access.bytes, event.site.path, event.site.within))
            {
                continue;
            }
            if self.gives_up_at(prover, event.site.node) {
                return;
            }
            if program.peer_of(access.address).is_some() {
                prover.leave_open(Reason::PartlyModelled("another block's shared memory"), event.site.node);
            }
            prover.assume(Assumption::NoRace);
            let open_before = prover.suspects.len();
            for instance in prover.encoder.instances(event.site, ThreadId::FIRST) {
                let Some(targets) = prover.encoder.targets(access.address, instance.view) else {
                    prover.leave_open(Reason::UnknownPointer, event.site.node);
                    break;
                };
                let shared = targets.into_iter().filter(|target| may_be_shared(program, target.root));
                let cases: Vec<_> =
                    shared.map(|target| self.reads_unwritten(prover, id, &access, instance, target)).collect();
                let violation = prover.encoder.logic.any(cases);
                prover.rule_out(violation, &[instance.view], self.blame(&[id]), event.site.node);
                if prover.suspects.len() > open_before {
                    break;
                }
            }
        }
    }

    fn reads_unwritten(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        read: EventId,
        access: &Access,
        instance: Instance,
        target: Target,
    ) -> Formula {
        let writes: Vec<_> = (self.accesses().take_while(|(id, ..)| *id < read))
            .filter(|(.., write)| {
                write.replaces
                    && self.program.peer_of(write.address).is_none()
                    && self.program.roots(write.address).contains(&target.root)
            })
            .take(MAX_WRITES)
            .collect();
        let length = prover.encoder.value(access.bytes, instance.view);
        let within = prover.encoder.any_byte_of(access.bytes, length);
        let logic = &mut prover.encoder.logic;
        let byte = Byte { root: target.root, offset: logic.add(target.offset, within), view: instance.view };
        let mut conditions = vec![instance.reached, target.when, logic.less(within, length)];
        for (id, _, write) in writes {
            for is_own in [true, false] {
                let is_written = self
                    .guess_writer(prover, id, write, byte, is_own)
                    .map(|view| self.writes(prover, id, write, view, byte));
                conditions.extend(is_written.map(|is_written| prover.encoder.logic.not(is_written)));
            }
        }
        prover.encoder.logic.all(conditions)
    }

    /// The view in which a write would hit a byte. With `is_own`, its thread is the reader.
    fn guess_writer(
        &self,
        prover: &mut Prover<'_, 'p, 'u>,
        id: EventId,
        write: &Access,
        byte: Byte,
        is_own: bool,
    ) -> Option<View> {
        let encoder = &mut prover.encoder;
        let mut loops: Vec<_> = self.program.loops_around(self.program.event(id).site).collect();
        loops.reverse();
        let neighbour = encoder.as_thread(View::FIRST, ThreadId::NEIGHBOUR);
        let mut probe = if is_own { View::FIRST } else { neighbour };
        let mut unknowns: Vec<_> =
            (0..3).filter(|_| !is_own).map(|axis| encoder.thread_index(ThreadId::NEIGHBOUR, axis)).collect();
        let mut iterations: Vec<(LoopId, Int)> = Vec::new();
        for id in loops {
            // In a loop around both, the write is that of the read's own iteration.
            let common =
                encoder.iterations_of(byte.view).iter().find(|(other, _)| *other == id).map(|(_, number)| *number);
            let iteration = common.unwrap_or_else(|| {
                let outer = encoder.as_thread(probe, ThreadId::NEIGHBOUR);
                encoder.iteration(id, outer)
            });
            unknowns.extend(common.is_none().then_some(iteration));
            iterations.push((id, iteration));
            probe = encoder.in_iteration(probe, id, iteration);
        }
        let offset = encoder.targets(write.address, probe)?.into_iter().find(|target| target.root == byte.root)?.offset;
        let solved = prover.solve_for(offset, byte.offset, &unknowns);
        let encoder = &mut prover.encoder;
        let value_of = |variable: Int| {
            solved.get(&variable).copied().unwrap_or(if unknowns.contains(&variable) { Int::ZERO } else { variable })
        };
        let indices = [0, 1, 2].map(|axis| value_of(encoder.thread_index(ThreadId::NEIGHBOUR, axis)));
        let thread = if is_own { ThreadId::FIRST } else { encoder.thread_at(indices) };
        let start = encoder.as_thread(View::FIRST, thread);
        Some(
            iterations
                .into_iter()
                .fold(start, |view, (id, iteration)| encoder.in_iteration(view, id, value_of(iteration))),
        )
    }

    /// A condition under which a write surely happens in a view, and covers a byte.
    fn writes(&self, prover: &mut Prover<'_, 'p, 'u>, id: EventId, write: &Access, view: View, byte: Byte) -> Formula {
        let encoder = &mut prover.encoder;
        let mut conditions = vec![encoder.path(self.program.event(id).site.path, view)];
        for axis in 0..3 {
            let (index, extent) =
                (encoder.thread_index(encoder.thread_of(view), axis), encoder.extent(self.launch.block[axis]));
            conditions.extend([encoder.logic.not_negative(index), encoder.logic.less(index, extent)]);
        }
        for (id, iteration) in encoder.iterations_of(view).to_vec() {
            let is_first = encoder.logic.is_zero(iteration);
            let is_readers = encoder.thread_of(view) == ThreadId::FIRST
                && encoder.iterations_of(byte.view).contains(&(id, iteration));
            let repeats = self.program.loop_at(id).repeats.map(|path| self.program.condition(path));
            let is_uniform = repeats.is_none_or(|repeats| !self.influence(repeats).has(Influence::DIVERGENT));
            if is_readers || is_uniform && encoder.iterations_of(byte.view).contains(&(id, iteration)) {
                continue;
            }
            let mut follows = Formula::FALSE;
            if encoder.is_monotonic(id, view) {
                let ends = [Int::ZERO, encoder.logic.shift(iteration, -1)].map(|number| {
                    let earlier = encoder.in_iteration(view, id, number);
                    encoder.repeats(id, earlier)
                });
                let is_later = encoder.logic.less(Int::ZERO, iteration);
                follows = encoder.logic.all(ends.into_iter().chain([is_later]));
            }
            conditions.push(encoder.logic.any([is_first, follows]));
        }
        let bytes = encoder.value(write.bytes, view);
        let targets = encoder.targets(write.address, view).unwrap_or_default();
        let logic = &mut encoder.logic;
        let covers = |target: Target| {
            let end = logic.add(target.offset, bytes);
            let parts = [target.when, logic.at_most(target.offset, byte.offset), logic.less(byte.offset, end)];
            logic.all(parts)
        };
        let cases: Vec<_> = targets.into_iter().filter(|target| target.root == byte.root).map(covers).collect();
        conditions.push(logic.any(cases));
        logic.all(conditions)
    }
}

impl Prover<'_, '_, '_> {
    /// Values of some variables that may make `offset` equal `wanted`. The offset is read as a number in a mixed radix,
    /// whose digits are the variables, or their quotients and remainders by constants.
    fn solve_for(&mut self, offset: Int, wanted: Int, variables: &[Int]) -> FxHashMap<Int, Int> {
        let logic = &mut self.encoder.logic;
        let (mut digits, mut rest) = (Vec::new(), (*logic.polynomial(offset)).clone());
        let mut atoms: Vec<_> = rest.atoms().collect();
        atoms.sort();
        atoms.dedup();
        for atom in atoms {
            let (variable, weight) = match *logic.definition(atom) {
                Definition::Quotient(dividend, divisor) => (dividend, divisor),
                Definition::Remainder(dividend, _) => (dividend, Int::ONE),
                _ => (logic.of_atom(atom), Int::ONE),
            };
            if variables.contains(&variable) {
                let (stride, others) = rest.split(&[atom], 1);
                digits.push((logic.integer(stride), variable, weight));
                rest = others;
            }
        }
        digits.sort_by_key(|(stride, ..)| std::cmp::Reverse(logic.interval(*stride).greatest));
        let start = logic.integer(rest);
        let (mut distance, mut values) = (logic.subtract(wanted, start), FxHashMap::default());
        digits.retain(|(stride, ..)| logic.interval(*stride).is_within(Interval::at_least(0)));
        for (stride, variable, weight) in digits {
            let digit;
            (digit, distance) = logic.floor_divide(distance, stride);
            let (part, so_far) = (logic.multiply(digit, weight), values.get(&variable).copied().unwrap_or(Int::ZERO));
            values.insert(variable, logic.add(so_far, part));
        }
        values
    }
}
