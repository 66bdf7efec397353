//! Lists of check names as clang-tidy writes them: `-*,gpu-*,-gpu-warp-size`.

/// Globs in order, each turning checks on or off. The last one that matches decides.
#[derive(Clone, Debug, Default)]
pub(crate) struct Globs(Vec<(bool, String)>);

impl Globs {
    pub(crate) fn new(list: &str) -> Self {
        // A folded YAML block leaves only spaces between the globs. clang-tidy allows one after a minus.
        let mut words = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty());
        let glob = || match words.next()? {
            "-" => Some((false, words.next()?.to_owned())),
            word => Some((!word.starts_with('-'), word.trim_start_matches('-').to_owned())),
        };
        Self(std::iter::from_fn(glob).collect())
    }

    /// Only `*` is special, as in clang-tidy.
    pub(crate) fn matches(glob: &str, name: &str) -> bool {
        let Some((head, tail)) = glob.split_once('*') else { return glob == name };
        let (middle, last) = tail.rsplit_once('*').unwrap_or(("", tail));
        let between = name.strip_prefix(head).and_then(|rest| rest.strip_suffix(last));
        between.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
    }

    pub(crate) fn decide(&self, name: &str) -> Option<bool> {
        self.0.iter().rev().find(|(_, glob)| Self::matches(glob, name)).map(|(on, _)| *on)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (bool, &str)> {
        self.0.iter().map(|(on, glob)| (*on, glob.as_str()))
    }

    /// The globs that turn checks on and that no later one undoes.
    pub(crate) fn in_force(&self) -> impl Iterator<Item = &str> {
        self.iter().filter(|(on, glob)| *on && self.decide(glob) == Some(true)).map(|(_, glob)| glob)
    }
}

impl std::fmt::Display for Globs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let globs: Vec<_> = self.iter().map(|(on, glob)| format!("{}{glob}", if on { "" } else { "-" })).collect();
        f.write_str(&globs.join(","))
    }
}
