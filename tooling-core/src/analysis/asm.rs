//! The text of inline assembly, which libclang does not show.

use crate::syntax::ast::Node;

/// An `asm` statement as it is spelled, up to its end.
pub(super) struct Assembly<'u>(&'u [u8]);

impl<'u> Assembly<'u> {
    pub(super) fn of(statement: Node<'u>) -> Self {
        let text = statement.spelled_onward();
        Self(&text[..memchr::memmem::find(text, b");").unwrap_or(0)])
    }

    pub(super) fn mentions(&self, word: &str) -> bool {
        memchr::memmem::find(self.0, word.as_bytes()).is_some()
    }

    /// Whether it has a barrier or a wait for one.
    pub(super) fn synchronizes(&self) -> bool {
        self.mentions("bar.") || self.mentions("barrier")
    }
}
