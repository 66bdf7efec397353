//! A node of the syntax tree.

use super::{Decl, Kind, Operator, Type, Unit};
use crate::syntax::sys::{Constant, Cursor, PackedCursor};
use std::cell::Cell;
use std::hash::{Hash, Hasher};

/// A top-level declaration's nodes, in preorder.
pub(super) struct Tree<'u> {
    pub(super) unit: &'u Unit<'u>,
    pub(super) root: Cursor<'u>,
    pub(super) slots: Box<[Slot<'u>]>,
}

pub(super) struct Slot<'u> {
    pub(super) cursor: PackedCursor<'u>,
    pub(super) kind: Kind,
    pub(super) parent: u32,
    /// The index after the last descendant.
    pub(super) end: u32,
    pub(super) decl: Cell<Option<Decl<'u>>>,
}

/// A declaration, statement or expression. It is a small handle that can be copied freely.
#[derive(Clone, Copy)]
pub struct Node<'u> {
    pub(super) tree: &'u Tree<'u>,
    pub(super) index: u32,
}

impl<'u> Node<'u> {
    fn slot(self) -> &'u Slot<'u> {
        &self.tree.slots[self.index as usize]
    }

    fn at(self, index: u32) -> Self {
        Self { index, ..self }
    }

    pub(crate) fn cursor(self) -> Cursor<'u> {
        self.slot().cursor.unpacked(self.tree.root)
    }

    /// The unit that the node belongs to.
    pub fn unit(self) -> &'u Unit<'u> {
        self.tree.unit
    }

    /// What the node is.
    pub fn kind(self) -> Kind {
        self.slot().kind
    }

    /// The node that holds this one. A top-level declaration or an instantiated function has none.
    pub fn parent(self) -> Option<Self> {
        (self.index != 0).then(|| self.at(self.slot().parent))
    }

    /// The parent, its parent, and so on.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    /// The direct children, in source order.
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let end = self.slot().end;
        let within = move |index: u32| (index < end).then(|| self.at(index));
        std::iter::successors(within(self.index + 1), move |child| within(child.slot().end))
    }

    /// The children that are expressions: the operands, without the names of types and namespaces.
    pub fn operands(self) -> impl Iterator<Item = Self> + Clone {
        self.children().filter(|child| child.kind().is_expression())
    }

    /// The node itself and everything below it, in source order.
    pub fn descendants(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        (self.index..self.slot().end).map(move |index| self.at(index))
    }

    /// As [`Node::descendants`], but not below the nodes for which `enter` is false.
    pub fn descendants_where(self, enter: impl Fn(Self) -> bool) -> impl Iterator<Item = Self> {
        let end = self.slot().end;
        std::iter::successors(Some(self), move |&node| {
            let next = if node == self || enter(node) { node.index + 1 } else { node.slot().end };
            (next < end).then(|| self.at(next))
        })
    }

    /// Whether `other` is this node or below it.
    pub fn contains(self, other: Self) -> bool {
        std::ptr::eq(self.tree, other.tree) && (self.index..self.slot().end).contains(&other.index)
    }

    /// Whether this node starts before `other`, in the same top-level declaration.
    pub fn is_before(self, other: Self) -> bool {
        std::ptr::eq(self.tree, other.tree) && self.index < other.index
    }

    /// The node's type: of an expression, a variable or a function.
    pub fn ty(self) -> Type<'u> {
        Type { unit: self.unit(), raw: self.cursor().ty() }
    }

    /// What a declaration declares, what a name refers to, or what a call calls.
    pub fn decl(self) -> Option<Decl<'u>> {
        let slot = self.slot();
        if slot.decl.get().is_none() {
            let cursor = match slot.kind {
                Kind::DeclRef | Kind::Member | Kind::Call | Kind::TypeRef | Kind::TemplateRef | Kind::NamespaceRef => {
                    self.cursor().referenced()
                }
                Kind::FieldRef | Kind::BaseSpecifier => self.cursor().referenced(),
                kind => kind.is_declaration().then_some(self.cursor()),
            };
            let declaration = cursor.filter(|cursor| Kind::from_raw(cursor.kind()).is_declaration());
            slot.decl.set(declaration.map(|cursor| self.unit().decl(cursor)));
        }
        slot.decl.get()
    }

    /// The declarations that a name in a template may turn out to mean.
    pub fn overloads(self) -> Vec<Decl<'u>> {
        let set = self.children().chain([self]).find(|node| node.kind() == Kind::OverloadedRef);
        set.into_iter().flat_map(|set| set.cursor().overloads()).map(|cursor| self.unit().decl(cursor)).collect()
    }

    /// The name that the node declares or refers to, that of a macro or included file, or a string literal's spelling.
    pub fn name(self) -> String {
        match self.children().find(|child| child.kind() == Kind::OverloadedRef) {
            Some(set) if self.kind() == Kind::DeclRef => set.cursor().spelling(),
            _ => self.cursor().spelling(),
        }
    }

    /// The operator of a [`Kind::Unary`], [`Kind::Binary`] or [`Kind::CompoundAssign`] node.
    pub fn operator(self) -> Option<Operator> {
        match self.kind() {
            Kind::Binary | Kind::CompoundAssign => Operator::binary(self.cursor().binary_operator()),
            Kind::Unary => Operator::unary(self.cursor().unary_operator()),
            _ => None,
        }
    }

    /// Whether it is `=`, a compound assignment, `++` or `--`.
    pub(crate) fn is_assignment(self) -> bool {
        self.kind() == Kind::CompoundAssign
            || self.operator().is_some_and(|operator| operator == Operator::Assign || operator.is_step())
    }

    /// The two operands of a binary operator or a subscript.
    pub fn sides(self) -> Option<(Self, Self)> {
        if !matches!(self.kind(), Kind::Binary | Kind::CompoundAssign | Kind::Subscript) {
            return None;
        }
        let mut children = self.children();
        Some((children.next()?, children.next()?))
    }

    /// The operand of an implicit conversion, parentheses, a cast or a unary operator.
    pub fn inner(self) -> Option<Self> {
        match self.kind() {
            Kind::Implicit => self
                .children()
                .next()
                .filter(|child| child.slot().end == self.slot().end && child.kind().is_expression()),
            Kind::Paren | Kind::Unary => self.children().next(),
            kind if kind.is_cast() => self.operands().last(),
            _ => None,
        }
    }

    /// The expression below any parentheses and implicit conversions.
    pub fn bare(self) -> Self {
        self.peel(|kind| matches!(kind, Kind::Implicit | Kind::Paren))
    }

    /// The expression below any parentheses, implicit conversions and casts.
    pub fn uncast(self) -> Self {
        self.peel(|kind| matches!(kind, Kind::Implicit | Kind::Paren) || kind.is_cast())
    }

    fn peel(mut self, wraps: impl Fn(Kind) -> bool) -> Self {
        while let Some(inner) = Some(self).filter(|node| wraps(node.kind())).and_then(Self::inner) {
            self = inner;
        }
        self
    }

    /// The nearest ancestor that is not parentheses or an implicit conversion, and its child on the way here.
    pub fn user(self) -> Option<(Self, Self)> {
        let mut child = self;
        loop {
            let parent = child.parent()?;
            if !matches!(parent.kind(), Kind::Implicit | Kind::Paren) {
                return Some((parent, child));
            }
            child = parent;
        }
    }

    /// The variable or parameter that the expression names, below parentheses and implicit conversions.
    pub fn variable(self) -> Option<Decl<'u>> {
        let name = Some(self.bare()).filter(|name| name.kind() == Kind::DeclRef)?;
        name.decl().filter(|decl| matches!(decl.kind(), Kind::Variable | Kind::Parameter))
    }

    /// The value of an integer constant expression.
    pub fn integer(self) -> Option<i64> {
        match self.kind().is_expression().then(|| self.cursor().evaluate())?? {
            Constant::Integer(value) => Some(value),
            Constant::Float(_) => None,
        }
    }

    /// The value of a floating-point constant expression.
    pub fn float(self) -> Option<f64> {
        match self.kind().is_expression().then(|| self.cursor().evaluate())?? {
            Constant::Float(value) => Some(value),
            Constant::Integer(_) => None,
        }
    }

    /// Whether this stands for a default argument, which has no text at the call.
    pub fn is_default_argument(self) -> bool {
        self.kind() == Kind::Implicit && self.children().next().is_none() && self.cursor().position().id() == 0
    }

    /// The innermost function or lambda around the node.
    pub fn function(self) -> Option<Self> {
        self.ancestors().find(|node| node.kind().is_function() || node.kind() == Kind::Lambda)
    }

    /// The body of a function or lambda.
    pub fn body(self) -> Option<Self> {
        let has_one = self.kind().is_function() || self.kind() == Kind::Lambda;
        self.children().last().filter(|last| has_one && matches!(last.kind(), Kind::Block | Kind::Try))
    }

    /// Whether the node is part of a template as it is written, where types and overloads may be unknown.
    pub fn is_in_template(self) -> bool {
        self.ancestors()
            .chain([self])
            .any(|node| node.kind().is_function() && node.decl().is_some_and(Decl::is_templated))
    }

    /// The instantiated function that the node is part of, if any.
    pub fn instantiation(self) -> Option<Decl<'u>> {
        self.at(0).decl().filter(|decl| decl.is_instantiation())
    }

    /// Whether the expression is never run, as in `sizeof(x)` or `decltype(x)`.
    pub fn is_unevaluated(self) -> bool {
        let mut child = self;
        self.ancestors().take_while(|node| !node.kind().is_statement()).any(|parent| {
            let below = std::mem::replace(&mut child, parent);
            match parent.kind() {
                Kind::SizeOf | Kind::DeclRef => true,
                Kind::Variable => parent
                    .decl()
                    .and_then(Decl::initializer)
                    .is_none_or(|value| value.cursor().id() != below.cursor().id()),
                Kind::Constructor | Kind::Field => false,
                kind if kind.is_cast() => parent.inner() != Some(below),
                kind => kind.is_declaration(),
            }
        })
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && std::ptr::eq(self.tree, other.tree)
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.slot(), state);
    }
}

impl std::fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} {:?}", self.kind(), self.name())
    }
}
