//! The modules beside a file that it imports, such as a wrapper of `load_inline` or a common header.

use super::files::{Unsaved, read_small};
use super::text::Text;
use crate::base::files::digest;
use regex::bytes::{Captures, Regex};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

const MAX_HELPER_BYTES: usize = 1 << 17;

/// In a notebook's JSON, a line starts after a quote or an escaped line end.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m-u)(?:^|"|\\n)(?:from \.?(\w+) import |(?:from \. )?import (\w+))"#).expect("the pattern is valid")
});

#[derive(Default)]
pub(super) struct Helpers {
    /// Their Python, one after the other. Each is shown at the line that imports it.
    pub(super) text: Text,
    /// The names by which they can be imported.
    pub(super) names: Vec<String>,
    /// The path of each, with the digest of its text.
    pub(super) files: Vec<(PathBuf, String)>,
}

pub(super) struct Module {
    name: String,
    path: PathBuf,
    pub(super) text: Vec<u8>,
    /// Where it is imported.
    start: usize,
}

/// The modules beside the file that it imports.
pub(super) fn imported_by(file: &Path, bytes: &[u8], unsaved: Unsaved<'_>) -> Vec<Module> {
    // Notebooks in folders of their own often put the folder above on the path.
    let folders = if memchr::memmem::find(bytes, b"sys.path").is_some() { 2 } else { 1 };
    let mut seen = BTreeSet::new();
    let module = |import: Captures<'_>| {
        let name = String::from_utf8_lossy(import.get(1).or(import.get(2))?.as_bytes()).into_owned();
        let is_absolute = import.get(2).is_some() && !import[0].contains(&b'.');
        let read = |folder: &Path| {
            let path = Some(folder.join(&name).with_extension("py")).filter(|path| path != file)?;
            let text = read_small(&path, MAX_HELPER_BYTES, unsaved)?;
            // In a package, `import cupy` is the library, though a `cupy.py` stands beside the file.
            (!is_absolute || !folder.join("__init__.py").exists()).then_some((path, text))
        };
        let (path, text) = file.ancestors().skip(1).take(folders).find_map(read)?;
        seen.insert(name.clone()).then(|| Module { name, path, text, start: import.get_match().start() })
    };
    IMPORT.captures_iter(bytes).filter_map(module).collect()
}

impl Helpers {
    pub(super) fn of(file: &Path, python: &Text, unsaved: Unsaved<'_>) -> Self {
        let mut helpers = Self::default();
        for Module { name, path, text, start } in imported_by(file, &python.bytes(), unsaved) {
            helpers.text.push(&Text::made(&(String::from_utf8_lossy(&text) + "\n"), python.offset_of(start)));
            helpers.files.push((path, digest(&text)));
            helpers.names.extend([format!(".{name}"), name]);
        }
        helpers
    }
}
