//! The typed tree to IR.

use crate::program::{Linked, Symbol};
use crate::{Error, ir};
use cranecl_clc_frontend::tree::FunctionId;

pub fn kernel(_linked: &Linked, _kernel: Symbol<FunctionId>) -> Result<ir::Module, Error> {
    Err(Error::Internal("this build cannot lower kernels".into()))
}
