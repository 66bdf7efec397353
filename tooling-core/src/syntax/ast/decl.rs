//! A declared entity, which may lie in a system header or a prefix and so outside the walked tree.

use super::{Kind, Node, Type, Unit};
use crate::syntax::sys::{Cursor, TemplateArgument, Walk};
use gpu_model::effects::Known;
use regex::Regex;
use std::cell::OnceCell;
use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attribute {
    Constant,
    Device,
    Global,
    Host,
    Shared,
    Managed,
    /// clang added `__host__ __device__` itself, to a lambda, a constexpr function or an implicit member.
    ImplicitSides,
}

pub(super) struct DeclData<'u> {
    unit: &'u Unit<'u>,
    cursor: Cursor<'u>,
    kind: Kind,
    name: OnceCell<Box<str>>,
    attributes: OnceCell<u8>,
    is_system: OnceCell<bool>,
    is_templated: OnceCell<bool>,
    known: OnceCell<Known>,
    is_library: OnceCell<bool>,
    definition: OnceCell<Option<Node<'u>>>,
}

impl<'u> DeclData<'u> {
    pub(super) fn new(unit: &'u Unit<'u>, cursor: Cursor<'u>) -> Self {
        Self {
            unit,
            cursor,
            kind: Kind::from_raw(cursor.kind()),
            name: OnceCell::new(),
            attributes: OnceCell::new(),
            is_system: OnceCell::new(),
            is_templated: OnceCell::new(),
            known: OnceCell::new(),
            is_library: OnceCell::new(),
            definition: OnceCell::new(),
        }
    }
}

/// One declaration of a function, variable, type or namespace. Compare [`Decl::canonical`] across redeclarations.
#[derive(Clone, Copy)]
pub struct Decl<'u>(pub(super) &'u DeclData<'u>);

