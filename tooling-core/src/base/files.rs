//! Hashing, finding and atomically writing files.

use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    blake3::hash(bytes.as_ref()).to_hex()[..32].to_owned()
}

pub(crate) fn digest_of_file(path: &Path) -> Option<String> {
    // Reading a pipe would hang this process, which no time limit guards.
    let file = path.is_file().then(|| std::fs::File::open(path).ok())??;
    Some(blake3::Hasher::new().update_reader(file).ok()?.finalize().to_hex()[..32].to_owned())
}

pub(crate) fn digest_of(value: &impl serde::Serialize) -> String {
    digest(serde_json::to_vec(value).unwrap_or_default())
}

/// The new contents of `path`, written beside it with its permissions and ready to be renamed over it.
pub(crate) fn stage(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut staged = tempfile::Builder::new()
        .prefix(".gpu-tidy-")
        .permissions(PermissionsExt::from_mode(0o666))
        .tempfile_in(folder)?;
    staged.write_all(bytes)?;
    if let Ok(old) = std::fs::metadata(path) {
        // Only root may give a file away, but anyone may keep a group that they are in.
        let _ = fchown(&staged, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&staged, None, Some(old.gid())));
        // Some attributes are the system's to set, and not every file system has any.
        for name in xattr::list(path).into_iter().flatten() {
            if let Ok(Some(value)) = xattr::get(path, &name) {
                let _ = xattr::set(staged.path(), &name, &value);
            }
        }
        staged.as_file().set_permissions(old.permissions())?;
    }
    Ok(staged)
}

/// Writes a whole file or nothing. A link is followed, and a device or pipe is simply written to.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if std::fs::metadata(path).is_ok_and(|old| !old.is_file()) {
        return std::fs::write(path, bytes);
    }
    // Replacing the file behind a descriptor would lose what else is written to it.
    if ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|stream| path.starts_with(stream)) {
        return std::fs::File::options().append(true).open(path)?.write_all(bytes);
    }
    let path = real(path);
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    stage(&path, bytes)?.persist(&path).map(drop).map_err(|error| error.error)
}

/// The absolute path, with links resolved if the file exists.
pub(crate) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| compile_db::absolute(Path::new("."), path))
}

/// The root of the innermost git repository that holds `path`.
pub(crate) fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// The path from the root of its git repository, or else from the first of `roots` that holds it.
/// The repositories of `roots` come first, so that a submodule's files keep the submodule's folder.
pub(crate) fn repository_path<'p>(file: &'p Path, roots: &[&Path]) -> Option<&'p Path> {
    let repositories = roots.iter().copied().chain(file.parent()).filter_map(repository_of);
    repositories.chain(roots.iter().copied()).find_map(|root| file.strip_prefix(root).ok())
}

pub(crate) fn find_on_path(name: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// The folder above this program's own, which for the wheel is a Python environment.
pub(crate) fn own_prefix() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.parent()?.parent()?.to_owned())
}

/// The paths that match `pattern` below `root`, sorted.
pub(crate) fn matching(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let root = glob::Pattern::escape(root.to_string_lossy().trim_end_matches('/'));
    glob::glob(&format!("{root}/{pattern}")).into_iter().flatten().flatten().collect()
}

/// Whether a path leads through a folder of the kind in which projects keep other people's code.
pub(crate) fn is_vendored(path: &Path) -> bool {
    const NAMES: &str = "third_party thirdparty third-party 3rdparty 3rd_party external externals extern vendor deps _deps \
        node_modules site-packages dist-packages cmakefiles";
    path.iter().any(|part| NAMES.split_whitespace().any(|name| part.eq_ignore_ascii_case(name)))
}

/// Whether a file is a Python source or a notebook.
pub(crate) fn is_python(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "py" || extension == "ipynb")
}

/// Whether a folder of headers is Python's or PyTorch's.
pub(crate) fn is_for_python(folder: &Path) -> bool {
    /// How far below its own include folder PyTorch has another.
    const MAX_PYTORCH_DEPTH: usize = 5;
    folder.ancestors().take(MAX_PYTORCH_DEPTH).any(|above| above.join("ATen").is_dir())
        || folder.join("Python.h").exists()
}
