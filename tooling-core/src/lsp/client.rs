//! What differs between editors: the features that they declare, and how they spell URIs.

use lsp_types::{ClientCapabilities, CodeAction, Diagnostic};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The command that stands for a code action in an editor that takes only commands. Its argument is the edit.
pub(super) const APPLY_EDIT: &str = "gpu-tidy.applyEdit";

/// RFC 3986 allows none of these in a path, but some editors leave them as they are.
const NOT_IN_PATHS: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b']')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

#[derive(Clone, Copy)]
pub(super) struct Features {
    related_information: bool,
    code_description: bool,
    action_literals: bool,
}

impl Features {
    /// A client that does not describe itself at all, such as a script, gets everything.
    pub(super) fn of(capabilities: &ClientCapabilities) -> Self {
        let Some(declared) = &capabilities.text_document else {
            return Self { related_information: true, code_description: true, action_literals: true };
        };
        let diagnostics = declared.publish_diagnostics.clone().unwrap_or_default();
        Self {
            related_information: diagnostics.related_information == Some(true),
            code_description: diagnostics.code_description_support == Some(true),
            action_literals: declared.code_action.as_ref().is_some_and(|it| it.code_action_literal_support.is_some()),
        }
    }

    pub(super) fn diagnostic(self, full: &Diagnostic) -> Diagnostic {
        Diagnostic {
            related_information: full.related_information.clone().filter(|_| self.related_information),
            code_description: full.code_description.clone().filter(|_| self.code_description),
            ..full.clone()
        }
    }

    pub(super) fn action(self, mut action: CodeAction) -> Value {
        action.diagnostics.iter_mut().flatten().for_each(|diagnostic| *diagnostic = self.diagnostic(diagnostic));
        if self.action_literals {
            json!(action)
        } else {
            json!({"title": action.title, "command": APPLY_EDIT, "arguments": [action.edit]})
        }
    }
}

/// The editor's own spelling of each URI that had to be escaped. It knows its documents only by that.
#[derive(Default)]
pub(super) struct Spellings(BTreeMap<String, String>);

impl Spellings {
    /// Makes the URIs of a message from the editor valid.
    pub(super) fn escape(&mut self, message: &mut Value) {
        match message {
            Value::Array(items) => items.iter_mut().for_each(|item| self.escape(item)),
            Value::Object(fields) => {
                for (name, value) in fields {
                    match value {
                        Value::String(uri) if name == "uri" || name == "rootUri" => {
                            let escaped = utf8_percent_encode(uri, NOT_IN_PATHS).to_string();
                            if escaped != *uri {
                                self.0.insert(escaped.clone(), std::mem::replace(uri, escaped));
                            }
                        }
                        _ => self.escape(value),
                    }
                }
            }
            _ => {}
        }
    }

    /// Gives the URIs of a message to the editor its spelling again. Those of an edit are keys.
    pub(super) fn restore(&self, message: &mut Value) {
        let original = |text: String| self.0.get(&text).cloned().unwrap_or(text);
        match message {
            _ if self.0.is_empty() => {}
            Value::String(text) => *text = original(std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.restore(item)),
            Value::Object(fields) => {
                *fields = std::mem::take(fields).into_iter().map(|(name, value)| (original(name), value)).collect();
                fields.values_mut().for_each(|value| self.restore(value));
            }
            _ => {}
        }
    }
}
