//! What a finding is known by from one run to another: its check, its function and its tokens.

use crate::base::files::{digest, digest_of};
use crate::base::location::Location;
use crate::base::sources::{Source, Sources};
use crate::check::finding::Finding;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::hash::Hash;

/// A longer statement, such as a table, is known by its start.
const MAX_CODE_CHARACTERS: usize = 400;
const NEIGHBOUR_HASH_LENGTH: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) check: String,
    /// Empty outside functions.
    pub(crate) function: String,
    /// The statement, without comments and blank space.
    pub(crate) code: String,
    /// Hashes of the statements before and after it, which tell equal statements of one function apart.
    #[serde(default)]
    pub(crate) between: [String; 2],
}

impl Identity {
    pub(crate) fn at(check: &str, location: &Location, sources: &mut Sources) -> Self {
        let source = sources.get(&location.file);
        let outline = source.outline();
        let Some(position) = outline.position(source.offset(location.line, location.column)) else {
            return Self { check: check.to_owned(), ..Self::default() };
        };
        let code = |position: usize| {
            outline.0.get(position).map(|statement| statement.code(&source.bytes)).unwrap_or_default()
        };
        Self {
            check: check.to_owned(),
            function: outline.0[position].function.to_string(),
            code: code(position).chars().take(MAX_CODE_CHARACTERS).collect(),
            between: [position.wrapping_sub(1), position + 1]
                .map(|at| digest(code(at))[..NEIGHBOUR_HASH_LENGTH].to_owned()),
        }
    }

    pub(crate) fn of_all(findings: &[Finding], sources: &mut Sources) -> Vec<Self> {
        findings.iter().map(|finding| Self::at(&finding.check, &finding.location, sources)).collect()
    }

    /// The first lines of the statements that have this code and are in this function.
    pub(crate) fn lines_in(&self, source: &Source) -> impl Iterator<Item = u32> {
        let has_code = |code: String| code.chars().take(MAX_CODE_CHARACTERS).eq(self.code.chars());
        let of_function = source.outline().0.iter().filter(|statement| *statement.function == *self.function);
        let alike = of_function.filter(move |statement| has_code(statement.code(&source.bytes)));
        alike.map(|statement| source.line_and_column(statement.bytes.start).0)
    }

    /// The identity with only some of its neighbours.
    fn within(&self, sides: [bool; 2]) -> Self {
        let between = std::array::from_fn(|side| if sides[side] { self.between[side].clone() } else { String::new() });
        Self { between, ..self.clone() }
    }
}

/// Pairs old findings with new ones, by ever weaker likenesses. Each is paired at most once.
pub(crate) struct Pairing {
    pub(crate) is_old_paired: Vec<bool>,
    pub(crate) is_new_paired: Vec<bool>,
}

impl Pairing {
    pub(crate) fn new(old_count: usize, new_count: usize) -> Self {
        Self { is_old_paired: vec![false; old_count], is_new_paired: vec![false; new_count] }
    }

    /// Pairs, in order, those that are still single and have a key in common. The keys are asked for by position.
    pub(crate) fn by<K: Hash + Eq, Keys: IntoIterator<Item = K>>(
        &mut self,
        mut key_of_old: impl FnMut(usize) -> Option<K>,
        mut keys_of_new: impl FnMut(usize) -> Keys,
    ) {
        let mut waiting: FxHashMap<K, VecDeque<usize>> = FxHashMap::default();
        for old in (0..self.is_old_paired.len()).filter(|old| !self.is_old_paired[*old]) {
            if let Some(key) = key_of_old(old) {
                waiting.entry(key).or_default().push_back(old);
            }
        }
        for (new, is_paired) in self.is_new_paired.iter_mut().enumerate().filter(|(_, is_paired)| !**is_paired) {
            if !waiting.is_empty()
                && let Some(old) = keys_of_new(new).into_iter().find_map(|key| waiting.get_mut(&key)?.pop_front())
            {
                (self.is_old_paired[old], *is_paired) = (true, true);
            }
        }
    }

    /// Pairs equal identities that are also equal in something else, such as their file. Equal neighbours go first.
    pub(crate) fn by_identity<'i, K: Hash + Eq>(
        &mut self,
        old: impl Fn(usize) -> Option<(K, &'i Identity)>,
        new: impl Fn(usize) -> (K, &'i Identity),
    ) {
        for sides in [[true, true], [false, true], [true, false], [false, false]] {
            let key = |(other, identity): (K, &Identity)| (other, identity.within(sides));
            self.by(|index| old(index).map(key), |index| [key(new(index))]);
        }
    }
}

/// For each finding, a name that is unique in the report and that survives moved and reformatted code.
pub(crate) fn fingerprints(
    findings: &[Finding],
    path_of: impl Fn(&Finding) -> String,
    sources: &mut Sources,
) -> Vec<String> {
    let mut seen: FxHashMap<String, usize> = FxHashMap::default();
    let fingerprint = |(finding, identity): (&Finding, Identity)| {
        let name = digest_of(&(path_of(finding), identity.within([false; 2])));
        let occurrence = seen.entry(name.clone()).or_default();
        *occurrence += 1;
        format!("{name}:{occurrence}")
    };
    findings.iter().zip(Identity::of_all(findings, sources)).map(fingerprint).collect()
}
