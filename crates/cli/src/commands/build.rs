//! `cranecl build`

use crate::kernel_file::{Module, Source};
use crate::platforms::{OWN, On};
use anyhow::{Result, anyhow, ensure};
use cranecl_binding::{Context, Device, ErrorKind};
use cranecl_clc_codegen::{Program, Stage};
use cranecl_clc_frontend as frontend;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Arguments {
    file: PathBuf,
    /// Print each kernel in this form
    #[arg(long, value_name = "FORM")]
    emit: Option<Form>,
    /// Print only this kernel
    #[arg(long, value_name = "NAME", requires = "emit")]
    kernel: Option<String>,
    /// Build options, as for clBuildProgram
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    options: String,
    #[command(flatten)]
    on: On,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// The IR as it comes from the source
    Lowered,
    /// The IR after optimisation
    #[value(alias = "ir", alias = "optimized")]
    Optimised,
    /// The IR across work-items
    #[value(alias = "vectorized")]
    Vectorised,
    /// Machine code
    #[value(alias = "asm")]
    Assembly,
    /// Why a line became a gather or stayed scalar
    Remarks,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let mut source = Source::read(&self.file)?;
        source.options = format!("{} {}", source.options, self.options);
        let device = self.on.device()?;
        let built = if self.on.on.eq_ignore_ascii_case(OWN) {
            let builder = std::thread::Builder::new().stack_size(frontend::limits::STACK_BYTES);
            let compiler = builder.spawn(move || self.compile(&source, &device))?;
            compiler.join().map_err(|_| anyhow!("the compiler panicked"))??
        } else {
            ensure!(self.emit.is_none(), "--emit works only on the built-in platform");
            build_elsewhere(&source, &device)?
        };
        Ok(super::exit_code(built))
    }

    /// Uses the compiler directly, since OpenCL has no way to ask for the IR.
    fn compile(&self, source: &Source, device: &Device) -> Result<bool> {
        let (extensions, features) = (device.extensions()?, device.opencl_c_features().unwrap_or_default());
        let target = frontend::Target {
            version: frontend::Options::parse(&format!("-cl-std=CL{}", device.version()?))?.version,
            extensions: &extensions.iter().map(String::as_str).collect::<Vec<_>>(),
            features: &features.iter().map(|feature| feature.name.as_str()).collect::<Vec<_>>(),
        };
        let options = frontend::Options::parse(&source.options)?;
        let text = frontend::Source { name: &self.file.to_string_lossy(), text: &source.text };
        let compilation = match &source.module {
            Some(module) => frontend::spirv::compile(&specialised(module)?, &options, &target),
            None => frontend::compile(text, &options, &target, &frontend::Files::default()),
        };
        eprint!("{}", compilation.log);
        let Some(unit) = compilation.unit else { return Ok(false) };
        match Program::link(vec![Arc::new(unit)]) {
            Ok(program) => self.emit.map_or(Ok(()), |form| self.print(&program, form)).map(|()| true),
            Err(log) => {
                eprintln!("{}", log.0.trim_end());
                Ok(false)
            }
        }
    }

    fn print(&self, program: &Program, form: Form) -> Result<()> {
        let stage = match form {
            Form::Lowered => Stage::Lowered,
            Form::Optimised => Stage::Optimised,
            Form::Vectorised => Stage::Vectorised,
            Form::Assembly => Stage::Assembly,
            Form::Remarks => Stage::Remarks,
        };
        let names: Vec<_> = program.kernels().iter().map(|kernel| kernel.name.as_str()).collect();
        let wanted = self.kernel.as_deref();
        if let Some(wanted) = wanted {
            ensure!(names.contains(&wanted), "there is no kernel `{wanted}`; there are: {}", names.join(", "));
        }
        for (index, name) in names.iter().enumerate().filter(|(_, name)| wanted.is_none_or(|wanted| wanted == **name)) {
            println!("; kernel {name}\n{}", program.kernel(index)?.describe(stage)?);
        }
        Ok(())
    }
}

fn specialised(given: &Module) -> Result<frontend::spirv::Module> {
    let mut module = frontend::spirv::Module::parse(&given.bytes).map_err(anyhow::Error::msg)?;
    given.constants.iter().try_for_each(|constant| module.specialise(constant.id, &constant.bytes))?;
    Ok(module)
}

fn build_elsewhere(source: &Source, device: &Device) -> Result<bool> {
    let (log, built) = match source.build(&Context::new(std::slice::from_ref(device))?) {
        Ok(program) => (program.log(device)?, true),
        Err(error) => match error.kind() {
            ErrorKind::Build { log, .. } => (log.clone(), false),
            _ => return Err(error.into()),
        },
    };
    log.trim().lines().for_each(|line| eprintln!("{line}"));
    Ok(built)
}
