//! One file, one side, at most one architecture.

use crate::flag::Flags;
use crate::sanitizer::Sanitizers;
use crate::{Arch, Compiler, DroppedSanitizer, Flag, Language};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What a job's compiler run writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Emits {
    /// An object file.
    Object,
    /// LLVM bitcode or IR.
    Bitcode,
    /// Assembly, which for NVIDIA is PTX.
    Assembly,
    /// Preprocessed source, or its dependencies.
    Preprocessed,
    /// Nothing, as with `-fsyntax-only`.
    None,
}

/// The part of a command that decides how its file parses. Two commands that agree on it are duplicates.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Setup {
    pub(crate) compiler: Compiler,
    pub(crate) flags: Flags,
    pub(crate) sanitizers: Sanitizers,
    /// In the order in which the command names them.
    pub(crate) archs: Box<[Arch]>,
    /// The architectures are the command's own, and not the compiler's default.
    pub(crate) names_archs: bool,
    /// The command leaves the architecture to the machine's GPU.
    pub(crate) archs_assumed: bool,
    /// The architecture that stands in for `native`, which is the GPU of the machine that builds.
    pub(crate) for_native: Option<Arch>,
    pub(crate) explicit_target: bool,
    pub(crate) relocatable: bool,
    pub(crate) device_debug: bool,
    pub(crate) fast_math: bool,
    pub(crate) ptx: Option<Box<[Arch]>>,
}

/// What the jobs of one input share.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) file: Box<Path>,
    pub(crate) language: Language,
    pub(crate) directory: Arc<Path>,
    pub(crate) host_triple: Box<str>,
    pub(crate) program: Box<str>,
    pub(crate) sdk: Option<Box<Path>>,
    pub(crate) output: Option<Box<str>>,
    pub(crate) setup: Arc<Setup>,
}

/// One run of a compiler's front end: one file, on the host or on one GPU architecture. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Job {
    pub(crate) source: Arc<Source>,
    pub(crate) arch: Option<Arch>,
    pub(crate) emits: Emits,
}

/// The sanitizers that source code can test for with `__has_feature` or a macro.
const VISIBLE_SANITIZERS: [&str; 6] = ["address", "hwaddress", "thread", "memory", "leak", "undefined"];

impl Job {
    /// The absolute path of the source file.
    pub fn file(&self) -> &Path {
        &self.source.file
    }

    /// The folder that the command runs in.
    pub fn directory(&self) -> &Path {
        &self.source.directory
    }

    /// The language that the file is compiled as.
    pub fn language(&self) -> Language {
        self.source.language
    }

    /// The family of the command's compiler.
    pub fn compiler(&self) -> Compiler {
        self.source.setup.compiler
    }

    /// The compiler as the command names it.
    pub fn program(&self) -> &str {
        &self.source.program
    }

    /// The SDK that the command names with `--cuda-path`, `--rocm-path` or `--hip-path`.
    pub fn sdk(&self) -> Option<&Path> {
        self.source.sdk.as_deref()
    }

    /// The absolute path of the command's output file, if it names one.
    pub fn output(&self) -> Option<PathBuf> {
        self.source.output.as_deref().map(|output| crate::absolute(self.directory(), output))
    }

    /// The architecture of a device job; `None` for a host job.
    pub fn arch(&self) -> Option<Arch> {
        self.arch
    }

    /// Every architecture that the file is built for, in the command's order.
    pub fn all_archs(&self) -> &[Arch] {
        if self.language().is_gpu() || self.arch.is_some() { &self.source.setup.archs } else { &[] }
    }

    /// The architectures whose PTX is embedded; `None` unless an nvcc command names its architectures.
    pub fn ptx_archs(&self) -> Option<&[Arch]> {
        self.source.setup.ptx.as_deref()
    }

    /// `host`, or the architecture's name.
    pub fn target(&self) -> String {
        self.arch.map_or_else(|| "host".to_owned(), |arch| arch.to_string())
    }

    /// The target triple of this job's side.
    pub fn triple(&self) -> &str {
        self.arch.map_or(&self.source.host_triple, |arch| arch.triple())
    }

