//! All that is particular to Linux.

use memmap2::{Advice, MmapMut, MmapOptions};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::{fs, io};

pub const HUGE_PAGE: usize = 2 << 20;

/// Nanoseconds on the clock of the host and of every device.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writes.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

static FORKS: AtomicU32 = AtomicU32::new(0);

/// A number that changes in the child of each `fork` after [`count_forks`].
pub fn forks() -> u32 {
    FORKS.load(Ordering::Relaxed)
}

pub fn count_forks() {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    static COUNTING: AtomicBool = AtomicBool::new(false);
    if !COUNTING.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler only changes an atomic, and the library is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

/// Leaves the host's asynchronous signals to the host's own threads.
pub fn block_signals() {
    // SAFETY: the set is filled before it is read, and only this thread's mask changes.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigfillset(&mut signals);
        for synchronous in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGPROF] {
            libc::sigdelset(&mut signals, synchronous);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
    }
}

/// The processor that this thread is on.
pub fn processor() -> Option<usize> {
    // SAFETY: it takes no arguments.
    unsafe { libc::sched_getcpu() }.try_into().ok()
}

/// Moves this thread to another processor if it may use one, and leaves its affinity as it was.
pub fn leave_processor(processor: usize) {
    let size = size_of::<libc::cpu_set_t>();
    // SAFETY: the sets are plain data of that size, and only this thread's affinity changes.
    unsafe {
        let mut allowed: libc::cpu_set_t = std::mem::zeroed();
        if processor < 8 * size && libc::sched_getaffinity(0, size, &mut allowed) == 0 {
            let mut others = allowed;
            libc::CPU_CLR(processor, &mut others);
            if libc::sched_setaffinity(0, size, &others) == 0 {
                libc::sched_setaffinity(0, size, &allowed);
            }
        }
    }
}

/// Writes to C's standard output, so that the text keeps its place among what the host has printed.
pub fn print(text: &[u8]) {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: `stdout` is the C library's stream, and `text` is valid for its length.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

/// Ends the process from one of its exit handlers, where `exit` must not be called again.
pub fn exit_now(code: i32) -> ! {
    // SAFETY: a null stream stands for all of them.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(code)
    }
}

/// Zeroed memory with room for `size` bytes from the returned offset, which starts a huge page.
pub fn map_huge(size: usize) -> io::Result<(MmapMut, usize)> {
    let map = MmapMut::map_anon(size.saturating_add(HUGE_PAGE))?;
    let offset = map.as_ptr().align_offset(HUGE_PAGE);
    // Small pages are only slower, so a refusal does not matter.
    let _ = map.advise_range(Advice::HugePage, offset, size);
    Ok((map, offset))
}

/// Lets the system take the pages if it runs short. Each keeps its bytes or becomes zero, until it is next written.
pub fn offer_back(map: &mut MmapMut) -> io::Result<()> {
    // SAFETY: nothing borrows the bytes.
    unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::Free) }
}

/// A stack whose lowest bytes fault when touched.
pub fn map_stack(size: usize) -> io::Result<MmapMut> {
    const GUARD: usize = 64 << 10;
    let mut map = MmapOptions::new().len(size + GUARD).stack().no_reserve_swap().map_anon()?;
    // SAFETY: the range is the start of our own mapping.
    match unsafe { libc::mprotect(map.as_mut_ptr().cast(), GUARD, libc::PROT_NONE) } {
        0 => Ok(map),
        _ => Err(io::Error::last_os_error()),
    }
}

fn system_value(name: libc::c_int) -> u64 {
    // SAFETY: `sysconf` takes any name.
    unsafe { libc::sysconf(name) }.try_into().unwrap_or(0)
}

/// The machine's memory, or the limit of this process's control groups if that is less.
pub fn memory_size() -> u64 {
    static SIZE: OnceLock<u64> = OnceLock::new();
    *SIZE.get_or_init(|| {
        let physical = system_value(libc::_SC_PHYS_PAGES) * system_value(libc::_SC_PAGESIZE);
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let limits = groups.lines().filter_map(|line| {
            let (root, file, group) = match line.split_once(':')?.1.split_once(":/")? {
                ("", group) => ("/sys/fs/cgroup", "memory.max", group),
                ("memory", group) => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
                _ => return None,
            };
            let limit = |group| fs::read_to_string(Path::new(root).join(group).join(file)).ok()?.trim().parse().ok();
            Path::new(group).ancestors().filter_map(limit).min()
        });
        limits.fold(physical, u64::min)
    })
}

/// The bytes in the largest cache, or 0 if that is unknown.
pub fn cache_size() -> u64 {
    static SIZE: OnceLock<u64> = OnceLock::new();
    let of_level = |level| {
        let text = fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{level}/size")).ok()?;
        Some(text.trim().strip_suffix('K')?.parse::<u64>().ok()? << 10)
    };
    *SIZE.get_or_init(|| (0..4).rev().find_map(of_level).unwrap_or(0))
}

/// The processor's clock in MHz, or 0 if that is unknown.
pub fn clock_frequency() -> u32 {
    let highest = || {
        let kilohertz = fs::read_to_string("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq").ok()?;
        Some(kilohertz.trim().parse::<u32>().ok()? / 1000)
    };
    let current = || {
        let text = fs::read_to_string("/proc/cpuinfo").ok()?;
        let line = text.lines().find(|line| line.starts_with("cpu MHz"))?;
        line.split([':', '.']).nth(1)?.trim().parse().ok()
    };
    static FREQUENCY: OnceLock<u32> = OnceLock::new();
    *FREQUENCY.get_or_init(|| highest().or_else(current).unwrap_or(0))
}
