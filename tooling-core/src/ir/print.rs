//! The IR as text, for `gpu-tidy dump`.

use super::{BlockId, Body, Callee, Exit, Instruction, SlotId, Sort, Value, arithmetic};
use rustc_hash::FxHashSet;
use std::fmt;

impl Body<'_> {
    fn slot_name(&self, slot: SlotId) -> String {
        self.slots[slot.index()]
            .variable
            .map_or_else(|| format!("temporary{}", slot.0), |variable| variable.name().to_owned())
    }

    /// The instruction without its operands.
    fn heading(&self, value: &Value<'_>) -> String {
        match &value.instruction {
            Instruction::Constant(bits) if value.sort == Sort::Float => arithmetic::to_float(*bits).to_string(),
            Instruction::Constant(number) => number.to_string(),
            Instruction::Unknown => "unknown".to_owned(),
            Instruction::Unsupported(why) => format!("unsupported ({why})"),
            Instruction::Parameter(index) => format!("parameter {index}"),
            Instruction::This => "this".to_owned(),
            Instruction::Index(index) => format!("{:?}.{}", index.builtin, ["x", "y", "z"][index.axis]),
            Instruction::Slot(slot) => format!("&{}", self.slot_name(*slot)),
            Instruction::Global(decl) => format!("&::{}", decl.name()),
            Instruction::Captured(decl) => format!("captured &{}", decl.name()),
            Instruction::Closure => "closure".to_owned(),
            Instruction::Declare(slot) => format!("declare {}", self.slot_name(*slot)),
            Instruction::Same(_) => "same".to_owned(),
            Instruction::Unary(op, _) => format!("{op:?}").to_lowercase(),
            Instruction::Binary(op, ..) => format!("{op:?}").to_lowercase(),
            Instruction::Convert(_) => "convert".to_owned(),
            Instruction::Element { scale, .. } => format!("element of {scale} bytes"),
            Instruction::Field { offset, .. } => format!("field at {offset}"),
            Instruction::Load(source) => format!("load {} bytes", source.bytes),
            Instruction::Store { target, .. } => format!("store {} bytes", target.bytes),
            Instruction::Call { callee: Callee::Direct(callee), .. } => format!("call {}", callee.name()),
            Instruction::Call { .. } => "call through".to_owned(),
            Instruction::Launch { .. } => "launch".to_owned(),
            Instruction::Assembly(assembly, _) => {
                let mnemonics: Vec<_> = assembly.lines.iter().map(|line| line.mnemonic.as_str()).collect();
                format!("asm {}", mnemonics.join("; "))
            }
            Instruction::New { .. } => "new".to_owned(),
            Instruction::Delete(_) => "delete".to_owned(),
        }
    }
}

impl fmt::Display for Body<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conditions = self.blocks.iter().filter_map(|block| match block.exit {
            Exit::Branch { condition, .. } => Some(condition),
            _ => None,
        });
        let operands = self.values.iter().flat_map(|value| value.instruction.operands());
        let used: FxHashSet<_> = operands.chain(conditions).chain(self.result).collect();
        for (index, block) in self.blocks.iter().enumerate() {
            let extent = block.loop_end.map(|end| format!(" (a loop, to block {})", end.0)).unwrap_or_default();
            writeln!(f, "block {index}{extent}:")?;
            for id in self.values_of(BlockId::new(index)) {
                let value = self.value(id);
                let is_inert = matches!(value.instruction, Instruction::Constant(_) | Instruction::Same(_));
                let operands: String = value.instruction.operands().iter().map(|id| format!(" %{}", id.0)).collect();
                if used.contains(&id) {
                    writeln!(f, "  %{}: {} = {}{operands}", id.0, value.sort, self.heading(value))?;
                } else if !is_inert {
                    writeln!(f, "  {}{operands}", self.heading(value))?;
                }
            }
            match block.exit {
                Exit::Jump(target) => writeln!(f, "  go to block {}", target.0)?,
                Exit::Branch { condition, then, otherwise, .. } => {
                    writeln!(f, "  if %{} go to block {}, else to block {}", condition.0, then.0, otherwise.0)?;
                }
                Exit::Abort(_) => writeln!(f, "  throw")?,
                Exit::Return => {
                    writeln!(f, "  return{}", self.result.map(|id| format!(" %{}", id.0)).unwrap_or_default())?
                }
            }
        }
        Ok(())
    }
}
