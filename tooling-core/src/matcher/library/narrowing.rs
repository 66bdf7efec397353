//! Matchers that ask a question about one item.

use super::declarations::{ATTRIBUTE_WORDS, has_attribute_word};
use super::nodes::operator_call;
use super::traversal::parameters;
use super::{Row, Rule, row};
use crate::matcher::{domain::Domain, item::Item, spelled, syntax::Literal};
use crate::syntax::ast::{Attribute, Decl, Kind, Node, Operator, Type};
use crate::syntax::gpu::Kernel;
use crate::syntax::sys::{Cursor, File};
use std::sync::LazyLock;

const OPERATORS: &[&str] = &[
    "+", "-", "*", "/", "%", "^", "&", "|", "~", "!", "=", "<", ">", "+=", "-=", "*=", "/=", "%=", "^=", "&=", "|=",
    "<<", ">>", "<<=", ">>=", "==", "!=", "<=", ">=", "&&", "||", "++", "--", ",",
];

static ATTRIBUTES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let of_cuda = [
        "attr::CUDAGlobal",
        "attr::CUDADevice",
        "attr::CUDAHost",
        "attr::CUDAShared",
        "attr::CUDAConstant",
        "attr::CUDALaunchBounds",
    ];
    of_cuda.into_iter().chain(ATTRIBUTE_WORDS.map(|(name, _)| name)).collect()
});

fn has_attribute(item: Item<'_>, name: &str) -> bool {
    let Item::Decl(decl) = item else { return false };
    match name {
        "attr::CUDAGlobal" => decl.has(Attribute::Global),
        "attr::CUDADevice" => decl.has(Attribute::Device),
        "attr::CUDAHost" => decl.has(Attribute::Host),
        "attr::CUDAShared" => decl.has(Attribute::Shared),
        "attr::CUDAConstant" => decl.has(Attribute::Constant),
        "attr::CUDALaunchBounds" => {
            Kernel::cast(decl).is_some_and(Kernel::has_bound)
                || has_attribute_word(item, "launch_bounds amdgpu_flat_work_group_size")
        }
        _ => ATTRIBUTE_WORDS.iter().any(|(known, words)| *known == name && has_attribute_word(item, words)),
    }
}

/// The scopes around a declaration, innermost first, each with whether a qualified name may leave it out.
fn scopes(decl: Decl<'_>) -> impl Iterator<Item = (&str, bool)> {
    decl.scopes().filter(|scope| scope.kind() != Kind::LinkageSpec).map(|scope| {
        let is_optional = match scope.kind() {
            Kind::Namespace => scope.name().is_empty() || scope.cursor().is_inline_namespace(),
            Kind::Enum => !scope.cursor().is_scoped_enum(),
            _ => false,
        };
        (scope.name(), is_optional)
    })
}

/// Whether the item is called `name`, `scope::name` or, from the top, `::scope::name`.
pub(in crate::matcher) fn has_name(item: Item<'_>, wanted: &str) -> bool {
    let Some(decl) = item.decl() else { return false };
    if decl.name().is_empty() {
        return false;
    }
    let Some(mut qualifier) = wanted.strip_suffix(decl.name()) else { return false };
    for (scope, is_optional) in scopes(decl) {
        let Some(outer) = qualifier.strip_suffix("::") else { break };
        match outer.strip_suffix(scope).filter(|rest| !scope.is_empty() && (rest.is_empty() || rest.ends_with("::"))) {
            Some(rest) => qualifier = rest,
            None if is_optional => {}
            None => return false,
        }
    }
    matches!(qualifier, "" | "::")
}

pub(super) fn decl_is(item: Item<'_>, test: impl Fn(Decl<'_>) -> bool) -> bool {
    item.decl().is_some_and(test)
}

pub(super) fn cursor_is<'u>(item: Item<'u>, test: impl Fn(Cursor<'u>) -> bool) -> bool {
    item.decl().map(Decl::cursor).or(item.code().map(Node::cursor)).is_some_and(test)
}

pub(super) fn type_is<'u>(item: Item<'u>, test: impl Fn(Type<'u>) -> bool) -> bool {
    item.as_type().is_some_and(test)
}

/// libclang tells few specifiers, and none of a template, so they are read from the declaration as clang prints it.
pub(super) fn has_specifier(item: Item<'_>, keyword: &str) -> bool {
    let printed = item.decl().map(Decl::printed).unwrap_or_default();
    let mut depth = 0usize;
    let outside_brackets = printed.split_inclusive(['(', ')', '{', '}']).filter(|piece| {
        let is_outside = depth == 0;
        depth = if piece.ends_with(['(', '{']) { depth + 1 } else { depth.saturating_sub(1) };
        is_outside
    });
    outside_brackets
        .flat_map(str::split_whitespace)
        .take_while(|word| !word.starts_with('"'))
        .any(|word| word == keyword)
}

