//! The complete clang command of a job.

use super::libraries::{checkout_of, is_elsewhere, packages_of};
use super::{Ownership, Sdk, Sdks, Toolchain};
use crate::base::files::{is_vendored, real, repository_of};
use crate::base::git::Repository;
use compile_db::{Arch, Compiler, Flag, Job, Language, Search};
use serde::Serialize;
use std::path::{Path, PathBuf};

/// What gcc, nvcc or cl accept and clang makes an error, even under `-w`.
const LENIENCY: &str = "c++11-narrowing missing-template-arg-list-after-template-kw register reserved-user-defined-literal \
    implicit-function-declaration implicit-int int-conversion incompatible-function-pointer-types \
    incompatible-pointer-types non-pod-varargs enum-constexpr-conversion enum-enum-conversion invalid-constexpr \
    invalid-specialization elaborated-enum-base dynamic-exception-spec invalid-token-paste";
/// Macros with these beginnings configure system headers.
const SYSTEM_MACROS: &str =
    "_ CUDA CU_ CUB_ CUBLAS CCCL THRUST LIBCU HIP_ ROC NV WIN32 TORCH_API AT_ C10_ PYBIND11 Py_";
/// The macro that lists the architectures of a command.
pub(crate) const ARCH_LIST: &str = "__CUDA_ARCH_LIST__";
const USUAL_ARCH_LIST: &str = "800";
/// What no job here defines.
const FOREIGN_MACROS: &str = "__APPLE__ __MINGW32__ __ANDROID__ __CYGWIN__ __EMSCRIPTEN__ __CUDACC_RTC__ __MUSACC__";

/// Whether system headers may read or define a macro. Short names are likely to occur in one.
pub(crate) fn may_be_systems(name: &str) -> bool {
    name.len() <= 5 || !name.contains('_') || SYSTEM_MACROS.split(' ').any(|start| name.starts_with(start))
}

/// A job's arguments, in parts, because a prefix of system headers is built without the project's own.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct ClangCommand {
    /// Everything that may affect system headers.
    pub(crate) common: Vec<String>,
    /// The project's own `-D`, `-U`, `-I` and `-iquote`.
    pub(crate) own: Vec<String>,
    /// The prelude and the command's `-include`, which a prefix takes the place of.
    pub(crate) forced: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) own_macros: Vec<String>,
    /// In the order in which they are searched.
    pub(crate) folders: Vec<(Kind, PathBuf)>,
    /// The command's own `-include` headers.
    pub(crate) forced_headers: Vec<PathBuf>,
    /// The language has no SDK here, and stand-in headers are used.
    pub(crate) lacks_sdk: bool,
    /// The notice for a command that names an SDK which is not there.
    #[serde(skip)]
    pub(crate) wrong_sdk: Option<String>,
    /// The command's own system folders, which are neither the SDK's nor the compiler's.
    pub(crate) libraries: Vec<PathBuf>,
    /// The macros that are known to be defined or not when the file starts. A later one overrides an earlier.
    #[serde(skip)]
    pub(crate) macros: Vec<(String, Option<String>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) enum Kind {
    Quote,
    User,
    System,
}

