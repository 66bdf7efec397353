//! What a caller chooses for a session. These are also the command line's flags.

use crate::Confidence;
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use compile_db::Arch;
use gpu_model::effort::Effort;
use std::path::PathBuf;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Toolchain")]
pub(crate) struct SdkArgs {
    /// The CUDA SDK [default: that of each command's nvcc, or else the first one found]
    #[arg(long, value_name = "DIR")]
    pub(crate) cuda_path: Option<PathBuf>,
    /// The ROCm installation
    #[arg(long, value_name = "DIR")]
    pub(crate) rocm_path: Option<PathBuf>,
    /// Use the built-in stand-in headers even if an SDK is installed
    #[arg(long, conflicts_with_all = ["cuda_path", "rocm_path"])]
    pub(crate) no_sdk: bool,
    /// The cache folder [default: $XDG_CACHE_HOME/gpu-tidy]
    #[arg(long, value_name = "DIR")]
    pub(crate) cache_dir: Option<PathBuf>,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Jobs")]
pub(crate) struct InputArgs {
    /// Files, folders or globs to narrow the run to
    #[arg(value_name = "PATH")]
    pub(crate) paths: Vec<String>,
    /// A build folder or a compilation database; may be repeated [default: found from here upward]
    #[arg(short = 'p', value_name = "DIR|FILE")]
    pub(crate) databases: Vec<PathBuf>,
    /// Read the database's paths under OLD as under NEW; may be repeated
    #[arg(long, value_name = "OLD=NEW", value_parser = super::moved::parse_map)]
    pub(crate) path_map: Vec<(String, String)>,
    /// Select each file's host job (the default)
    #[arg(long, alias = "offload-host-only", conflicts_with_all = ["cuda_device_only", "all_targets", "offload_arch"])]
    pub(crate) cuda_host_only: bool,
    /// Select one device job of each file: the newest NVIDIA or the first AMD architecture
    #[arg(long, alias = "offload-device-only", conflicts_with = "all_targets")]
    pub(crate) cuda_device_only: bool,
    /// Select the device job of this architecture
    #[arg(long, alias = "cuda-gpu-arch", value_name = "ARCH", conflicts_with = "all_targets")]
    pub(crate) offload_arch: Option<Arch>,
    /// Select the host job and every device job
    #[arg(long)]
    pub(crate) all_targets: bool,
    /// Select the host job, and the device jobs that reach code which it does not see
    #[arg(long, conflicts_with_all = ["all_targets", "cuda_host_only", "cuda_device_only", "offload_arch"])]
    pub(crate) cover: bool,
    /// Append a clang argument to each command
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub(crate) extra_arg: Vec<String>,
    /// Prepend a clang argument to each command
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub(crate) extra_arg_before: Vec<String>,
    /// Remove an argument from each command
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub(crate) removed_arg: Vec<String>,
    /// Settings as YAML or JSON, in place of .gpu-tidy files
    #[arg(long, value_name = "YAML", conflicts_with = "config_file")]
    pub(crate) config: Option<String>,
    /// A settings file, in place of .gpu-tidy files
    #[arg(long, value_name = "FILE")]
    pub(crate) config_file: Option<PathBuf>,
    /// The compiler, if not clang, and its arguments, in place of a database
    #[arg(last = true, value_name = "[COMPILER] ARGS")]
    pub(crate) command: Vec<String>,
    /// Whether there was a `--`, even with nothing after it.
    #[arg(skip)]
    pub(crate) has_command: bool,
    /// The files that pre-commit names. They choose jobs, and need not have one.
    #[arg(skip)]
    pub(crate) hook_files: Option<Vec<PathBuf>>,
    /// The folder that stands for the current one, when looking for a database or for sources.
    #[arg(skip)]
    pub(crate) workspace: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) sdk: SdkArgs,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Checks")]
pub(crate) struct CheckArgs {
    /// Globs of checks to turn on, or with `-` off, after those of the settings
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true)]
    pub(crate) checks: Vec<String>,
    /// Add the rules of a file or a folder to the checks; may be repeated
    #[arg(long, value_name = "PATH")]
    pub(crate) rules: Vec<PathBuf>,
    /// Globs of checks whose findings are errors
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true)]
    pub(crate) warnings_as_errors: Vec<String>,
    /// Hide findings that are less sure than this [default: medium]
    #[arg(long, value_name = "LEVEL")]
    pub(crate) min_confidence: Option<Confidence>,
    /// How hard to try to decide each kernel [default: normal]
    #[arg(long, value_name = "LEVEL", value_parser = effort_parser())]
    pub(crate) effort: Option<Effort>,
    /// Globs of checks that must prove every kernel; any other verdict is an error
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true)]
    pub(crate) require_proof: Vec<String>,
    /// Show findings only in headers that match [default: all but those of the system and of libraries]
    #[arg(long, value_name = "REGEX")]
    pub(crate) header_filter: Option<String>,
    /// Hide findings in headers that match
    #[arg(long, value_name = "REGEX")]
    pub(crate) exclude_header_filter: Option<String>,
    /// Also run the real clang-tidy, under the project's .clang-tidy
    #[arg(long)]
    pub(crate) clang_tidy: bool,
    /// The clang-tidy to run [default: the newest on PATH]
    #[arg(long, value_name = "FILE")]
    pub(crate) clang_tidy_binary: Option<PathBuf>,
    /// Accepted for clang-tidy's sake; having no checks is no error
    #[arg(long, hide = true)]
    allow_no_checks: bool,
    /// List the enabled checks
    #[arg(long)]
    pub(crate) list_checks: bool,
    /// Print the settings in force
    #[arg(long)]
    pub(crate) dump_config: bool,
    /// Check the settings for mistakes
    #[arg(long)]
    pub(crate) verify_config: bool,
}

