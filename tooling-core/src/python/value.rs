//! What is known of a Python value, and the operators on such values.

use super::formatting;
use super::templates::Engine;
use super::text::{MAX_TEXT_BYTES, Text};
use std::collections::BTreeMap;
use std::path::PathBuf;

const MAX_PATH_BYTES: usize = 4096;
pub(super) const MAX_ITEMS: usize = 256;

#[derive(Clone, Debug, Default)]
pub(super) enum Value {
    #[default]
    Unknown,
    Text(Text),
    Template(Engine, Text),
    Integer(i64),
    /// A float, `True`, `False` or `None`, as it is written.
    Word(String),
    /// An integer expression in C++, over variables whose names start with `python_`.
    Size(String),
    List(Vec<Value>),
    Dictionary(BTreeMap<String, Value>),
    /// Something imported, by its whole name.
    Imported(String),
    /// A function of the module, by its position.
    Function(usize),
    /// A path or an open file, from the folder of the Python file.
    Path(PathBuf),
    /// A compiled program, by its position, or one kernel of it.
    Module(usize),
    Kernel(usize, String),
    /// An array, with its size in bytes.
    Array(Box<Value>),
}

#[derive(Default)]
pub(super) struct Arguments {
    pub(super) positional: Vec<Value>,
    pub(super) named: BTreeMap<String, Value>,
    /// Some are given by `*` or `**`, and are not known.
    pub(super) is_open: bool,
}

impl Arguments {
    pub(super) fn get(&self, position: usize, name: &str) -> Option<&Value> {
        self.named.get(name).or(self.positional.get(position))
    }
}

impl Value {
    pub(super) fn as_text(&self, offset: u32) -> Option<Text> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Integer(number) => Some(Text::made(&number.to_string(), offset)),
            Self::Word(word) => Some(Text::made(word, offset)),
            _ => None,
        }
    }

    pub(super) fn as_size(&self) -> Option<String> {
        match self {
            Self::Integer(number) => Some(format!("({number})")),
            Self::Size(expression) => Some(expression.clone()),
            _ => None,
        }
    }

    pub(super) fn as_string(&self) -> Option<String> {
        if let Self::Text(text) = self { Some(text.string()) } else { None }
    }

    pub(super) fn as_path(&self) -> Option<PathBuf> {
        let path = if let Self::Path(path) = self { path.clone() } else { self.as_string()?.into() };
        (path.as_os_str().len() <= MAX_PATH_BYTES).then_some(path)
    }

    /// Whether Python takes it as true.
    pub(super) fn truth(&self) -> Option<bool> {
        match self {
            Self::Integer(number) => Some(*number != 0),
            Self::Text(text) => Some(!text.0.is_empty()),
            Self::Word(word) if word == "True" => Some(true),
            Self::Word(word) if word == "False" || word == "None" => Some(false),
            _ => None,
        }
    }

    /// The value as an item of a list. Lists are kept flat, so that a list of itself cannot grow without end.
    pub(super) fn flat(self) -> Self {
        if matches!(self, Self::List(_) | Self::Dictionary(_)) { Self::Unknown } else { self }
    }

    /// The items of a list, or else the value alone.
    pub(super) fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    pub(super) fn of_truth(holds: bool) -> Self {
        Self::Word(if holds { "True" } else { "False" }.to_owned())
    }

    pub(super) fn of_text(text: Option<Text>) -> Self {
        text.filter(|text| text.0.len() <= MAX_TEXT_BYTES).map_or(Self::Unknown, Self::Text)
    }

    pub(super) fn combined(&self, operator: &str, right: &Self) -> Self {
        match (self, operator, right) {
            (Self::Text(left), "+", Self::Text(right)) => Self::of_text(Some(Text([&left.0[..], &right.0].concat()))),
            (Self::Text(text), "%", given) => Self::of_text(formatting::percent(text, given)),
            (Self::Path(folder), "/", _) => right.as_path().map_or(Self::Unknown, |name| Self::Path(folder.join(name))),
            (Self::List(left), "+", Self::List(right)) if left.len() + right.len() <= MAX_ITEMS => {
                Self::List([&left[..], right].concat())
            }
            // Flags such as `re.M | re.S`.
            (Self::Imported(_) | Self::List(_), "|", Self::Imported(_)) if self.items().len() < MAX_ITEMS => {
                Self::List([self.items(), right.items()].concat())
            }
            (&Self::Integer(left), _, &Self::Integer(right)) => {
                integer(left, operator, right).map_or(Self::Unknown, Self::Integer)
            }
            (_, "+" | "-" | "*" | "//" | "%", _) => {
                let both =
                    self.as_size().zip(right.as_size()).filter(|(left, right)| left.len() + right.len() <= MAX_ITEMS);
                both.map_or(Self::Unknown, |(left, right)| Self::Size(format!("({left} {} {right})", &operator[..1])))
            }
            _ => Self::Unknown,
        }
    }
}

fn integer(left: i64, operator: &str, right: i64) -> Option<i64> {
    match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "//" if right > 0 => left.checked_div_euclid(right),
        "%" if right > 0 => left.checked_rem_euclid(right),
        "**" => left.checked_pow(right.try_into().ok()?),
        "<<" => left.checked_mul(2i64.checked_pow(right.try_into().ok()?)?),
        _ => None,
    }
}
