//! Relations between declarations that only matchers follow.

use super::{Decl, Kind, Type};

impl<'u> Decl<'u> {
    /// The declaration whose text holds this one.
    pub(crate) fn lexical_parent(self) -> Option<Self> {
        let parent = self.cursor().lexical_parent().filter(|parent| Kind::from_raw(parent.kind()).is_declaration())?;
        Some(self.unit().decl(parent))
    }

    /// The type that a `typedef` or `using` names.
    pub(crate) fn aliased_type(self) -> Type<'u> {
        self.ty().with(self.cursor().aliased_type())
    }
}