#[derive(Args)]
pub(crate) struct RunOptions {
    /// Report only the findings that are new since a git revision, or are on a changed line
    #[arg(long, value_name = "REV", help_heading = "Run", conflicts_with = "write_baseline")]
    pub(crate) changed_since: Option<String>,
    /// As --changed-since, by default HEAD, for the files as they are staged
    #[arg(long, help_heading = "Run", conflicts_with_all = ["write_baseline", "fix", "diff", "shard"])]
    pub(crate) staged: bool,
    /// For the pre-commit hook: as --staged if all the named files are staged, and else check the jobs that read them
    #[arg(long, help_heading = "Run", conflicts_with_all = ["write_baseline", "staged", "changed_since", "shard"])]
    pub(crate) pre_commit: bool,
    /// Report NOLINT comments that suppress nothing
    #[arg(long, help_heading = "Run", conflicts_with_all = ["shard", "changed_since", "staged"])]
    pub(crate) report_unused_nolint: bool,
    /// Run part K of N of the jobs, for `merge` to join; baselines and --fix belong to `merge`
    #[arg(long, value_name = "K/N", value_parser = shard, help_heading = "Run", conflicts_with_all = ["baseline", "write_baseline", "fix"])]
    pub(crate) shard: Option<(usize, usize)>,
    /// The number of workers; 0 for all cores
    #[arg(short = 'j', long = "jobs", value_name = "N", default_value_t = 0, help_heading = "Run")]
    pub(crate) threads: u16,
    /// The time limit of one job
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds, help_heading = "Run")]
    pub(crate) timeout: std::time::Duration,
    /// The memory limit of one worker (Linux)
    #[arg(long, value_name = "MIB", value_parser = mebibytes, help_heading = "Run")]
    pub(crate) memory_limit: Option<u64>,
    /// Reuse nothing from another run, and keep nothing for one
    #[arg(long, help_heading = "Run")]
    pub(crate) no_cache: bool,
    /// Share results through a folder, an s3:// bucket or an http(s):// server
    #[arg(long, value_name = "URL", help_heading = "Run", conflicts_with = "no_cache")]
    pub(crate) remote_cache: Option<String>,
    /// Write nothing to the remote cache
    #[arg(long, help_heading = "Run", requires = "remote_cache")]
    pub(crate) remote_cache_read_only: bool,
    /// The most that the cache may hold
    #[arg(long, value_name = "MIB", default_value = "4096", value_parser = mebibytes, help_heading = "Run")]
    pub(crate) cache_size: u64,
    /// Use no precompiled prefixes
    #[arg(long, help_heading = "Run")]
    pub(crate) no_pch: bool,
    /// Show the time of each phase and check
    #[arg(long, alias = "enable-check-profile", help_heading = "Run")]
    pub(crate) profile: bool,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            changed_since: None,
            staged: false,
            pre_commit: false,
            report_unused_nolint: false,
            shard: None,
            threads: 0,
            timeout: std::time::Duration::from_secs(600),
            memory_limit: None,
            no_cache: false,
            remote_cache: None,
            remote_cache_read_only: false,
            cache_size: 4096,
            no_pch: false,
            profile: false,
        }
    }
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let parts = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    parts.filter(|(index, count)| (1..=*count).contains(index)).ok_or("expected K/N with K from 1 to N")
}

fn seconds(text: &str) -> Result<std::time::Duration, &'static str> {
    let number = text.trim_end_matches('s').parse().ok().filter(|seconds| *seconds > 0.0);
    number
        .and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a positive number of seconds")
}

fn mebibytes(text: &str) -> Result<u64, &'static str> {
    let number = text.trim_end_matches(['B', 'i']);
    let (digits, unit) = number.strip_suffix('G').map_or((number.trim_end_matches('M'), 1), |digits| (digits, 1024));
    digits.parse::<u32>().map(|count| u64::from(count) * unit).map_err(|_| "expected MiB, such as 512 or 4G")
}

fn effort_parser() -> impl TypedValueParser<Value = Effort> {
    let levels = [
        PossibleValue::new("quick").help("A quarter of the normal budgets"),
        PossibleValue::new("normal").help("The normal budgets"),
        PossibleValue::new("deep").help("Sixteen times the normal budgets"),
    ];
    PossibleValuesParser::new(levels).try_map(|name| serde_json::from_value(name.into()))
}
