//! AST matchers in clang's language.

use crate::Check;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// One entry of `CustomChecks`, or the matcher of `query`. It travels to the workers, which compile it again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Query {
    name: String,
}

impl Query {
    pub(crate) fn from_command_line(_matcher: Option<String>, _rewrite: Option<String>, _dump_ast: bool) -> Self {
        Self { name: "query".to_owned() }
    }

    pub(crate) fn check_name(&self) -> String {
        self.name.clone()
    }

    pub(crate) fn compile(&self) -> Result<Arc<dyn Check>, String> {
        Err("this version has no matchers".to_owned())
    }
}
