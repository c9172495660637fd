//! Writes a domain's own settings.

use glebe_core::{Error, Result, Run, Size};
use glebe_vm::{Hardware, Labels, VmMark};

use crate::domain::{Domain, drives, hardware, tuning};
use crate::host::Host;
use crate::xml::Element;

const DESCRIPTION: i32 = 0;

impl Host<'_> {
    pub(crate) async fn relabel(self, run: &Run, mut domain: Domain, labels: &Labels) -> Result<()> {
        if let Some(name) = &labels.name {
            // Or it would get new variables, and leave its own to the next VM of its old name.
            if let Some(file) = self.variables_of(&domain).filter(|_| tuning::variables(&domain.stored).is_none()) {
                tuning::set_variables(&mut domain.stored, &file);
                domain = self.store(run, domain).await?;
            }
            self.client.rename(run, &domain.handle, Some(name)).await?;
            domain.stored.put(Element::new("name").with_text(name));
        }
        if let Some(autostart) = labels.high_availability {
            self.client.set_autostart(run, &domain.handle, autostart).await?;
        }
        if let Some(text) = &labels.description {
            if domain.is_active() {
                self.client.set_live_description(run, &domain.handle, DESCRIPTION, Some(text)).await?;
            }
            domain.stored.put(Element::new("description").with_text(text));
        }
        if let Some(mark) = &labels.mark {
            if domain.record.unfinished_copy().is_some() {
                let hint = "Apply the configuration that began it. If the state has it, `taint` it first.";
                return Err(Error::refused("the copy of its template was not finished").with_hint(hint));
            }
            domain.set_latched(matches!(mark, Some(VmMark::Unfinished { started: false, .. })));
            domain.record.mark.clone_from(mark);
        }
        let record = &mut domain.record;
        labels.comment.as_ref().inspect(|comment| record.comment.clone_from(comment));
        record.delete_protected = labels.delete_protected.unwrap_or(record.delete_protected);
        self.save(run, domain).await
    }

    pub(crate) async fn retag(self, run: &Run, mut domain: Domain, add: &[String], remove: &[String]) -> Result<()> {
        let tags = &mut domain.record.tags;
        tags.retain(|tag| !remove.contains(tag) && !add.contains(tag));
        tags.extend_from_slice(add);
        tags.sort();
        self.save(run, domain).await
    }

    pub(crate) async fn set_hardware(
        self,
        run: &Run,
        mut domain: Domain,
        now: &Hardware,
        next: &Hardware,
    ) -> Result<()> {
        hardware::write(&mut domain.stored, next)?;
        if domain.is_active() {
            let running = hardware::read(domain.current())?;
            if now.memory > running.memory {
                let module = hardware::memory_module(Size(now.memory.0 - running.memory.0));
                self.client.plug(run, &domain.handle, &module.to_string()).await?;
            }
            if now.sockets > running.sockets {
                self.client.set_live_cpus(run, &domain.handle, now.cpus()).await?;
            }
        }
        // What is stored counts as applied, so the next plan would not notice a plug that did nothing.
        if domain.is_active()
            && let Some(running) = self.existing_domain(run, &domain.id(), 0).await?.running
        {
            let reached = hardware::read(&running)?;
            if reached.memory < now.memory || reached.sockets < now.sockets {
                return Err(Error::failed("libvirt reported success, but the running guest does not have it"));
            }
        }
        self.save(run, domain).await
    }

    pub(crate) async fn change_medium(self, run: &Run, mut domain: Domain, path: Option<&str>) -> Result<()> {
        if let Some(drive) = domain.running.as_ref().and_then(drives::user_drive) {
            self.client.update_live_device(run, &domain.handle, &drives::holding(drive, path).to_string()).await?;
        }
        domain.set_medium(path);
        self.save(run, domain).await
    }
}
