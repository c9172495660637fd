//! Writes a host's name, remark and size.

use glebe_core::{Error, Poll, Result, Run, wait};
use glebe_vm::{Hardware, Labels, Mark, Vm, VmMark};

use crate::Ucloud;
use crate::api::operations::{guard_host, list_firewalls_of_host, remark_host, rename_host, resize_host, tag_host};
use crate::marks::{NO_GROUP, Record};

impl Ucloud {
    /// Changes Glebe's record, and with `description` the user's words too. It writes only if that changes anything.
    pub(super) async fn amend_remark(
        &self,
        run: &Run,
        vm: &Vm,
        description: Option<&str>,
        amend: impl FnOnce(&mut Record),
    ) -> Result<()> {
        let host = self.host(run, &vm.id).await?;
        let (mut record, old_description) = host.record();
        amend(&mut record);
        let description = description.unwrap_or(old_description);
        let remark = Record::join(
            Some(&record).filter(|record| **record != Record::default() || description.is_empty()),
            description,
        );
        let was_and_stays_empty =
            record == Record::default() && description.is_empty() && host.remark.as_deref().is_none_or(str::is_empty);
        if was_and_stays_empty || host.remark.as_ref() == Some(&remark) {
            return Ok(());
        }
        self.client.write(run, remark_host(&vm.id, &remark)).await
    }

    pub(crate) async fn relabel(&self, run: &Run, vm: &Vm, labels: &Labels) -> Result<()> {
        if let Some(name) = &labels.name {
            self.client.write(run, rename_host(&vm.id, name)).await?;
        }
        let amend = |record: &mut Record| {
            record.dropping.take_if(|id| vm.disk(id).is_none_or(|have| have.plugged));
            record.protected = labels.delete_protected.unwrap_or(record.protected);
            record.restarting =
                labels.mark.as_ref().map_or(record.restarting, |mark| *mark == Some(VmMark::Restarting));
        };
        self.amend_remark(run, vm, labels.description.as_deref(), amend).await?;
        // Last, since the remark must have taken over the image from the stamp.
        if vm.is_unfinished() && labels.mark == Some(None) {
            self.client.write(run, tag_host(&vm.id, NO_GROUP)).await?;
        }
        Ok(())
    }

    pub(crate) async fn set_firewall(&self, run: &Run, vm: &Vm, id: &str) -> Result<()> {
        let is_done = || async {
            let firewalls = self.client.read(run, list_firewalls_of_host(&vm.id)).await?;
            Ok(firewalls.iter().any(|firewall| firewall.fw_id.as_deref() == Some(id)))
        };
        self.client.write_and_await(run, &guard_host(id, &vm.id), is_done).await
    }

    pub(crate) async fn resize(&self, run: &Run, vm: &Vm, next: &Hardware) -> Result<()> {
        let (cpus, memory) = (next.sockets.into(), next.memory.0 >> 20);
        let is_done =
            || async { self.host(run, &vm.id).await.map(|host| (host.cpu, host.memory) == (Some(cpus), Some(memory))) };
        self.client.write_unless(run, &resize_host(&vm.id, cpus, memory), is_done).await?;
        wait(run, "the host to be resized", || async {
            if self.host(run, &vm.id).await?.state.as_deref() == Some("ResizeFail") {
                return Err(Error::failed("UCloud could not resize it: its state is `ResizeFail`"));
            }
            is_done().await.map(Poll::when)
        })
        .await
    }
}
