//! Finding a declared function in the effects table.

use crate::base::files::is_for_python;
use crate::syntax::ast::{Decl, Kind};
use gpu_model::effects::api::{Api, Library, Role};
use gpu_model::effects::{Arg, Effect, Family, Known, PipelineOp, Row, Scope, plain_name};
use std::path::PathBuf;

/// A prefix counts if a capital letter or `_` follows it.
#[rustfmt::skip]
const PREFIXES: &[(&str, Library)] = &[
    ("cuda", Library::CUDA), ("cu", Library::DRIVER), ("hip", Library::HIP),
    ("cublas", Library("cuBLAS")), ("cufft", Library("cuFFT")), ("curand", Library("cuRAND")),
    ("cusparse", Library("cuSPARSE")), ("cusolver", Library("cuSOLVER")), ("cudnn", Library("cuDNN")),
    ("cutensor", Library("cuTENSOR")), ("nccl", Library("NCCL")), ("nvrtc", Library("NVRTC")), ("nvml", Library("NVML")),
    ("nvjpeg", Library("nvJPEG")), ("nppi", Library("NPP")), ("npps", Library("NPP")), ("nvtx", Library("NVTX")),
    ("hipblas", Library("hipBLAS")), ("hipfft", Library("hipFFT")), ("hiprand", Library("hipRAND")),
    ("hipsparse", Library("hipSPARSE")), ("hipsolver", Library("hipSOLVER")), ("hiprtc", Library("hipRTC")),
    ("rocblas", Library("rocBLAS")), ("rocfft", Library("rocFFT")), ("rocsparse", Library("rocSPARSE")),
    ("rocrand", Library("rocRAND")), ("rocsolver", Library("rocSOLVER")), ("miopen", Library("MIOpen")),
];

/// Namespaces whose code is a library's, even where its headers are not system headers.
const LIBRARY_NAMESPACES: [&str; 7] = ["std", "cooperative_groups", "cub", "hipcub", "rocprim", "thrust", "nvcuda"];

fn returns_status(function: Decl<'_>) -> bool {
    let result = function.result_type();
    let is_status = |name: &str| {
        let name = name.to_ascii_lowercase();
        ["error", "status", "result", "nvmlreturn"].iter().any(|word| name.contains(word))
    };
    result.is_enum() && is_status(&result.canonical().to_string())
}

impl<'u> Decl<'u> {
    /// What the table of runtime and library calls says about a function.
    pub fn api(self) -> Option<Api> {
        let Known { library, row } = self.known();
        let library = library?;
        Some(Api::new(library, row.map_or(Role::Other, |row| role(row, library)), returns_status(self)))
    }

    /// The function's row of the effects table.
    #[doc(hidden)]
    pub fn effect(self) -> Option<&'static Row> {
        self.known().row
    }

    /// Whether this belongs to the compiler, the system or a library whose bodies the analyses do not follow.
    #[doc(hidden)]
    pub fn is_library(self) -> bool {
        *self.library_slot().get_or_init(|| {
            self.is_system() && !self.is_in_followed_library()
                || self.outermost_namespace().is_some_and(|name| LIBRARY_NAMESPACES.contains(&name))
        })
    }

    /// Code of any other library may hold a barrier or an access, or call the user's. Of PyTorch, whose host side is in
    /// the effects table, that is only what runs on the device alone.
    fn is_in_followed_library(self) -> bool {
        let Some(folder) = self.library_folder() else { return false };
        let is_of_sdk = self.outermost_namespace() == Some("cuda") || self.kind().is_function() && self.api().is_some();
        !is_of_sdk && (!is_for_python(&folder) || self.kind().is_function() && self.execution_space().is_device_only())
    }

    /// The command's folder of library headers that it is declared in.
    pub(crate) fn library_folder(self) -> Option<PathBuf> {
        let file = self.cursor().position().in_file()?.file.name();
        self.unit().libraries.borrow().iter().find(|folder| file.starts_with(folder)).cloned()
    }

    /// Whether the first parameter says where an algorithm runs.
    pub(crate) fn takes_policy(self) -> bool {
        let first = self.parameters().next().and_then(|parameter| parameter.ty().pointee()?.decl());
        first.is_some_and(|class| class.name().contains("policy"))
    }

    fn outermost_namespace(self) -> Option<&'u str> {
        self.scopes().filter(|scope| scope.kind() == Kind::Namespace).last().map(Decl::name)
    }

    fn known(self) -> Known {
        *self.known_slot().get_or_init(|| if self.kind().is_function() { look_up(self) } else { Known::default() })
    }
}

