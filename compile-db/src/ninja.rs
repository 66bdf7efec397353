//! The compile commands of a `build.ninja`, read without running anything.

use crate::paths::{absolute, read_text};
use crate::{Entry, Language, LoadError};
use std::collections::HashMap;
use std::path::Path;

const LIMIT_MIB: u64 = 2048;
/// The deepest that files may include each other, and that a rule's variables may name each other.
const MAX_DEPTH: usize = 16;

type Variables = HashMap<String, String>;

struct Reader<'f> {
    folder: &'f Path,
    globals: Variables,
    /// The variables of each rule, not yet expanded.
    rules: HashMap<String, Variables>,
    entries: Vec<Entry>,
}

pub(crate) fn entries(file: &Path) -> Result<Vec<Entry>, LoadError> {
    let folder = file.parent().unwrap_or(file);
    let mut reader = Reader { folder, globals: Variables::new(), rules: HashMap::new(), entries: Vec::new() };
    reader.read(file, 0)?;
    Ok(reader.entries)
}

/// Replaces `$name`, `${name}` and the escapes.
fn expand(text: &str, value_of: &dyn Fn(&str) -> String) -> String {
    let (mut result, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        result.push_str(before);
        let length = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-').unwrap_or(after.len());
        let (value, next) = match after.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
            Some((name, next)) => (value_of(name), next),
            None if after.starts_with(['$', ' ', ':']) => (after[..1].to_owned(), &after[1..]),
            None => (value_of(&after[..length]), &after[length..]),
        };
        result.push_str(&value);
        rest = next;
    }
    result + rest
}

/// The words of a `build` line. An unescaped colon is a word of its own.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut characters) = (vec![String::new()], line.chars());
    while let Some(character) = characters.next() {
        match (character, words.last_mut()) {
            ('$', Some(word)) => word.extend(['$'].into_iter().chain(characters.next())),
            (' ', _) => words.push(String::new()),
            (':', _) => words.extend([":".to_owned(), String::new()]),
            (_, Some(word)) => word.push(character),
            (_, None) => {}
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

fn binding(line: &str) -> Option<(String, &str)> {
    line.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.trim_start()))
}

fn quoted(paths: &[String]) -> String {
    paths.iter().map(|path| format!("'{}'", path.replace('\'', r"'\''"))).collect::<Vec<_>>().join(" ")
}

/// The lines without comments, with each that ends in a lone `$` joined to the next.
fn logical_lines(text: &str) -> Vec<String> {
    let (mut lines, mut goes_on) = (Vec::<String>::new(), false);
    for line in text.lines() {
        match lines.last_mut() {
            Some(last) if goes_on => {
                last.pop();
                last.push_str(line.trim_start());
            }
            _ if line.trim_start().starts_with('#') => continue,
            _ => lines.push(line.to_owned()),
        }
        goes_on = (line.len() - line.trim_end_matches('$').len()) % 2 == 1;
    }
    lines
}

impl Reader<'_> {
    fn expanded(&self, text: &str) -> String {
        expand(text, &|name| self.globals.get(name).cloned().unwrap_or_default())
    }

    fn read(&mut self, file: &Path, depth: usize) -> Result<(), LoadError> {
        let unreadable = |error| LoadError::Unreadable(file.to_owned(), error);
        if depth > MAX_DEPTH {
            return Err(unreadable(std::io::Error::other("it includes itself")));
        }
        let lines = logical_lines(&read_text(file, LIMIT_MIB).map_err(unreadable)?);
        for statement in lines.chunk_by(|_, next| next.starts_with(' ')) {
            let bindings = statement[1..].iter().filter_map(|line| binding(line));
            match statement[0].split_once(' ') {
                Some(("rule", name)) => {
                    self.rules.insert(
                        name.trim().to_owned(),
                        bindings.map(|(name, value)| (name, value.to_owned())).collect(),
                    );
                }
                Some(("build", line)) => {
                    let own = bindings.map(|(name, value)| (name, self.expanded(value))).collect();
                    self.build(line, own);
                }
                Some(("include" | "subninja", path)) => {
                    self.read(&absolute(self.folder, self.expanded(path.trim())), depth + 1)?
                }
                _ => {
                    let global = binding(&statement[0]).map(|(name, value)| (name, self.expanded(value)));
                    self.globals.extend(global);
                }
            }
        }
        Ok(())
    }

    fn build(&mut self, line: &str, mut own: Variables) -> Option<()> {
        let words = words(line);
        let (outputs, rest) = words.split_at(words.iter().position(|word| word == ":")?);
        let rule = self.rules.get(rest.get(1)?)?;
        let explicit = |words: &[String]| -> Vec<_> {
            words.iter().take_while(|word| !word.starts_with('|')).map(|word| self.expanded(word)).collect()
        };
        let inputs = explicit(&rest[2..]);
        own.extend([("in".to_owned(), quoted(&inputs)), ("out".to_owned(), quoted(&explicit(outputs)))]);
        let command = self.value("command", &own, rule, 0);
        let sources = inputs.iter().filter(|input| Language::of_source(Path::new(input)).is_some());
        self.entries.extend(sources.map(|source| Entry::from_command(self.folder, source, &command)));
        Some(())
    }

    fn value(&self, name: &str, own: &Variables, rule: &Variables, depth: usize) -> String {
        match (own.get(name), rule.get(name)) {
            (Some(value), _) => value.clone(),
            (None, Some(text)) if depth < MAX_DEPTH => expand(text, &|inner| self.value(inner, own, rule, depth + 1)),
            _ => self.globals.get(name).cloned().unwrap_or_default(),
        }
    }
}
