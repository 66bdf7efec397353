//! What the standard library lacks for running child processes.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::process::Command;

/// Has the child killed when the thread that starts it ends, even if this process gets SIGKILL.
pub(crate) fn die_with_parent(command: &mut Command) {
    #[cfg(target_os = "linux")]
    // SAFETY: `prctl` is safe to call between `fork` and `exec`.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    #[cfg(not(target_os = "linux"))]
    let _ = command;
}

/// Has the child stop for this thread to trace it, and again at each system call that a filter names. Where that is not
/// allowed, starting it fails with `ENOTSUP`.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(crate) fn ask_to_be_traced(command: &mut Command, filter: Option<seccompiler::BpfProgram>) {
    // SAFETY: `ptrace`, `prctl` and `seccomp` are safe to call between `fork` and `exec`, and nothing is allocated.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, move || {
            let is_traced = nix::sys::ptrace::traceme().is_ok()
                && filter.as_ref().is_none_or(|filter| seccompiler::apply_filter(filter).is_ok());
            if is_traced { Ok(()) } else { Err(io::Error::from_raw_os_error(libc::ENOTSUP)) }
        });
    }
}

/// Takes standard output for the caller alone; whatever else prints there goes to standard error.
pub(crate) fn take_standard_output() -> io::Result<File> {
    let own = io::stdout().as_fd().try_clone_to_owned()?;
    // SAFETY: both descriptors stay open for the life of the process.
    if unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(own.into())
}

/// Gives the free parts of the heap back to the system.
pub(crate) fn trim_heap() {
    #[cfg(all(target_os = "linux", feature = "mimalloc"))]
    // SAFETY: it has no preconditions.
    unsafe {
        libmimalloc_sys::mi_collect(true);
    }
    #[cfg(all(target_os = "linux", target_env = "gnu", not(feature = "mimalloc")))]
    // SAFETY: it has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Calls `handler` on SIGINT, SIGTERM or SIGHUP. A signal that the caller ignores, as `nohup` does, stays ignored.
pub(crate) fn on_interrupt(handler: impl FnMut() + Send + 'static) {
    let is_ignored = |signal: &libc::c_int| {
        // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only reads.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(*signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
        }
    };
    let ignored: Vec<_> = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP].into_iter().filter(is_ignored).collect();
    let _ = ctrlc::set_handler(handler);
    for signal in ignored {
        // SAFETY: ignoring a signal has no preconditions.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}
