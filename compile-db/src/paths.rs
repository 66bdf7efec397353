//! Paths and text files as builds write them.

use std::io;
use std::path::{Component, Path, PathBuf};

/// Joins `path` to `base` and removes `.` and `..`. Symbolic links stay, except where a `..` climbs out of one.
pub fn absolute(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let joined = base.join(path);
    let joined = if joined.is_absolute() { joined } else { std::path::absolute(&joined).unwrap_or(joined) };
    let mut tidy = PathBuf::with_capacity(joined.as_os_str().len());
    for component in joined.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                if tidy.is_symlink() {
                    tidy = tidy.canonicalize().unwrap_or(tidy);
                }
                tidy.pop();
            }
            other => tidy.push(other),
        }
    }
    tidy
}

/// Reads a regular file of at most `limit_mib` MiB as text: UTF-8, or UTF-16 with a byte order mark.
pub fn read_text(path: &Path, limit_mib: u64) -> io::Result<String> {
    let metadata = std::fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > limit_mib << 20 {
        return Err(io::Error::other(format!("it is larger than the limit of {limit_mib} MiB")));
    }
    Ok(encoding_rs::UTF_8.decode(&std::fs::read(path)?).0.into_owned())
}

/// The last component of a path in either POSIX or Windows form.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

pub(crate) fn same_file(a: &Path, b: &Path) -> bool {
    a == b || a.file_name() == b.file_name() && a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
