//! Puts together what is known of a configuration on each surface.

use super::{Judge, MissingTrials, Row, Settled, Verdicts};
use crate::checks::{Family, Judgement, terminal};
use crate::host::HostVersion;
use crate::manifest::Config;

impl Judge<'_> {
    pub(super) fn has_only_the_terminal(&self) -> bool {
        self.selection.families.iter().all(|family| *family == Family::Terminal)
    }

    pub(super) fn on_every_surface(&self, host: &HostVersion, config: &Config) -> Settled<Verdicts> {
        if self.selection.families.iter().all(|family| *family == Family::Changes) {
            return self.changes(host, config);
        }
        if self.has_only_the_terminal() {
            // The server's verdict takes long, and is needed here only to say what blocked the interface.
            let verdicts = self.terminal(host, config)?;
            let is_blocked =
                |row: &Row| row.about.id == terminal::LOADS.id && matches!(row.outcome, Judgement::Skip(..));
            if !verdicts.rows.iter().any(is_blocked) {
                return Ok(verdicts);
            }
        }
        let others =
            Family::SURFACES.into_iter().filter(|family| self.selection.families.contains(family)).map(|family| {
                match family {
                    Family::Terminal => self.terminal(host, config),
                    Family::Changes => self.changes(host, config),
                    _ => self.invocations(host, config, family),
                }
            });
        let mut each = MissingTrials::of_all([self.config(host, config)].into_iter().chain(others))?.into_iter();
        let mut all = each.next().expect("the server's comes first");
        for mut other in each {
            for inventory in std::mem::take(&mut other.inventory) {
                match all.inventory.iter_mut().find(|of_server| of_server.plugin == inventory.plugin) {
                    Some(of_server) => of_server.take_terminal_part(inventory),
                    None => all.inventory.push(inventory),
                }
            }
            all.absorb(other);
        }
        Ok(all)
    }
}