fn look_up(function: Decl<'_>) -> Known {
    let (name, arity) = (function.name(), function.cursor().argument_count());
    let is_named =
        |declared: &str| declared == name || declared.ends_with(name) && declared == function.qualified_name();
    // Overloads may each have an entry, and are told apart by the number of their arguments.
    let misfit = |known: &Known| known.row.is_none_or(|row| row.arguments.len() != arity);
    let declared = function.unit().declared.borrow();
    if let Some((_, known)) = declared.iter().filter(|(name, _)| is_named(name)).min_by_key(|(_, known)| misfit(known))
    {
        return *known;
    }
    let owner = function.parent().filter(|parent| !matches!(parent.kind(), Kind::Namespace | Kind::LinkageSpec));
    let class = owner.map(Decl::name);
    let in_family = |library, family: Family| Known { library: Some(library), row: family.find(class, name, arity) };
    let algorithm =
        || Family::Algorithm.find(class, name, arity - usize::from(function.takes_policy())).filter(|_| arity > 1);
    match function.outermost_namespace() {
        Some("cooperative_groups") => in_family(Library::GROUPS, Family::Groups),
        Some("cub" | "hipcub" | "rocprim") => in_family(Library::CUB, Family::Cub),
        Some("thrust") => {
            Known { library: Some(Library::THRUST), row: Family::Thrust.find(class, name, arity).or_else(algorithm) }
        }
        Some("nvcuda") if name.ends_with("_sync") => in_family(Library::WMMA, Family::Wmma),
        Some("cuda" | "nvcuda") if function.is_system() => {
            let known = in_family(Library::LIBCU, Family::Libcu);
            Known { row: known.row.or_else(|| Family::Standard.find(class, name, arity)), ..known }
        }
        Some("std") if let Some(row) = algorithm() => Known { library: None, row: Some(row) },
        Some("std") => standard(class, name, arity),
        // The dispatch macros call a helper in a namespace of its own.
        Some("at" | "c10" | "torch" | "caffe2" | "detail") if function.is_system() => {
            let class = class.map(|class| if class == "TensorBase" { "Tensor" } else { class });
            Known { library: None, row: Family::Torch.find(class, name, arity) }
        }
        None if class.is_none() => look_up_global(function),
        None if function.is_system() => standard(class, name, arity),
        _ => Known::default(),
    }
}

/// Arithmetic and other helpers have a row, but count as no library's API.
fn standard(class: Option<&str>, name: &str, arity: usize) -> Known {
    let row = Family::Standard.find(class, name, arity);
    let library = match row.map(|row| row.effect) {
        Some(Effect::Exit) if name.starts_with("__") => Some(Library::INTRINSIC),
        Some(Effect::Allocate(_) | Effect::Free(_) | Effect::Exit) => Some(Library::C),
        _ => None,
    };
    Known { library, row }
}

fn look_up_global(function: Decl<'_>) -> Known {
    let (name, arity) = (function.name(), function.cursor().argument_count());
    let after_prefix = |(prefix, library): &(&str, Library)| {
        let rest = name.strip_prefix(prefix)?;
        (rest.starts_with(|c: char| c.is_ascii_uppercase() || c == '_') || matches!(name, "curand" | "curand4"))
            .then_some((plain_name(rest), *library))
    };
    // A library's headers need not be system headers, but its functions are defined elsewhere.
    if let Some((rest, library)) = PREFIXES.iter().find_map(after_prefix)
        && (function.is_system() || function.cursor().definition().is_none() && returns_status(function))
    {
        let [runtime, driver] = [Family::Runtime, Family::Driver].map(|family| family.find(None, rest, arity));
        let row = match library {
            Library::CUDA => runtime,
            Library::DRIVER => driver,
            // HIP has both interfaces under one prefix.
            Library::HIP => runtime.filter(|row| !row.names.ends_with('*')).or(driver).or(runtime),
            _ => Family::Contract.find(None, plain_name(name), arity),
        };
        return Known { library: Some(library), row };
    }
    // clang declares `__syncthreads` and other built-ins where they are first used.
    if (function.is_system() || name.starts_with("__") && function.cursor().definition().is_none())
        && let Some(row) = Family::Intrinsic.find(None, name, arity)
    {
        let is_api = role(row, Library::INTRINSIC) != Role::Other;
        return Known { library: is_api.then_some(Library::INTRINSIC), row: Some(row) };
    }
    if function.canonical().is_system() { standard(None, name, arity) } else { Known::default() }
}

/// The coarse role that the public [`Api`] gives a row.
fn role(row: &Row, library: Library) -> Role {
    match row.effect {
        Effect::Allocate(allocator) => Role::Allocate(allocator),
        Effect::Free(allocator) => Role::Free(allocator),
        Effect::Register => Role::Register,
        Effect::Copy => Role::Copy,
        Effect::Fill => Role::Fill,
        Effect::Launch => Role::Launch,
        Effect::Configure => Role::Configure,
        Effect::Synchronize => Role::Synchronize,
        Effect::QueryError => Role::QueryError,
        Effect::Barrier(Scope::Group) | Effect::WaitForGroupCopies => Role::GroupSync,
        Effect::Barrier(Scope::Warp) | Effect::Collective { scope: Scope::Warp, .. } | Effect::MatrixTransfer => {
            Role::WarpSync
        }
        Effect::Barrier(_) | Effect::BarrierVote(_) => Role::BlockBarrier,
        Effect::Exchange(_) if library == Library::GROUPS || row.position(Arg::Mask).is_some() => Role::WarpSync,
        Effect::Exchange(_) => Role::Warp,
        Effect::Atomic | Effect::BlockAtomic | Effect::AtomicLoad | Effect::AtomicStore => Role::Atomic,
        Effect::Collective { .. } => Role::BlockCollective,
        Effect::PartialBarrier
        | Effect::AsyncCopy
        | Effect::Signal(_)
        | Effect::CommitCopies(_)
        | Effect::WaitForCopies(_)
        | Effect::Pipeline(PipelineOp::Acquire | PipelineOp::Commit | PipelineOp::Wait | PipelineOp::Release) => {
            Role::OtherSync
        }
        Effect::Fence if library != Library::INTRINSIC => Role::OtherSync,
        Effect::Exit => Role::Exit,
        _ => Role::Other,
    }
}
