//! The methods of a text that look at its letters, and `re.sub`.

use super::formatting;
use super::text::{MAX_TEXT_BYTES, Text};
use super::value::{Arguments, Value};
use regex::bytes::{Captures, Regex, RegexBuilder};
use std::sync::LazyLock;

/// The most lines of a text that are followed one by one.
pub(super) const MAX_LINES: usize = 4096;

pub(super) const METHODS: [&str; 9] = [
    "format",
    "substitute",
    "safe_substitute",
    "replace",
    "startswith",
    "endswith",
    "split",
    "splitlines",
    "readlines",
];

/// These mean one thing to Python's regular expressions and another to Rust's.
const AMBIGUOUS_IN_A_PATTERN: [&str; 7] = [r"\<", r"\>", r"\b{", "[[", "&&", "--", "~~"];

static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s-u)\\(?:g<(\w+)>|([1-9]\d?)|(.))").expect("the pattern is valid"));

/// What one of [`METHODS`] gives, for a text that is spelled out.
pub(super) fn method(text: &Text, name: &str, arguments: &Arguments, offset: u32) -> Option<Value> {
    let (bytes, first) = (text.bytes(), arguments.positional.first());
    let has_affix = |test: fn(&[u8], &[u8]) -> bool| {
        let affixes: Option<Vec<_>> = first?.items().iter().map(Value::as_string).collect();
        let has_one = affixes?.iter().any(|affix| test(&bytes, affix.as_bytes()));
        (arguments.positional.len() == 1).then(|| Value::of_truth(has_one))
    };
    Some(match name {
        "format" => Value::of_text(formatting::format(text, arguments)),
        "substitute" | "safe_substitute" => Value::of_text(formatting::substitute(text, arguments)),
        "replace" => {
            let (old, new) =
                (first?.as_string().filter(|old| !old.is_empty())?, arguments.positional.get(1)?.as_text(offset)?);
            let places = memchr::memmem::find_iter(&bytes, &old).take(limit(arguments.get(2, "count"), -1)?);
            // A finding at a new name or number belongs to the code around it.
            let is_word = new.0.iter().all(|letter| letter.byte.is_ascii_alphanumeric() || letter.byte == b'_');
            let at = |start| if is_word { Text::made(&new.string(), text.offset_of(start)) } else { new.clone() };
            Value::of_text(text.spliced(places.map(|start| Some((start..start + old.len(), at(start))))))
        }
        "startswith" => has_affix(<[u8]>::starts_with)?,
        "endswith" => has_affix(<[u8]>::ends_with)?,
        "readlines" => list(text.lines())?,
        "splitlines" if arguments.get(0, "keepends").map_or(Some(false), Value::truth)? => list(text.lines())?,
        "splitlines" => list(text.lines().map(|line| line.trimmed(false, true, |byte| matches!(byte, b'\n' | b'\r'))))?,
        "split" if arguments.positional.len() == 1 && arguments.named.is_empty() => {
            let separator = first?.as_string().filter(|separator| !separator.is_empty())?;
            let mut start = 0;
            let ends = memchr::memmem::find_iter(&bytes, &separator).chain([bytes.len()]);
            list(ends.map(|end| text.part(std::mem::replace(&mut start, end + separator.len())..end)))?
        }
        _ => return None,
    })
}

fn list(parts: impl Iterator<Item = Text>) -> Option<Value> {
    let parts: Vec<_> = parts.take(MAX_LINES + 1).map(Value::Text).collect();
    (parts.len() <= MAX_LINES).then_some(Value::List(parts))
}

/// How many matches a `count` allows. `all` is the count that stands for every one.
fn limit(count: Option<&Value>, all: i64) -> Option<usize> {
    match count {
        None => Some(usize::MAX),
        Some(&Value::Integer(count)) if count == all => Some(usize::MAX),
        Some(&Value::Integer(count)) => count.try_into().ok(),
        _ => None,
    }
}

pub(super) fn joined(between: &Text, parts: &[Value]) -> Option<Text> {
    let mut whole = Text::default();
    for (index, part) in parts.iter().enumerate() {
        let Value::Text(part) = part else { return None };
        if index > 0 {
            whole.push(between);
        }
        whole.push(part);
        if whole.0.len() > MAX_TEXT_BYTES {
            return None;
        }
    }
    Some(whole)
}

/// What `re.sub` makes of a text that is spelled out.
pub(super) fn substituted(text: &Text, arguments: &Arguments) -> Option<Text> {
    let pattern = arguments.get(0, "pattern")?.as_string()?;
    let Value::Text(replacement) = arguments.get(1, "repl")? else { return None };
    if AMBIGUOUS_IN_A_PATTERN.iter().any(|piece| pattern.contains(piece)) {
        return None;
    }
    let mut builder = RegexBuilder::new(&pattern);
    for flag in arguments.get(4, "flags").map(Value::items).unwrap_or_default() {
        let Value::Imported(flag) = flag else { return None };
        match flag.as_str() {
            // Python reads a file with its line ends made plain.
            "re.M" | "re.MULTILINE" => builder.multi_line(true).crlf(true),
            "re.S" | "re.DOTALL" => builder.dot_matches_new_line(true),
            "re.I" | "re.IGNORECASE" => builder.case_insensitive(true),
            _ => return None,
        };
    }
    let (regex, bytes) = (builder.build().ok()?, text.bytes());
    let matches = regex.captures_iter(&bytes).take(limit(arguments.get(3, "count"), 0)?);
    text.spliced(matches.map(|found| Some((found.get_match().range(), expanded(replacement, &found, text)?))))
}

/// A replacement with its escapes resolved. The letters of a group keep their places.
fn expanded(replacement: &Text, found: &Captures<'_>, text: &Text) -> Option<Text> {
    let bytes = replacement.bytes();
    replacement.spliced(ESCAPE.captures_iter(&bytes).map(|escape| {
        let place = escape.get_match().range();
        let meant = match escape.get(1).or(escape.get(2)).map(|group| String::from_utf8_lossy(group.as_bytes())) {
            Some(group) => {
                let group = group.parse().map_or_else(|_| found.name(&group), |number| found.get(number));
                group.map(|group| text.part(group.range())).unwrap_or_default()
            }
            None => replacement.part(place.clone()).unescaped(false),
        };
        Some((place, meant))
    }))
}
