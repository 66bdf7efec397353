//! `capture`: a compilation database from a build command, or from its log.

mod build;
mod call;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod changes;
mod environment;
mod generated;
mod guardian;
mod journal;
mod log;
mod stand_in;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod trace;

use super::args::CaptureArgs;
use super::outputs::{Kind, ensure_replaceable, ensure_unread};
use super::say;
use crate::base::files::{real, write_atomically};
use crate::report::output::count;
use anyhow::{Context as _, bail, ensure};
use build::Ending;
use compile_db::absolute;
use generated::Generated;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const LIMIT_MIB: u64 = 2048;
const NOTHING_COMPILED: &str = "the build called no compiler, so no database was written. If it is up to date, force it, \
    as with `make -B`";

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Record {
    directory: PathBuf,
    file: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
}

/// Plays this process's part, if a capture has started it as one of its helpers.
pub(super) fn run_as_helper() -> Option<anyhow::Result<u8>> {
    let as_stand_in = stand_in::role().map(|name| stand_in::run(&name));
    as_stand_in.or_else(|| guardian::role().map(|capture| guardian::run(&capture)))
}

pub(super) fn run(args: &CaptureArgs) -> anyhow::Result<u8> {
    ensure_replaceable(&args.output, Some(Kind::Database))?;
    ensure_unread(&args.output, &args.from_log)?;
    let mut generated = Generated::beside(&args.output);
    let mut entries = if args.merge && args.output.exists() { read_database(&args.output)? } else { Vec::new() };
    let (records, ending) = match &args.from_log {
        Some(log) => (from_log(log)?, Ending::Succeeded),
        None => build::run(&args.command, (!args.compile).then_some(&mut generated))?,
    };
    let failure = match ending {
        Ending::Succeeded => None,
        Ending::Failed(why) => Some(why),
        Ending::Interrupted => {
            say("interrupted; no database was written");
            return Ok(130);
        }
    };
    if records.is_empty() {
        match (failure, &args.from_log) {
            (Some(failure), _) => bail!("{failure}, before it called a compiler; no database was written"),
            (None, Some(_)) => {
                bail!("the log has no compile command; make a verbose one, as with `make V=1` or `ninja -v`")
            }
            (None, None) => bail!(NOTHING_COMPILED),
        }
    }
    let captured: BTreeSet<_> = records.iter().map(|record| absolute(&record.directory, &record.file)).collect();
    let folder = args.output.parent().unwrap_or(Path::new("."));
    let text_of = |entry: &Value, key: &str| entry[key].as_str().unwrap_or_default().to_owned();
    entries.retain(|entry| {
        let directory = absolute(&real(folder), text_of(entry, "directory"));
        !captured.contains(&absolute(&directory, text_of(entry, "file")))
    });
    entries.extend(records.iter().map(serde_json::to_value).collect::<Result<Vec<_>, _>>()?);
    if let Some(folder) = generated.write()? {
        say(&format!("saved the sources and headers that the build generated in {}", folder.display()));
    }
    write_atomically(&args.output, (serde_json::to_string_pretty(&entries)? + "\n").as_bytes())
        .with_context(|| format!("cannot write '{}'", args.output.display()))?;
    say(&format!("wrote {} to {}", count(records.len(), "command"), args.output.display()));
    match failure {
        Some(failure) => bail!(
            "{failure}, so the database may lack some files. A build that runs or reads what it compiles needs --compile"
        ),
        None => Ok(0),
    }
}

fn read_database(path: &Path) -> anyhow::Result<Vec<Value>> {
    let read = || anyhow::Ok(serde_json::from_str(&compile_db::read_text(path, LIMIT_MIB)?)?);
    read().with_context(|| format!("cannot merge into '{}'", path.display()))
}

fn from_log(path: &Path) -> anyhow::Result<BTreeSet<Record>> {
    let text = compile_db::read_text(path, LIMIT_MIB).with_context(|| format!("cannot read '{}'", path.display()))?;
    ensure!(!text.trim().is_empty(), "'{}' is empty", path.display());
    Ok(log::records(&text, real(Path::new("."))))
}
