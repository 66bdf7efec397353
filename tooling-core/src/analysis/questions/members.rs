//! Is one member of a class left out where the others are freed?
//!
//! A constructor and a destructor have no caller in common that a model could start in, so the question reads how the unit
//! names each member. One that is copied or handed to the project's own code may be freed under another name.

use crate::analysis::explore::functions;
use crate::analysis::summary::Summary;
use crate::syntax::ast::{Call, Decl, Kind, Node, Operator, Unit};
use crate::syntax::gpu::ExecutionSpace;
use gpu_model::effects::api::Allocator;
use gpu_model::effects::{Arg, Effect};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

pub struct ForgottenMember<'u> {
    pub allocation: Node<'u>,
    pub member: Decl<'u>,
    /// Where a member that the same function allocates is freed.
    pub release_of_other: Node<'u>,
}

fn member_of(node: Node<'_>) -> Option<Decl<'_>> {
    Some(node).filter(|node| node.kind() == Kind::Member)?.decl().filter(|member| member.kind() == Kind::Field)
}

fn argument(call: Call<'_>, role: Arg) -> Option<Node<'_>> {
    Some(call.arguments().get(call.callee()?.effect()?.position(role)?)?.uncast())
}

/// Whether a use of a member gives its value to something that may keep it or free it.
fn may_pass_on(used: Node<'_>) -> bool {
    let mut users =
        used.ancestors().filter(|above| above.uncast() != used && above.operator() != Some(Operator::AddressOf));
    users.next().is_some_and(|user| match Call::cast(user) {
        Some(call) => call.callee().is_none_or(|callee| {
            callee.effect().is_none() && !callee.is_library() && callee.execution_space() != ExecutionSpace::Kernel
        }),
        None if user.operator() == Some(Operator::Assign) => {
            user.sides().is_some_and(|(_, value)| value.contains(used))
        }
        None => matches!(user.kind(), Kind::Variable | Kind::Return | Kind::InitList | Kind::Conditional),
    })
}

/// The host functions of the main file, and the other methods of their classes. A prefix hides the rest of the headers.
fn host_functions<'u>(unit: &'u Unit<'u>) -> Vec<Rc<Summary<'u>>> {
    let is_in_main_file = |node: Node<'u>| node.position().in_file().is_some_and(|place| unit.is_main_file(place.file));
    let mut all = functions(&unit.roots());
    all.retain(|function| function.definition().is_some_and(is_in_main_file));
    let mut classes = FxHashSet::default();
    let methods = all.iter().filter(|function| function.kind() != Kind::Function).filter_map(|method| method.parent());
    all.extend(methods.filter(|class| classes.insert(*class)).flat_map(Decl::methods).collect::<Vec<_>>());
    let mut seen = FxHashSet::default();
    let on_host = all.into_iter().filter(|function| !function.execution_space().is_device_only());
    on_host.filter_map(Summary::of).filter(|summary| seen.insert(summary.definition())).collect()
}

pub fn forgotten_members<'u>(unit: &'u Unit<'u>) -> Vec<ForgottenMember<'u>> {
    let (mut allocated, mut released) = (Vec::new(), FxHashMap::default());
    let summaries = host_functions(unit);
    for (function, call) in summaries.iter().flat_map(|own| own.calls().iter().map(|call| (own.definition(), *call))) {
        match call.callee().and_then(Decl::effect).map(|row| row.effect) {
            Some(Effect::Allocate(Allocator::Device | Allocator::Managed | Allocator::Pinned)) => {
                let member = argument(call, Arg::Out).and_then(Node::inner).and_then(|named| member_of(named.bare()));
                allocated.extend(member.map(|member| (function, member, call.node())));
            }
            Some(Effect::Free(_)) => {
                released.extend(argument(call, Arg::Target).and_then(member_of).map(|member| (member, call.node())));
            }
            _ => {}
        }
    }
    let mut seen = FxHashSet::default();
    let forgotten = allocated.iter().filter(|(_, member, _)| !released.contains_key(member) && seen.insert(*member));
    let with_freed_sibling = forgotten.filter_map(|&(function, member, allocation)| {
        let mut siblings =
            allocated.iter().filter(|(own, other, _)| *own == function && other.parent() == member.parent());
        let release_of_other = *siblings.find_map(|(_, other, _)| released.get(other))?;
        let mut uses = summaries.iter().flat_map(|own| own.definition().descendants());
        let is_passed_on = uses.any(|node| member_of(node) == Some(member) && may_pass_on(node));
        (!is_passed_on).then_some(ForgottenMember { allocation, member, release_of_other })
    });
    with_freed_sibling.collect()
}
