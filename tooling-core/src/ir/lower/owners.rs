//! The end of a library's object that owns device memory, after which a pointer into it dangles.
//!
//! A move from such an object is not followed. So only those are destroyed that nothing is done with but calling methods.

use super::Builder;
use crate::ir::{Callee, Instruction, Sort, ValueId};
use crate::syntax::ast::{Call, Decl, Kind, Node, Type};

const OWNERS: [&str; 2] = ["device_vector", "unique_ptr"];

fn destructor_of_owner(ty: Type<'_>) -> Option<Decl<'_>> {
    ty.decl().filter(|class| ty.is_record() && OWNERS.contains(&class.name()) && class.is_library())?;
    ty.methods().into_iter().find(|member| member.kind() == Kind::Destructor && member.effect().is_some())
}

/// The destructor of a local variable, if that is an owner which keeps its memory to itself.
pub(super) fn destructor_of_variable(variable: Decl<'_>) -> Option<Decl<'_>> {
    let destructor = destructor_of_owner(variable.ty()).filter(|_| !variable.is_global())?;
    let scope = variable.node().ancestors().find(|above| above.kind() == Kind::Block)?;
    let mut uses = scope.descendants().filter(|name| name.kind() == Kind::DeclRef && name.decl() == Some(variable));
    let is_object = |name: Node<'_>| {
        name.user().is_some_and(|(user, value)| {
            user.kind() == Kind::Member || Call::cast(user).and_then(Call::object) == Some(value)
        })
    };
    uses.all(is_object).then_some(destructor)
}

impl<'u> Builder<'_, 'u> {
    /// A method is called on an object, which may be a temporary owner.
    pub(super) fn note_method_object(&mut self, object: Option<Node<'u>>, address: ValueId) {
        let is_made = |call: &Call<'u>| call.callee().is_some_and(|callee| !callee.result_type().is_reference());
        let made = object.and_then(|object| Call::cast(object.uncast())).filter(is_made).map(Call::node);
        if let Some((made, destructor)) = made.and_then(|made| Some((made, destructor_of_owner(made.ty())?))) {
            self.temporary_owners.push((address, destructor, made));
        }
    }

    /// Ends the temporaries that were noted after the first `kept`.
    pub(super) fn destroy_temporary_owners(&mut self, kept: usize) {
        for (address, destructor, node) in self.temporary_owners.split_off(kept).into_iter().rev() {
            let (callee, arguments) = (Callee::Direct(destructor), Box::default());
            self.emit(Instruction::Call { callee, this: Some(address), arguments }, Sort::Bytes, node);
        }
    }
}
