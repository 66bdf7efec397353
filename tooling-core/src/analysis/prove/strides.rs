//! The strides that a kernel needs, so that the rows of a buffer do not run into each other.
//!
//! `if (x < width) out[y * pitch + x] = 0` has a race unless `pitch >= width`. No caller is known to break that, and
//! nothing in the kernel could make it true, so it is worked out and shown as an assumption.
//!
//! That is done only for a stride that has no other use. In `if (y < height) out[y * height + x]`, or where the grid is
//! computed from the stride, it is a size, and the kernel must be right for all its values. Nor is a fixed least
//! value assumed of an input that the launcher tests, since the launcher has then said which values it accepts.
//!
//! Several strides, as in `out[z * plane + y * row + x]`, may come in any order, since a tensor can be transposed. So the
//! assumption is then only that they keep rows apart.

use super::Prover;
use super::names::Names;
use crate::analysis::encode::{ThreadId, View};
use crate::analysis::kernel::KernelModel;
use crate::analysis::verdict::Assumption;
use gpu_model::logic::{Atom, Definition, Formula, Int, Logic, Patience, Polynomial};
use rustc_hash::FxHashSet;

const MAX_STRIDES: usize = 3;

#[derive(Default)]
pub(super) struct NeededStrides {
    names: Names,
    seen: FxHashSet<(Int, Formula)>,
}

impl NeededStrides {
    /// Assumes that the bytes at an offset lie within one row, for each of its free strides.
    pub(super) fn assume<'p, 'u>(
        &mut self,
        prover: &mut Prover<'_, 'p, 'u>,
        kernel: &KernelModel<'p, 'u>,
        offset: Int,
        bytes: Int,
        given: Formula,
    ) -> Option<()> {
        let polynomial = prover.encoder.logic.polynomial(offset);
        let factors: FxHashSet<_> = polynomial
            .terms()
            .iter()
            .filter(|(atoms, _)| atoms.len() > 1 && !atoms.iter().all(|atom| prover.encoder.logic.is_size(*atom)))
            .flat_map(|(atoms, _)| atoms)
            .copied()
            .collect();
        if factors.is_empty() || !self.seen.insert((offset, given)) {
            return None;
        }
        self.names.learn(prover, kernel);
        let extents = kernel.launch.grid.into_iter().chain(kernel.launch.block);
        let extents: Vec<_> = extents.map(|extent| prover.encoder.value(extent, View::FIRST)).collect();
        let tested = tested_by_launcher(prover, kernel);
        let encoder = &mut prover.encoder;
        let axes = [0, 1, 2]
            .map(|axis| [encoder.thread_index(ThreadId::FIRST, axis), encoder.block_index(ThreadId::FIRST, axis)]);
        let logic = &mut encoder.logic;
        let mut sizes = logic.atoms_of(given);
        sizes.extend(extents.into_iter().flat_map(|extent| logic.atoms_of_integer(extent)).collect::<Vec<_>>());
        let mut strides: Vec<Atom> =
            factors.into_iter().filter(|atom| self.names.text_of_atom(logic, *atom).is_some()).collect();
        strides.sort();
        // What an index is divided by is a size too.
        let mut used = [&sizes[..], &tested].concat();
        for index in polynomial.atoms().filter(|atom| !logic.is_size(*atom)).collect::<Vec<_>>() {
            let index = logic.of_atom(index);
            used.extend(logic.atoms_of_integer(index));
        }
        let free = free_strides(logic, &strides, &used);
        if free.len() > 1 {
            let named = free.into_iter().filter_map(|stride| Some((stride, self.names.text_of_atom(logic, stride)?)));
            prover.separating_strides.extend(named);
            return Some(());
        }
        strides.retain(|atom| {
            let stride = logic.of_atom(*atom);
            logic.atoms_of_integer(stride).iter().all(|part| !sizes.contains(part))
        });
        // The rows that a later axis steps through are taken to hold those of an earlier one.
        let last_axis = |stride: &Atom| {
            let rows = logic.integer(polynomial.split(&[*stride], 1).0);
            let atoms = logic.atoms_of_integer(rows);
            let has = |index: &Int| logic.as_atom(*index).is_some_and(|atom| atoms.contains(&atom));
            (axes.iter().rposition(|indices| indices.iter().any(has)).unwrap_or(axes.len()), *stride)
        };
        strides.sort_by_cached_key(last_axis);
        for (position, stride) in strides.iter().enumerate().take_while(|_| strides.len() <= MAX_STRIDES) {
            let outer = &strides[position + 1..];
            let inner = outer.iter().fold((*polynomial).clone(), |rest, other| rest.split(&[*other], 1).1);
            self.assume_wide_enough(prover, &inner, *stride, bytes, given, &tested)?;
        }
        Some(())
    }

