//! Does a kernel use memory in a way that its allocation does not allow: the host's plain memory, or padded rows as dense?

use super::buffer_name;
use crate::analysis::host::HostModel;
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{Action, Expr, Influence, Linear, Program, Site, Term, Usage, Use};
use crate::ir::BinaryOp;
use crate::syntax::ast::Node;
use gpu_model::effects::{Arg, Effect};
use rustc_hash::FxHashSet;

/// An access, and the code that made its memory.
pub struct Misplaced<'u> {
    pub site: Site<'u>,
    pub name: String,
    pub made: Node<'u>,
    /// It is a member of the object whose method made the kernel's lambda.
    pub is_through_this: bool,
}

/// The first index of pitched memory that takes the pitch for a number of elements, though it counts bytes.
fn scaled_pitch<'u>(program: &Program<'u>, uses: &[Use<'u>]) -> Option<Misplaced<'u>> {
    uses.iter().filter(|_| !program.pitches.is_empty()).find_map(|used| {
        let Usage::Offset { address, scale: 2.., .. } = used.usage else { return None };
        let object = program.object_of(address)?;
        let pitch = program.pitches.get(&object)?.pitch;
        Linear::of(program, used.term).factors().find(|factor| *factor == pitch)?;
        let (name, made) = (buffer_name(used.site.node)?, program.object(object).kind.node()?);
        Some(Misplaced { site: used.site, name, made, is_through_this: false })
    })
}

impl<'u> HostModel<'_, 'u> {
    pub fn scaled_pitch(&self) -> Option<Misplaced<'u>> {
        scaled_pitch(self.program, self.uses())
    }
}

impl<'u> KernelModel<'_, 'u> {
    pub fn scaled_pitch(&self) -> Option<Misplaced<'u>> {
        scaled_pitch(self.program, self.uses())
    }

    /// The first access of each object of the host that the kernel reaches through a record or a closure.
    pub fn host_accesses(&self) -> Vec<Misplaced<'u>> {
        let (program, mut seen) = (self.program, FxHashSet::default());
        let is_mapped = program.events.iter().any(|event| matches!(&event.action, Action::Call(call) if matches!(call.effect(), Some(Effect::Register | Effect::Advise))));
        let uses =
            self.uses().iter().filter(|used| used.usage == Usage::HostMemory && !is_mapped && seen.insert(used.term));
        let is_argument = |root| self.launch.arguments.iter().any(|argument| program.root(*argument) == Some(root));
        // A loaded flag may keep the device from the pointer, but a loaded count lets the first thread through.
        let is_passed = |test: Term| {
            let influence = self.influence(test);
            let is_guard = matches!(program.terms.expr(test), Expr::Binary(BinaryOp::Less, index, _)
                if self.influence(index).has(Influence::THREAD) && !self.influence(index).has(Influence::DATA));
            !influence.has(Influence::LOST) && (!influence.has(Influence::DATA) || is_guard)
        };
        let certain = uses.filter(|used| {
            !is_argument(used.term)
                && program.terms.conjuncts(program.condition(used.site.path)).into_iter().all(is_passed)
        });
        let misplaced = certain.filter_map(|used| {
            let made = program.object(program.object_at(used.term)?).kind.node()?;
            let is_through_this =
                program.frame(used.site.frame).this.and_then(|this| program.root(this)) == Some(used.term);
            Some(Misplaced {
                site: used.site,
                name: buffer_name(used.site.node).unwrap_or_else(|| used.site.node.text()),
                made,
                is_through_this,
            })
        });
        misplaced.collect()
    }

    /// The first access of several rows of pitched memory whose address does not depend on the pitch, though a copy uses that.
    pub fn ignored_pitch(&self) -> Option<Misplaced<'u>> {
        let program = self.program;
        self.accesses().find_map(|(_, site, access)| {
            let object = program.object_of(access.address)?;
            let pitch = program.pitches.get(&object)?.pitch;
            let copies_by_pitch = |event: &crate::analysis::program::Event<'u>| {
                matches!(&event.action, Action::Call(call) if call.effect() == Some(Effect::Copy) && call.argument(Arg::Pitch).is_some() && call.arguments.contains(&pitch))
            };
            let address = Linear::of(program, access.address);
            let is_longer_step = |(product, step): (&Vec<_>, &i64)| {
                let by_row = |factor: &_| self.influence(*factor).has(Influence::thread(1) | Influence::block(1));
                product.iter().any(by_row) && (product.len() > 1 || Some(*step) > program.terms.value(access.bytes))
            };
            let is_ignored = !program.inputs_of([access.address]).contains(&pitch) && !self.influence(access.address).has(Influence::DATA | Influence::LOST);
            (is_ignored && address.0.iter().any(is_longer_step) && program.events.iter().any(copies_by_pitch)).then_some(())?;
            Some(Misplaced { site, name: buffer_name(site.node)?, made: program.object(object).kind.node()?, is_through_this: false })
        })
    }
}
