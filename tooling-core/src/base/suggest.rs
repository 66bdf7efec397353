//! The nearest name to a misspelt one.

/// "; did you mean ...?" with the closest of `known`, or nothing if none is close.
pub(crate) fn suggestion<'k>(typed: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    let scored =
        known.into_iter().map(|name| (strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase()), name));
    let closest = scored.min().filter(|(distance, name)| *distance <= name.len().max(typed.len()) / 2);
    closest.map(|(_, name)| format!("; did you mean '{name}'?")).unwrap_or_default()
}