    fn assume_wide_enough(
        &self,
        prover: &mut Prover<'_, '_, '_>,
        offset: &Polynomial,
        stride: Atom,
        bytes: Int,
        given: Formula,
        tested: &[Atom],
    ) -> Option<()> {
        let logic = &mut prover.encoder.logic;
        let (rows, within) = offset.split(&[stride], 1);
        rows.variable_terms().first()?;
        let (stride, within) = (logic.of_atom(stride), logic.integer(within));
        let (row_bytes, end, before) =
            (logic.scale(stride, rows.content()), logic.add(within, bytes), logic.scale(within, -1));
        if !logic.is_never_positive(before, given) {
            return None;
        }
        let [needed] = logic.upper_bounds(
            end,
            given,
            &|logic, atom| self.names.text_of_atom(logic, atom).is_some(),
            Patience::Full,
        )?[..] else {
            return None;
        };
        let is_tested = logic.atoms_of_integer(stride).iter().any(|part| tested.contains(part));
        if is_tested && logic.atoms_of_integer(needed).is_empty() {
            return None;
        }
        let (least, rest) = logic.polynomial(needed).split(&[], rows.content());
        let (least, is_whole) = (logic.integer(least), rest.terms().is_empty());
        let [left, right] =
            if is_whole { [stride, least] } else { [row_bytes, needed] }.map(|side| self.names.text_of(logic, side));
        let is_wide_enough = logic.at_most(needed, row_bytes);
        // An assumption that the callers always break would prove anything.
        if is_wide_enough == Formula::TRUE || prover.is_impossible(is_wide_enough) {
            return (is_wide_enough == Formula::TRUE).then_some(());
        }
        prover.assume(Assumption::Stride(format!("{} >= {}", left?, right?)));
        prover.add_premise(is_wide_enough);
        Some(())
    }
}

/// The strides that each follow an input of their own, which has no other use.
fn free_strides(logic: &Logic, strides: &[Atom], used: &[Atom]) -> Vec<Atom> {
    let sources: Vec<_> = strides.iter().map(|stride| source_of(logic, *stride)).collect();
    let is_own =
        |source: &Atom| !used.contains(source) && sources.iter().filter(|other| **other == Some(*source)).count() == 1;
    let pairs = strides.iter().zip(&sources);
    pairs.filter(|(_, source)| source.as_ref().is_some_and(is_own)).map(|(stride, _)| *stride).collect()
}

/// The input that a stride grows with: itself, its bytes, or what it is unless a tensor is absent.
fn source_of(logic: &Logic, stride: Atom) -> Option<Atom> {
    match logic.definition(stride) {
        Definition::Application(_, arguments) if arguments.is_empty() => Some(stride),
        Definition::Quotient(inner, _) => source_of(logic, logic.as_atom(*inner)?),
        Definition::Choice(test, Int::ZERO, inner) | Definition::Choice(test, inner, Int::ZERO) => {
            source_of(logic, logic.as_atom(*inner)?).filter(|source| !logic.atoms_of(*test).contains(source))
        }
        _ => None,
    }
}

/// The inputs that the path condition of the launch reads.
fn tested_by_launcher<'p, 'u>(prover: &mut Prover<'_, 'p, 'u>, kernel: &KernelModel<'p, 'u>) -> Vec<Atom> {
    let program = kernel.program;
    let mut atoms = Vec::new();
    for input in program.inputs_of([program.condition(kernel.host_path())]) {
        if program.terms.sort(input).is_integer() {
            let value = prover.encoder.value(input, View::FIRST);
            atoms.extend(prover.encoder.logic.atoms_of_integer(value));
        }
    }
    atoms
}
