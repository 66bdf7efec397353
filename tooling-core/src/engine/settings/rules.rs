//! Rules that live in files of their own.

use crate::matcher::Query;
use anyhow::{Context as _, anyhow};
use std::path::PathBuf;

/// The rules of some files, and of the YAML files under some folders.
pub(crate) fn read_rules(paths: &[PathBuf]) -> anyhow::Result<Vec<Query>> {
    let mut rules = Vec::new();
    for path in paths {
        let pattern = format!("{}/**/*.y*ml", glob::Pattern::escape(&path.to_string_lossy()));
        let files = if path.is_dir() { glob::glob(&pattern)?.collect::<Result<_, _>>()? } else { vec![path.clone()] };
        for file in files {
            let read = || Query::parse_all(&compile_db::read_text(&file, 4)?).map_err(|cause| anyhow!(cause));
            rules.extend(read().with_context(|| format!("cannot use the rule in '{}'", file.display()))?);
        }
    }
    Ok(rules)
}
