//! The options of gcc, clang and hipcc. Only those known to affect parsing are kept.

use super::table::{Form::*, Meaning::*, *};
use crate::Search;

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    ("-D", Either, Define), ("--define-macro", Value, Define),
    ("-U", Either, Undefine), ("--undefine-macro", Value, Undefine),
    ("-I", Either, Folder(Search::User)), ("--include-directory", Value, Folder(Search::User)),
    ("-iquote", Either, Folder(Search::Quote)),
    ("-isystem -cxx-isystem", Either, Folder(Search::System)),
    ("-idirafter -isystem-after", Either, Folder(Search::After)),
    ("-include", Either, Include), ("--include", Value, Include),
    ("-imacros", Either, WithPath("-imacros")),
    ("-isysroot", Either, WithPath("-isysroot")),
    ("-F", Either, WithPath("-F")),
    ("-iframework", Either, WithPath("-iframework")),
    ("--sysroot", Value, WithPath("--sysroot=")),
    ("--gcc-toolchain", Value, WithPath("--gcc-toolchain=")),
    ("--gcc-install-dir", Value, WithPath("--gcc-install-dir=")),
    ("-iprefix", Either, As(&["-iprefix{}"])),
    ("-iwithprefix", Either, As(&["-iwithprefix{}"])),
    ("-iwithprefixbefore", Either, As(&["-iwithprefixbefore{}"])),
    ("-iwithsysroot", Either, As(&["-iwithsysroot{}"])),
    ("-x", Either, Language), ("--language", Value, Language),
    ("-std --std", Value, Standard),
    ("-O", Joined, Optimize),
    ("-o", Either, Output), ("--output", Value, Output),
    ("-l", Either, Library),

    ("-M -MM --dependencies --user-dependencies", Bare, StopAt(Stop::Dependencies)),
    ("-E --preprocess", Bare, StopAt(Stop::Preprocess)),
    ("-fsyntax-only", Bare, StopAt(Stop::Syntax)),
    ("-S --assemble", Bare, StopAt(Stop::Backend)),
    ("-c --compile -emit-obj -emit-llvm-bc", Bare, StopAt(Stop::Assemble)),
    ("-emit-llvm", Bare, EmitLlvm), ("-flto", Joined, Lto), ("-fno-lto", Bare, Lto),

    ("-target --target -triple", Value, Target),
    ("-arch", Value, AppleArch),
    ("-m32", Bare, Bits32),
    ("-march -mcpu -target-cpu", Value, Cpu),
    ("--offload-arch --cuda-gpu-arch --amdgpu-target", Value, OffloadArch(true)),
    ("--no-offload-arch --no-cuda-gpu-arch", Value, OffloadArch(false)),
    ("--cuda-host-only --offload-host-only", Bare, Only(Sides::Host)),
    ("--cuda-device-only --offload-device-only --genco", Bare, Only(Sides::Device)),
    ("--cuda-compile-host-device --offload-host-device", Bare, Only(Sides::Both)),
    ("--offload-new-driver --no-offload-new-driver", Bare, NewDriver),
    ("--cuda-path --rocm-path --hip-path", Value, Sdk),
    ("-fgpu-rdc -fcuda-rdc", Switch, Relocatable),
    ("-fopenmp", Switch, OpenMp), ("-fopenmp= -qopenmp -fiopenmp", Joined, OpenMp),
    ("-fopenmp-targets --offload-targets", Value, OpenMpTargets),
    ("-fsanitize", Value, Sanitize(true)), ("-fno-sanitize", Value, Sanitize(false)),
    ("-fgpu-sanitize", Switch, GpuSanitize),
    ("-Xarch_ -Xopenmp-target", Both, Scoped),
    ("-Wp,", Joined, Preprocessor),
    ("-Xpreprocessor", Value, Forwarded),
    ("-Xclang", Value, FrontEnd),
    ("-cc1 -fcuda-is-device", Bare, Internal),

    ("-ansi -pthread -nostdinc -nostdinc++ -nostdlibinc -nobuiltininc -undef -trigraphs -nogpuinc -nocudainc
      -ffreestanding -fhosted -fopenmp-simd -fms-compatibility -fgnu89-inline -fexperimental-library", Bare, Keep),
    ("-fexceptions -fcxx-exceptions -frtti -fsigned-char -funsigned-char -fshort-wchar -fshort-enums -fchar8_t
      -fms-extensions -fms-compatibility -fdeclspec -fdelayed-template-parsing -fblocks -fbuiltin -fasm -fasm-blocks
      -fgnu-keywords -foperator-names -faccess-control -fdollars-in-identifiers -ftrigraphs -fdigraphs -fcoroutines
      -fsized-deallocation -faligned-new -faligned-allocation -fthreadsafe-statics -ffast-math -ffinite-math-only
      -fmath-errno -fPIC -fpic -fPIE -fpie -fpack-struct -flax-vector-conversions -fwrapv -finline
      -fgpu-allow-device-init -fgpu-defer-diag -fgpu-exclude-wrong-side-overloads
      -fgpu-approx-transcendentals -foffload-implicit-host-device-templates -fhip-new-launch-api", Switch, Keep),
    ("-stdlib= -ftemplate-depth -fconstexpr-depth= -fconstexpr-steps= -fbracket-depth= -fpack-struct= -faligned-new=
      -fms-compatibility-version= -fmsc-version= -fgnuc-version= -fopenmp-version= -fno-builtin-
      -flax-vector-conversions= -fgpu-default-stream= --gpu-max-threads-per-block= -mmacosx-version-min=", Joined, Keep),
    ("-fconstexpr-ops-limit", Value, As(&["-fconstexpr-steps={}"])),
    // Instruction sets define macros and unlock intrinsics. Other `-m` options tune code, and many are gcc's alone.
    ("-mavx -mno-avx -msse -mno-sse -mssse3 -mamx- -mbmi -mxsave -mfloat-abi= -mfpu= -mabi= -mwavefrontsize64", Joined, Keep),
    ("-m64 -mx32 -mmmx -mno-mmx -mfma -mno-fma -mfma4 -mf16c -mno-f16c -maes -mvaes -mpclmul -mvpclmulqdq -mgfni -msha
      -mpopcnt -mlzcnt -madx -mcx16 -mcrc32 -mrdrnd -mrdseed -mrtm -mmovbe -mprfchw -mfsgsbase -mclflushopt -mclwb
      -mwaitpkg -mxop -mthumb -marm -msoft-float -maltivec -mvsx -mlsx -mlasx -msimd128 -municode", Bare, Keep),
    ("-m -mavx256- -mno-avx256- -msse2avx -mno-sse2avx -msseregparm -mavx512er -mno-avx512er -mavx512pf -mno-avx512pf
      -mavx5124 -mno-avx5124", Joined, CODEGEN),

    ("-Werror -pedantic-errors -Wfatal-errors -Werror-implicit-function-declaration", Bare, WERROR),
    ("-Wno-error", Joined, WERROR),
    ("-W", Joined, Warning), ("-w -pedantic", Bare, Warning),
    ("-Wl, -Wa, -fuse-ld= -static -shared -rdynamic -nostdlib -pie -no-pie --rtlib --hip-link -rpath=", Joined, LINKER),
    ("-L -T", Either, LINKER),
    ("-Xlinker -Xassembler -z -u -e -framework -rpath -install_name -Xcuda-ptxas -Xcuda-fatbinary", Value, LINKER),
    ("-Xoffload-linker -Xoffload-compiler", Both, LINKER),
    ("-g -fvisibility -fstack- -fno-stack- -fprofile -fcoverage -ffunction-sections -fdata-sections -fomit- -fno-omit-
      -fstrict- -fno-strict- -funroll -fdebug- -ffile-prefix-map -ffp-contract -pg --coverage -nogpulib -nocudalib", Joined, CODEGEN),
    ("--param -mllvm -G -Xanalyzer -mrelocation-model -mthread-model -mlink-builtin-bitcode -pic-level -tune-cpu
      -target-feature -target-abi -aux-target-cpu -main-file-name -fcuda-include-gpubinary -stack-protector
      -stack-protector-buffer-size -fdebug-compilation-dir -ferror-limit -fmessage-length", Value, CODEGEN),
    ("-aux-triple -resource-dir -internal-isystem -internal-externc-isystem -imultilib -imultiarch -ivfsoverlay", Value, DRIVER),
    ("-working-directory --driver-mode", Value, ReadFirst),
    ("-MF -MT -MQ -MJ", Either, WRITES),
    ("-dependency-file --serialize-diagnostics -dumpbase -dumpbase-ext -dumpdir -aux-info -index-store-path", Value, WRITES),
    ("-MD -MMD -MP -MG -save-temps --save-temps -ftime-trace -fdump-", Joined, WRITES),
    ("-fdiagnostics- -fcolor-diagnostics -fansi-escape-codes -fmax-errors -Rpass", Joined, REPORTING),
    ("-v -pipe -### -no-canonical-prefixes", Bare, DRIVER),
    ("-fplugin -fpass-plugin --hipspv-pass-plugin --offload-arch-tool --amdgpu-arch-tool --nvptx-arch-tool", Joined, LOADS_CODE),
    ("-load -plugin -add-plugin -wrapper -specs --specs --config", Value, LOADS_CODE),
    ("-plugin-arg-", Both, LOADS_CODE),
    ("-B", Either, LOADS_CODE),
    ("-include-pch", Value, PRECOMPILED),
    ("-fpch- -fmodule -fprebuilt-module -emit-pch", Joined, PRECOMPILED),
];

/// What `-Xclang` may pass on; the rest of the front end's options can load code or write files.
#[rustfmt::skip]
pub(super) const FRONT_END_ROWS: &[Row] = &[
    ("-D", Either, Define),
    ("-U", Either, Undefine),
    ("-I", Either, Folder(Search::User)),
    ("-isystem", Either, Folder(Search::System)),
    ("-include", Value, Include),
    ("-fopenmp", Bare, OpenMp),
    ("-fcuda-allow-variadic-functions", Bare, As(&["-Xclang", "-fcuda-allow-variadic-functions"])),
    ("-fno-cuda-host-device-constexpr", Bare, As(&["-Xclang", "-fno-cuda-host-device-constexpr"])),
    ("-fnative-half-type", Bare, As(&["-Xclang", "-fnative-half-type"])),
    ("-include-pch", Value, PRECOMPILED),
    ("-load -plugin -add-plugin", Value, LOADS_CODE),
    ("-plugin-arg-", Both, LOADS_CODE),
];
