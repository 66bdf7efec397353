//! The system calls by which a build can change a file, and the paths that each of them names.

use super::journal::Journal;
use nix::sys::ptrace;
use nix::unistd::Pid;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule, TargetArch,
};
use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// Linux has these since 6.6 and 6.13, and the `libc` crate does not name them all.
const FCHMODAT2: i64 = 452;
const SETXATTRAT: i64 = 463;
const REMOVEXATTRAT: i64 = 466;
const FOR_WRITING: [libc::c_int; 4] = [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];

/// Which arguments of a call name a file, by their positions.
#[derive(Clone, Copy)]
enum Named {
    Path(usize),
    /// A folder's descriptor, and then a path from there.
    At(usize),
    Descriptor,
}

#[derive(Clone, Copy)]
enum Change {
    /// The file's contents or attributes, through any links.
    Contents(Named),
    /// The name alone is made or removed.
    Name(Named),
    /// The name is moved or replaced, and may be a folder's.
    Tree(Named),
}

use Change::{Contents, Name, Tree};
use Named::{At, Descriptor, Path as P};

#[rustfmt::skip]
const CALLS: &[(&[i64], &[Change])] = &[
    (&[libc::SYS_open, libc::SYS_creat, libc::SYS_truncate, libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown,
       libc::SYS_utime, libc::SYS_utimes, libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_removexattr,
       libc::SYS_lremovexattr], &[Contents(P(0))]),
    (&[libc::SYS_openat, libc::SYS_openat2, libc::SYS_fchmodat, FCHMODAT2, libc::SYS_fchownat, libc::SYS_futimesat,
       libc::SYS_utimensat, SETXATTRAT, REMOVEXATTRAT], &[Contents(At(0))]),
    (&[libc::SYS_fchmod, libc::SYS_fchown, libc::SYS_fsetxattr, libc::SYS_fremovexattr], &[Contents(Descriptor)]),
    (&[libc::SYS_unlink, libc::SYS_rmdir, libc::SYS_mkdir, libc::SYS_mknod], &[Name(P(0))]),
    (&[libc::SYS_unlinkat, libc::SYS_mkdirat, libc::SYS_mknodat], &[Name(At(0))]),
    (&[libc::SYS_symlink], &[Name(P(1))]),
    (&[libc::SYS_symlinkat], &[Name(At(1))]),
    // A file may later be changed through its new name.
    (&[libc::SYS_link], &[Contents(P(0)), Name(P(1))]),
    (&[libc::SYS_linkat], &[Contents(At(0)), Name(At(2))]),
    (&[libc::SYS_rename], &[Tree(P(0)), Tree(P(1))]),
    (&[libc::SYS_renameat, libc::SYS_renameat2], &[Tree(At(0)), Tree(At(2))]),
    (&[libc::SYS_io_uring_setup], &[]),
];

/// The filter that stops a process for its tracer at these calls, and at no others.
pub(super) fn filter() -> anyhow::Result<BpfProgram> {
    let opens_for_writing = |position: u8| {
        let has_flag = |flag: libc::c_int| {
            SeccompCondition::new(position, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(flag as u64), flag as u64)
        };
        FOR_WRITING.into_iter().map(|flag| SeccompRule::new(vec![has_flag(flag)?])).collect::<Result<Vec<_>, _>>()
    };
    let rules = CALLS.iter().flat_map(|(numbers, _)| *numbers).map(|&number| match number {
        libc::SYS_open => Ok((number, opens_for_writing(1)?)),
        libc::SYS_openat => Ok((number, opens_for_writing(2)?)),
        _ => Ok((number, Vec::new())),
    });
    let rules = rules.collect::<Result<_, seccompiler::BackendError>>()?;
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Trace(0), TargetArch::x86_64)?.try_into()?)
}

/// Notes what a stopped process is about to change. If that fails, its call must not go on.
pub(super) fn remember(process: Pid, registers: &libc::user_regs_struct, journal: &mut Journal) -> io::Result<()> {
    let number = registers.orig_rax as i64;
    let arguments = [registers.rdi, registers.rsi, registers.rdx, registers.r10];
    // What goes through a ring cannot be seen. Programs fall back on plain calls where a kernel has none.
    if number == libc::SYS_io_uring_setup {
        return Err(io::Error::from_raw_os_error(libc::ENOSYS));
    }
    // Its flags are in memory, where the filter cannot test them.
    if number == libc::SYS_openat2 {
        let flags = ptrace::read(process, arguments[2] as ptrace::AddressType)? as libc::c_int;
        if FOR_WRITING.iter().all(|flag| flags & flag == 0) {
            return Ok(());
        }
    }
    for change in CALLS.iter().filter(|(numbers, _)| numbers.contains(&number)).flat_map(|(_, changes)| *changes) {
        let (Contents(named) | Name(named) | Tree(named)) = *change;
        let Some(path) = path_of(process, named, &arguments)? else { continue };
        let noted = match change {
            Contents(_) => journal.remember_through_links(&path),
            Name(_) => journal.remember(&path),
            Tree(_) => journal.remember_tree(&path),
        };
        noted.inspect_err(|error| {
            crate::cli::say(&format!(
                "the build may not change '{}', since no copy of it can be kept: {error}",
                path.display()
            ))
        })?;
    }
    Ok(())
}

/// `None` for a descriptor that is closed or is no file's.
fn path_of(process: Pid, named: Named, arguments: &[u64; 4]) -> io::Result<Option<PathBuf>> {
    let (descriptor, address) = match named {
        P(position) => (libc::AT_FDCWD, arguments[position]),
        At(position) => (arguments[position] as libc::c_int, arguments[position + 1]),
        Descriptor => (arguments[0] as libc::c_int, 0),
    };
    let about = Path::new("/proc").join(process.to_string());
    let path = if address == 0 { PathBuf::new() } else { read_string(process, address)?.into() };
    if path.is_absolute() {
        return Ok(Some(path.strip_prefix("/proc/self").map_or_else(|_| path.clone(), |rest| about.join(rest))));
    }
    let start = about.join(if descriptor == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{descriptor}") });
    Ok(std::fs::read_link(start).ok().filter(|start| start.is_absolute()).map(|start| start.join(path)))
}

fn read_string(process: Pid, address: u64) -> nix::Result<OsString> {
    // Aligned words never reach into a page that may not be there.
    let (mut bytes, skipped) = (Vec::new(), address as usize % 8);
    for word in (address - skipped as u64..).step_by(8).take(libc::PATH_MAX as usize / 8 + 1) {
        let read = ptrace::read(process, word as ptrace::AddressType)?.to_ne_bytes();
        let own = &read[if word < address { skipped } else { 0 }..];
        bytes.extend(own.iter().take_while(|byte| **byte != 0));
        if own.contains(&0) {
            return Ok(OsString::from_vec(bytes));
        }
    }
    Err(nix::Error::ENAMETOOLONG)
}
