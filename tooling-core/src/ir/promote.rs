//! Turns the locals that are set once, and whose address goes nowhere, into plain values.

use super::{Body, Callee, Instruction, SlotId, ValueId};

#[derive(Clone, Copy)]
enum Usage {
    Unused,
    SetOnce(ValueId),
    NeedsMemory,
}

pub(super) fn promote(body: &mut Body<'_>) {
    let usages = usages(body);
    for index in 0..body.values.len() {
        let (Instruction::Load(reference) | Instruction::Store { target: reference, .. }) =
            body.values[index].instruction
        else {
            continue;
        };
        if let Some(slot) = slot_at(body, reference.address)
            && let Usage::SetOnce(value) = usages[slot.index()]
        {
            body.values[index].instruction = Instruction::Same(value);
        }
    }
    for value in &mut body.values {
        if let Instruction::Slot(slot) | Instruction::Declare(slot) = value.instruction
            && let Usage::SetOnce(_) = usages[slot.index()]
        {
            value.instruction = Instruction::Constant(0);
        }
    }
}

fn slot_at(body: &Body<'_>, address: ValueId) -> Option<SlotId> {
    if let Instruction::Slot(slot) = body.value(address).instruction { Some(slot) } else { None }
}

fn usages(body: &Body<'_>) -> Vec<Usage> {
    let start =
        |slot: &super::Slot<'_>| if slot.is_captured || slot.is_array { Usage::NeedsMemory } else { Usage::Unused };
    let mut usages: Vec<_> = body.slots.iter().map(start).collect();
    for value in &body.values {
        let mut escapes = |address: ValueId| {
            if let Some(slot) = slot_at(body, address) {
                usages[slot.index()] = Usage::NeedsMemory;
            }
        };
        match &value.instruction {
            // A variable with no initialiser may be set on only some paths.
            Instruction::Declare(slot) => usages[slot.index()] = Usage::NeedsMemory,
            Instruction::Store { target, value: stored, .. } => {
                escapes(*stored);
                if let Some(slot) = slot_at(body, target.address) {
                    let usage = &mut usages[slot.index()];
                    let is_whole = target.bytes == body.slots[slot.index()].bytes;
                    *usage = if is_whole && matches!(usage, Usage::Unused) {
                        Usage::SetOnce(*stored)
                    } else {
                        Usage::NeedsMemory
                    };
                }
            }
            Instruction::Load(source) => {
                if let Some(slot) = slot_at(body, source.address) {
                    let is_as_stored =
                        matches!(usages[slot.index()], Usage::SetOnce(stored) if body.value(stored).sort == value.sort);
                    if !is_as_stored || source.bytes != body.slots[slot.index()].bytes {
                        usages[slot.index()] = Usage::NeedsMemory;
                    }
                }
            }
            other => other.operands().into_iter().for_each(escapes),
        }
    }
    usages
}

impl Instruction<'_> {
    pub(super) fn operands(&self) -> Vec<ValueId> {
        match self {
            Self::Same(value) | Self::Unary(_, value) | Self::Convert(value) | Self::Delete(value) => vec![*value],
            Self::Field { base: value, .. } | Self::New { bytes: value } => vec![*value],
            Self::Binary(_, left, right) | Self::Element { base: left, index: right, .. } => vec![*left, *right],
            Self::Load(source) => vec![source.address],
            Self::Store { target, value, .. } => vec![target.address, *value],
            Self::Call { callee, this, arguments } => {
                let pointer = if let Callee::Pointer(pointer) = callee { Some(*pointer) } else { None };
                pointer.into_iter().chain(*this).chain(arguments.iter().copied()).collect()
            }
            Self::Launch { kernel, configuration, arguments } => [&[*kernel], &configuration[..], arguments].concat(),
            Self::Assembly(_, operands) => operands.iter().map(|operand| operand.value).collect(),
            _ => Vec::new(),
        }
    }
}
