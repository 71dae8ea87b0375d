//! Sees the programs, connections and writes of a process tree through seccomp notifications.
//! It observes and never refuses: the sandbox does the confining.

use std::fs::File;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::Path;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::ports;
use crate::agent::journal::{Journal, PortUse};
use crate::pattern;
use crate::protocol::event::{Event, FileChange, Program};
use crate::protocol::paths;
use crate::protocol::samples::HARMLESS_COMMAND;

#[derive(Clone, Copy)]
enum Call {
    /// Each with the index of its path argument.
    Execute(usize),
    Open(usize),
    MakeFolder(usize),
    Connect,
    Bind,
}

const WATCHED: &[(c_long, Call)] = &[
    (libc::SYS_execve, Call::Execute(0)),
    (libc::SYS_execveat, Call::Execute(1)),
    (libc::SYS_connect, Call::Connect),
    (libc::SYS_bind, Call::Bind),
    (libc::SYS_openat, Call::Open(1)),
    (libc::SYS_mkdirat, Call::MakeFolder(1)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Call::Open(0)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, Call::MakeFolder(0)),
];

/// Runs `spawn` so that what it starts is watched. A filter binds one thread and its children, so it gets its own.
pub fn watched<T: Send>(journal: &Journal, spawn: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        // The listener's thread must come from this one, or it would be under the filter and wait for itself.
        let (send, receive) = std::sync::mpsc::channel::<OwnedFd>();
        let listening = journal.clone();
        std::thread::spawn(move || receive.recv().map(|listener| listen(&listener, &listening)));
        let filtered = scope.spawn(move || {
            match install_filter() {
                Ok(listener) => drop(send.send(listener)),
                Err(error) => journal.lock().cannot_watch(format!("the kernel refused a seccomp listener: {error}")),
            }
            spawn()
        });
        filtered.join().expect("spawning does not panic")
    })
}

fn install_filter() -> io::Result<OwnedFd> {
    if procfs::KernelVersion::current().is_ok_and(|it| (it.major, it.minor) < (5, 8)) {
        return Err(io::Error::other("it needs Linux 5.8"));
    }
    let instruction = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| instruction(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    let [notify, allow] =
        [libc::SECCOMP_RET_USER_NOTIF, libc::SECCOMP_RET_ALLOW].map(|it| instruction(BPF_RET | BPF_K, it, 0, 0));
    let mut filter: Vec<sock_filter> = vec![load(std::mem::offset_of!(libc::seccomp_data, nr))];
    for (number, call) in WATCHED {
        let body = match call {
            Call::Open(path) => {
                let flags = load(std::mem::offset_of!(libc::seccomp_data, args) + 8 * (path + 1));
                let writing = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT) as u32;
                vec![flags, instruction(BPF_JMP | BPF_JSET | BPF_K, writing, 0, 1), notify, allow]
            }
            _ => vec![notify],
        };
        filter.push(instruction(BPF_JMP | BPF_JEQ | BPF_K, *number as u32, 0, body.len() as u8));
        filter.extend(body);
    }
    filter.push(allow);
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    nix::sys::prctl::set_no_new_privs()?;
    // SAFETY: `program` and the filter that it points at outlive the call.
    let install = |flags: libc::c_ulong| {
        Errno::result(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) })
    };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // From Linux 5.19, this flag keeps a signal from making a watched call fail.
    let listener = install(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(flags))?;
    // SAFETY: the kernel has just made this descriptor for us.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}

/// Returns when no watched process is left.
fn listen(listener: &OwnedFd, journal: &Journal) {
    loop {
        let mut ready = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
        if poll(&mut ready, PollTimeout::NONE).is_ok() && ready[0].revents() != Some(PollFlags::POLLIN) {
            return;
        }
        // SAFETY: all zeroes is the value that the kernel asks for, and it writes no more than one.
        let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) } != 0 {
            continue;
        }
        record(&notice, journal);
        let go_on = libc::seccomp_notif_resp {
            id: notice.id,
            val: 0,
            error: 0,
            flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        };
        // SAFETY: the kernel only reads `go_on`.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &go_on) };
    }
}

