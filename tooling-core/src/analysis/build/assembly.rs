//! The effects of inline assembly, from the rows of its instructions.
//!
//! The instructions run in order on terms, so a predicate that `setp` computes is the path condition of what it guards.
//! `setp.ne.b32 p, %0, 0; @p st.global.b32 [%1], %2;` is a write under `%0 != 0`. An instruction with no row is a gap.

use super::Builder;
use super::matrices::ROW_ALIGNMENT;
use super::signals::Operands;
use crate::analysis::program::{Access, AccessKind, Action, Completion, Reach, Term};
use crate::ir::Operand;
use crate::ir::assembly::{Argument, Assembly, Line};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::Node;
use gpu_model::effects::{Arg, Effect, Family, Queue, Row, Signalling};
use rustc_hash::FxHashMap;

/// The values of a statement's operands and registers, as far as they are known.
#[derive(Default)]
struct Registers<'a> {
    values: FxHashMap<&'a Argument, Term>,
    operands: Vec<Option<Term>>,
    /// The statement has a branch, with which it repeats a test of a barrier until that succeeds.
    spins: bool,
}

/// The bytes that an instruction such as `ld.shared.v4.f32` moves.
fn bytes_moved(line: &Line) -> u64 {
    let count = line.qualifiers().find_map(|part| part.strip_prefix('v')?.parse::<u64>().ok()).unwrap_or(1);
    // `bf16x2` is two values of 16 bits.
    let width = |part: &str| {
        let digits = part.trim_start_matches(['b', 'u', 's', 'f']);
        let (bits, values) = digits.split_once('x').unwrap_or((digits, "1"));
        Some(bits.parse::<u64>().ok()? * values.parse::<u64>().ok()?)
    };
    count * line.qualifiers().find_map(width).unwrap_or(32) / 8
}

/// The integer type that an instruction computes in.
fn sort_of(line: &Line) -> Option<Sort> {
    let last = line.qualifiers().last()?;
    let bits = last.strip_prefix(['b', 'u', 's'])?.parse().ok().filter(|bits| [16, 32, 64].contains(bits))?;
    Some(Sort::Integer { bits, is_signed: last.starts_with('s') })
}

fn row_of(line: &Line) -> Option<&'static Row> {
    Family::Assembly.find(None, &line.mnemonic, line.arguments.len())
}

