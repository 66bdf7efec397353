//! Which of libclang's nodes the programmer wrote, as `IgnoreUnlessSpelledInSource` sees it.

use crate::syntax::ast::{Call, Kind, Node};

fn has_same_text(a: Node<'_>, b: Node<'_>) -> bool {
    let ends = |node: Node<'_>| {
        let (start, end) = node.cursor().extent();
        (start.id(), end.id())
    };
    ends(a) == ends(b)
}

/// The arguments that are written. As in clang, those of a member operator start with its object.
pub(super) fn arguments(call: Node<'_>) -> Vec<Node<'_>> {
    let cursor = call.cursor();
    let mut children = call.children();
    let ids = (0..cursor.argument_count()).filter_map(|index| cursor.argument(index)).map(|argument| argument.id());
    ids.filter_map(|id| children.find(|child| child.cursor().id() == id))
        .filter(|argument| !argument.is_default_argument())
        .collect()
}

/// The object of a call of a conversion operator that the compiler added.
fn converted_object(node: Node<'_>) -> Option<Node<'_>> {
    let call = Call::cast(node).filter(|call| call.callee().is_some_and(|callee| callee.kind() == Kind::Conversion))?;
    call.object().filter(|object| has_same_text(node, *object))
}

/// What parentheses, an implicit conversion or an implicit construction wrap.
fn wrapped(node: Node<'_>) -> Option<Node<'_>> {
    let inner = match node.kind() {
        Kind::Paren => return node.inner(),
        Kind::Implicit | Kind::FunctionalCast => node.inner(),
        Kind::Call => {
            // A copy that may be elided names no constructor.
            let is_construction = node
                .decl()
                .map_or_else(|| node.children().nth(1).is_none(), |callee| callee.kind() == Kind::Constructor);
            match is_construction.then(|| arguments(node)).as_deref() {
                Some(&[only]) => Some(only),
                _ => return converted_object(node),
            }
        }
        _ => None,
    };
    inner.filter(|inner| has_same_text(node, *inner))
}

/// The expression below parentheses and all that the compiler added.
pub(super) fn written_part(node: Node<'_>) -> Node<'_> {
    std::iter::successors(Some(node), |node| wrapped(*node)).last().unwrap_or(node)
}

/// Whether matchers see the node itself, given that they see the code around it.
pub(super) fn is_visible(node: Node<'_>) -> bool {
    match node.kind() {
        Kind::Member => node.parent().and_then(converted_object).is_none(),
        Kind::Implicit => wrapped(node).is_none() && node.cursor().position().id() != 0,
        kind if kind.is_expression() => wrapped(node).is_none(),
        kind => kind.is_declaration() || kind.is_statement(),
    }
}

/// Whether the node and all below it are the compiler's own code, or code that libclang shows a second time.
pub(super) fn starts_generated_code(node: Node<'_>) -> bool {
    let Some(parent) = node.parent() else { return false };
    match node.kind() {
        Kind::Block => parent.kind().is_function() && parent.cursor().is_defaulted(),
        Kind::Struct | Kind::Class | Kind::Union | Kind::Enum => {
            matches!(parent.kind(), Kind::Variable | Kind::Field | Kind::Typedef)
        }
        Kind::TypeRef | Kind::TemplateRef => false,
        // The variable of a range-based loop is initialised from a hidden iterator.
        _ => parent.kind() == Kind::Variable && parent.parent().is_some_and(|outer| outer.kind() == Kind::RangeFor),
    }
}

pub(super) fn is_in_generated_code(node: Node<'_>) -> bool {
    node.ancestors().chain([node]).any(starts_generated_code)
}