impl<'u> Decl<'u> {
    pub(crate) fn cursor(self) -> Cursor<'u> {
        self.0.cursor
    }

    fn related(self, cursor: Option<Cursor<'u>>) -> Option<Self> {
        cursor.filter(|cursor| Kind::from_raw(cursor.kind()).is_declaration()).map(|cursor| self.0.unit.decl(cursor))
    }

    /// The unit that the declaration belongs to.
    pub fn unit(self) -> &'u Unit<'u> {
        self.0.unit
    }

    /// What is declared.
    pub fn kind(self) -> Kind {
        self.0.kind
    }

    /// The plain name, without scope or template arguments.
    pub fn name(self) -> &'u str {
        self.0.name.get_or_init(|| self.cursor().spelling().into())
    }

    /// The name with its namespaces and classes, without inline and unnamed namespaces.
    pub fn qualified_name(self) -> String {
        let is_named = |scope: &Self| {
            scope.kind() != Kind::LinkageSpec && !scope.name().is_empty() && !scope.cursor().is_inline_namespace()
        };
        let scopes = self.scopes().take_while(|scope| !scope.kind().is_function()).filter(is_named);
        scopes.fold(self.name().to_owned(), |name, scope| format!("{}::{name}", scope.name()))
    }

    /// The name with the template arguments of an instantiation, and with the class of a member.
    pub fn display_name(self) -> String {
        let argument = |(position, argument)| match argument {
            TemplateArgument::Type(raw) => raw.spelling(),
            TemplateArgument::Integer(value @ (0 | 1)) if self.takes_bool_at(position) => (value == 1).to_string(),
            TemplateArgument::Integer(value) => value.to_string(),
            TemplateArgument::Other => "...".to_owned(),
        };
        let arguments: Vec<_> = self.template_arguments().into_iter().enumerate().map(argument).collect();
        let class =
            self.parent().filter(|parent| matches!(parent.kind(), Kind::Struct | Kind::Class) && !parent.is_lambda());
        let class = class.map(|class| format!("{}::", class.ty())).unwrap_or_default();
        if arguments.is_empty() {
            format!("{class}{}", self.name())
        } else {
            format!("{class}{}<{}>", self.name(), arguments.join(", "))
        }
    }

    /// libclang gives `true` as -1.
    pub(crate) fn template_arguments(self) -> Vec<TemplateArgument<'u>> {
        let mended = |(position, argument)| match argument {
            TemplateArgument::Integer(-1) if self.takes_bool_at(position) => TemplateArgument::Integer(1),
            other => other,
        };
        self.cursor().template_arguments().enumerate().map(mended).collect()
    }

    fn takes_bool_at(self, position: usize) -> bool {
        let mut parameters = Vec::new();
        self.pattern().cursor().walk(|child, _| {
            let kinds = clang_sys::CXCursor_TemplateTypeParameter..=clang_sys::CXCursor_TemplateTemplateParameter;
            parameters.extend(kinds.contains(&child.kind()).then_some(child));
            if parameters.len() > position { Walk::Stop } else { Walk::Over }
        });
        parameters.get(position).is_some_and(|parameter| parameter.ty().canonical().kind() == clang_sys::CXType_Bool)
    }

    /// The methods that this one directly overrides.
    pub(crate) fn overridden(self) -> Vec<Self> {
        self.cursor().overridden().into_iter().map(|cursor| self.0.unit.decl(cursor)).collect()
    }

    /// The name that identifies the entity across translation units.
    pub fn usr(self) -> String {
        self.cursor().usr()
    }

    /// The declared type.
    pub fn ty(self) -> Type<'u> {
        Type { unit: self.0.unit, raw: self.cursor().ty() }
    }

    /// The type that a function returns.
    pub fn result_type(self) -> Type<'u> {
        Type { unit: self.0.unit, raw: self.cursor().result_type() }
    }

    /// The parameters of a function that is not a template.
    pub fn parameters(self) -> impl Iterator<Item = Self> {
        (0..self.cursor().argument_count()).filter_map(move |index| self.related(self.cursor().argument(index)))
    }

    /// The first declaration of the same entity.
    pub fn canonical(self) -> Self {
        self.related(self.cursor().canonical()).unwrap_or(self)
    }

    /// The class, namespace or function that it is a member of.
    pub fn parent(self) -> Option<Self> {
        self.related(self.cursor().semantic_parent())
    }

    pub(crate) fn scopes(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |scope| scope.parent())
    }

    /// What an instantiation or specialisation was made from, as it is written; otherwise the declaration itself.
    pub fn pattern(self) -> Self {
        std::iter::successors(Some(self), |decl| decl.related(decl.cursor().template())).take(8).last().unwrap_or(self)
    }

    /// Whether the compiler made this from a template. An explicit specialisation is written by hand and is not.
    pub fn is_instantiation(self) -> bool {
        if self.kind() == Kind::PartialSpecialization {
            return false;
        }
        let Some(template) = self.cursor().template() else { return false };
        let start = self.cursor().extent().0;
        let text = start.spelled().and_then(|place| self.0.unit.contents(place.file).get(place.offset as usize..));
        let after_keyword = text.and_then(|text| text.strip_prefix(b"template")).map(<[u8]>::trim_ascii_start);
        let is_specialized = after_keyword
            .and_then(|text| text.strip_prefix(b"<"))
            .is_some_and(|text| text.trim_ascii_start().starts_with(b">"));
        !is_specialized || template.position().id() == self.cursor().position().id()
    }

    /// Whether this is a template or lies within one.
    pub(crate) fn is_templated(self) -> bool {
        *self.0.is_templated.get_or_init(|| {
            matches!(self.kind(), Kind::FunctionTemplate | Kind::ClassTemplate | Kind::PartialSpecialization)
                || self.parent().is_some_and(Self::is_templated)
        })
    }

    pub(crate) fn is_lambda(self) -> bool {
        self.kind() == Kind::Class && self.name().starts_with("(lambda")
    }

    /// Whether it is declared in a system or SDK header, or by the compiler itself.
    pub fn is_system(self) -> bool {
        *self.0.is_system.get_or_init(|| {
            let position = self.cursor().position();
            position.is_in_system_header()
                || position.id() == 0
                || self.kind() == Kind::Function && self.name().starts_with("__builtin_")
        })
    }

    /// Whether a variable lives for the whole program, as opposed to one call.
    pub fn is_global(self) -> bool {
        self.cursor().has_global_storage()
    }

    /// Whether other translation units can refer to it.
    pub fn is_external(self) -> bool {
        self.cursor().has_external_linkage()
    }

    /// Whether a function is `constexpr`, or a variable is declared so.
    pub fn is_constexpr(self) -> bool {
        self.says_constexpr()
            || self.kind().is_function()
                && self.has(Attribute::ImplicitSides)
                && !self.parent().is_some_and(Self::is_lambda)
    }

    /// The declaration as clang prints it: macros expanded, attributes included, and no body.
    pub fn printed(self) -> String {
        self.cursor().printed()
    }

    /// The node of this very declaration.
    pub fn node(self) -> Node<'u> {
        self.0.unit.node_of(self.cursor())
    }

    /// The node of the entity's definition, if the unit has one.
    pub fn definition(self) -> Option<Node<'u>> {
        *self.0.definition.get_or_init(|| {
            let definition = self.cursor().definition();
            // A template with a body is instantiated wherever code that runs calls it.
            let may_be_defined_later =
                || self.kind().is_function() && !self.is_system() && self.pattern().cursor().definition().is_none();
            if definition.is_none() && may_be_defined_later() {
                self.0.unit.missing_bodies.borrow_mut().insert(self.usr());
            }
            definition.map(|cursor| self.0.unit.node_of(cursor))
        })
    }

    /// The expression that initialises a variable.
    pub fn initializer(self) -> Option<Node<'u>> {
        let id = (self.kind() == Kind::Variable).then(|| self.cursor().initializer())??.id();
        let mut values = self.node().operands();
        values.clone().find(|value| value.cursor().id() == id).or_else(|| values.by_ref().last())
    }

    pub(crate) fn known_slot(self) -> &'u OnceCell<Known> {
        &self.0.known
    }

    pub(crate) fn library_slot(self) -> &'u OnceCell<bool> {
        &self.0.is_library
    }

    pub(crate) fn is_parameter(self) -> bool {
        self.kind() == Kind::Parameter
    }

    pub(crate) fn has(self, attribute: Attribute) -> bool {
        self.0.attributes.get_or_init(|| self.read_attributes()) & (1 << attribute as u8) != 0
    }

    /// Attributes come first among the children, after the parameters of a template.
    fn read_attributes(self) -> u8 {
        let mut bits = 0;
        if self.cursor().has_attributes() || self.kind() == Kind::FunctionTemplate {
            self.cursor().walk(|child, _| {
                let attribute = match child.kind() {
                    clang_sys::CXCursor_CUDAConstantAttr => Attribute::Constant,
                    clang_sys::CXCursor_CUDADeviceAttr => Attribute::Device,
                    clang_sys::CXCursor_CUDAGlobalAttr => Attribute::Global,
                    clang_sys::CXCursor_CUDAHostAttr => Attribute::Host,
                    clang_sys::CXCursor_CUDASharedAttr => Attribute::Shared,
                    clang_sys::CXCursor_AnnotateAttr => match child.spelling().as_str() {
                        "gpu-tidy:managed" => Attribute::Managed,
                        "gpu-tidy:shared" => Attribute::Shared,
                        "gpu-tidy:device" => Attribute::Device,
                        "gpu-tidy:host" => Attribute::Host,
                        _ => return Walk::Over,
                    },
                    clang_sys::CXCursor_TemplateTypeParameter..=clang_sys::CXCursor_TemplateTemplateParameter => {
                        return Walk::Over;
                    }
                    other if Kind::from_raw(other) == Kind::Attribute => return Walk::Over,
                    _ => return Walk::Stop,
                };
                let is_implicit = child.position().id() == 0;
                if is_implicit && self.unit().hides_sides.get() && self.kind().is_function() {
                    return Walk::Over;
                }
                // clang marks const variables `__constant__` on the device side, though they stay host variables.
                if !(is_implicit && attribute == Attribute::Constant) {
                    bits |= 1 << attribute as u8;
                }
                bits |= u8::from(is_implicit && attribute == Attribute::Host) << Attribute::ImplicitSides as u8;
                Walk::Over
            });
        }
        if bits == 0 && self.unit().hides_sides.get() && self.is_for_both_sides_unmarked() {
            bits =
                [Attribute::Host, Attribute::Device, Attribute::ImplicitSides].map(|side| 1 << side as u8).iter().sum();
        }
        bits
    }

    /// Whether clang would let a function with no marking run on both sides.
    fn is_for_both_sides_unmarked(self) -> bool {
        self.kind().is_function()
            && (self.parent().is_some_and(Self::is_lambda) || self.cursor().is_defaulted() || self.says_constexpr())
    }

    fn says_constexpr(self) -> bool {
        static ATTRIBUTE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"__attribute__\(\((?:[^()]|\([^()]*\))*\)\)").expect("the pattern is valid"));
        let printed = self.printed();
        let plain = ATTRIBUTE.replace_all(&printed, "");
        plain.split(['(', '=', '{']).next().is_some_and(|head| head.split(' ').any(|word| word == "constexpr"))
    }
}

