//! Templates that build a match's replacement from the source of its bound nodes.

use super::item::Item;
use super::{Match, Matcher, ROOT};
use crate::base::location::Edit;
use crate::syntax::ast::Kind;

enum Piece {
    Text(String),
    Bound(String),
}

pub(super) struct Rewrite(Vec<Piece>);

impl Rewrite {
    /// Reads text in which `${name}` is a bound node and `$$` a dollar sign.
    pub(super) fn parse(template: &str, matcher: &Matcher) -> Result<Self, String> {
        let (mut pieces, mut rest) = (Vec::new(), template);
        while let Some((text, after)) = rest.split_once('$') {
            pieces.push(Piece::Text(text.to_owned()));
            if let Some(after) = after.strip_prefix('$') {
                pieces.push(Piece::Text("$".to_owned()));
                rest = after;
                continue;
            }
            let reference = after.strip_prefix('{').and_then(|inside| inside.split_once('}'));
            let (name, after) = reference.ok_or("expected ${name} for a bound node, or $$ for a dollar sign")?;
            matcher.require_bound(name)?;
            pieces.push(Piece::Bound(name.to_owned()));
            rest = after;
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Ok(Self(pieces))
    }

    /// The edit that all the ways in which one node matched agree on, or why there is none.
    pub(super) fn edit(&self, ways: &[Match<'_>]) -> Result<Edit, String> {
        let mut edits = ways.iter().map(|found| self.edit_of(found)).collect::<Result<Vec<_>, _>>()?;
        edits.dedup();
        edits
            .pop()
            .filter(|_| edits.is_empty())
            .ok_or_else(|| "it matches in ways that give different texts".to_owned())
    }

    fn edit_of(&self, found: &Match<'_>) -> Result<Edit, String> {
        let (span, _) = found.root.source().ok_or("it is part of a macro")?;
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => Ok(text.clone()),
            Piece::Bound(name) => {
                let item = found.item(name).ok_or_else(|| format!("this match does not bind '{name}'"))?;
                source(item, name != ROOT && item != found.root).ok_or_else(|| format!("'{name}' is part of a macro"))
            }
        };
        Ok(span.replace(self.0.iter().map(piece).collect::<Result<String, String>>()?))
    }
}

/// Matchers skip parentheses, but moving `a + b` out of its own would change what the code means.
fn source(item: Item<'_>, keeps_parentheses: bool) -> Option<String> {
    if let Item::Type(ty) = item {
        return Some(ty.to_string());
    }
    let wrappers = item.code().filter(|_| keeps_parentheses).into_iter().flat_map(|node| node.ancestors());
    let parenthesised = wrappers
        .take_while(|outer| matches!(outer.kind(), Kind::Paren | Kind::Implicit))
        .find(|outer| outer.kind() == Kind::Paren);
    parenthesised.and_then(|outer| outer.source()).or_else(|| Some(item.source()?.1)).map(str::to_owned)
}