pub(super) fn overloaded_operator(item: Item<'_>) -> Option<String> {
    let name = match item {
        Item::Decl(function) => function.name().to_owned(),
        _ => operator_call(item)?.callee_expression()?.bare().name(),
    };
    let symbol =
        name.strip_prefix("operator").filter(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'));
    symbol.map(|symbol| symbol.trim_start().to_owned())
}

fn operator_name(item: Item<'_>) -> Option<String> {
    let node = item.code()?;
    let suffix = if node.kind() == Kind::CompoundAssign { "=" } else { "" };
    node.operator()
        .map(|operator| format!("{}{suffix}", Operator::spelling(operator)))
        .or_else(|| overloaded_operator(item))
}

fn has_operator(item: Item<'_>, wanted: &str) -> bool {
    operator_name(item).is_some_and(|name| name == wanted)
}

fn is_comparison(name: &str) -> bool {
    matches!(name, "==" | "!=" | "<" | ">" | "<=" | ">=")
}

fn equals(item: Item<'_>, value: Literal) -> bool {
    let Some(node) = item.code() else { return false };
    let wanted = match value {
        Literal::Float(wanted) if node.ty().is_float() => return node.float() == Some(f64::from(wanted as f32)),
        Literal::Float(wanted) => return node.float() == Some(wanted),
        Literal::Integer(wanted) => wanted,
        Literal::Bool(wanted) => wanted.into(),
    };
    node.integer().map_or_else(|| node.float() == Some(wanted as f64), |found| found.cast_unsigned() == wanted)
}

fn expansion_file(item: Item<'_>) -> Option<File<'_>> {
    Some(item.position()?.expanded()?.file)
}

fn is_in_main_file(item: Item<'_>) -> bool {
    let unit = item.code().map(|node| node.unit()).or(item.decl().map(Decl::unit));
    unit.zip(expansion_file(item)).is_some_and(|(unit, file)| unit.is_main_file(file))
}

fn is_static_local(decl: Decl<'_>) -> bool {
    decl.is_global() && !decl.cursor().is_extern() && decl.parent().is_some_and(|owner| owner.kind().is_function())
}

fn for_declarations() -> Vec<Row> {
    use Rule::*;
    let (all, functions, variables) = (Domain::declarations(), Domain::FUNCTIONS, Domain::VARIABLES);
    let definable = functions | variables | Domain::RECORDS | Domain::of(&[Kind::Enum]);
    vec![
        row("hasName", all, Text(&[], has_name)),
        row("hasAnyName", all, AnyText(&[], has_name)),
        row("matchesName", all, Regex(|item| Some(format!("::{}", item.decl()?.qualified_name())))),
        row("hasAttr", all, Text(&ATTRIBUTES, has_attribute)),
        row("isPublic", all | Domain::BASES, Is(|item| cursor_is(item, |cursor| cursor.access() == 1))),
        row("isProtected", all | Domain::BASES, Is(|item| cursor_is(item, |cursor| cursor.access() == 2))),
        row("isPrivate", all | Domain::BASES, Is(|item| cursor_is(item, |cursor| cursor.access() == 3))),
        row("hasExternalFormalLinkage", all, Is(|item| decl_is(item, |decl| decl.is_external()))),
        row("isDefinition", definable, Is(|item| cursor_is(item, Cursor::is_definition))),
        row("isStaticStorageClass", functions | variables, Is(|item| has_specifier(item, "static"))),
        row("isConstexpr", functions | variables, Is(|item| has_specifier(item, "constexpr"))),
        row("isInline", functions | Domain::of(&[Kind::Namespace]), Is(|item| has_specifier(item, "inline"))),
        row("isVariadic", functions, Is(|item| cursor_is(item, Cursor::is_variadic))),
        row("isDefaulted", functions, Is(|item| cursor_is(item, Cursor::is_defaulted))),
        row("parameterCountIs", functions, Count(|item| Some(parameters(item).count()))),
        row("isConst", Domain::METHODS, Is(|item| cursor_is(item, Cursor::is_const_method))),
        row(
            "isVirtual",
            Domain::METHODS | Domain::BASES,
            Is(|item| cursor_is(item, |cursor| cursor.is_virtual() || cursor.is_virtual_base())),
        ),
        row("isPure", Domain::METHODS, Is(|item| cursor_is(item, Cursor::is_pure))),
        row("hasGlobalStorage", variables, Is(|item| decl_is(item, |decl| decl.is_global()))),
        row("hasLocalStorage", variables, Is(|item| decl_is(item, |decl| !decl.is_global()))),
        row("isStaticLocal", variables, Is(|item| decl_is(item, is_static_local))),
        row("isStruct", Domain::RECORDS, Is(|item| item.kind() == Some(Kind::Struct))),
        row("isClass", Domain::RECORDS, Is(|item| item.kind() == Some(Kind::Class))),
        row("isUnion", Domain::RECORDS, Is(|item| item.kind() == Some(Kind::Union))),
        row("isScoped", Domain::of(&[Kind::Enum]), Is(|item| cursor_is(item, Cursor::is_scoped_enum))),
    ]
}

fn for_code() -> Vec<Row> {
    use Rule::*;
    let binary = Domain::BINARY | Domain::CALLS;
    let operators = binary | Domain::of(&[Kind::Unary]);
    let literals = Domain::of(&[Kind::IntegerLiteral, Kind::FloatLiteral, Kind::CharLiteral, Kind::BoolLiteral]);
    vec![
        row("isExpansionInMainFile", Domain::roots(), Is(is_in_main_file)),
        row(
            "isExpansionInSystemHeader",
            Domain::roots(),
            Is(|item| item.position().is_some_and(|at| at.is_in_system_header())),
        ),
        row(
            "isExpansionInFileMatching",
            Domain::roots(),
            Regex(|item| Some(expansion_file(item)?.name().display().to_string())),
        ),
        row("isExpandedFromMacro", Domain::roots(), Text(&[], super::macros::is_expanded_from)),
        row("hasOperatorName", operators, Text(OPERATORS, has_operator)),
        row("hasAnyOperatorName", operators, AnyText(OPERATORS, has_operator)),
        row(
            "hasOverloadedOperatorName",
            Domain::CALLS | Domain::FUNCTIONS,
            Text(&[], |item, name| overloaded_operator(item).is_some_and(|own| own == name)),
        ),
        row(
            "isAssignmentOperator",
            binary,
            Is(|item| operator_name(item).is_some_and(|name| name.ends_with('=') && !is_comparison(&name))),
        ),
        row("isComparisonOperator", binary, Is(|item| operator_name(item).is_some_and(|name| is_comparison(&name)))),
        row("argumentCountIs", Domain::CALLS, Count(|item| Some(spelled::arguments(item.code()?).len()))),
        row("statementCountIs", Domain::of(&[Kind::Block]), Count(|item| Some(item.code()?.children().count()))),
        row("equals", literals, Equals(equals)),
    ]
}

fn for_types() -> Vec<Row> {
    use Rule::*;
    let types = Domain::TYPES;
    vec![
        row("asString", types, Text(&[], |item, text| type_is(item, |ty| ty.to_string() == text))),
        row("isInteger", types, Is(|item| type_is(item, is_integer))),
        row("isSignedInteger", types, Is(|item| type_is(item, |ty| is_integer(ty) && !is_unsigned(ty)))),
        row("isUnsignedInteger", types, Is(|item| type_is(item, |ty| is_integer(ty) && is_unsigned(ty)))),
        row("isAnyPointer", types, Is(|item| type_is(item, Type::is_pointer))),
        row("isConstQualified", types, Is(|item| type_is(item, Type::is_const))),
        row("isVolatileQualified", types, Is(|item| type_is(item, Type::is_volatile))),
        row("booleanType", types, Is(|item| type_is(item, Type::is_bool))),
        row("voidType", types, Is(|item| type_is(item, Type::is_void))),
        row("realFloatingPointType", types, Is(|item| type_is(item, Type::is_floating))),
        row("hasSize", types, Count(|item| item.as_type()?.raw.array_length()?.try_into().ok())),
    ]
}

fn is_integer(ty: Type<'_>) -> bool {
    ty.is_integer() && !(ty.is_enum() && ty.decl().is_some_and(|decl| decl.cursor().is_scoped_enum()))
}

fn is_unsigned(ty: Type<'_>) -> bool {
    match ty.decl() {
        Some(decl) if ty.is_enum() => ty.with(decl.cursor().enum_integer_type()).is_unsigned(),
        _ => ty.is_unsigned(),
    }
}

pub(super) fn rows() -> Vec<Row> {
    [for_declarations(), for_code(), for_types()].into_iter().flatten().collect()
}
