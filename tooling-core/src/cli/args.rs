//! The command line.

use clap::{Args, Parser, Subcommand};
use compile_db::Arch;
use std::path::PathBuf;

#[derive(Parser)]
#[command(
    disable_version_flag = true,
    args_override_self = true,
    after_help = "Without a subcommand, `check` runs; `check --help` lists its options. --version shows the libclang in use."
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) action: Action,
}

#[derive(Subcommand)]
pub(super) enum Action {
    /// Analyse the selected jobs (the default)
    Check(RunArgs),
    /// Show the host and device jobs in each command
    Jobs(JobsArgs),
    /// Write the selected jobs as a database that clangd, clang-tidy and clang-query accept
    ExportDb(ExportArgs),
    /// Search, or rewrite, the project with an AST matcher
    Query(QueryArgs),
    /// Join the JSON reports of shards
    Merge(MergeArgs),
    /// Show a check's documentation
    Explain {
        /// The check
        name: String,
    },
    /// Show the libclang, SDKs and tools that were found, and how to install the others
    Doctor(SdkArgs),
    /// Empty the cache
    Clean {
        /// The cache folder
        #[arg(long, value_name = "DIR")]
        cache_dir: Option<PathBuf>,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args, Default)]
#[command(next_help_heading = "Toolchain")]
pub(super) struct SdkArgs {
    /// The CUDA SDK [default: that of each command's nvcc, or else the first one found]
    #[arg(long, value_name = "DIR")]
    pub(super) cuda_path: Option<PathBuf>,
    /// The ROCm installation
    #[arg(long, value_name = "DIR")]
    pub(super) rocm_path: Option<PathBuf>,
    /// Use the built-in stand-in headers even if an SDK is installed
    #[arg(long, conflicts_with_all = ["cuda_path", "rocm_path"])]
    pub(super) no_sdk: bool,
    /// The cache folder [default: $XDG_CACHE_HOME/gpu-tidy]
    #[arg(long, value_name = "DIR")]
    pub(super) cache_dir: Option<PathBuf>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Jobs")]
pub(super) struct InputArgs {
    /// Files, folders or globs to narrow the run to
    #[arg(value_name = "PATH")]
    pub(super) paths: Vec<String>,
    /// A build folder or a compilation database; may be repeated [default: found from here upward]
    #[arg(short = 'p', value_name = "DIR|FILE")]
    pub(super) databases: Vec<PathBuf>,
    /// Select each file's host job (the default)
    #[arg(long, alias = "offload-host-only", conflicts_with_all = ["cuda_device_only", "all_targets", "offload_arch"])]
    pub(super) cuda_host_only: bool,
    /// Select one device job of each file: the newest NVIDIA or the first AMD architecture
    #[arg(long, alias = "offload-device-only", conflicts_with = "all_targets")]
    pub(super) cuda_device_only: bool,
    /// Select the device job of this architecture
    #[arg(long, alias = "cuda-gpu-arch", value_name = "ARCH", conflicts_with = "all_targets")]
    pub(super) offload_arch: Option<Arch>,
    /// Select the host job and every device job
    #[arg(long)]
    pub(super) all_targets: bool,
    /// Append a clang argument to each command
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub(super) extra_arg: Vec<String>,
    /// Prepend a clang argument to each command
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub(super) extra_arg_before: Vec<String>,
    /// Remove an argument from each command
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub(super) removed_arg: Vec<String>,
    /// Settings as YAML or JSON, in place of .gpu-tidy files
    #[arg(long, value_name = "YAML", conflicts_with = "config_file")]
    pub(super) config: Option<String>,
    /// A settings file, in place of .gpu-tidy files
    #[arg(long, value_name = "FILE")]
    pub(super) config_file: Option<PathBuf>,
    /// The compiler, if not clang, and its arguments, in place of a database
    #[arg(last = true, value_name = "[COMPILER] ARGS")]
    pub(super) command: Vec<String>,
    /// Whether there was a `--`, even with nothing after it.
    #[arg(skip)]
    pub(super) has_command: bool,
    #[command(flatten)]
    pub(super) sdk: SdkArgs,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Checks")]
pub(super) struct CheckArgs {
    /// Globs of checks to turn on, or with `-` off, after those of the settings
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true)]
    pub(super) checks: Vec<String>,
    /// Globs of checks whose findings are errors
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true)]
    pub(super) warnings_as_errors: Vec<String>,
    /// Show findings only in headers that match [default: all but system headers]
    #[arg(long, value_name = "REGEX")]
    pub(super) header_filter: Option<String>,
    /// Hide findings in headers that match
    #[arg(long, value_name = "REGEX")]
    pub(super) exclude_header_filter: Option<String>,
    /// Also run the real clang-tidy, under the project's .clang-tidy
    #[arg(long)]
    pub(super) clang_tidy: bool,
    /// The clang-tidy to run [default: the newest on PATH]
    #[arg(long, value_name = "FILE")]
    pub(super) clang_tidy_binary: Option<PathBuf>,
    /// Accepted for clang-tidy's sake; having no checks is no error
    #[arg(long, hide = true)]
    allow_no_checks: bool,
    /// List the enabled checks
    #[arg(long)]
    pub(super) list_checks: bool,
    /// Print the settings in force
    #[arg(long)]
    pub(super) dump_config: bool,
    /// Check the settings for mistakes
    #[arg(long)]
    pub(super) verify_config: bool,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Report")]
