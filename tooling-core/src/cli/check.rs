//! `check` and the subcommands that run like it.

use super::args::{DumpArgs, QueryArgs, RunArgs};
use super::present::{Presenter, WRITING};
use super::{info, say};
use crate::engine::dump;
use crate::engine::options::{CheckArgs, InputArgs};
use crate::engine::project::{self, Project};
use crate::engine::session::{Finished, Session};
use crate::engine::settings::Resolver;
use crate::matcher::Query;
use crate::{Command, Tool};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// What a subcommand adds to a plain `check`.
#[derive(Default)]
pub(super) struct Extra<'e> {
    pub(super) command: Option<&'e Command>,
    pub(super) query: Option<Query>,
    pub(super) options: BTreeMap<String, String>,
}

impl Extra<'_> {
    pub(super) fn resolver(&self, tool: &Tool, input: &InputArgs, checks: &CheckArgs) -> anyhow::Result<Resolver> {
        let mut resolver = project::resolver(tool, input, checks)?;
        resolver.flags.check_options.clone_from(&self.options);
        if let Some(command) = self.command {
            resolver.base.checks = command.checks.to_owned();
            resolver.required.push(command.check.meta().name().to_owned());
            resolver.checks.push(command.check.meta());
            resolver.exclusive = command.name == dump::NAME;
        }
        if let Some(query) = &self.query {
            query.compile().map_err(anyhow::Error::msg)?;
            resolver.required.push(query.check_name());
            resolver.flags.custom_checks.push(query.clone());
            resolver.exclusive = true;
        }
        Ok(resolver)
    }
}

/// On Ctrl-C, waits for fixes that are being written, and removes the temporary folder. Workers die with this process.
fn handle_interrupts(scratch: Option<PathBuf>) {
    // This leaves alone a signal that the caller ignores, as `nohup` does.
    let _ = ctrlc::try_set_handler(move || {
        let _finished = WRITING.lock();
        say("interrupted; the run is incomplete");
        let _ = scratch.as_ref().map(std::fs::remove_dir_all);
        std::process::exit(130);
    });
}

pub(super) fn run(tool: &Tool, args: &RunArgs, extra: &Extra<'_>) -> anyhow::Result<u8> {
    let started = Instant::now();
    let resolver = extra.resolver(tool, &args.input, &args.checks)?;
    if args.checks.list_checks || args.checks.dump_config || args.checks.verify_config {
        return info::settings(&resolver, args);
    }
    let mut presenter = Presenter::new(tool, extra.command, &args.report)?;
    let session = Session::open(Project::load(tool, &args.input, resolver)?, &args.options)?;
    handle_interrupts(session.scratch().map(Path::to_owned));
    let mut selection = session.select(extra.command.map_or("check", |command| command.name))?;
    presenter.line_filters.extend(selection.changed.take());
    let (has_no_job, planning) = (selection.is_empty, started.elapsed());
    let Finished { report, mut times } =
        session.run(selection, args.checks.clang_tidy_binary.as_deref(), !args.report.quiet)?;
    if args.options.profile {
        times.insert("load and plan (wall)".to_owned(), planning.as_secs_f64());
        times.insert("total (wall)".to_owned(), started.elapsed().as_secs_f64());
        times.iter().for_each(|(name, seconds)| say(&format!("{seconds:>9.3}  {name}")));
    }
    let status = presenter.present(report)?;
    anyhow::ensure!(!has_no_job, "no job was selected");
    Ok(status)
}

pub(super) fn dump(tool: &Tool, args: DumpArgs) -> anyhow::Result<u8> {
    let options = args.function.into_iter().map(|name| (dump::FUNCTION_OPTION.to_owned(), name)).collect();
    run(tool, &args.run, &Extra { command: Some(&tool.dump), options, ..Extra::default() })
}

pub(super) fn query(tool: &Tool, mut args: QueryArgs) -> anyhow::Result<u8> {
    // With --dump-ast the matcher may be left out, and then the first word is a path.
    args.run.input.paths.splice(0..0, args.matcher.take_if(|word| args.dump_ast && !word.contains('(')));
    let query = Query::from_command_line(args.matcher, args.rewrite, args.dump_ast);
    run(tool, &args.run, &Extra { query: Some(query), ..Extra::default() })
}
