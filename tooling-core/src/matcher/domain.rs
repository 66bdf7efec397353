//! Sets of the things that a matcher can match. They pick the nodes to visit and expose impossible matchers.

use crate::syntax::ast::Kind;
use std::ops::{BitAnd, BitOr};

/// One bit for each [`Kind`], and the last few for what is no node of libclang's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Domain(u128);

const _: () = assert!(Kind::ALL.len() < 123);

impl Domain {
    pub(super) const NONE: Self = Self(0);
    pub(super) const TYPES: Self = Self(1 << 127);
    pub(super) const ARGUMENTS: Self = Self(1 << 126);
    pub(super) const CAPTURES: Self = Self(1 << 125);
    pub(super) const INITIALIZERS: Self = Self(1 << 124);
    pub(super) const UNIT: Self = Self(1 << 123);
    pub(super) const BASES: Self = Self::of(&[Kind::BaseSpecifier]);
    pub(super) const INCLUDES: Self = Self::of(&[Kind::Include]);
    pub(super) const WRITTEN_TYPES: Self = Self::of(&[Kind::TypeRef, Kind::TemplateRef]);
    /// These are no part of the tree that `has` and its kin walk. They match only in a query that names their kind.
    pub(super) const ASIDE: Self = Self(Self::INCLUDES.0 | Self::WRITTEN_TYPES.0);
    pub(super) const FUNCTIONS: Self = Self::of(Kind::FUNCTIONS);
    pub(super) const METHODS: Self = Self::of(&[Kind::Method, Kind::Constructor, Kind::Destructor, Kind::Conversion]);
    pub(super) const RECORDS: Self = Self::of(&[Kind::Struct, Kind::Class, Kind::Union, Kind::PartialSpecialization]);
    pub(super) const VARIABLES: Self = Self::of(&[Kind::Variable, Kind::Parameter]);
    pub(super) const CALLS: Self = Self::of(&[Kind::Call]);
    pub(super) const BINARY: Self = Self::of(&[Kind::Binary, Kind::CompoundAssign]);

    pub(super) const fn of(mut kinds: &[Kind]) -> Self {
        let mut bits = 0;
        while let [kind, rest @ ..] = kinds {
            bits |= 1 << *kind as u8;
            kinds = rest;
        }
        Self(bits)
    }

    pub(super) fn matching(test: impl Fn(Kind) -> bool) -> Self {
        Kind::ALL.iter().filter(|kind| test(**kind)).fold(Self::NONE, |all, kind| all | Self::of(&[*kind]))
    }

    pub(super) fn declarations() -> Self {
        Self::matching(Kind::is_declaration)
    }

    pub(super) fn expressions() -> Self {
        Self::matching(Kind::is_expression)
    }

    /// As in clang, expressions are statements too.
    pub(super) fn statements() -> Self {
        Self::matching(Kind::is_statement) | Self::expressions()
    }

    pub(super) fn nodes() -> Self {
        Self::declarations() | Self::statements()
    }

    /// All that a match can start at.
    pub(super) fn roots() -> Self {
        Self::nodes() | Self::ASIDE
    }

    pub(super) fn everything() -> Self {
        Self::roots() | Self::TYPES | Self::ARGUMENTS | Self::CAPTURES | Self::INITIALIZERS | Self::UNIT | Self::BASES
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(super) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// All declarations, all statements or all types: whichever this has any of.
    pub(super) fn family(self) -> Self {
        let families = [Self::declarations() | Self::UNIT, Self::statements(), Self::TYPES];
        families.into_iter().filter(|family| family.meets(self)).fold(self, Self::bitor)
    }

    /// Whether a node of this kind may be in the set. libclang shows a template and what it declares as one node.
    pub(super) fn may_show_as(self, kind: Kind) -> bool {
        let declared = match kind {
            Kind::FunctionTemplate => Self::FUNCTIONS,
            Kind::ClassTemplate => Self::RECORDS,
            _ => Self::NONE,
        };
        self.meets(declared | Self::of(&[kind]))
    }
}

impl BitOr for Domain {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Domain {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
