//! Matchers that lead from one item to others.

use super::nodes::{member_call, operator_call, unelaborated};
use super::{Items, Row, Rule, items, parts_of, row};
use crate::matcher::{
    domain::Domain,
    item::{self, Item},
    spelled,
};
use crate::syntax::ast::{Call, Decl, If, Kind, Loop, Node, Type};

pub(super) fn declarations<'u>(found: impl IntoIterator<Item = Decl<'u>> + 'u) -> Items<'u> {
    items(found.into_iter().map(Item::Decl))
}

pub(super) fn types(found: Option<Type<'_>>) -> Items<'_> {
    items(found.map(Item::Type))
}

/// The class, enumeration or alias that a type is written as.
fn declaration_of(ty: Option<Type<'_>>) -> Items<'_> {
    declarations(ty.and_then(|ty| unelaborated(ty).written_decl().or_else(|| ty.decl())))
}

fn referenced(item: Item<'_>) -> Items<'_> {
    item.code().map_or_else(|| declaration_of(item.as_type()), |node| declarations(node.decl()))
}

fn children_of_kind(item: Item<'_>, domain: Domain) -> Items<'_> {
    items(item.children().into_iter().filter(move |child| child.is_in(domain)))
}

pub(super) fn parameters(item: Item<'_>) -> Items<'_> {
    match item.decl() {
        Some(function) if function.kind() != Kind::FunctionTemplate => declarations(function.parameters()),
        _ => children_of_kind(item, Domain::of(&[Kind::Parameter])),
    }
}

pub(super) fn body(item: Item<'_>) -> Items<'_> {
    let body = item.node().and_then(|node| node.body().or_else(|| Some(Loop::cast(node)?.body)));
    items(body.filter(|body| !spelled::starts_generated_code(*body)).and_then(Item::written))
}

fn initializer(item: Item<'_>) -> Items<'_> {
    let value = item.decl().and_then(|variable| match variable.kind() {
        Kind::Parameter => {
            let id = variable.cursor().initializer()?.id();
            variable.node().operands().find(|value| value.cursor().id() == id)
        }
        _ => variable.initializer(),
    });
    items(value.filter(|value| !spelled::starts_generated_code(*value)).and_then(Item::written))
}

/// The direct and indirect bases of a class.
pub(super) fn bases(item: Item<'_>) -> Items<'_> {
    let mut found: Vec<_> = item.decl().into_iter().collect();
    let mut next = 0;
    while let Some(class) = found.get(next).copied() {
        for base in super::classes::base_specifiers(class).filter_map(|specifier| specifier.ty().decl()) {
            if !found.contains(&base) {
                found.push(base);
            }
        }
        next += 1;
    }
    declarations(found.into_iter().skip(1))
}

fn condition(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        Kind::If => Some(If::cast(node)?.condition),
        Kind::Conditional => node.children().next(),
        Kind::Switch => node.operands().last(),
        _ => Loop::cast(node)?.condition,
    }
}

/// The operands of a built-in or overloaded operator, if it has that many.
pub(super) fn operands(node: Node<'_>, count: usize) -> Vec<Node<'_>> {
    let mut found = match operator_call(Item::Code(node)) {
        Some(_) if node.name() == "operator()" => Vec::new(),
        Some(_) => spelled::arguments(node),
        None if node.kind() == Kind::Call => Vec::new(),
        None => node.children().collect(),
    };
    // The second operand of an overloaded `a++` is a dummy.
    if node.kind() == Kind::Call && matches!(&*node.name(), "operator++" | "operator--") {
        found.truncate(1);
    }
    if found.len() == count { found } else { Vec::new() }
}

/// The array and the index, which C allows in either order.
fn subscript(node: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    node.sides().map(
        |(left, right)| if left.ty().is_integer() && right.ty().is_pointer() { (right, left) } else { (left, right) },
    )
}

fn pointee(item: Item<'_>, is_wanted: fn(Type<'_>) -> bool) -> Option<Type<'_>> {
    item.as_type().filter(|ty| is_wanted(*ty))?.pointee()
}

fn function_around(item: Item<'_>) -> Items<'_> {
    declarations(item.code().and_then(Node::function).and_then(Node::callable))
}

fn structural() -> Vec<Row> {
    use Rule::*;
    let nodes = Domain::nodes();
    vec![
        row("has", nodes, Any(nodes, |item| items(item.children()))),
        row("forEach", nodes, Each(nodes, |item| items(item.children()))),
        row("hasDescendant", nodes, Any(nodes, |item| items(item.descendants().map(|(_, below)| below)))),
        row("forEachDescendant", nodes, Each(nodes, |item| items(item.descendants().map(|(_, below)| below)))),
        row("hasParent", Domain::roots(), Any(nodes | Domain::UNIT, |item| items(item.parent()))),
        row(
            "hasAncestor",
            Domain::roots(),
            Any(nodes | Domain::UNIT, |item| items(std::iter::successors(item.parent(), |above| above.parent()))),
        ),
        row("forCallable", Domain::statements(), Any(Domain::FUNCTIONS, function_around)),
        row("forFunction", Domain::statements(), Any(Domain::FUNCTIONS, function_around)),
    ]
}

fn from_declarations() -> Vec<Row> {
    use Rule::*;
    let (functions, records, all) = (Domain::FUNCTIONS, Domain::RECORDS, Domain::declarations());
    let loops = Domain::of(&[Kind::For, Kind::RangeFor, Kind::While, Kind::Do]);
    let parameter = Domain::of(&[Kind::Parameter]);
    vec![
        row(
            "hasDeclContext",
            all,
            Any(all | Domain::UNIT, |item| {
                items(item.decl().map(|decl| decl.parent().map_or(Item::Part(item::Part::Unit), Item::Decl)))
            }),
        ),
        row("hasParameter", functions, Nth(parameter, parameters)),
        row("hasAnyParameter", functions, Any(parameter, parameters)),
        row("returns", functions, Any(Domain::TYPES, |item| types(item.decl().map(Decl::result_type)))),
        row("hasBody", functions | loops, Any(Domain::statements(), body)),
        row("hasInitializer", Domain::VARIABLES, Any(Domain::expressions(), initializer)),
        row("ofClass", Domain::METHODS, Any(records, |item| declarations(item.decl().and_then(Decl::parent)))),
        row("hasMethod", records, Any(Domain::METHODS, |item| children_of_kind(item, Domain::METHODS))),
        row("isDerivedFrom", records, Named(records, bases)),
    ]
}

fn from_statements() -> Vec<Row> {
    use Rule::*;
    let (statements, expressions) = (Domain::statements(), Domain::expressions());
    let only = |kind| Domain::of(&[kind]);
    let conditional = Domain::of(&[Kind::If, Kind::For, Kind::While, Kind::Do, Kind::Switch, Kind::Conditional]);
    vec![
        row("hasCondition", conditional, Any(expressions, |item| parts_of(item, condition))),
        row("hasThen", only(Kind::If), Any(statements, |item| parts_of(item, |node| Some(If::cast(node)?.then)))),
        row("hasElse", only(Kind::If), Any(statements, |item| parts_of(item, |node| If::cast(node)?.otherwise))),
        row("hasLoopInit", only(Kind::For), Any(statements, |item| parts_of(item, |node| Loop::cast(node)?.init))),
        row("hasIncrement", only(Kind::For), Any(statements, |item| parts_of(item, |node| Loop::cast(node)?.step))),
        row(
            "hasLoopVariable",
            only(Kind::RangeFor),
            Any(Domain::VARIABLES, |item| children_of_kind(item, Domain::VARIABLES)),
        ),
        row(
            "hasRangeInit",
            only(Kind::RangeFor),
            Any(expressions, |item| parts_of(item, |node| Loop::cast(node)?.init)),
        ),
        row("hasReturnValue", only(Kind::Return), Any(expressions, |item| parts_of(item, Node::children))),
        row("hasAnySubstatement", only(Kind::Block), Any(statements, |item| parts_of(item, Node::children))),
        row(
            "hasSingleDecl",
            only(Kind::DeclStatement),
            Any(Domain::declarations(), |item| {
                items(Some(item.children()).filter(|all| all.len() == 1).unwrap_or_default())
            }),
        ),
    ]
}

fn from_expressions() -> Vec<Row> {
    use Rule::*;
    let (expressions, all, calls) = (Domain::expressions(), Domain::declarations(), Domain::CALLS);
    let only = |kind| Domain::of(&[kind]);
    let (casts, binary) = (Domain::matching(Kind::is_cast), Domain::BINARY | calls);
    let sided = binary | only(Kind::Subscript);
    vec![
        row(
            "callee",
            calls,
            OrDeclaration(expressions, |item| parts_of(item, |node| Call::cast(node)?.callee_expression()), referenced),
        ),
        row("hasArgument", calls, Nth(expressions, |item| parts_of(item, spelled::arguments))),
        row("hasAnyArgument", calls, Any(expressions, |item| parts_of(item, spelled::arguments))),
        row("on", calls, Any(expressions, |item| parts_of(item, |_| member_call(item)?.object()))),
        row("to", only(Kind::DeclRef), Any(all, referenced)),
        row(
            "hasAnyDeclaration",
            only(Kind::DeclRef) | only(Kind::Member),
            Any(all, |item| {
                let overloads = item.code().map(Node::overloads).unwrap_or_default();
                items(overloads.into_iter().map(|decl| {
                    if decl.kind() == Kind::FunctionTemplate { Item::Template(decl) } else { Item::Decl(decl) }
                }))
            }),
        ),
        row("member", only(Kind::Member), Any(all, referenced)),
        row(
            "hasObjectExpression",
            only(Kind::Member),
            Any(expressions, |item| parts_of(item, |node| node.operands().next())),
        ),
        row(
            "hasDeclaration",
            Domain::of(&[Kind::Call, Kind::DeclRef, Kind::Member]) | Domain::TYPES,
            Any(all, referenced),
        ),
        row("hasLHS", sided, Any(expressions, |item| parts_of(item, |node| operands(node, 2).first().copied()))),
        row("hasRHS", sided, Any(expressions, |item| parts_of(item, |node| operands(node, 2).pop()))),
        row("hasEitherOperand", binary, Any(expressions, |item| parts_of(item, |node| operands(node, 2)))),
        row(
            "hasUnaryOperand",
            only(Kind::Unary) | calls,
            Any(expressions, |item| parts_of(item, |node| operands(node, 1))),
        ),
        row("hasBase", only(Kind::Subscript), Any(expressions, |item| parts_of(item, |node| Some(subscript(node)?.0)))),
        row(
            "hasIndex",
            only(Kind::Subscript),
            Any(expressions, |item| parts_of(item, |node| Some(subscript(node)?.1))),
        ),
        row(
            "hasTrueExpression",
            only(Kind::Conditional),
            Any(expressions, |item| parts_of(item, |node| node.children().nth(1))),
        ),
        row(
            "hasFalseExpression",
            only(Kind::Conditional),
            Any(expressions, |item| parts_of(item, |node| node.children().nth(2))),
        ),
        row("hasSourceExpression", casts, Any(expressions, |item| parts_of(item, Node::inner))),
        row("hasDestinationType", casts, Any(Domain::TYPES, |item| types(item.ty()))),
    ]
}

fn through_types() -> Vec<Row> {
    use Rule::*;
    let all = Domain::TYPES;
    let values = Domain::of(&[Kind::Field, Kind::EnumConstant, Kind::ValueParameter, Kind::Typedef, Kind::TypeAlias]);
    let typed = Domain::expressions() | Domain::VARIABLES | Domain::FUNCTIONS | Domain::BASES | values;
    vec![
        row("hasType", typed, OrDeclaration(all, |item| types(item.ty()), |item| declaration_of(item.ty()))),
        row(
            "pointsTo",
            all,
            OrDeclaration(
                all,
                |item| types(pointee(item, |ty| ty.is_pointer())),
                |item| declaration_of(pointee(item, |ty| ty.is_pointer())),
            ),
        ),
        row(
            "references",
            all,
            OrDeclaration(
                all,
                |item| types(pointee(item, |ty| ty.is_reference())),
                |item| declaration_of(pointee(item, |ty| ty.is_reference())),
            ),
        ),
        row("pointee", all, Any(all, |item| types(item.as_type().and_then(Type::pointee)))),
        row(
            "hasElementType",
            all,
            Any(all, |item| types(item.as_type().filter(|ty| ty.is_array()).map(|ty| ty.with(ty.raw.element())))),
        ),
        row("hasCanonicalType", all, Any(all, |item| types(item.as_type().map(Type::canonical)))),
        row(
            "hasUnqualifiedDesugaredType",
            all,
            Any(all, |item| types(item.as_type().map(|ty| ty.with(ty.raw.canonical().unqualified())))),
        ),
    ]
}

pub(super) fn rows() -> Vec<Row> {
    [structural(), from_declarations(), from_statements(), from_expressions(), through_types()]
        .into_iter()
        .flatten()
        .collect()
}
