//! Questions about cursors that only matchers ask.

use super::{Cursor, RawType};

impl<'tu> Cursor<'tu> {
    /// The declaration whose text holds this one, which for an out-of-line method is not its class.
    pub(crate) fn lexical_parent(self) -> Option<Self> {
        Self::valid(clang!(clang_getCursorLexicalParent(self.raw())))
    }

    /// False for `T(x)` in a template, which libclang also shows as a call.
    pub(crate) fn has_argument_list(self) -> bool {
        clang!(clang_Cursor_getNumArguments(self.raw())) >= 0
    }

    pub(crate) fn enum_integer_type(self) -> RawType<'tu> {
        RawType::new(clang!(clang_getEnumDeclIntegerType(self.raw())))
    }

    pub(crate) fn is_defaulted(self) -> bool {
        clang!(clang_CXXMethod_isDefaulted(self.raw())) == 1
    }
}