impl ClangCommand {
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(|(_, folder)| folder.as_path())
    }

    /// The project's own folders that an `#include` of that form searches.
    pub(crate) fn own_folders(&self, quoted: bool) -> impl Iterator<Item = &Path> {
        self.folders
            .iter()
            .filter(move |(kind, _)| *kind == Kind::User || quoted && *kind == Kind::Quote)
            .map(|(_, folder)| folder.as_path())
    }

    pub(crate) fn system_folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().filter(|(kind, _)| *kind == Kind::System).map(|(_, folder)| folder.as_path())
    }

    pub(crate) fn is_system_file(&self, file: &Path) -> bool {
        // clang spells the folders of gcc's library from its own, or from the root.
        let of_compiler = ["/usr/lib", "/usr/bin", "/../lib"].map(Path::new);
        self.system_folders().chain(of_compiler).any(|folder| file.starts_with(folder))
    }

    /// The arguments for another clang tool, without the file.
    pub(crate) fn for_other_tools(&self) -> Vec<String> {
        [&self.warnings[..], &self.common, &self.own, &self.forced].concat()
    }

    /// The common arguments with one list of architectures for all commands, unless a flag or a library may read the
    /// list. The SDK only names its namespaces and tunes its own kernels by it.
    pub(crate) fn with_usual_architectures(&self) -> Option<Vec<String>> {
        let is_in_macro = self.macros.iter().filter_map(|(_, value)| value.as_ref()).any(|it| it.contains(ARCH_LIST));
        let definition = format!("-D{ARCH_LIST}=");
        let usual = |word: &String| match word.starts_with(&definition) {
            true => format!("{definition}{USUAL_ARCH_LIST}"),
            false => word.clone(),
        };
        (self.libraries.is_empty() && !is_in_macro).then(|| self.common.iter().map(usual).collect())
    }

    fn add(&mut self, flag: Flag<'_>, sdk_folders: &[PathBuf], has_forced_header: bool) {
        let part = match flag {
            Flag::Define(text) | Flag::Undefine(text) => {
                let name = text.split(['=', '(']).next().unwrap_or(text);
                let value = text.split_once('=').map_or("1", |(_, value)| value);
                self.macros.push((name.to_owned(), matches!(flag, Flag::Define(_)).then(|| value.to_owned())));
                if !may_be_systems(name) && !name.starts_with("USE_") && !has_forced_header {
                    self.own_macros.push(name.to_owned());
                    &mut self.own
                } else {
                    &mut self.common
                }
            }
            // The SDK's headers must be system headers, or they would be checked.
            Flag::Folder(_, folder) if sdk_folders.contains(&real(Path::new(folder))) || folder == "/usr/include" => {
                return;
            }
            // clang's `<stdatomic.h>` and others would pass on to gcc's, which use built-ins that clang lacks.
            Flag::Folder(Search::After, folder) if folder.contains("/lib/gcc") => return,
            Flag::Folder(search, folder) => {
                let kind = match search {
                    Search::Quote => Kind::Quote,
                    Search::User => Kind::User,
                    Search::System | Search::After => Kind::System,
                };
                self.folders.push((kind, folder.into()));
                if kind == Kind::System || has_forced_header { &mut self.common } else { &mut self.own }
            }
            Flag::Include(header) => {
                self.forced_headers.push(header.into());
                &mut self.forced
            }
            Flag::Warning(_) => &mut self.warnings,
            _ => &mut self.common,
        };
        flag.push_to(part);
    }
}

/// The folders that clang searches by itself, and into which packages install headers.
fn implicit_folders(job: &Job) -> [PathBuf; 3] {
    let roots = job.flags().filter_map(|flag| match flag {
        Flag::Other(word) => word.strip_prefix("--sysroot=").or(word.strip_prefix("-isysroot")),
        _ => None,
    });
    let root = Path::new(roots.last().unwrap_or("/"));
    let multiarch = format!("usr/include/{}-linux-gnu", std::env::consts::ARCH);
    ["usr/local/include", &multiarch, "usr/include"].map(|folder| root.join(folder))
}

/// The macros of the compiler and the SDK that conditions often ask about.
fn predefined(job: &Job, sdk: Option<&Sdk>) -> Vec<(String, Option<String>)> {
    let (is_cuda, is_hip) = (job.language() == Language::Cuda, job.language() == Language::Hip);
    let is_windows = job.triple().contains("windows");
    let truths = [
        ("__CUDACC__", is_cuda),
        ("__HIPCC__ __HIP__", is_hip),
        ("__HIP_DEVICE_COMPILE__", is_hip && job.arch().is_some()),
        ("__clang__", true),
    ];
    let mut macros: Vec<_> =
        truths.iter().flat_map(|(names, holds)| names.split(' ').map(|name| (name, holds.then_some(1)))).collect();
    macros.push(("__CUDA_ARCH__", job.arch().and_then(Arch::compute_capability).map(|number| u32::from(number) * 10)));
    if cfg!(target_os = "linux") && !is_windows {
        macros.extend(
            FOREIGN_MACROS
                .split(' ')
                .chain(["_WIN32", "_WIN64", "WIN32", "WIN64", "_MSC_VER"])
                .map(|name| (name, None)),
        );
    }
    if is_cuda {
        macros.extend(["__HIP_PLATFORM_AMD__", "__HIP_PLATFORM_HCC__"].map(|name| (name, None)));
        let version = sdk.map(|sdk| sdk.version.0 * 1000 + sdk.version.1 * 10);
        macros.extend(
            version
                .into_iter()
                .flat_map(|version| [("CUDART_VERSION", Some(version)), ("CUDA_VERSION", Some(version))]),
        );
    }
    let macros = macros.into_iter().map(|(name, value)| (name.to_owned(), value.map(|value| value.to_string())));
    // Its value depends on the standard, and stays unknown as that of a reserved name does.
    let cplusplus = (job.language() != Language::C).then(|| "__GPU_TIDY_STANDARD".to_owned());
    macros.chain([("__cplusplus".to_owned(), cplusplus)]).chain(variant_macros(job.all_archs(), job.arch())).collect()
}

