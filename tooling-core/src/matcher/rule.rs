//! Rule files as parts of a check that is written in Rust.

use super::query::{Query, QueryCheck};
use crate::Context;
use crate::syntax::ast::{Kind, Node};

/// One rule of a rule file. A check that holds it decides where it applies, and its findings have that check's name.
///
/// It edits only code that is written where it matches, and so never the body of a macro.
pub struct Rule(QueryCheck);

impl Rule {
    /// Reads the rules of one YAML text.
    ///
    /// # Errors
    /// If the text is no rule file, or one of its rules is wrong.
    pub fn parse_all(yaml: &str) -> Result<Vec<Self>, String> {
        Query::parse_all(yaml)?.iter().map(|query| query.build().map(Self)).collect()
    }

    /// The kinds of nodes that can match, for [`Meta::on`](crate::Meta::on).
    pub fn kinds(&self) -> Vec<Kind> {
        self.0.matcher.kinds()
    }

    /// The names that its query asks for with `hasName`, `hasAnyName` or `names`, as they are written there.
    pub fn asked_names(&self) -> &[String] {
        &self.0.matcher.asked_names
    }

    /// The message of its first warning, as it is written.
    pub fn message(&self) -> &str {
        self.0.first_message()
    }

    /// Whether this very node matches.
    pub fn matches(&self, node: Node<'_>) -> bool {
        !self.0.matcher.matches(node).is_empty()
    }

    /// Reports the node with the rule's messages and edits, if it matches.
    pub fn report(&self, node: Node<'_>, cx: &mut Context<'_>) {
        let ways = self.0.matcher.matches(node);
        self.0.diagnose(node, &ways, cx, |finding| _ = finding.fix(self.0.fix_outside_macros(&ways)));
    }
}
