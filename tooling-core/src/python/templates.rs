//! The templates of Jinja and Mako: fields, loops, branches and Jinja's `set`, over values that are known.
//!
//! Their expressions are read as Python. A template that has anything else, such as a filter or a macro, is not known.

use super::evaluate::{Names, value_of};
use super::text::{MAX_TEXT_BYTES, Text};
use super::value::{Arguments, Value};
use regex::bytes::Regex;
use std::sync::LazyLock;

const MAX_NESTING: usize = 32;
/// The settings of an engine that change at most the blank space of the result.
const HARMLESS_SETTINGS: [&str; 8] = [
    "source",
    "text",
    "filename",
    "trim_blocks",
    "lstrip_blocks",
    "keep_trailing_newline",
    "undefined",
    "strict_undefined",
];

/// Each pattern matches a field or a tag, with its inside as a group, or else a comment.
static JINJA: LazyLock<Regex> = LazyLock::new(|| {
    let field = r"(?:\s*\{\{-|\{\{)(?<field>.*?)(?:-\}\}\s*|\}\})";
    let tag = r"(?:\s*\{%-|\{%\+?)(?<tag>.*?)(?:-%\}\s*|%\})";
    let comment = r"\{#.*?#\}";
    Regex::new(&format!("(?s-u){field}|{tag}|{comment}")).expect("the pattern is valid")
});
static MAKO: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m-u)\$\{(?<field>[^}]*)\}|(?:^[ \t]*%|</?%)(?<tag>[^\n]*?):?[ \t\r]*(?:\n|\z)|^[ \t]*##[^\n]*\n?")
        .expect("the pattern is valid")
});
static FOR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s-u)^([\w, ]+?)\s+in\s+(.*)$").expect("the pattern is valid"));
static SET: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s-u)^(\w+)\s*=(.*)$").expect("the pattern is valid"));

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Engine {
    Jinja,
    Mako,
}

impl Engine {
    /// The engine of the class with this whole name.
    pub(super) fn of_class(name: &str) -> Option<Self> {
        match name {
            "jinja2.Template" | "jinja2.environment.Template" | "jinja2.Environment.from_string" => Some(Self::Jinja),
            "mako.template.Template" => Some(Self::Mako),
            _ => None,
        }
    }
}

pub(super) fn has_usual_syntax(settings: &Arguments) -> bool {
    !settings.is_open && settings.named.keys().all(|name| HARMLESS_SETTINGS.contains(&name.as_str()))
}

enum Piece {
    Plain(Text),
    Field(Text),
    /// Its first word, and the rest.
    Tag(String, Text),
}

fn pieces(engine: Engine, template: &Text) -> Vec<Piece> {
    let (bytes, mut pieces, mut done) = (template.bytes(), Vec::new(), 0);
    let trimmed = |range| template.part(range).trimmed(true, true, |byte| byte.is_ascii_whitespace());
    for found in (if engine == Engine::Jinja { &JINJA } else { &MAKO }).captures_iter(&bytes) {
        pieces.push(Piece::Plain(template.part(done..found.get_match().start())));
        done = found.get_match().end();
        pieces.extend(found.name("field").map(|field| Piece::Field(trimmed(field.range()))));
        if let Some(tag) = found.name("tag") {
            let start = tag.end() - tag.as_bytes().trim_ascii_start().len();
            let end = start + bytes[start..tag.end()].iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
            pieces.push(Piece::Tag(template.part(start..end).string(), trimmed(end..tag.end())));
        }
    }
    pieces.push(Piece::Plain(template.part(done..bytes.len())));
    pieces
}

/// One arm of a block: the word and the rest of its tag, and what follows the tag.
type Arm<'p> = (&'p str, &'p Text, &'p [Piece]);

/// The arms of the block that the first piece opens, and the pieces after its end.
fn block(pieces: &[Piece]) -> Option<(Vec<Arm<'_>>, &[Piece])> {
    let (mut arms, mut depth) = (Vec::<Arm<'_>>::new(), 0usize);
    let mut start = 0;
    for (index, piece) in pieces.iter().enumerate() {
        let Piece::Tag(word, rest) = piece else { continue };
        depth += usize::from(matches!(word.as_str(), "for" | "if"));
        let is_end = matches!(word.as_str(), "endfor" | "endif");
        if depth == 1 && word != "set" {
            arms.last_mut().into_iter().for_each(|arm| arm.2 = &pieces[start..index]);
            if is_end {
                return Some((arms, &pieces[index + 1..]));
            }
            arms.push((word, rest, &[]));
            start = index + 1;
        }
        depth = depth.checked_sub(usize::from(is_end)).filter(|depth| *depth > 0)?;
    }
    None
}

struct Renderer<'b> {
    engine: Engine,
    names: Names,
    result: Text,
    steps_left: &'b mut usize,
}

