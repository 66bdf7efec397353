//! The memory that a call of the host reads and writes, from the roles of its row or from its contract.

use super::Builder;
use super::calls::Invocation;
use crate::analysis::program::{Action, Buffer, HostCall, LibraryWork, ObjectKind, Requirement, Side, Term};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::{Kind, Operator};
use gpu_model::effects::libraries::{Extent, FIRST_QUASIRANDOM, HandleOp, NCCL_ELEMENT_BYTES, Operand};
use gpu_model::effects::{Arg, Effect, Row};

/// Where the object behind a library's handle keeps its pointer mode. Its stream comes first.
const POINTER_MODE: i64 = 8;

impl<'u> Invocation<'u> {
    fn position_named(&self, name: &str) -> Option<usize> {
        self.callee?.parameters().position(|parameter| parameter.name() == name)
    }

    fn named(&self, name: &str) -> Option<Term> {
        self.arguments.get(self.position_named(name)?).copied()
    }

    pub(super) fn stream_argument(&self) -> Option<Term> {
        let index =
            (0..self.arguments.len()).rfind(|index| self.parameter_type(*index).is_some_and(|ty| ty.is_stream()))?;
        Some(self.arguments[index])
    }
}

/// The sizes of a matrix in memory: the length of each run of elements, the number of runs, and the step between them.
pub(super) struct Runs {
    pub(super) length: Term,
    pub(super) count: Term,
    pub(super) step: Term,
}

/// What a plan of cuFFT transforms, as rows along its last axis.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    rows: Term,
    length: Term,
}