fn record(notice: &libc::seccomp_notif, journal: &Journal) -> Option<()> {
    let (_, call) = WATCHED.iter().find(|(number, _)| *number == c_long::from(notice.data.nr))?;
    let memory = match File::open(format!("/proc/{}/mem", notice.pid)) {
        Ok(file) => Memory(file),
        Err(error) => {
            // Until the host has started, the caller is a copy of the agent, which is closed to all.
            let mut record = journal.lock();
            if error.kind() == io::ErrorKind::PermissionDenied && record.url.is_some() && !record.has_read_memory {
                record.cannot_watch("the kernel does not let the agent read its children's memory".to_owned());
            }
            return None;
        }
    };
    journal.lock().has_read_memory = true;
    let arguments = notice.data.args;
    match *call {
        Call::Execute(index) => {
            let (path, words, environment) =
                (memory.text(arguments[index])?, memory.list(arguments[index + 1]), memory.list(arguments[index + 2]));
            let as_bun =
                environment.iter().any(|it| it.starts_with("BUN_BE_BUN=") && !it.ends_with('=') && !it.ends_with("=0"));
            let is_harmless = words.iter().any(|word| word.contains(HARMLESS_COMMAND));
            let variables = environment.iter().filter_map(|variable| variable.split_once('='));
            journal.note(Event::Ran(Program {
                is_host: Path::new(&path).canonicalize().is_ok_and(|file| file == Path::new(paths::HOST_BINARY)),
                missing_script: missing_script(&words, notice.pid),
                env: is_harmless.then(|| variables.map(|(name, value)| (name.into(), value.into())).collect()),
                arguments: words,
                as_bun,
            }));
        }
        Call::Connect | Call::Bind => {
            let (address, port) = (memory.address(arguments[1])?, u16::from_be_bytes(memory.bytes(arguments[1] + 2)?));
            let usage = if matches!(call, Call::Bind) { PortUse::Bind } else { PortUse::Dial };
            if address.is_loopback() || address.is_unspecified() {
                ports::note(journal, usage, address, port);
            } else if usage == PortUse::Dial {
                journal.lock().dial(address.to_string());
            }
        }
        // What succeeds is found by comparing the scratch space. This is for attempts at the read-only rest.
        Call::Open(index) | Call::MakeFolder(index) => {
            let path = memory.text(arguments[index])?;
            let is_elsewhere =
                ["/lab", "/tmp", "/dev", "/proc", "/sys"].iter().all(|it| !Path::new(&path).starts_with(it));
            if path.starts_with('/') && is_elsewhere && !Path::new(&path).is_dir() {
                journal.note(Event::File { written: path, change: FileChange::Attempted, is_folder: false });
            }
        }
    }
    Some(())
}

/// The script that an interpreter is about to be given, if it should lie in an installed plugin and does not.
fn missing_script(arguments: &[String], process: u32) -> Option<String> {
    let (program, rest) = arguments.split_first()?;
    pattern!(r"(^|/)(node|bun|opencode|python[\d.]*|(ba|da)?sh)$").is_match(program).then_some(())?;
    let script = rest.iter().find(|it| !it.starts_with('-') && *it != "run")?;
    pattern!(r"^\S*\.([cm]?[jt]s|py|sh)$").is_match(script).then_some(())?;
    let path = std::fs::read_link(format!("/proc/{process}/cwd")).ok()?.join(script);
    // Bun also finds `worker.ts` when asked for `worker.js`.
    let exists = path.exists() || !program.ends_with("node") && path.with_extension("ts").exists();
    (path.starts_with(paths::KEPT) && !exists).then(|| path.display().to_string())
}

struct Memory(File);

impl Memory {
    fn bytes<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        // A read that runs into an unmapped page is short, and the rest stays zero.
        self.0.read_at(&mut bytes, address).ok().map(|_| bytes)
    }

    fn text(&self, address: u64) -> Option<String> {
        let bytes = self.bytes::<1024>(address)?;
        Some(String::from_utf8_lossy(bytes.split(|it| *it == 0).next()?).into_owned())
    }

    fn list(&self, address: u64) -> Vec<String> {
        let pointers = (0..128).map_while(|index| self.bytes(address.checked_add(8 * index)?).map(u64::from_ne_bytes));
        pointers.take_while(|it| *it != 0).map_while(|it| self.text(it)).collect()
    }

    fn address(&self, address: u64) -> Option<IpAddr> {
        match i32::from(u16::from_ne_bytes(self.bytes(address)?)) {
            libc::AF_INET => Some(Ipv4Addr::from(self.bytes::<4>(address + 4)?).into()),
            libc::AF_INET6 => Some(Ipv6Addr::from(self.bytes::<16>(address + 8)?).to_canonical()),
            _ => None,
        }
    }
}