pub(super) struct ReportArgs {
    /// text, json, sarif, github, gitlab, or one that the tool adds, such as html
    #[arg(long, default_value = "text")]
    pub(super) format: String,
    /// Write the report to a file
    #[arg(long, short, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Show findings only on these lines: [{"name":"a.cu","lines":[[1,9]]}]
    #[arg(long, value_name = "JSON")]
    pub(super) line_filter: Option<String>,
    /// Hide the findings that this baseline accepts
    #[arg(long, value_name = "FILE", conflicts_with = "write_baseline")]
    pub(super) baseline: Option<PathBuf>,
    /// Accept today's findings into a baseline
    #[arg(long, value_name = "FILE")]
    pub(super) write_baseline: Option<PathBuf>,
    /// Apply the safe fixes
    #[arg(long, conflicts_with = "diff")]
    pub(super) fix: bool,
    /// Include the fixes that may change behaviour
    #[arg(long)]
    pub(super) unsafe_fixes: bool,
    /// Print the fixes as a diff, in place of the report
    #[arg(long)]
    pub(super) diff: bool,
    /// Write the fixes as YAML for clang-apply-replacements
    #[arg(long, value_name = "FILE")]
    pub(super) export_fixes: Option<PathBuf>,
    /// Count the findings of each check
    #[arg(long)]
    pub(super) statistics: bool,
    /// Print no progress or summary
    #[arg(long, short, alias = "hide-progress")]
    pub(super) quiet: bool,
    /// Use colours [default: on a terminal]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
    pub(super) use_color: Option<bool>,
}

#[derive(Args)]
pub(super) struct RunArgs {
    #[command(flatten)]
    pub(super) input: InputArgs,
    #[command(flatten)]
    pub(super) checks: CheckArgs,
    #[command(flatten)]
    pub(super) report: ReportArgs,
    /// Run only the jobs that read a file changed since a git revision, and report only on changed lines
    #[arg(long, value_name = "REV", help_heading = "Run", conflicts_with = "write_baseline")]
    pub(super) changed_since: Option<String>,
    /// Report NOLINT comments that suppress nothing
    #[arg(long, help_heading = "Run", conflicts_with_all = ["shard", "changed_since"])]
    pub(super) report_unused_nolint: bool,
    /// Run part K of N of the jobs, for `merge` to join; baselines and --fix belong to `merge`
    #[arg(long, value_name = "K/N", value_parser = shard, help_heading = "Run", conflicts_with_all = ["baseline", "write_baseline", "fix"])]
    pub(super) shard: Option<(usize, usize)>,
    /// The number of workers; 0 for all cores
    #[arg(short = 'j', long = "jobs", value_name = "N", default_value_t = 0, help_heading = "Run")]
    pub(super) threads: u16,
    /// The time limit of one job
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds, help_heading = "Run")]
    pub(super) timeout: std::time::Duration,
    /// The memory limit of one worker (Linux)
    #[arg(long, value_name = "MIB", value_parser = mebibytes, help_heading = "Run")]
    pub(super) memory_limit: Option<u64>,
    /// Reuse nothing from another run, and keep nothing for one
    #[arg(long, help_heading = "Run")]
    pub(super) no_cache: bool,
    /// The most that the cache may hold
    #[arg(long, value_name = "MIB", default_value = "4096", value_parser = mebibytes, help_heading = "Run")]
    pub(super) cache_size: u64,
    /// Use no precompiled prefixes
    #[arg(long, help_heading = "Run")]
    pub(super) no_pch: bool,
    /// Show the time of each phase and check
    #[arg(long, alias = "enable-check-profile", help_heading = "Run")]
    pub(super) profile: bool,
}

#[derive(Args)]
pub(super) struct JobsArgs {
    #[command(flatten)]
    pub(super) input: InputArgs,
    /// text or json
    #[arg(long, default_value = "text", value_parser = ["text", "json"], help_heading = "Report")]
    pub(super) format: String,
    /// Print each command's phases, as clang -ccc-print-phases does
    #[arg(long, conflicts_with_all = ["explain", "format"], help_heading = "Report")]
    pub(super) phases: bool,
    /// Show what became of each argument
    #[arg(long, conflicts_with = "format", help_heading = "Report")]
    pub(super) explain: bool,
}

#[derive(Args)]
pub(super) struct ExportArgs {
    #[command(flatten)]
    pub(super) input: InputArgs,
    /// A .json file or a folder to write to; the preludes go beside it [default: standard output]
    #[arg(long, short, value_name = "FILE|DIR", help_heading = "Report")]
    pub(super) output: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct QueryArgs {
    /// A matcher in clang-query's language
    #[arg(required_unless_present = "dump_ast")]
    pub(super) matcher: Option<String>,
    /// Replace each match with this text, in which ${name} is the source of a bound node; use with --diff or --fix
    #[arg(long, value_name = "TEMPLATE", allow_hyphen_values = true)]
    pub(super) rewrite: Option<String>,
    /// Print the tree of each match, or without a matcher of every declaration
    #[arg(long, conflicts_with = "rewrite")]
    pub(super) dump_ast: bool,
    #[command(flatten)]
    pub(super) run: RunArgs,
}

#[derive(Args)]
pub(super) struct MergeArgs {
    /// The JSON reports
    #[arg(required = true)]
    pub(super) reports: Vec<PathBuf>,
    /// Globs of checks whose findings are errors
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true)]
    pub(super) warnings_as_errors: Vec<String>,
    #[command(flatten)]
    pub(super) report: ReportArgs,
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
