//! `cranecl run`

use crate::platforms;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicI32, Ordering};

#[derive(clap::Args)]
pub struct Arguments {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        run_on(&platforms::driver_library()?, Command::new(&self.command[0]).args(&self.command[1..]))
            .map(ExitCode::from)
    }
}

/// Runs a program with one driver as its only platform, and gives its exit code as a shell would.
pub fn run_on(library: &std::path::Path, command: &mut Command) -> Result<u8> {
    let folder = tempfile::Builder::new().prefix("cranecl-").tempdir().context("cannot make a temporary folder")?;
    for (name, value) in crate::setup::environment::only(library, folder.path())? {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let program = command.get_program().to_owned();
    forward_signals();
    let mut child = command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
    CHILD.store(child.id() as i32, Ordering::SeqCst);
    send(EARLY_SIGNAL.swap(0, Ordering::SeqCst));
    let status = child.wait();
    CHILD.store(0, Ordering::SeqCst);
    let status = status?;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

static CHILD: AtomicI32 = AtomicI32::new(0);
/// One that came before the child's id was known.
static EARLY_SIGNAL: AtomicI32 = AtomicI32::new(0);

/// Signal 0 does nothing.
fn send(signal: i32) {
    match CHILD.load(Ordering::SeqCst) {
        0 => EARLY_SIGNAL.store(signal, Ordering::SeqCst),
        // SAFETY: it touches no memory, and may be called in a handler.
        child => _ = unsafe { libc::kill(child, signal) },
    }
}

/// Makes signals that would end this process go to the child, so that it is not orphaned and the folder is removed.
fn forward_signals() {
    extern "C" fn forward(signal: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        // SAFETY: the kernel passes valid information.
        let is_from_terminal = unsafe { (*info).si_pid() } == 0 && signal != libc::SIGTERM;
        // The terminal signals the child too.
        if !is_from_terminal {
            send(signal);
        }
    }

    // SAFETY: zero is a valid `sigaction`, and the handler has the type that `SA_SIGINFO` asks for.
    unsafe {
        let [mut action, mut before]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = forward as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
            // One that is ignored, as under `nohup`, stays so for the child.
            if libc::sigaction(signal, std::ptr::null(), &mut before) == 0 && before.sa_sigaction != libc::SIG_IGN {
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}
