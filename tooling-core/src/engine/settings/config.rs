//! Reading one layer of settings, and putting one layer on another.

use crate::Confidence;
use crate::base::suggest::suggestion;
use crate::matcher::Query;
use anyhow::{Context as _, anyhow, bail};
use gpu_model::effects::declared::Declared;
use gpu_model::effort::Effort;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const KEYS: &str = "Checks WarningsAsErrors CheckOptions HeaderFilterRegex ExcludeHeaderFilterRegex ExtraArgs \
    ExtraArgsBefore RemovedArgs InheritParentConfig Exclude CustomChecks Rules MinConfidence Functions \
    Targets Baseline Database ClangTidy LibraryFolders ProjectFolders Effort RequireProof";
/// Keys of a `.clang-tidy` that mean nothing here, so that a copy of one can be used as it is.
const IGNORED_KEYS: &str =
    "FormatStyle User UseColor SystemHeaders HeaderFileExtensions ImplementationFileExtensions AnalyzeTemporaryDtors";

/// One layer of settings: a file, `--config`, or the flags.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Config {
    pub(crate) checks: String,
    pub(crate) warnings_as_errors: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) header_filter_regex: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) exclude_header_filter_regex: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) min_confidence: Option<Confidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) effort: Option<Effort>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) require_proof: String,
    pub(crate) extra_args: Vec<String>,
    pub(crate) extra_args_before: Vec<String>,
    pub(crate) removed_args: Vec<String>,
    /// Absolute globs.
    pub(crate) exclude: Vec<String>,
    pub(crate) check_options: BTreeMap<String, String>,
    pub(crate) custom_checks: Vec<Query>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) functions: Vec<Declared>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) targets: Option<String>,
    /// These paths are absolute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) baseline: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) database: Option<PathBuf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) library_folders: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) project_folders: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) clang_tidy: Option<bool>,
    /// The files and folders that the rules came from.
    #[serde(skip)]
    pub(crate) rule_paths: Vec<PathBuf>,
    #[serde(skip)]
    pub(crate) inherits: bool,
}

fn scalar(value: &Value) -> anyhow::Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Null => Ok(String::new()),
        Value::Array(_) | Value::Object(_) => bail!("expected a single value"),
        other => Ok(other.to_string()),
    }
}

fn list(value: &Value) -> anyhow::Result<Vec<String>> {
    match value {
        Value::Array(items) => items.iter().map(scalar).collect(),
        Value::Null => Ok(Vec::new()),
        single => Ok(vec![scalar(single)?]),
    }
}

fn folders(value: &Value, start: &Path) -> anyhow::Result<Vec<PathBuf>> {
    Ok(list(value)?.iter().map(|folder| crate::base::files::real(&start.join(folder))).collect())
}

/// The options as text, where YAML would take `010` for a number and `no` for a truth. `typed` shows their form.
fn options_as_written(text: &str, typed: &Value) -> Option<BTreeMap<String, String>> {
    #[derive(Deserialize)]
    struct Document<T> {
        #[serde(rename = "CheckOptions")]
        options: T,
    }
    #[derive(Deserialize)]
    struct Pair {
        key: String,
        value: Option<String>,
    }
    let pairs: Vec<(String, Option<String>)> = if typed.is_array() {
        let document: Document<Vec<Pair>> = serde_saphyr::from_str(text).ok()?;
        document.options.into_iter().map(|pair| (pair.key, pair.value)).collect()
    } else {
        serde_saphyr::from_str::<Document<BTreeMap<_, _>>>(text).ok()?.options.into_iter().collect()
    };
    Some(pairs.into_iter().map(|(key, value)| (key, value.unwrap_or_default())).collect())
}

impl Config {
    /// Reads YAML or JSON. `Exclude` globs are relative to `folder`.
    pub(crate) fn parse(text: &str, folder: &Path) -> anyhow::Result<Self> {
        let mut config = Self::default();
        let document: Option<BTreeMap<String, Value>> = serde_saphyr::from_str(text)
            .map_err(|error| anyhow!(error.render_with_formatter(&serde_saphyr::UserMessageFormatter)))?;
        for (key, value) in document.unwrap_or_default() {
            if !KEYS.split(' ').chain(IGNORED_KEYS.split(' ')).any(|known| known == key) {
                bail!("unknown key '{key}'{}", suggestion(&key, KEYS.split(' ')));
            }
            config.set(&key, &value, folder).with_context(|| format!("in '{key}'"))?;
            if key == "CheckOptions" {
                config.check_options.extend(options_as_written(text, &value).unwrap_or_default());
            }
        }
        Ok(config)
    }

    pub(crate) fn read(path: &Path) -> anyhow::Result<Self> {
        let parse = || {
            Self::parse(
                &compile_db::read_text(path, 4)?,
                &crate::base::files::real(compile_db::absolute(Path::new("."), path).parent().unwrap_or(path)),
            )
        };
        parse().with_context(|| format!("cannot use the settings in '{}'", path.display()))
    }