/// The macros of some architectures' variants, as one side has them. A later one overrides an earlier. They alone tell
/// `sm_90a` from the `sm_90` that nvcc compiles beside it.
pub(crate) fn variant_macros(archs: &[Arch], own: Option<Arch>) -> impl Iterator<Item = (String, Option<String>)> {
    let of_any = archs.iter().flat_map(|arch| arch.variant_macros()).map(|(name, _)| (name, None));
    of_any.chain(own.into_iter().flat_map(Arch::variant_macros).map(|(name, value)| (name, Some(value.to_string()))))
}

impl Toolchain {
    pub(crate) fn command(&self, job: &Job, ownership: &Ownership) -> ClangCommand {
        let sdk = self.sdks.for_job(job);
        let needed = Sdks::language_needed(job);
        let brings_own_headers = job.flags().any(|flag| matches!(flag, Flag::Other("-nogpuinc" | "-nocudainc")));
        let mut command = ClangCommand {
            common: job.target_arguments(job.arch().map(|arch| self.nearest_known(arch))),
            macros: predefined(job, sdk.as_deref()),
            wrong_sdk: self.sdks.complaint_about(job),
            ..Default::default()
        };
        command.lacks_sdk = job.language().is_gpu() && sdk.is_none() && !brings_own_headers;
        command
            .warnings
            .extend(["-Wno-unknown-warning-option", "-Wno-unused-command-line-argument"].map(str::to_owned));
        if job.arch().is_some() || job.language().is_gpu() {
            command.common.push("-nogpulib".to_owned());
        }
        if job.language().is_gpu() {
            let is_wide = job.language() == Language::Hip
                && job.flags().any(|flag| matches!(flag, Flag::Other("-mwavefrontsize64")));
            // A wavefront orders its own lanes, so the narrowest has the most races.
            let usual = job
                .arch()
                .or(job.all_archs().iter().copied().min_by_key(|arch| arch.warp_size()))
                .map_or(32, Arch::warp_size);
            let warp_size = if is_wide { 64 } else { usual };
            command.common.extend(sdk.as_ref().map(|sdk| format!("-D__GPU_TIDY_SDK_MAJOR={}", sdk.version.0)));
            // The prelude includes clang's wrapper itself, which also serves SDK layouts that clang's driver does not know.
            command.common.extend(["-nogpuinc".to_owned(), format!("-D__GPU_TIDY_WARP_SIZE={warp_size}")]);
            let prelude = match (job.language(), &sdk) {
                (Language::Hip, Some(_)) => "hip.h",
                (Language::Hip, None) => "fallback/hip/hip_runtime.h",
                (_, Some(_)) => "cuda.h",
                (_, None) => "fallback/cuda_runtime.h",
            };
            if !brings_own_headers {
                Flag::Include(&self.headers.join(prelude).to_string_lossy()).push_to(&mut command.forced);
            }
        }
        if job.language() == Language::Cuda {
            // The version only selects how `<<<>>>` is compiled. clang takes one that it does not know for a very old one.
            let version =
                ["--no-cuda-version-check", "-Wno-unknown-cuda-version", "-Xclang", "-target-sdk-version=12.0"];
            command.common.extend(version.map(str::to_owned));
        }
        let sdk_folders = sdk.as_ref().map_or_else(Vec::new, |sdk| sdk.includes.clone());
        let has_forced_header = job.flags().any(|flag| matches!(flag, Flag::Include(_)));
        job.flags()
            .for_each(|flag| command.add(self.as_owned_by(flag, job, ownership), &sdk_folders, has_forced_header));
        command.libraries = command.system_folders().map(Path::to_owned).collect();
        let stand_ins = (needed.is_some() && sdk.is_none()).then(|| self.headers.join("fallback"));
        for folder in sdk_folders.iter().chain(&stand_ins) {
            command.add(Flag::Folder(Search::System, &folder.to_string_lossy()), &[], false);
        }
        // They are searched last, so they only supply headers that would otherwise be missing.
        for folder in self.sdks.spare_for(job).iter().flat_map(|sdk| &sdk.includes) {
            if !command.folders().any(|named| named == folder) {
                command.add(Flag::Folder(Search::After, &folder.to_string_lossy()), &[], false);
            }
        }
        command.add(Flag::Folder(Search::After, &self.headers.join("extra").to_string_lossy()), &[], false);
        let from_environment = ["CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"].iter().filter_map(std::env::var_os);
        let implicit = from_environment
            .flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>())
            .chain(implicit_folders(job));
        command.folders.extend(implicit.map(|folder| (Kind::System, folder)));
        command.folders.sort_by_key(|(kind, _)| *kind);
        command.common.push("-Wno-unknown-warning-option".to_owned());
        // nvcc knows `typeof` under any standard.
        command
            .common
            .extend((job.compiler() == Compiler::Nvcc && job.language().is_gpu()).then(|| "-fgnu-keywords".to_owned()));
        if !matches!(job.compiler(), Compiler::Clang | Compiler::Hipcc) {
            command.common.extend(LENIENCY.split(' ').map(|name| format!("-Wno-{name}")));
        }
        command
    }

    /// A library's folder is a system folder and the project's is not, whichever flag names it.
    fn as_owned_by<'f>(&self, flag: Flag<'f>, job: &Job, ownership: &Ownership) -> Flag<'f> {
        let Flag::Folder(search @ (Search::User | Search::System), name) = flag else { return flag };
        let key = [Path::new(name), job.file().parent().unwrap_or(job.file()), job.directory()].map(Path::to_owned);
        let (folder, is_elsewhere) = self.folders.get(&key, || (real(&key[0]), is_elsewhere(&real(&key[0]), job)));
        let is_library = ownership
            .assigns_to_library(&folder)
            .unwrap_or_else(|| is_elsewhere || search == Search::System && !self.is_tracked(&folder, job));
        Flag::Folder(if is_library { Search::System } else { Search::User }, name)
    }

    /// Whether git tracks files in a folder of a job's repository that is not named as one for other people's code.
    fn is_tracked(&self, folder: &Path, job: &Job) -> bool {
        let Some(root) = repository_of(folder).filter(|root| real(job.file()).starts_with(root)) else { return false };
        if folder.strip_prefix(root).is_ok_and(is_vendored) {
            return false;
        }
        let tracked = self
            .tracked
            .get(root, || Repository::around(root).and_then(|git| git.staged_files()).unwrap_or_default().into());
        tracked.range(folder.to_owned()..).next().is_some_and(|(file, _)| file.starts_with(folder))
    }

    /// The folders of a job that another machine may have elsewhere.
    pub(crate) fn roots(&self, job: &Job, command: &ClangCommand) -> Vec<(u8, PathBuf)> {
        let shared_with = |start: &Path, others: &[&Path]| {
            let holds_all = |folder: &&Path| others.iter().all(|other| other.starts_with(folder));
            start.ancestors().find(holds_all).filter(|folder| folder.parent().is_some()).map(Path::to_owned)
        };
        let own: Vec<_> = command.own_folders(true).chain([job.directory()]).collect();
        let start = checkout_of(job.file()).or(job.file().parent()).unwrap_or(job.file());
        let project = shared_with(start, &own).unwrap_or_else(|| start.to_owned());
        let packages = command.system_folders().find_map(packages_of).map(Path::to_owned);
        let sdks = self.sdks.for_job(job).into_iter().chain(self.sdks.spare_for(job));
        let sdks = (b'S'..).zip(sdks.map(|sdk| real(&sdk.root)).filter(|root| root != Path::new("/usr")));
        let fixed = [(b'P', project), (b'H', self.headers.clone()), (b'R', self.libclang.resources.clone())];
        fixed.into_iter().chain(packages.map(|folder| (b'Y', folder))).chain(sdks).collect()
    }

    /// The architecture itself, or the closest one that this libclang knows; it silently parses the host otherwise.
    fn nearest_known(&self, arch: Arch) -> Arch {
        let major = self.libclang.major;
        let name = match (arch.compute_capability(), arch.processor().to_string().as_str()) {
            (Some(88), _) if major < 22 => "sm_87".to_owned(),
            (Some(90), _) => return arch,
            (Some(100..), _) if major < 20 => "sm_90".to_owned(),
            (Some(number @ (100 | 103 | 110 | 120 | 121)), _) if major >= 22 => format!("sm_{number}"),
            (Some(100..120), _) => "sm_100".to_owned(),
            (Some(120..), _) => if major < 21 { "sm_100" } else { "sm_120" }.to_owned(),
            (_, "gfx940" | "gfx941") => "gfx942".to_owned(),
            (_, "gfx950" | "gfx9-4-generic") if major < 20 => "gfx942".to_owned(),
            (_, "gfx1153") if major < 20 => "gfx1152".to_owned(),
            (_, "gfx1250" | "gfx1251") if major < 22 => "gfx1201".to_owned(),
            _ => return arch,
        };
        name.parse().unwrap_or(arch)
    }
}
