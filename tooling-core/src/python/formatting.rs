//! Python's ways to fill values into a text: `%`, `format` and `string.Template`.

use super::text::Text;
use super::value::{Arguments, Value};
use regex::bytes::{Captures, Regex};
use std::sync::LazyLock;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static PERCENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s-u)%(?:\((\w+)\))?(.?)"));
static BRACES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\{\{|\}\}|\{([^{}]*)\}"));
static DOLLAR: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\$(?:\$|(\w+)|\{(\w+)\})"));

/// Replaces each match by what `fill` gives for it. `None` if any is not known.
fn filled(text: &Text, marks: &Regex, mut fill: impl FnMut(&Captures<'_>, u32) -> Option<Text>) -> Option<Text> {
    let bytes = text.bytes();
    text.spliced(marks.captures_iter(&bytes).map(|found| {
        let whole = found.get_match();
        Some((whole.range(), fill(&found, text.offset_of(whole.start()))?))
    }))
}

fn word(found: &Captures<'_>, group: usize) -> Option<String> {
    found.get(group).map(|part| String::from_utf8_lossy(part.as_bytes()).into_owned())
}

pub(super) fn percent(text: &Text, given: &Value) -> Option<Text> {
    let mut in_order = if let Value::List(values) = given { values.iter() } else { std::slice::from_ref(given).iter() };
    filled(text, &PERCENT, |found, offset| match (&found[2], word(found, 1), given) {
        (b"%", ..) => Some(Text::made("%", offset)),
        (b"s" | b"d" | b"i" | b"f" | b"g", Some(key), Value::Dictionary(entries)) => entries.get(&key)?.as_text(offset),
        (b"s" | b"d" | b"i" | b"f" | b"g", None, _) => in_order.next()?.as_text(offset),
        _ => None,
    })
}

pub(super) fn format(text: &Text, arguments: &Arguments) -> Option<Text> {
    let mut in_order = arguments.positional.iter();
    filled(text, &BRACES, |found, offset| match word(found, 1) {
        None => Some(Text::made(&word(found, 0)?[..1], offset)),
        Some(field) if field.is_empty() => in_order.next()?.as_text(offset),
        Some(field) => field
            .parse()
            .map_or_else(|_| arguments.named.get(&field), |index: usize| arguments.positional.get(index))?
            .as_text(offset),
    })
}

pub(super) fn substitute(text: &Text, arguments: &Arguments) -> Option<Text> {
    filled(text, &DOLLAR, |found, offset| {
        match (word(found, 1).or_else(|| word(found, 2)), arguments.positional.first()) {
            (None, _) => Some(Text::made("$", offset)),
            (Some(key), Some(Value::Dictionary(entries))) => {
                arguments.named.get(&key).or(entries.get(&key))?.as_text(offset)
            }
            (Some(key), _) => arguments.named.get(&key)?.as_text(offset),
        }
    })
}

/// The text between an f-string's fields.
pub(super) fn without_doubled_braces(text: &Text) -> Option<Text> {
    format(text, &Arguments::default())
}
