//! Finding the CUDA SDK and ROCm, in the layouts of NVIDIA's installer, distributions, conda and pip.

use crate::base::files::{find_on_path, matching, own_prefix, real};
use crate::base::memo::Memo;
use compile_db::{Compiler, Flag, Job, Language};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Debug)]
pub(crate) struct Sdk {
    pub(crate) root: PathBuf,
    pub(crate) includes: Vec<PathBuf>,
    pub(crate) version: (u32, u32),
}

struct Search {
    compiler: &'static str,
    variables: &'static [&'static str],
    usual: &'static [&'static str],
    at: fn(&Path) -> Option<Sdk>,
}

const CUDA: Search = Search {
    compiler: "nvcc",
    variables: &["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDAToolkit_ROOT"],
    usual: &["usr/local/cuda", "usr/local/cuda-*", "opt/cuda", "opt/nvidia/hpc_sdk/*/*/cuda", "usr/lib/cuda", "usr"],
    at: cuda_at,
};
const ROCM: Search = Search {
    compiler: "hipcc",
    variables: &["ROCM_PATH", "HIP_PATH"],
    usual: &["opt/rocm", "opt/rocm-*", "usr"],
    at: rocm_at,
};

fn defined_number(header: &Path, name: &str) -> Option<u32> {
    let text = compile_db::read_text(header, 16).ok()?;
    text.split_once(&format!("#define {name} "))?.1.split_whitespace().next()?.parse().ok()
}

fn cuda_at(root: &Path) -> Option<Sdk> {
    // The wheels of CUDA 12 each have an include folder of their own.
    let layouts = [
        "include",
        "targets/*/include",
        "cu[0-9]*/include",
        "*/include",
        "lib/python*/site-packages/nvidia/cu[0-9]*/include",
        "lib/python*/site-packages/nvidia/*/include",
    ];
    let has = |folders: &[PathBuf], header: &str| {
        folders.iter().map(|folder| folder.join(header)).find(|path| path.is_file())
    };
    let is_wheels = |layout: &&str| *layout != "*/include" || root.ends_with("nvidia");
    let mut includes = layouts
        .into_iter()
        .filter(is_wheels)
        .map(|layout| matching(root, layout))
        .find(|folders| has(folders, "cuda_runtime.h").and(has(folders, "crt/host_config.h")).is_some())?;
    let version = defined_number(&has(&includes, "cuda_runtime_api.h")?, "CUDART_VERSION")?;
    includes.extend(has(&includes, "cccl/cuda/version").and_then(|path| Some(path.parent()?.parent()?.to_owned())));
    Some(Sdk {
        root: root.to_owned(),
        includes: includes.iter().map(|folder| real(folder)).collect(),
        version: (version / 1000, version % 1000 / 10),
    })
}

fn rocm_at(root: &Path) -> Option<Sdk> {
    let include = real(&root.join("include"));
    let number = |name| defined_number(&include.join("hip/hip_version.h"), name);
    let version = (number("HIP_VERSION_MAJOR")?, number("HIP_VERSION_MINOR")?);
    Some(Sdk { root: root.to_owned(), includes: vec![include], version })
}

/// The folders above a compiler's `bin`, as named and with links resolved.
fn roots_of(compiler: &Path) -> Vec<PathBuf> {
    let exists = compiler.is_absolute() && compiler.is_file();
    if !exists {
        return Vec::new();
    }
    [compiler.to_owned(), real(compiler)].iter().filter_map(|path| Some(path.parent()?.parent()?.to_owned())).collect()
}

/// The language of an SDK that a flag names in its usual place, and that is not there. The database then comes from
/// another machine or from a capture with no SDK, and its C++ files need the SDK that is here.
fn language_of_missing_sdk(flag: Flag<'_>) -> Option<Language> {
    let Flag::Folder(_, folder) = flag else { return None };
    let places = [("/usr/local/cuda", Language::Cuda), ("/opt/cuda", Language::Cuda), ("/opt/rocm", Language::Hip)];
    let (_, language) = places.into_iter().find(|(start, _)| folder.starts_with(start))?;
    (!Path::new(folder).exists()).then_some(language)
}

type Hints = (Language, Option<PathBuf>, PathBuf);

