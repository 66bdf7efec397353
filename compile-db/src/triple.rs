//! Host target triples, in the form that clang prints them.

const CPUS: [&str; 19] = [
    "x86_64",
    "i386",
    "i486",
    "i586",
    "i686",
    "aarch64",
    "arm",
    "thumb",
    "powerpc",
    "ppc",
    "riscv",
    "mips",
    "s390x",
    "sparc",
    "wasm",
    "loongarch",
    "avr",
    "amdgcn",
    "nvptx",
];
const SYSTEMS: [&str; 9] = ["linux", "windows", "darwin", "macos", "ios", "freebsd", "none", "wasi", "mingw32"];

pub(crate) fn is_triple(text: &str) -> bool {
    text.contains('-') && CPUS.iter().any(|cpu| text.starts_with(cpu))
}

/// The triple of the machine that this runs on.
pub(crate) fn native() -> String {
    let cpu = std::env::consts::ARCH;
    match std::env::consts::OS {
        "macos" => format!("{}-apple-macosx", if cpu == "aarch64" { "arm64" } else { cpu }),
        "windows" => format!("{cpu}-pc-windows-msvc"),
        os if cpu == "x86_64" => format!("{cpu}-pc-{os}-gnu"),
        os => format!("{cpu}-unknown-{os}-gnu"),
    }
}

pub(crate) fn is_apple(triple: &str) -> bool {
    triple.contains("-apple-")
}

/// Fills in a missing vendor, as in `x86_64-linux-gnu`, and spells a macOS version in full.
pub(crate) fn normalize(triple: &str) -> String {
    let Some((cpu, rest)) = triple.split_once('-') else { return format!("{triple}-unknown-unknown") };
    if let Some(version) = rest.strip_prefix("apple-macos").map(|v| v.trim_start_matches('x')).filter(|v| !v.is_empty())
    {
        let zeros = ".0".repeat(2usize.saturating_sub(version.matches('.').count()));
        return format!("{cpu}-apple-macosx{version}{zeros}");
    }
    if SYSTEMS.iter().any(|system| rest.starts_with(system)) {
        format!("{cpu}-unknown-{rest}")
    } else {
        triple.to_owned()
    }
}

pub(crate) fn with_cpu(triple: &str, cpu: &str) -> String {
    format!("{cpu}-{}", triple.split_once('-').map_or("", |(_, rest)| rest))
}
