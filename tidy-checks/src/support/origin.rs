//! Where a pointer's memory comes from, when every path agrees.

use super::api_call;
use tooling_core::analysis::{Assignments, Cfg, Summary};
use tooling_core::ast::{Call, Decl, Kind, Node, Operator};
use tooling_core::gpu::{Allocator, Role};

const MAX_STEPS: u32 = 64;

/// The allocator, or `None` for a host variable, and the code that allocates or declares it.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'u> {
    pub(crate) allocator: Option<Allocator>,
    pub(crate) node: Node<'u>,
}

impl<'u> Origin<'u> {
    pub(crate) fn of(pointer: Node<'u>) -> Option<Self> {
        Self::of_value(pointer, &mut { MAX_STEPS })
    }

    /// Whether the device cannot reach the memory.
    pub(crate) fn is_plain_host(self) -> bool {
        matches!(self.allocator, None | Some(Allocator::Malloc | Allocator::New))
    }

    fn of_value(pointer: Node<'u>, steps_left: &mut u32) -> Option<Self> {
        *steps_left = steps_left.checked_sub(1)?;
        let node = pointer.uncast();
        let automatic = |name: Node<'u>| {
            name.variable()
                .filter(|variable| !variable.is_global() && !variable.ty().is_reference())
                .map(|variable| Self { allocator: None, node: variable.node() })
        };
        match (node.kind(), node.operator()) {
            // Placement `new` and a class's own `operator new` allocate in other ways.
            (Kind::New, _)
                if node.ty().pointee().is_some_and(|ty| !ty.is_record())
                    && !node.text().starts_with("new (")
                    && !node.text().starts_with("new(") =>
            {
                Some(Self { allocator: Some(Allocator::New), node })
            }
            (Kind::Binary, Some(Operator::Add | Operator::Sub)) => {
                Self::of_value(node.operands().find(|side| side.ty().is_pointer())?, steps_left)
            }
            (Kind::Unary, Some(Operator::AddressOf)) => match node.inner()?.bare() {
                element if element.kind() == Kind::Subscript => Self::of_value(element.sides()?.0, steps_left),
                name => automatic(name).or_else(|| Self::in_vector(name, "operator[]")),
            },
            (Kind::DeclRef, _) if node.ty().is_array() => {
                automatic(node).filter(|origin| origin.node.kind() == Kind::Variable)
            }
            (Kind::DeclRef, _) => {
                Self::of_variable(node.variable().filter(|variable| variable.ty().is_pointer())?, node, steps_left)
            }
            (Kind::Call, _) if let Some(origin) = Self::in_vector(node, "data") => Some(origin),
            (Kind::Call, _) => match api_call(node).map(|(_, _, api)| api.role) {
                Some(Role::Allocate(Allocator::Malloc)) => Some(Self { allocator: Some(Allocator::Malloc), node }),
                _ => {
                    let function = Summary::of(Call::cast(node)?.callee()?)?.definition();
                    let returned = function
                        .descendants_where(|inner| inner.kind() != Kind::Lambda)
                        .filter(|inner| inner.kind() == Kind::Return)
                        .flat_map(Node::operands);
                    Self::common(
                        returned.filter(|value| !is_null(*value)).map(|value| Self::of_value(value, steps_left)),
                    )
                }
            },
            _ => None,
        }
    }

    fn in_vector(call: Node<'u>, method: &str) -> Option<Self> {
        let vector = vector_of(call, method)?;
        Some(Self { allocator: None, node: vector.variable().map_or(vector, Decl::node) })
    }

    fn of_variable(variable: Decl<'u>, at: Node<'u>, steps_left: &mut u32) -> Option<Self> {
        // A pointer whose address is kept, or that a lambda sets, can change anywhere.
        let is_followed = |change: &Node<'u>| {
            change.function() == at.function()
                && (Assignments::stored_by(*change).is_some() || Self::call_given_address(*change).is_some())
        };
        Assignments::around(at)?.changes(variable).iter().all(is_followed).then_some(())?;
        let origins = Cfg::around(at)?.reaching(variable, at).into_iter().filter_map(|change| {
            let value = match change.kind() {
                Kind::Variable => Some(variable.initializer()?),
                Kind::DeclRef => Assignments::stored_by(change),
                _ => return Some(None),
            };
            match value {
                Some(value) if is_null(value) => None,
                Some(value) => Some(Self::of_value(value, steps_left)),
                None => Some(Self::call_given_address(change).and_then(|call| match api_call(call.node())?.2.role {
                    Role::Allocate(allocator) => Some(Self { allocator: Some(allocator), node: call.node() }),
                    _ => None,
                })),
            }
        });
        Self::common(origins)
    }

    fn call_given_address(name: Node<'u>) -> Option<Call<'u>> {
        let mut above = name.ancestors().skip_while(|node| {
            matches!(node.kind(), Kind::Implicit | Kind::Paren)
                || node.kind().is_cast()
                || node.operator() == Some(Operator::AddressOf)
        });
        Call::cast(above.next()?)
    }

    fn common(mut origins: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let first = origins.next()??;
        origins.all(|other| other.is_some_and(|other| other.allocator == first.allocator)).then_some(first)
    }
}

/// The object, if a node calls this method of a `std::vector` with the default allocator.
pub(crate) fn vector_of<'u>(node: Node<'u>, method: &str) -> Option<Node<'u>> {
    let call = Call::cast(node).filter(|call| call.callee().is_some_and(|callee| callee.name() == method))?;
    let class = call.callee()?.parent()?.ty().canonical().to_string();
    // clang leaves a default template argument out of the name.
    call.object().filter(|_| class.starts_with("std::vector<") && !class.contains(','))
}

pub(crate) fn is_null(value: Node<'_>) -> bool {
    let value = value.uncast();
    matches!(value.kind(), Kind::NullPointer | Kind::GnuNull)
        || value.kind() == Kind::InitList && value.operands().all(is_null)
        || value.kind() == Kind::IntegerLiteral && value.integer() == Some(0)
}
