//! Starting workers, asking them, and outliving them.

use crate::worker::{Reply, Request, send};
use anyhow::{Context, Result, anyhow};
use cranecl_recording::{Device, Key, Recording};
use serde::de::DeserializeOwned;
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// Gives the command that runs [`crate::worker::serve`] for a platform, a recording and a folder.
pub type Spawner<'a> = &'a dyn Fn(&str, &Path, &Path) -> Command;

/// A driver may take this long to load, however short the limit on launches is.
const START_TIME: Duration = Duration::from_secs(120);

/// What one memory holds after a launch.
#[derive(Clone)]
pub struct Content {
    pub key: Key,
    /// `None` if they are in the recording.
    pub bytes: Option<Vec<u8>>,
}

impl Content {
    pub fn bytes(&self, recording: &Recording, size: usize) -> Result<Cow<'_, [u8]>> {
        Ok(match &self.bytes {
            Some(bytes) => bytes.into(),
            None => recording.sized_data(self.key, size)?.into(),
        })
    }
}

pub struct Ran {
    pub contents: Vec<Content>,
    pub nanoseconds: Option<u64>,
    pub parameters: Vec<(String, String)>,
}

/// Why a launch has no outputs.
#[derive(Clone)]
pub enum Failure {
    /// It could not be started.
    Refused(String),
    /// The kernel ended with an error.
    Failed(String),
    /// The driver crashed or hung.
    Died(String),
}

pub struct Remote<'a> {
    on: &'a str,
    spawner: Spawner<'a>,
    recording: &'a Path,
    timeout: Duration,
    environment: Vec<(&'static str, String)>,
    process: Option<Process>,
    pub folder: tempfile::TempDir,
}

struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Process {
    fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = String::new();
        self.socket.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    fn ask(&mut self, request: &Request) -> io::Result<Result<Ran, Failure>> {
        send(self.socket.get_ref(), request)?;
        let (keys, nanoseconds, parameters) = match self.receive()? {
            Reply::Ran { contents, nanoseconds, parameters } => (contents, Some(nanoseconds), parameters),
            Reply::Refused(reason) => return Ok(Err(Failure::Refused(reason))),
            Reply::Failed(reason) => return Ok(Err(Failure::Failed(reason))),
        };
        let mut contents = Vec::new();
        for (index, (key, memory)) in keys.into_iter().zip(&request.launch.memories).enumerate() {
            let mut bytes = (!request.is_recorded(index, key)).then(|| vec![0; memory.size]);
            self.socket.read_exact(bytes.as_deref_mut().unwrap_or_default())?;
            contents.push(Content { key, bytes });
        }
        Ok(Ok(Ran { contents, nanoseconds, parameters }))
    }
}

impl<'a> Remote<'a> {
    pub fn new(on: &'a str, spawner: Spawner<'a>, recording: &'a Path, timeout: Duration) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("cranecl-").tempdir().context("cannot make a temporary folder")?;
        Ok(Self { on, spawner, recording, timeout, environment: Vec::new(), process: None, folder })
    }

    pub fn set_variable(&mut self, name: &'static str, value: String) {
        self.environment.push((name, value));
    }

    pub fn start(&mut self) -> Result<Device> {
        let (ours, theirs) = UnixStream::pair()?;
        let child = (self.spawner)(self.on, self.recording, self.folder.path())
            .envs(self.environment.iter().cloned())
            .stdin(OwnedFd::from(theirs))
            // What kernels print has been seen once already.
            .stdout(Stdio::null())
            .stderr(File::create(self.folder.path().join("stderr"))?)
            .spawn()
            .context("cannot start a worker")?;
        ours.set_read_timeout(Some(START_TIME))?;
        let process = self.process.insert(Process { child, socket: BufReader::new(ours) });
        let greeting = process.receive::<Result<Device, String>>();
        process.socket.get_ref().set_read_timeout(Some(self.timeout))?;
        let on = self.on;
        let device = greeting.unwrap_or_else(|error| Err(format!("{on} did not start: {}", self.bury(&error))));
        device.map_err(|reason| {
            self.process = None;
            anyhow!(reason)
        })
    }

    pub fn run(&mut self, request: &Request) -> Result<Ran, Failure> {
        if self.process.is_none() {
            self.start().map_err(|error| Failure::Died(format!("{error:#}")))?;
        }
        let answer = self.process.as_mut().expect("it has been started").ask(request);
        let result = answer.unwrap_or_else(|error| Err(Failure::Died(self.bury(&error))));
        if matches!(result, Err(Failure::Failed(_))) {
            // Some drivers lose the whole context.
            self.process = None;
        }
        result
    }

    /// Ends a worker that has stopped answering, and says what became of it.
    fn bury(&mut self, error: &io::Error) -> String {
        let process = self.process.take();
        if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) {
            return format!("the driver gave no result within {:?} (see --timeout)", self.timeout);
        }
        // A process that is already dying keeps its own status.
        let status = process.and_then(|mut process| process.child.kill().and_then(|()| process.child.wait()).ok());
        let said = std::fs::read(self.folder.path().join("stderr")).unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        let last = said.trim().lines().last().map(|line| format!(", after printing: {line}")).unwrap_or_default();
        format!("the driver crashed ({}){last}", status.map_or_else(|| error.to_string(), |status| status.to_string()))
    }
}