impl Renderer<'_> {
    fn value(&mut self, expression: &Text) -> Option<Value> {
        *self.steps_left = self.steps_left.checked_sub(1)?;
        value_of(expression, &mut self.names)
    }

    fn write(&mut self, mut pieces: &[Piece], nesting: usize) -> Option<()> {
        while let [piece, rest @ ..] = pieces {
            *self.steps_left = self.steps_left.checked_sub(1)?;
            if nesting > MAX_NESTING || self.result.0.len() > MAX_TEXT_BYTES {
                return None;
            }
            match piece {
                Piece::Plain(text) => self.result.push(text),
                Piece::Field(expression) => {
                    let text = self.value(expression)?.as_text(expression.offset_of(0))?;
                    self.result.push(&text);
                }
                Piece::Tag(word, assignment) if word == "set" => {
                    let (name, expression) = halves(&SET, assignment)?;
                    let value = self.value(&expression)?;
                    self.names.insert(name, value);
                }
                Piece::Tag(..) => {
                    let (arms, after) = block(pieces)?;
                    match arms[..] {
                        [("for", head, body)] => self.repeat(head, body, nesting + 1)?,
                        [("if", ..), ..] => self.choose(&arms, nesting + 1)?,
                        _ => return None,
                    }
                    pieces = after;
                    continue;
                }
            }
            pieces = rest;
        }
        Some(())
    }

    fn choose(&mut self, arms: &[Arm<'_>], nesting: usize) -> Option<()> {
        if arms.iter().any(|(word, ..)| !matches!(*word, "if" | "elif" | "else")) {
            return None;
        }
        for (word, condition, body) in arms {
            if *word == "else" || self.value(condition)?.truth()? {
                return self.write(body, nesting);
            }
        }
        Some(())
    }

    fn repeat(&mut self, head: &Text, body: &[Piece], nesting: usize) -> Option<()> {
        let (targets, items) = halves(&FOR, head)?;
        let Value::List(items) = self.value(&items)? else { return None };
        let (targets, outer): (Vec<_>, _) = (targets.split(',').map(str::trim).collect(), self.names.clone());
        for (index, item) in items.iter().enumerate() {
            let parts = if targets.len() == 1 { std::slice::from_ref(item) } else { item.items() };
            if parts.len() != targets.len() {
                return None;
            }
            let counters = [
                ("loop.index0", Value::Integer(index as i64)),
                // Mako counts from 0 and Jinja from 1.
                ("loop.index", Value::Integer(index as i64 + i64::from(self.engine == Engine::Jinja))),
                ("loop.first", Value::of_truth(index == 0)),
                ("loop.last", Value::of_truth(index + 1 == items.len())),
            ];
            let bound = targets.iter().copied().zip(parts.iter().cloned()).chain(counters);
            self.names.extend(bound.map(|(name, value)| (name.to_owned(), value)));
            self.write(body, nesting)?;
            self.names.clone_from(&outer);
        }
        Some(())
    }
}

/// The name and the expression of a `for` or a `set`.
fn halves(pattern: &Regex, tag: &Text) -> Option<(String, Text)> {
    let bytes = tag.bytes();
    let found = pattern.captures(&bytes)?;
    let expression = tag.part(found.get(2)?.range()).trimmed(true, true, |byte| byte.is_ascii_whitespace());
    Some((tag.part(found.get(1)?.range()).string(), expression))
}

/// What `render` gives, for a template that is spelled out.
pub(super) fn render(engine: Engine, template: &Text, arguments: Arguments, steps_left: &mut usize) -> Option<Text> {
    let mut names: Names = match &arguments.positional[..] {
        _ if arguments.is_open => return None,
        [] => Names::new(),
        [Value::Dictionary(entries)] => entries.clone(),
        _ => return None,
    };
    names.extend(arguments.named);
    if engine == Engine::Jinja {
        names.extend([true, false].map(|truth| (truth.to_string(), Value::of_truth(truth))));
    }
    let mut renderer = Renderer { engine, names, result: Text::default(), steps_left };
    renderer.write(&pieces(engine, template), 0)?;
    Some(renderer.result)
}