    fn set(&mut self, key: &str, value: &Value, folder: &Path) -> anyhow::Result<()> {
        match (key, value) {
            ("Checks", _) => self.checks = list(value)?.join(","),
            ("WarningsAsErrors", _) => self.warnings_as_errors = list(value)?.join(","),
            ("HeaderFilterRegex" | "ExcludeHeaderFilterRegex", Value::Null) => {}
            ("HeaderFilterRegex", _) => self.header_filter_regex = Some(scalar(value)?),
            ("ExcludeHeaderFilterRegex", _) => self.exclude_header_filter_regex = Some(scalar(value)?),
            ("ExtraArgs", _) => self.extra_args = list(value)?,
            ("ExtraArgsBefore", _) => self.extra_args_before = list(value)?,
            ("RemovedArgs", _) => self.removed_args = list(value)?,
            ("InheritParentConfig", _) => {
                self.inherits = scalar(value)?.to_lowercase().parse().context("expected true or false")?
            }
            ("Exclude", _) => {
                let folder = globset::escape(folder.to_string_lossy().trim_end_matches('/'));
                for glob in list(value)?.iter().map(|glob| glob.trim_start_matches("./").trim_end_matches('/')) {
                    // As in `.gitignore`, a glob with no slash matches at any depth.
                    let depth = if glob.contains('/') { "" } else { "**/" };
                    self.exclude.push(if glob.starts_with('/') {
                        glob.to_owned()
                    } else {
                        format!("{folder}/{depth}{glob}")
                    });
                }
            }
            ("CheckOptions", Value::Object(options)) => {
                for (name, value) in options {
                    self.check_options.insert(name.clone(), scalar(value)?);
                }
            }
            ("CheckOptions", Value::Array(pairs)) => {
                for pair in pairs {
                    self.check_options.insert(scalar(&pair["key"])?, scalar(&pair["value"])?);
                }
            }
            (_, Value::Null) => {}
            ("CheckOptions", _) => bail!("expected `check.Option: value` pairs"),
            ("MinConfidence", _) => {
                let level = <Confidence as clap::ValueEnum>::from_str(&scalar(value)?, true);
                self.min_confidence = Some(level.map_err(|_| anyhow!("expected low, medium or high"))?);
            }
            ("Effort", _) => {
                let level = serde_json::from_value::<Effort>(scalar(value)?.to_lowercase().into());
                self.effort = Some(level.map_err(|_| anyhow!("expected quick, normal or deep"))?);
            }
            ("RequireProof", _) => self.require_proof = list(value)?.join(","),
            ("Targets", _) => self.targets = Some(scalar(value)?),
            ("Baseline", _) => self.baseline = Some(compile_db::absolute(folder, scalar(value)?)),
            ("Database", _) => self.database = Some(compile_db::absolute(folder, scalar(value)?)),
            ("ClangTidy", _) => {
                self.clang_tidy = Some(scalar(value)?.to_lowercase().parse().context("expected true or false")?)
            }
            ("LibraryFolders", _) => self.library_folders = folders(value, folder)?,
            ("ProjectFolders", _) => self.project_folders = folders(value, folder)?,
            ("Functions", _) => {
                self.functions = serde_json::from_value(value.clone())?;
                if let Some(function) = self.functions.iter().find(|function| function.says_nothing()) {
                    bail!("'{}' needs a `Role` or `Requires`", function.name);
                }
            }
            ("CustomChecks", _) => self.custom_checks.extend(serde_json::from_value::<Vec<Query>>(value.clone())?),
            ("Rules", _) => {
                self.rule_paths = folders(value, folder)?;
                self.custom_checks.extend(super::read_rules(&self.rule_paths)?);
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn then(mut self, later: &Self) -> Self {
        for (globs, more) in [
            (&mut self.checks, &later.checks),
            (&mut self.warnings_as_errors, &later.warnings_as_errors),
            (&mut self.require_proof, &later.require_proof),
        ] {
            *globs =
                [globs.as_str(), more].iter().filter(|part| !part.is_empty()).copied().collect::<Vec<_>>().join(",");
        }
        self.header_filter_regex = later.header_filter_regex.clone().or(self.header_filter_regex);
        self.exclude_header_filter_regex =
            later.exclude_header_filter_regex.clone().or(self.exclude_header_filter_regex);
        self.min_confidence = later.min_confidence.or(self.min_confidence);
        self.effort = later.effort.or(self.effort);
        self.targets = later.targets.clone().or(self.targets);
        self.baseline = later.baseline.clone().or(self.baseline);
        self.database = later.database.clone().or(self.database);
        self.clang_tidy = later.clang_tidy.or(self.clang_tidy);
        self.library_folders.extend_from_slice(&later.library_folders);
        self.project_folders.extend_from_slice(&later.project_folders);
        self.rule_paths.extend_from_slice(&later.rule_paths);
        self.extra_args.extend_from_slice(&later.extra_args);
        self.extra_args_before.extend_from_slice(&later.extra_args_before);
        self.removed_args.extend_from_slice(&later.removed_args);
        self.exclude.extend_from_slice(&later.exclude);
        self.functions.splice(..0, later.functions.iter().cloned());
        self.check_options.extend(later.check_options.clone());
        self.custom_checks
            .retain(|earlier| later.custom_checks.iter().all(|query| query.check_name() != earlier.check_name()));
        self.custom_checks.extend_from_slice(&later.custom_checks);
        self
    }
}
