//! Integers in the words of a kernel's source, for the assumptions of its proofs.

use super::Prover;
use crate::analysis::encode::View;
use crate::analysis::kernel::KernelModel;
use gpu_model::logic::{Atom, Definition, Int, Logic};
use rustc_hash::FxHashMap;

/// The atoms that a reader knows by a name: arguments, sizes of the launch, and inputs of the host.
#[derive(Default)]
pub(super) struct Names {
    atoms: FxHashMap<Atom, String>,
    named_inputs: usize,
}

impl Names {
    pub(super) fn learn<'p, 'u>(&mut self, prover: &mut Prover<'_, 'p, 'u>, kernel: &KernelModel<'p, 'u>) {
        let encoder = &mut prover.encoder;
        let mut named: Vec<(Int, String)> = Vec::new();
        if self.named_inputs == 0 {
            for (name, argument) in kernel.named_arguments() {
                if kernel.program.terms.sort(argument).is_integer() {
                    named.push((encoder.value(argument, View::FIRST), name));
                }
            }
            for (vector, extents) in [("gridDim", kernel.launch.grid), ("blockDim", kernel.launch.block)] {
                let axes = extents.into_iter().zip(["x", "y", "z"]);
                named.extend(axes.map(|(extent, axis)| (encoder.extent(extent), format!("{vector}.{axis}"))));
            }
        }
        let inputs = &encoder.inputs[self.named_inputs..];
        named.extend(inputs.iter().filter_map(|(input, variable)| Some((*variable, kernel.name_of(*input)?))));
        self.named_inputs = encoder.inputs.len();
        for (integer, name) in named {
            if let Some(atom) = encoder.logic.as_atom(integer) {
                self.atoms.entry(atom).or_insert(name);
            }
        }
    }

    pub(super) fn text_of_atom(&self, logic: &Logic, atom: Atom) -> Option<String> {
        let operation = |symbol, a, b| {
            let bracketed = |operand| {
                Some(self.text_of(logic, operand)?)
                    .map(|text| if text.contains(' ') { format!("({text})") } else { text })
            };
            Some(format!("({} {symbol} {})", bracketed(a)?, bracketed(b)?))
        };
        match *logic.definition(atom) {
            _ if let Some(name) = self.atoms.get(&atom) => Some(name.clone()),
            Definition::Quotient(dividend, divisor) => operation("/", dividend, divisor),
            Definition::Remainder(dividend, divisor) => operation("%", dividend, divisor),
            _ => None,
        }
    }

    pub(super) fn text_of(&self, logic: &Logic, integer: Int) -> Option<String> {
        let mut terms = logic.polynomial(integer).terms().to_vec();
        terms.sort_by_key(|(atoms, coefficient)| (*coefficient < 0, std::cmp::Reverse(atoms.len())));
        let mut text = String::new();
        for (atoms, coefficient) in terms {
            let number = (coefficient.abs() != 1 || atoms.is_empty()).then(|| Some(coefficient.abs().to_string()));
            let factors = number.into_iter().chain(atoms.iter().map(|atom| self.text_of_atom(logic, *atom)));
            text += match (coefficient < 0, text.is_empty()) {
                (false, true) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (true, false) => " - ",
            };
            text += &factors.collect::<Option<Vec<_>>>()?.join(" * ");
        }
        Some(if text.is_empty() { "0".to_owned() } else { text })
    }
}