impl<'u> Builder<'_, 'u> {
    pub(super) fn record_library_call(
        &mut self,
        row: &'static Row,
        call: &Invocation<'u>,
        result: Term,
        buffers: Vec<Buffer>,
        work: Option<LibraryWork>,
    ) {
        let recorded = HostCall {
            callee: call.callee,
            row: Some(row),
            this: call.this,
            arguments: call.arguments.clone(),
            result,
            buffers,
            work,
        };
        self.record(Action::Call(recorded), call.node);
    }

    /// The buffers of a copy, a fill or a function of the C library.
    pub(super) fn buffers_by_role(&mut self, row: &Row, call: &Invocation<'u>) -> Vec<Buffer> {
        if !matches!(row.effect, Effect::Copy | Effect::Fill | Effect::Touch) {
            return Vec::new();
        }
        if let Some(volumes) = self.volumes(row, call) {
            return volumes;
        }
        let usual = match row.effect {
            Effect::Fill => Some(Side::Device),
            Effect::Touch => Some(Side::Host),
            _ => None,
        };
        let mut buffers = Vec::new();
        for (position, (role, &address)) in row.arguments.iter().zip(&call.arguments).enumerate() {
            let writes = matches!(role, Arg::Target | Arg::DeviceTarget | Arg::HostTarget | Arg::SymbolTarget);
            if !writes && !matches!(role, Arg::Source | Arg::DeviceSource | Arg::HostSource | Arg::SymbolSource) {
                continue;
            }
            let bytes =
                match (row.arguments.get(position + 1), call.role(row, Arg::Width).zip(call.role(row, Arg::Height))) {
                    (Some(Arg::Pitch), Some((width, height))) => {
                        let [length, count, step] = [width, height, call.arguments[position + 1]]
                            .map(|size| self.program.terms.convert(size, Sort::LONG));
                        let runs = Runs { length, count, step };
                        self.require_room(call, &runs, "pitch >= width".to_owned());
                        self.require_width(call, address, &runs);
                        Some(self.span(&runs))
                    }
                    _ => call.role(row, Arg::Bytes),
                };
            if let Some(bytes) = call.role(row, Arg::Bytes) {
                self.require_within_record(call, position, bytes);
            }
            buffers.push(Buffer { position, address, bytes, reads: !writes, writes, side: usual });
        }
        buffers
    }

    /// `&record->pointer` is a buffer only as long as the rest of the record, wherever that lies.
    fn require_within_record(&mut self, call: &Invocation<'u>, position: usize, bytes: Term) -> Option<()> {
        let written = Some(call.argument_node(position)?.uncast());
        let member = written.filter(|node| node.operator() == Some(Operator::AddressOf))?.inner()?.bare();
        let field = member.decl().filter(|field| field.kind() == Kind::Field && field.ty().is_pointer())?;
        if self.program.may_have_size(call.arguments[position]) {
            return None;
        }
        let record = field.scopes().find(|scope| !scope.cursor().is_anonymous_record())?;
        let rest = record.ty().size()?.checked_sub(self.program.unit.layouts().offset(field)?)?;
        let terms = &mut self.program.terms;
        let (room, bytes) = (terms.constant(rest as i64, Sort::SIZE), terms.convert(bytes, Sort::SIZE));
        let is_longer = terms.binary(BinaryOp::Less, room, bytes);
        let (holds, name) = (terms.not(is_longer), field.name());
        self.require_of_call(call, holds, format!("size <= the {rest} bytes at the address of the pointer {name}"));
        Some(())
    }

    /// The elements from the first of a matrix to its last.
    pub(super) fn span(&mut self, runs: &Runs) -> Term {
        let one = self.number(1);
        let terms = &mut self.program.terms;
        let steps = terms.binary(BinaryOp::Sub, runs.count, one);
        let before = terms.binary(BinaryOp::Mul, steps, runs.step);
        terms.binary(BinaryOp::Add, before, runs.length)
    }

    /// Notes that the runs of a matrix must not overlap. A step that the caller gives apart from the sizes is taken to fit.
    pub(super) fn require_room(&mut self, call: &Invocation<'u>, runs: &Runs, text: String) {
        let (of_sizes, zero) = (self.program.inputs_of([runs.length, runs.count]), self.number(0));
        let is_derived = self.program.inputs_of([runs.step]).iter().all(|input| of_sizes.contains(input));
        let is_fixed_apart =
            self.program.terms.value(runs.step).is_some() && self.program.terms.value(runs.length).is_none();
        let terms = &mut self.program.terms;
        let (is_short, has_elements) =
            (terms.binary(BinaryOp::Less, runs.step, runs.length), terms.binary(BinaryOp::Less, zero, runs.step));
        let fails = terms.and(is_short, has_elements);
        let holds = terms.not(fails);
        if is_derived && !is_fixed_apart && runs.step != runs.length {
            self.require_of_call(call, holds, text);
        }
    }

    pub(super) fn handle_effect(&mut self, op: HandleOp, row: &'static Row, call: &Invocation<'u>) -> Option<()> {
        let (first, node) = (*call.arguments.first()?, call.node);
        match op {
            HandleOp::Create => {
                let flags = call.role(row, Arg::Flags).unwrap_or_else(|| self.number(0));
                let zeros = self.program.terms.constant(0, Sort::Bytes);
                let object = self.new_object(ObjectKind::Handle { flags, node }, None);
                self.state.set(object, Some(zeros));
                let handle = self.address(object);
                self.store_value(first, 8, handle, node);
            }
            HandleOp::SetStream => self.store_value(first, 8, call.role(row, Arg::Stream)?, node),
            HandleOp::SetPointerMode => {
                let place = self.offset(first, POINTER_MODE);
                self.store_value(place, 4, call.role(row, Arg::Value)?, node);
            }
            HandleOp::Plan => {
                let (plan, handle) = (self.plan_of(call)?, self.unknown(Sort::INT, node));
                self.plans.insert(handle, plan);
                self.store_value(first, 4, handle, node);
            }
        }
        Some(())
    }

    /// `None` for a plan with a layout of its own, whose signals need not follow each other.
    fn plan_of(&mut self, call: &Invocation<'u>) -> Option<Plan> {
        let mut sizes: Vec<_> = ["nx", "ny", "nz"].into_iter().filter_map(|axis| call.named(axis)).collect();
        if let Some((rank, array)) = call.named("rank").zip(call.named("n")) {
            let is_dense = |layout| call.named(layout).and_then(|layout| self.program.terms.value(layout)) == Some(0);
            let rank = self.program.terms.value(rank).filter(|rank| (1..=3).contains(rank))?;
            if !is_dense("inembed") || !is_dense("onembed") {
                return None;
            }
            for axis in 0..rank {
                let place = self.offset(array, 4 * axis);
                sizes.push(self.peek(place, 4, Sort::INT)?);
            }
        }
        let (mut rows, terms) = (self.number(1), &mut self.program.terms);
        let length = terms.convert(sizes.pop()?, Sort::LONG);
        for size in sizes.into_iter().chain(call.named("batch")) {
            let size = terms.convert(size, Sort::LONG);
            rows = terms.binary(BinaryOp::Mul, rows, size);
        }
        Some(Plan { rows, length })
    }

    fn planned_elements(&mut self, call: &Invocation<'u>, is_half: bool) -> Option<Term> {
        let Plan { rows, mut length } = *self.plans.get(&call.named("plan")?)?;
        let [one, two] = [1, 2].map(|number| self.number(number));
        let terms = &mut self.program.terms;
        if is_half {
            let half = terms.binary(BinaryOp::Div, length, two);
            length = terms.binary(BinaryOp::Add, half, one);
        }
        Some(terms.binary(BinaryOp::Mul, rows, length))
    }

    /// Notes that a pseudorandom generator is asked for an even count.
    fn require_pairs(&mut self, call: &Invocation<'u>, name: &str, count: Term) -> Option<()> {
        let generator = self.program.object(self.program.object_of(call.named("generator")?)?);
        let ObjectKind::Handle { flags, .. } = generator.kind else { return None };
        self.program.terms.value(flags).filter(|kind| *kind < FIRST_QUASIRANDOM)?;
        let [zero, two] = [0, 2].map(|number| self.number(number));
        let rest = self.program.terms.binary(BinaryOp::Rem, count, two);
        let holds = self.program.terms.binary(BinaryOp::Equal, rest, zero);
        self.require_of_call(call, holds, format!("{name} % 2 == 0"))
    }

    fn require_of_call(&mut self, call: &Invocation<'u>, holds: Term, text: String) -> Option<()> {
        let (site, function) = (self.site(call.node), call.callee.filter(|_| holds != Term::TRUE)?);
        self.program.requirements.push(Requirement { site, function, text, holds: Some(holds), is_of_library: true });
        Some(())
    }

    pub(super) fn contract(&mut self, row: &'static Row, operands: &[Operand], call: &Invocation<'u>) -> Option<Term> {
        let handle = call.position_named("handle").map(|index| call.arguments[index]);
        let mode =
            handle.map(|handle| self.offset(handle, POINTER_MODE)).and_then(|place| self.peek(place, 4, Sort::INT));
        let of_scalars = mode
            .and_then(|mode| self.program.terms.value(mode))
            .map(|mode| if mode == 0 { Side::Host } else { Side::Device });
        // A generator may have been made for the host.
        let of_arrays = call.position_named("generator").is_none().then_some(Side::Device);
        let mut buffers = Vec::new();
        for operand in operands {
            let position = call.position_named(operand.pointer)?;
            let (bytes, side) = (
                self.bytes_of(operand, position, call),
                if operand.extent == Extent::Scalar { of_scalars } else { of_arrays },
            );
            buffers.push(Buffer {
                position,
                address: call.arguments[position],
                bytes,
                reads: operand.reads,
                writes: operand.writes,
                side,
            });
        }
        for (position, (address, bytes)) in self.writable(call).into_iter().enumerate() {
            if position > 0 || handle.is_none() {
                self.clobber(address, bytes, None, call.node);
            }
        }
        let remembered = handle.and_then(|handle| self.peek(handle, 8, Sort::Pointer));
        let is_set =
            |stream: &Term| !matches!(self.program.terms.expr(*stream), crate::analysis::program::Expr::Part { .. });
        let stream = call.stream_argument().or(remembered.filter(is_set));
        // A result on the host is there when the call returns.
        let waits = of_scalars != Some(Side::Device)
            && operands.iter().any(|operand| operand.extent == Extent::Scalar && operand.writes);
        let result = self.program.terms.constant(0, call.sort);
        self.record_library_call(row, call, result, buffers, Some(LibraryWork { stream, waits }));
        Some(result)
    }

    fn bytes_of(&mut self, operand: &Operand, position: usize, call: &Invocation<'u>) -> Option<Term> {
        let one = self.number(1);
        let mut size =
            |name: &str| Some(self.program.terms.convert(call.arguments[call.position_named(name)?], Sort::LONG));
        let mut element = call.pointee_bytes(position).map(|bytes| bytes as i64);
        let count = match operand.extent {
            Extent::Scalar => one,
            Extent::Planned { is_half } => self.planned_elements(call, is_half)?,
            Extent::Pairs { count: name } => {
                let count = size(name)?;
                self.require_pairs(call, name, count);
                count
            }
            Extent::Typed { count, ty } => {
                let (count, ty) = (size(count)?, size(ty)?);
                element = NCCL_ELEMENT_BYTES.get(usize::try_from(self.program.terms.value(ty)?).ok()?).copied();
                count
            }
            Extent::Vector { count, step } => {
                let runs = Runs { length: one, count: size(count)?, step: step.map_or(Some(one), size)? };
                if runs.step == one { runs.count } else { self.span(&runs) }
            }
            Extent::Matrix { rows, columns, leading, transposed } => {
                let (sizes, step, flag) =
                    ([(rows, size(rows)?), (columns, size(columns)?)], size(leading)?, transposed.and_then(size));
                let is_transposed = flag.map_or(Some(0), |flag| self.program.terms.value(flag))? != 0;
                let [(name, length), (_, count)] = if is_transposed { [sizes[1], sizes[0]] } else { sizes };
                let runs = Runs { length, count, step };
                self.require_room(call, &runs, format!("{leading} >= {name}"));
                self.span(&runs)
            }
        };
        let element = self.number(element?);
        Some(self.program.terms.binary(BinaryOp::Mul, count, element))
    }
}