/// The SDKs of a run. Each job gets the one that its own command implies.
#[derive(Default)]
pub(crate) struct Sdks {
    cuda: Option<Arc<Sdk>>,
    rocm: Option<Arc<Sdk>>,
    disabled: bool,
    found: Memo<Hints, Option<Arc<Sdk>>>,
}

impl Sdks {
    pub(crate) fn new(cuda_path: Option<&Path>, rocm_path: Option<&Path>, disabled: bool) -> anyhow::Result<Self> {
        let given = |path: Option<&Path>, search: &Search, missing: &str| {
            let found = path.map(|path| {
                (search.at)(&real(path)).map(Arc::new).ok_or_else(|| anyhow::anyhow!("'{}' {missing}", path.display()))
            });
            found.transpose()
        };
        Ok(Self {
            cuda: given(
                cuda_path,
                &CUDA,
                "is not a CUDA SDK: it lacks include/cuda_runtime.h or include/crt/host_config.h",
            )?,
            rocm: given(rocm_path, &ROCM, "is not a ROCm installation: it lacks include/hip/hip_version.h")?,
            disabled,
            found: Memo::default(),
        })
    }

    /// The SDK whose headers the job's compiler puts on the include path, if it is installed.
    pub(crate) fn for_job(&self, job: &Job) -> Option<Arc<Sdk>> {
        self.find(Self::language_needed(job)?, job.sdk(), Path::new(job.program()))
    }

    /// The installed SDKs, for a C or C++ file whose command implies none. Its build may find their headers through the
    /// environment or a compiler's wrapper, neither of which a database shows.
    pub(crate) fn spare_for(&self, job: &Job) -> Vec<Arc<Sdk>> {
        let languages = [Language::Cuda, Language::Hip].into_iter().filter(|_| Self::language_needed(job).is_none());
        languages.filter_map(|language| self.find(language, None, Path::new(""))).collect()
    }

    /// What to tell the user, if a job's command names a folder that is no SDK and no option overrides it.
    pub(crate) fn complaint_about(&self, job: &Job) -> Option<String> {
        let (named, language) = (job.sdk()?, Self::language_needed(job)?);
        let (given, what) = if language == Language::Hip { (&self.rocm, "ROCm") } else { (&self.cuda, "CUDA SDK") };
        let instead = match self.for_job(job) {
            _ if self.disabled || given.is_some() => return None,
            Some(sdk) if sdk.root == named => return None,
            Some(sdk) => format!("the one at '{}' is used instead", sdk.root.display()),
            None => "no other was found".to_owned(),
        };
        Some(format!("a command names '{}' as its {what}, but there is none there; {instead}", named.display()))
    }

    pub(crate) fn language_needed(job: &Job) -> Option<Language> {
        match (job.language(), job.compiler()) {
            (language, _) if language.is_gpu() => Some(language),
            (_, Compiler::Nvcc) => Some(Language::Cuda),
            (_, Compiler::Hipcc) => Some(Language::Hip),
            _ => job.flags().find_map(language_of_missing_sdk),
        }
    }

    pub(crate) fn find(&self, language: Language, named: Option<&Path>, compiler: &Path) -> Option<Arc<Sdk>> {
        let (given, search) = if language == Language::Hip { (&self.rocm, &ROCM) } else { (&self.cuda, &CUDA) };
        if self.disabled || given.is_some() {
            return given.clone();
        }
        let look = || {
            let is_own = compiler.file_name().is_some_and(|name| name.to_string_lossy().starts_with(search.compiler));
            let variable = |name: &&str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
            let mut roots = (named.map(Path::to_owned).into_iter())
                .chain(if is_own { roots_of(compiler) } else { Vec::new() })
                .chain(search.variables.iter().filter_map(variable))
                .chain(find_on_path(search.compiler).into_iter().flat_map(|compiler| roots_of(&compiler)))
                .chain(["CONDA_PREFIX", "VIRTUAL_ENV"].iter().filter_map(variable))
                .chain(own_prefix())
                .chain(search.usual.iter().flat_map(|pattern| matching(Path::new("/"), pattern).into_iter().rev()))
                .chain(find_on_path("python3").into_iter().flat_map(|python| roots_of(&python)))
                .chain(variable(&"HOME").map(|home| home.join(".local")));
            roots.find_map(|root| (search.at)(&root)).map(Arc::new)
        };
        self.found.get(&(language, named.map(Path::to_owned), compiler.to_owned()), look)
    }
}
