//! Notes the loopback ports that are dialled in vain, and lets a vendor's stand-in take one or give it up in time.

use std::net::{IpAddr, Ipv4Addr, SocketAddrV4};

use crate::agent::journal::{Journal, PortUse};
use crate::agent::{processes, web};

const NAME_SERVER: u16 = 53;

/// For an address that is loopback or unspecified.
pub fn note(journal: &Journal, usage: PortUse, address: IpAddr, port: u16) {
    if [0, NAME_SERVER].contains(&port) || web::LAB_PORTS.contains(&port) {
        return;
    }
    let mut record = journal.lock();
    if usage == PortUse::Dial {
        record.dial_loopback(port, || processes::listening_ports().contains(&port));
    }
    let Some(before_use) = record.before_port_use.clone() else { return };
    drop(record);
    // A client that finds nobody at `::1` tries `127.0.0.1`.
    let address = match address {
        IpAddr::V4(address) if !address.is_unspecified() => address,
        _ => Ipv4Addr::LOCALHOST,
    };
    before_use(usage, SocketAddrV4::new(address, port));
}
