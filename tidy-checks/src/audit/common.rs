//! What folders, and what runs of lines, have in common. Gathering and joining both need it.

use std::collections::BTreeMap;
use std::path::Path;

/// The deepest folder that holds all the files.
pub(super) fn common_folder<'p>(files: impl IntoIterator<Item = &'p Path>) -> Option<&'p Path> {
    let folders = files.into_iter().filter_map(Path::parent);
    folders.reduce(|common, next| common.ancestors().find(|above| next.starts_with(above)).unwrap_or(common))
}

/// The runs of lines that lie in at least `times` of the given runs.
pub(super) fn overlap(runs: &[(u32, u32)], times: usize) -> Vec<(u32, u32)> {
    let mut steps: BTreeMap<u32, isize> = BTreeMap::new();
    for &(first, last) in runs {
        *steps.entry(first).or_default() += 1;
        *steps.entry(last.saturating_add(1)).or_default() -= 1;
    }
    let (mut common, mut depth, mut start) = (Vec::new(), 0, None);
    for (line, step) in steps {
        depth += step;
        if depth >= times as isize {
            start.get_or_insert(line);
        } else {
            common.extend(start.take().map(|first| (first, line - 1)));
        }
    }
    common
}