    /// What the real compiler's front end writes for this job.
    pub fn emits(&self) -> Emits {
        self.emits
    }

    /// Whether device code is relocatable (`-rdc=true`, `-dc`, `-fgpu-rdc`).
    pub fn is_relocatable(&self) -> bool {
        self.source.setup.relocatable
    }

    /// Whether the command asks for the architecture `native`, which only the machine that builds knows.
    #[doc(hidden)]
    pub fn builds_for_local_gpu(&self) -> bool {
        self.source.setup.for_native.is_some()
    }

    /// The architectures, without the compiler's default and the one that stands in for `native`.
    #[doc(hidden)]
    pub fn named_archs(&self) -> Vec<Arch> {
        let setup = &self.source.setup;
        self.all_archs().iter().copied().filter(|arch| setup.names_archs && Some(*arch) != setup.for_native).collect()
    }

    /// Whether nvcc's `-G` turns optimisation of device code off.
    pub fn has_device_debug(&self) -> bool {
        self.source.setup.device_debug
    }

    /// Whether the command has nvcc's `--use_fast_math`.
    pub fn has_fast_math(&self) -> bool {
        self.source.setup.fast_math
    }

    /// The sanitizers that reach this job.
    pub fn sanitizers(&self) -> Vec<String> {
        self.resolve_sanitizers().0
    }

    /// The sanitizers that this job drops with a warning.
    pub fn dropped_sanitizers(&self) -> Vec<DroppedSanitizer> {
        self.resolve_sanitizers().1
    }

    fn resolve_sanitizers(&self) -> (Vec<String>, Vec<DroppedSanitizer>) {
        let setup = &self.source.setup;
        setup.sanitizers.resolve(self.arch, !setup.archs_assumed, &self.source.host_triple)
    }

    /// The flags that apply to this job, in order, without those of [`Job::target_arguments`].
    pub fn flags(&self) -> impl Iterator<Item = Flag<'_>> {
        let is_c = self.language() == Language::C;
        let offloads = self.language().is_gpu();
        self.source.setup.flags.iter(self.arch, &self.source.host_triple).filter(move |flag| match flag {
            Flag::Other(word) if word.starts_with("-std=") => word.contains("++") != is_c,
            Flag::Define(name) if name.starts_with("__CUDACC_") && !name.starts_with("__CUDACC_VER") => offloads,
            _ => true,
        })
    }

    /// The arguments that tell clang the language, the side and the target. `arch` stands in for a device job's own
    /// architecture, for a clang too old to know it; the macros still describe the job's own.
    pub fn target_arguments(&self, arch: Option<Arch>) -> Vec<String> {
        let mut words = vec!["-x".to_owned(), self.language().name().to_owned()];
        if self.source.setup.explicit_target {
            words.push(format!("--target={}", self.source.host_triple));
        }
        match self.arch {
            Some(own) => {
                let told = arch.unwrap_or(own);
                words.extend(["--offload-device-only".to_owned(), format!("--offload-arch={told}")]);
                if told.processor() != own.processor()
                    && let Some(number) = own.compute_capability()
                {
                    words.extend(["-U__CUDA_ARCH__".to_owned(), format!("-D__CUDA_ARCH__={number}0")]);
                }
                words.extend(own.variant_macros().iter().map(|(name, value)| format!("-D{name}={value}")));
            }
            None if self.language().is_gpu() => words.push("--offload-host-only".to_owned()),
            None => {}
        }
        if self.is_relocatable() && self.language().is_gpu() {
            words.push("-fgpu-rdc".to_owned());
        }
        let visible = self.sanitizers().into_iter().filter(|name| VISIBLE_SANITIZERS.contains(&name.as_str()));
        words.extend(visible.map(|name| format!("-fsanitize={name}")));
        words
    }

    /// The whole job as the arguments of a clang command, ending with the file.
    pub fn arguments(&self) -> Vec<String> {
        let mut words = self.target_arguments(None);
        self.flags().for_each(|flag| flag.push_to(&mut words));
        words.push(self.file().to_string_lossy().into_owned());
        words
    }
}
