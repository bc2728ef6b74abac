//! Runs tests in worker processes.
//!
//! A worker's standard input is a socket: it reads a test's name from it, and answers with a line of JSON. Its output
//! goes to files, since drivers and kernels print.

use crate::harness::{Rig, Skip};
use crate::{TestResult, Verdict};
use anyhow::{Context as _, Result};
use cranecl_binding::{Context, Device};
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// The worker's side: runs the tests that it is asked for, until the runner hangs up.
pub fn serve(device: &Device) -> Result<()> {
    let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let tests = crate::suite();
    // A GPU takes a long time to make a context.
    let context = Context::new(std::slice::from_ref(device))?;
    for name in BufReader::new(&socket).lines() {
        let name = name?;
        let test = tests.iter().find(|test| test.name == name).with_context(|| format!("there is no test {name}"))?;
        let answer = match Rig::new(device, context.clone()).and_then(|rig| (test.run)(&rig)) {
            Ok(()) => (Verdict::Passed, String::new()),
            Err(error) => (if error.is::<Skip>() { Verdict::Skipped } else { Verdict::Failed }, format!("{error:#}")),
        };
        writeln!(&socket, "{}", serde_json::to_string(&answer)?)?;
    }
    Ok(())
}

pub struct Runner<'a> {
    /// Makes a command that calls [`serve`].
    pub worker: &'a (dyn Fn() -> Command + Sync),
    pub jobs: usize,
    /// For each test.
    pub timeout: Duration,
}

impl Runner<'_> {
    /// Runs these tests, reports each as it ends, and gives the results in the order of the names.
    pub fn run(&self, names: &[String], progress: impl Fn(&TestResult) + Sync) -> Result<Vec<TestResult>> {
        let next = AtomicUsize::new(0);
        let job = || {
            let (mut worker, mut results) = (None, Vec::new());
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(name) = names.get(index) else { return anyhow::Ok(results) };
                let mut current = worker.take().map_or_else(|| Worker::start((self.worker)(), self.timeout), Ok)?;
                let start = Instant::now();
                let (verdict, reason) = current.ask(name, self.timeout)?;
                let result = TestResult { name: name.clone(), verdict, reason, seconds: start.elapsed().as_secs_f64() };
                progress(&result);
                results.push((index, result));
                // After a failure the driver's state is not to be trusted.
                worker = (verdict != Verdict::Failed).then_some(current);
            }
        };
        let jobs = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..self.jobs.min(names.len())).map(|_| scope.spawn(job)).collect();
            let join = |thread: std::thread::ScopedJoinHandle<_>| {
                thread.join().unwrap_or_else(|it| std::panic::resume_unwind(it))
            };
            threads.into_iter().map(join).collect::<Result<Vec<_>>>()
        })?;
        let mut results = jobs.concat();
        results.sort_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}

struct Worker {
    process: Child,
    socket: BufReader<UnixStream>,
    errors: File,
}

/// How much of what a failed test printed goes into the reason.
const SHOWN_BYTES: u64 = 4000;

impl Worker {
    fn start(mut command: Command, timeout: Duration) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(timeout))?;
        let errors = tempfile::tempfile()?;
        command.stdin(OwnedFd::from(theirs)).stdout(tempfile::tempfile()?).stderr(errors.try_clone()?);
        let process = command.spawn().context("cannot start a worker process")?;
        Ok(Self { process, socket: BufReader::new(ours), errors })
    }

    fn ask(&mut self, name: &str, timeout: Duration) -> Result<(Verdict, String)> {
        let (start, mut line) = (self.errors.stream_position()?, String::new());
        let sent = self.socket.get_mut().write_all(format!("{name}\n").as_bytes());
        let (verdict, reason) = match sent.and_then(|()| self.socket.read_line(&mut line)) {
            Ok(_) if line.ends_with('\n') => serde_json::from_str(&line)?,
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                (Verdict::Failed, format!("no result within {timeout:?}"))
            }
            _ => (Verdict::Failed, format!("the process ended with {}", self.process.wait()?)),
        };
        if verdict != Verdict::Failed {
            return Ok((verdict, reason));
        }
        self.stop();
        let mut printed = Vec::new();
        self.errors.seek(std::io::SeekFrom::Start(start))?;
        (&self.errors).take(SHOWN_BYTES).read_to_end(&mut printed)?;
        Ok((verdict, format!("{reason}\n{}", String::from_utf8_lossy(&printed)).trim_end().to_owned()))
    }

    fn stop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_or_a_hang_fails_only_its_own_test() {
        let script = r#"while read name; do case $name in
            crash) echo 'last words' >&2; kill -KILL $$;; hang) read never;; *) echo '["passed",""]' >&0;; esac; done"#;
        let worker = || {
            let mut command = Command::new("sh");
            command.args(["-c", script]);
            command
        };
        let names = ["one", "crash", "two", "hang", "three"].map(String::from);
        let results = Runner { worker: &worker, jobs: 1, timeout: Duration::from_secs(2) }.run(&names, |_| {}).unwrap();
        let reasons: Vec<_> = results.iter().map(|result| result.reason.as_str()).collect();
        assert_eq!(
            reasons,
            ["", "the process ended with signal: 9 (SIGKILL)\nlast words", "", "no result within 2s", ""]
        );
        assert_eq!(results.iter().filter(|result| result.verdict == Verdict::Passed).count(), 3);
    }
}
