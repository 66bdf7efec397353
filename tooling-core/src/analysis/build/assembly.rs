//! The effects of inline assembly, from the rows of its instructions.

use super::Builder;
use crate::analysis::program::{Access, AccessKind, Action, Reach, Term};
use crate::effects::{Arg, Effect, Family, Row};
use crate::ir::assembly::{Argument, Assembly, Line, Operand};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::Node;

/// The bytes that an instruction such as `ld.shared.v4.f32` moves.
fn bytes_moved(mnemonic: &str) -> u64 {
    let number = |part: &str, letters: &[char]| part.strip_prefix(letters)?.parse::<u64>().ok();
    let count = mnemonic.split('.').find_map(|part| number(part, &['v'])).unwrap_or(1);
    // `bf16x2` is two values of 16 bits.
    let width = |part: &str| {
        let (bits, values) = part
            .trim_start_matches(['b', 'u', 's', 'f'])
            .split_once('x')
            .unwrap_or((part.trim_start_matches(['b', 'u', 's', 'f']), "1"));
        Some(bits.parse::<u64>().ok()? * values.parse::<u64>().ok()?)
    };
    let bits = mnemonic.split('.').find_map(width).unwrap_or(32);
    count * bits / 8
}

impl<'u> Builder<'_, 'u> {
    /// `operands` has the address of each output, and then the value of each input.
    pub(super) fn assembly(&mut self, assembly: &Assembly, operands: &[(Term, Operand)], node: Node<'u>) {
        let (outputs, inputs) = operands.split_at(assembly.outputs.min(operands.len()));
        let mut known = vec![None; outputs.len()];
        if self.is_device() {
            if !assembly.is_whole {
                self.gap("it has inline assembly whose text cannot be read".to_owned(), node);
            }
            for line in &assembly.lines {
                let values: Vec<_> = line
                    .arguments
                    .iter()
                    .map(|argument| self.assembly_value(argument, operands, outputs.len(), node))
                    .collect();
                let result = self.assembly_line(line, &values, node);
                if let Some(Argument::Operand(index)) = line.arguments.first()
                    && *index < known.len()
                {
                    known[*index] = result.filter(|_| !line.is_conditional);
                }
                if self.path.is_none() {
                    return;
                }
            }
        }
        let mut causes: Vec<_> = inputs.iter().map(|(value, _)| *value).collect();
        causes.push(self.unknown(Sort::Bytes, node));
        for (index, ((address, operand), known)) in outputs.iter().zip(known).enumerate() {
            let value = match known {
                Some(value) => self.program.terms.convert(value, operand.sort),
                None => self.program.terms.opaque(index as u32, &causes, operand.sort),
            };
            self.store_value(*address, operand.bytes, value, node);
        }
    }

    fn assembly_value(
        &mut self,
        argument: &Argument,
        operands: &[(Term, Operand)],
        outputs: usize,
        node: Node<'u>,
    ) -> Option<Term> {
        let input = |index: usize| if index < outputs { None } else { operands.get(index).map(|(value, _)| *value) };
        match argument {
            Argument::Operand(index) => input(*index),
            Argument::Memory { operand, offset } => {
                let base = self.program.terms.convert(input(*operand)?, Sort::Pointer);
                Some(self.offset(base, *offset))
            }
            Argument::Number(number) => Some(self.number(*number)),
            Argument::Name(name) if name.trim_start_matches('%') == "laneid" => Some(self.lane_id(node)),
            Argument::Name(_) => None,
        }
    }

    /// Records what one instruction does, and returns the value of its first operand if that is known.
    fn assembly_line(&mut self, line: &Line, values: &[Option<Term>], node: Node<'u>) -> Option<Term> {
        let memory = line.arguments.iter().position(|argument| matches!(argument, Argument::Memory { .. }));
        let address = memory.and_then(|index| values[index]);
        let Some(row) = Family::Assembly.find(None, &line.mnemonic, line.arguments.len()) else {
            self.gap(format!("it has the instruction '{}', which is not modelled", line.mnemonic), node);
            address.into_iter().for_each(|address| self.escape(address, true, node));
            return None;
        };
        let role = |role| values.get(row.position(role)?).copied().flatten();
        match row.effect {
            Effect::Barrier(_) | Effect::PartialBarrier if line.is_conditional => {
                self.barrier(Reach::Partial, None, node)
            }
            Effect::Barrier(scope) => self.barrier(self.reach_of(scope), role(Arg::Mask), node),
            Effect::PartialBarrier => self.barrier(Reach::Partial, None, node),
            Effect::CommitCopies => _ = self.record(Action::CommitCopies, node),
            Effect::WaitForCopies => _ = self.record(Action::WaitForCopies(self.batches(role(Arg::Count))), node),
            Effect::Exit if !line.is_conditional => _ = self.exit(node),
            Effect::Identity => return role(Arg::Value),
            Effect::Arithmetic if line.mnemonic.starts_with("mov.") && values.len() == 2 => return values[1],
            Effect::Fence | Effect::Exchange(_) | Effect::Exit | Effect::Arithmetic => {}
            _ if address.is_none() => self.gap(format!("the address of its '{}' is not followed", line.mnemonic), node),
            // Which threads make a predicated access is not followed.
            _ if line.is_conditional => {
                let places = line
                    .arguments
                    .iter()
                    .zip(values)
                    .filter(|(argument, _)| matches!(argument, Argument::Memory { .. }));
                places.filter_map(|(_, address)| *address).for_each(|address| self.escape(address, true, node));
            }
            Effect::AsyncCopy => {
                let Some((source, bytes)) = role(Arg::Source).zip(role(Arg::Bytes)) else {
                    self.gap(format!("the operands of its '{}' are not followed", line.mnemonic), node);
                    return None;
                };
                // A fourth operand is the number of bytes that are read, unless it is a predicate or a cache policy.
                let read = values.get(3).copied().flatten().filter(|read| self.program.terms.sort(*read).bits() == 32);
                let unknown = (values.len() > 3).then(|| self.unknown(Sort::UNSIGNED, node));
                self.copy_later([address?, source], [bytes, read.or(unknown).unwrap_or(bytes)], node);
            }
            _ => self.assembly_access(line, row, address?, node),
        }
        None
    }

    fn assembly_access(&mut self, line: &Line, row: &Row, address: Term, node: Node<'u>) {
        let kind = match row.effect {
            Effect::Atomic | Effect::AtomicLoad => AccessKind::Atomic,
            _ if row.position(Arg::Target).is_some() => AccessKind::Write,
            _ => AccessKind::Read,
        };
        if row.effect == Effect::MatrixTransfer {
            // Eight lanes give the rows of each matrix.
            let matrices = line.mnemonic.split('.').find_map(|part| part.strip_prefix('x')?.parse().ok()).unwrap_or(1);
            let (lane, lanes) = (self.lane_id(node), self.program.terms.constant(8 * matrices, Sort::UNSIGNED));
            let gives_row = self.program.terms.binary(BinaryOp::Less, lane, lanes);
            return self.warp_access(address, gives_row, kind, node);
        }
        if kind.writes() && self.is_in_followed_object(address) {
            return self.clobber(address, Some(bytes_moved(&line.mnemonic)), None, node);
        }
        let is_for_block_only =
            kind == AccessKind::Atomic && line.mnemonic.split('.').any(|part| matches!(part, "cta" | "cluster"));
        let access = Access { is_for_block_only, ..self.access(address, bytes_moved(&line.mnemonic), kind) };
        self.record(Action::Access(access), node);
    }
}