impl<'u> Node<'u> {
    /// The variable that an entry of a lambda's capture list names.
    pub(crate) fn captured_variable(self) -> Option<Decl<'u>> {
        if self.cursor().kind() != clang_sys::CXCursor_VariableRef {
            return None;
        }
        self.cursor().referenced().map(|cursor| self.unit().decl(cursor))
    }

    /// The function that a function node declares, or the `operator()` of a lambda.
    pub fn callable(self) -> Option<Decl<'u>> {
        if self.kind() != Kind::Lambda {
            return self.decl().filter(|decl| decl.kind().is_function());
        }
        let mut found = None;
        self.ty().decl()?.cursor().walk(|member, _| {
            found = Kind::from_raw(member.kind()).is_function().then_some(member);
            if found.is_some() { Walk::Stop } else { Walk::Over }
        });
        found.map(|cursor| self.unit().decl(cursor))
    }
}

impl PartialEq for Decl<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Decl<'_> {}

impl Hash for Decl<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl std::fmt::Debug for Decl<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} {:?}", self.kind(), self.name())
    }
}

impl<'u> Decl<'u> {
    /// The member functions that a class declares, templates included.
    pub(crate) fn methods(self) -> Vec<Self> {
        let mut methods = Vec::new();
        self.cursor().definition().unwrap_or(self.cursor()).walk(|member, _| {
            methods.extend(Kind::from_raw(member.kind()).is_function().then(|| self.unit().decl(member)));
            Walk::Over
        });
        // libclang lists no members of an implicit instantiation, so its template's stand for them.
        if methods.is_empty() && self.pattern() != self { self.pattern().methods() } else { methods }
    }
}