impl<'u> Builder<'_, 'u> {
    /// `operands` has the address of each output, and then the value of each input.
    pub(super) fn assembly(&mut self, assembly: &Assembly, operands: &[(Term, Operand)], node: Node<'u>) {
        let (outputs, inputs) = operands.split_at(assembly.outputs.min(operands.len()));
        let tests_barrier = |line: &Line| {
            row_of(line)
                .is_some_and(|row| matches!(row.effect, Effect::Signal(Signalling::Test | Signalling::TestParity)))
        };
        let mut registers = Registers {
            operands: outputs.iter().map(|_| None).chain(inputs.iter().map(|(value, _)| Some(*value))).collect(),
            spins: assembly.lines.iter().any(tests_barrier) && assembly.lines.iter().any(Line::is_branch),
            ..Registers::default()
        };
        if self.is_device() {
            if !assembly.is_whole {
                self.gap("it has inline assembly whose text cannot be read".to_owned(), node);
            }
            for &index in &assembly.updated {
                let is_computed = |line: &Line| {
                    line.arguments.first() == Some(&Argument::Operand(index))
                        && row_of(line).is_some_and(|row| row.effect == Effect::Arithmetic)
                };
                if let Some((address, Operand { bytes, sort, .. })) = outputs.get(index)
                    && sort.is_integer()
                    && assembly.lines.iter().any(is_computed)
                {
                    registers.operands[index] = Some(self.load(*address, *bytes, *sort, false, node));
                }
            }
            for line in
                assembly.lines.iter().filter(|line| !(line.is_branch() && assembly.lines.iter().any(tests_barrier)))
            {
                self.run_line(line, &mut registers, node);
                if self.path.is_none() {
                    return;
                }
            }
        }
        let has_jumps = !registers.spins && assembly.lines.iter().any(Line::is_branch);
        let mut causes: Vec<_> = inputs.iter().map(|(value, _)| *value).collect();
        causes.push(self.unknown(Sort::Bytes, node));
        for (index, (address, operand)) in outputs.iter().enumerate() {
            let value = match registers.operands[index].filter(|_| !has_jumps) {
                Some(value) => self.program.terms.convert(value, operand.sort),
                None => self.program.terms.opaque(index as u32, &causes, operand.sort),
            };
            self.store_value(*address, operand.bytes, value, node);
        }
    }

    fn run_line<'a>(&mut self, line: &'a Line, registers: &mut Registers<'a>, node: Node<'u>) {
        let values: Vec<_> =
            line.arguments.iter().map(|argument| self.assembly_value(argument, registers, node)).collect();
        let condition = match &line.predicate {
            Some((register, is_negated)) => {
                let holds = registers.values.get(register).copied().unwrap_or_else(|| self.unknown(Sort::BOOL, node));
                if *is_negated { self.program.terms.not(holds) } else { holds }
            }
            None => Term::TRUE,
        };
        let result = match row_of(line) {
            Some(row) if row.effect == Effect::Exit && condition == Term::TRUE => {
                self.exit(node);
                return;
            }
            Some(row) => self.under(condition, |builder| builder.apply_line(line, row, &values, registers.spins, node)),
            None => {
                self.not_modelled(line, &values, node);
                None
            }
        };
        let (Some(target), old) = (line.arguments.first(), values.first().copied().flatten()) else { return };
        let writes_first = row_of(line)
            .is_none_or(|row| !matches!(row.arguments.first(), Some(Arg::Count | Arg::Mask | Arg::Value | Arg::Any)));
        let result = if condition == Term::TRUE {
            result
        } else {
            result.zip(old).map(|(new, old)| {
                let terms = &mut self.program.terms;
                let new = terms.convert(new, terms.sort(old));
                terms.select(condition, new, old)
            })
        };
        for (position, register) in target.registers().iter().enumerate().filter(|_| writes_first) {
            // Of a pair such as `_|p`, the second is the predicate.
            let value = result.filter(|_| position + 1 == target.registers().len());
            match (register, value) {
                (Argument::Operand(index), _) if *index < registers.operands.len() => {
                    registers.operands[*index] = value
                }
                (Argument::Name(_), Some(value)) => _ = registers.values.insert(register, value),
                _ => _ = registers.values.remove(register),
            }
        }
    }

    fn not_modelled(&mut self, line: &Line, values: &[Option<Term>], node: Node<'u>) {
        self.gap(format!("it has the instruction '{}', which is not modelled", line.mnemonic), node);
        let places = line.arguments.iter().zip(values).filter(|(argument, _)| argument.is_memory());
        places.filter_map(|(_, address)| *address).for_each(|address| self.escape(address, true, node));
    }

    fn assembly_value(&mut self, argument: &Argument, registers: &Registers<'_>, node: Node<'u>) -> Option<Term> {
        match argument {
            Argument::Operand(index) => *registers.operands.get(*index)?,
            Argument::Memory(base, offset) => {
                let base = self.assembly_value(base, registers, node)?;
                let base = self.program.terms.convert(base, Sort::Pointer);
                Some(self.offset(base, *offset))
            }
            Argument::Number(number) => Some(self.number(*number)),
            Argument::Name(name) if name == "laneid" => Some(self.lane_id(node)),
            Argument::Name(name) if name == "cluster_ctarank" => self.rank_in_cluster(node),
            Argument::Name(_) => registers.values.get(argument).copied(),
            Argument::List(_) => None,
        }
    }

    /// Records what one instruction does, and returns the value of its first operand if that is known.
    fn apply_line(
        &mut self,
        line: &Line,
        row: &'static Row,
        values: &[Option<Term>],
        spins: bool,
        node: Node<'u>,
    ) -> Option<Term> {
        let memory = line.arguments.iter().position(Argument::is_memory);
        let (address, role) =
            (memory.and_then(|index| values[index]), |role| values.get(row.position(role)?).copied().flatten());
        match row.effect {
            Effect::Barrier(scope) => self.barrier(self.reach_of(scope), role(Arg::Mask), node),
            Effect::PartialBarrier => self.barrier(Reach::Partial, None, node),
            Effect::CommitCopies(queue) => _ = self.record(Action::CommitCopies(queue), node),
            Effect::WaitForCopies(queue) => {
                let batches = self.batches(role(Arg::Count), node);
                self.record(Action::WaitForCopies(queue, batches), node);
            }
            Effect::Identity => return role(Arg::Source),
            Effect::Arithmetic => return self.arithmetic(line, values, node),
            Effect::MapToPeer => return Some(self.in_peer(values.get(1).copied()??, values.get(2).copied()??)),
            Effect::MatrixTransfer if memory.is_none() => _ = self.record(Action::WholeWarp, node),
            Effect::ProxyFence => _ = self.record(Action::ProxyFence, node),
            Effect::MatrixProduct | Effect::TensorMemory => {
                if line.qualifiers().any(|part| part == "aligned") {
                    self.record(Action::WholeWarp, node);
                }
                if row.effect == Effect::MatrixProduct {
                    values.iter().flatten().for_each(|descriptor| _ = self.read_described_tile(*descriptor, node));
                } else if let Some(result) = address.filter(|_| line.qualifiers().any(|part| part == "alloc")) {
                    let (lane, first) = (self.lane_id(node), self.program.terms.constant(0, Sort::UNSIGNED));
                    let is_first = self.program.terms.binary(BinaryOp::Equal, lane, first);
                    let access = self.access(result, 4, AccessKind::Write);
                    self.under(is_first, |builder| builder.record(Action::Access(access), node));
                    self.barrier(self.warp(), None, node);
                }
                let opcode = line.mnemonic.split('.').next()?;
                self.gap(format!("it uses '{opcode}', of which only the start of each tile is followed"), node);
            }
            Effect::Fence | Effect::Exchange(_) | Effect::Exit => {}
            Effect::Signal(what) => {
                // A result stands before the first address, and hints and tokens after the operands that count.
                let is_relaxed = line.qualifiers().any(|qualifier| qualifier == "relaxed");
                let mut operands = Operands { is_relaxed, ..Operands::default() };
                for (argument, value) in line.arguments.iter().zip(values).skip(memory.unwrap_or(0)) {
                    let value = value.unwrap_or_else(|| self.unknown(Sort::LONG, node));
                    if argument.is_memory() { operands.addresses.push(value) } else { operands.numbers.push(value) }
                }
                let result = self.signalling(what, &operands, spins, node);
                if result.is_none() {
                    self.not_modelled(line, values, node);
                }
                return result.filter(|_| matches!(what, Signalling::Test | Signalling::TestParity));
            }
            Effect::Unmodelled => self.not_modelled(line, values, node),
            _ if address.is_none() => self.gap(format!("the address of its '{}' is not followed", line.mnemonic), node),
            Effect::AsyncCopy => {
                let Some((source, bytes)) = role(Arg::Source).zip(role(Arg::Bytes)) else {
                    self.not_modelled(line, values, node);
                    return None;
                };
                // A fourth operand is the number of bytes that are read, unless it is a predicate or a cache policy.
                let read = match values.get(3).copied().flatten() {
                    _ if values.len() == 3 + usize::from(line.mnemonic.contains("cache_hint")) => bytes,
                    Some(read) if self.program.terms.sort(read) != Sort::BOOL => read,
                    _ => self.unknown(Sort::UNSIGNED, node),
                };
                let alignment = self.program.terms.value(bytes).unwrap_or(1) as u64;
                self.copy_later([address?, source], [bytes, read], Completion::InGroup(Queue::Copies), alignment, node);
            }
            _ => return self.assembly_access(line, row, address?, node),
        }
        None
    }

    fn arithmetic(&mut self, line: &Line, values: &[Option<Term>], node: Node<'u>) -> Option<Term> {
        let opcode = line.mnemonic.split('.').next()?;
        if opcode == "elect" {
            let (lane, first) = (self.lane_id(node), self.program.terms.constant(0, Sort::UNSIGNED));
            return Some(self.program.terms.binary(BinaryOp::Equal, lane, first));
        }
        let operand = |index: usize| values.get(index).copied().flatten();
        if opcode == "mov" || opcode == "cvt" && line.qualifiers().all(|part| ["u32", "u64"].contains(&part)) {
            return operand(1);
        }
        let (sort, terms) = (sort_of(line)?, &mut self.program.terms);
        let [a, b] = [operand(1)?, operand(2)?].map(|value| terms.convert(value, sort));
        let (op, a, b, is_negated) = match (opcode, line.qualifiers().next()?, line.qualifiers().count()) {
            ("selp", ..) => return Some(terms.select(operand(3)?, a, b)),
            ("setp", test @ ("eq" | "ne"), 2) => (BinaryOp::Equal, a, b, test == "ne"),
            ("setp", test @ ("lt" | "ge"), 2) => (BinaryOp::Less, a, b, test == "ge"),
            ("setp", test @ ("gt" | "le"), 2) => (BinaryOp::Less, b, a, test == "le"),
            ("add", _, 1) => (BinaryOp::Add, a, b, false),
            ("sub", _, 1) => (BinaryOp::Sub, a, b, false),
            ("and", _, 1) => (BinaryOp::And, a, b, false),
            ("xor", _, 1) => (BinaryOp::Xor, a, b, false),
            _ => return None,
        };
        let result = terms.binary(op, a, b);
        Some(if is_negated { terms.not(result) } else { result })
    }

    fn assembly_access(&mut self, line: &Line, row: &Row, address: Term, node: Node<'u>) -> Option<Term> {
        let kind = match row.effect {
            Effect::Atomic | Effect::AtomicLoad => AccessKind::Atomic,
            _ if row.position(Arg::Target).is_some() => AccessKind::Write,
            _ => AccessKind::Read,
        };
        if row.effect == Effect::MatrixTransfer {
            // Eight lanes give the rows of each matrix.
            let matrices = line.qualifiers().find_map(|part| part.strip_prefix('x')?.parse().ok()).unwrap_or(1);
            let (lane, lanes) = (self.lane_id(node), self.program.terms.constant(8 * matrices, Sort::UNSIGNED));
            let gives_row = self.program.terms.binary(BinaryOp::Less, lane, lanes);
            self.record(Action::WholeWarp, node);
            self.warp_access(address, ROW_ALIGNMENT, gives_row, kind, node);
            return None;
        }
        let bytes = bytes_moved(line);
        if self.is_in_followed_object(address) {
            self.clobber(address, Some(bytes).filter(|_| kind.writes())?.into(), None, node);
            return None;
        }
        let is_for_block_only = kind == AccessKind::Atomic && line.qualifiers().any(|part| part == "cta");
        let access = Access { is_for_block_only, alignment: bytes, ..self.access(address, bytes, kind) };
        let loaded = self.outcome(Action::Access(access), sort_of(line).unwrap_or(Sort::Bytes), node);
        Some(loaded).filter(|_| {
            kind != AccessKind::Write
                && sort_of(line).is_some()
                && matches!(line.arguments[0], Argument::Operand(_) | Argument::Name(_))
        })
    }
}
