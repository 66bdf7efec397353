//! The conditions of `#if`, as far as the command and the project's own files decide them.

use crate::base::tokens::words;
use crate::engine::toolchain::{ClangCommand, may_be_systems};
use rustc_hash::FxHashMap;

/// Macros nest no deeper in a condition that is decided.
const MAX_DEPTH: usize = 16;
/// The binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 6] = [&["||"], &["&&"], &["==", "!="], &["<", ">", "<=", ">="], &["+", "-"], &["*", "/", "%"]];

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Macro {
    Defined(String),
    Undefined,
    Unknown,
}

pub(crate) struct Macros {
    known: FxHashMap<String, Macro>,
    /// Whether a file was not read, which may have defined anything.
    pub(crate) has_gap: bool,
    /// The names that conditions have asked about, in order. Each says whether it was only assumed to be undefined.
    pub(crate) tested: Vec<(String, bool)>,
    /// The position in that list at which each name first stands.
    pub(crate) first_tests: FxHashMap<String, usize>,
}

impl Macros {
    pub(crate) fn of(command: &ClangCommand) -> Self {
        let state = |value: &Option<String>| value.clone().map_or(Macro::Undefined, Macro::Defined);
        Self {
            known: command.macros.iter().map(|(name, value)| (name.clone(), state(value))).collect(),
            has_gap: !command.forced_headers.is_empty(),
            tested: Vec::new(),
            first_tests: FxHashMap::default(),
        }
    }

    /// Macros of which none is known until it is set.
    pub(crate) fn unknown() -> Self {
        Self { known: FxHashMap::default(), has_gap: true, tested: Vec::new(), first_tests: FxHashMap::default() }
    }

    pub(crate) fn set(&mut self, name: &str, state: Macro) {
        self.known.insert(name.to_owned(), state);
    }

    /// Follows a directive that is read, is not, or may be.
    pub(crate) fn set_if(&mut self, is_read: Option<bool>, name: &str, state: Macro) {
        match is_read {
            Some(true) => self.set(name, state),
            None => self.set(name, Macro::Unknown),
            Some(false) => {}
        }
    }

    pub(super) fn get(&mut self, name: &str) -> Macro {
        let known = self.known.get(name).cloned();
        let is_assumed = known.is_none() && !self.has_gap && (!may_be_systems(name) || name.starts_with("USE_"));
        self.first_tests.entry(name.to_owned()).or_insert(self.tested.len());
        self.tested.push((name.to_owned(), is_assumed));
        known.unwrap_or(if is_assumed { Macro::Undefined } else { Macro::Unknown })
    }

    /// `None` if it is not known.
    pub(crate) fn holds(&mut self, condition: &str) -> Option<bool> {
        self.value(condition, 0).map(|value| value != 0)
    }

    fn value(&mut self, text: &str, depth: usize) -> Option<i64> {
        let tokens: Vec<_> = words(text).collect();
        let mut parser = Parser { macros: self, rest: &tokens, depth };
        let value = parser.binary(0);
        if parser.rest.is_empty() { value } else { None }
    }
}

/// Each step reads its tokens even where its value is unknown, since `0 && x` is known whatever `x` is.
struct Parser<'p> {
    macros: &'p mut Macros,
    rest: &'p [&'p str],
    depth: usize,
}

impl<'p> Parser<'p> {
    fn take(&mut self, wanted: &[&str]) -> Option<&'p str> {
        let (first, rest) = self.rest.split_first().filter(|(first, _)| wanted.contains(first))?;
        self.rest = rest;
        Some(first)
    }

    fn binary(&mut self, level: usize) -> Option<i64> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1);
        while let Some(operator) = self.take(operators) {
            left = apply(operator, left, self.binary(level + 1));
        }
        left
    }

    fn operand(&mut self) -> Option<i64> {
        let (&first, rest) = self.rest.split_first()?;
        if self.depth == MAX_DEPTH {
            return None;
        }
        (self.rest, self.depth) = (rest, self.depth + 1);
        let value = match first {
            "!" => self.operand().map(|value| (value == 0).into()),
            "(" => {
                let value = self.binary(0);
                self.take(&[")"]).and(value)
            }
            "defined" => self.is_defined(),
            "true" => Some(1),
            _ if first.starts_with(|c: char| c.is_ascii_digit()) => {
                first.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok()
            }
            _ if self.rest.first() == Some(&"(") => {
                self.skip_arguments();
                None
            }
            name => match self.macros.get(name) {
                Macro::Defined(body) => self.macros.value(&body, self.depth),
                Macro::Undefined => Some(0),
                Macro::Unknown => None,
            },
        };
        self.depth -= 1;
        value
    }

    fn is_defined(&mut self) -> Option<i64> {
        let is_bracketed = self.take(&["("]).is_some();
        let (name, rest) = self.rest.split_first()?;
        self.rest = rest;
        if is_bracketed {
            self.take(&[")"])?;
        }
        match self.macros.get(name) {
            Macro::Unknown => None,
            state => Some((state != Macro::Undefined).into()),
        }
    }

    fn skip_arguments(&mut self) {
        let mut open = 0;
        while let Some((&token, rest)) = self.rest.split_first() {
            (self.rest, open) = (rest, open + i32::from(token == "(") - i32::from(token == ")"));
            if open == 0 {
                break;
            }
        }
    }
}

fn apply(operator: &str, left: Option<i64>, right: Option<i64>) -> Option<i64> {
    let is = |truth: bool| [left, right].iter().flatten().any(|value| (*value != 0) == truth);
    match operator {
        "||" if is(true) => return Some(1),
        "&&" if is(false) => return Some(0),
        _ => {}
    }
    let (left, right) = (left?, right?);
    match operator {
        "||" => Some(0),
        "&&" => Some(1),
        "==" => Some((left == right).into()),
        "!=" => Some((left != right).into()),
        "<" => Some((left < right).into()),
        ">" => Some((left > right).into()),
        "<=" => Some((left <= right).into()),
        ">=" => Some((left >= right).into()),
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div(right),
        _ => left.checked_rem(right),
    }
}

/// The open conditionals of one file. `None` stands for not known.
#[derive(Default)]
pub(crate) struct Arms(Vec<Arm>);

struct Arm {
    /// Whether its lines are read, with the conditionals around it.
    is_read: Option<bool>,
    /// Whether a later arm is still to be tried.
    is_open: Option<bool>,
}

fn both(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(false) || b == Some(false) { Some(false) } else { a.and(b) }
}

impl Arms {
    pub(crate) fn are_read(&self) -> Option<bool> {
        self.0.last().map_or(Some(true), |arm| arm.is_read)
    }

    pub(crate) fn open(&mut self, condition: &str, macros: &mut Macros) {
        self.0.push(Arm { is_read: Some(false), is_open: self.are_read() });
        self.switch(condition, macros);
    }

    pub(crate) fn switch(&mut self, condition: &str, macros: &mut Macros) {
        let Some(arm) = self.0.last_mut() else { return };
        let holds = if arm.is_open == Some(false) { Some(false) } else { macros.holds(condition) };
        *arm = Arm { is_read: both(arm.is_open, holds), is_open: both(arm.is_open, holds.map(|holds| !holds)) };
    }

    pub(crate) fn close(&mut self) {
        self.0.pop();
    }
}
