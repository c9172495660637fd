//! The same work as plain requests that overlap all that they can, with no plan, no guard and no way to resume.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::future::{try_join, try_join_all, try_join3};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::site::Site;

const GIB: u64 = 1 << 30;
const PAUSE: Duration = Duration::from_millis(250);
/// Ends a wait for what never comes.
const MOST_TRIES: usize = 2400;
/// That of the clients.
const PARALLELISM: usize = 10;

pub struct Plain {
    http: reqwest::Client,
    url: String,
    token: String,
    /// The ids of the objects that the work refers to.
    pub ids: Value,
}

fn id(object: &Value) -> Result<String> {
    Ok(object["id"].as_str().with_context(|| format!("no id in {object}"))?.to_owned())
}

fn members(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_object().into_iter().flat_map(|list| list.values()).filter_map(Value::as_array).flatten()
}

impl Plain {
    pub async fn log_in(site: &Site) -> Result<Self> {
        let authority = reqwest::Certificate::from_pem_bundle(site.ca_pem.as_bytes())?;
        let http = reqwest::Client::builder().tls_certs_only(authority).no_proxy().build()?;
        let (username, password) = (site.username.as_str(), site.password.as_str());
        let form =
            [("grant_type", "password"), ("scope", "ovirt-app-api"), ("username", username), ("password", password)];
        let login = http.post(format!("{}sso/oauth/token", site.url.trim_end_matches("api")));
        let reply: Value = login.header("Accept", "application/json").form(&form).send().await?.json().await?;
        let token = reply["access_token"].as_str().context("the login failed")?.to_owned();
        let mut plain = Self { http, url: site.url.clone(), token, ids: json!({}) };
        for (key, list, name) in [
            ("cluster", "/clusters", "Default"),
            ("template", "/templates", "debian12"),
            ("data1", "/storagedomains", "data1"),
            ("data2", "/storagedomains", "data2"),
            ("profile", "/vnicprofiles", "vlan100"),
        ] {
            let list = plain.get(list).await?;
            plain.ids[key] = id(members(&list).find(|it| it["name"] == name).context(name)?)?.into();
        }
        Ok(plain)
    }

    /// Repeats what a lock turns away. What is not found is null.
    async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value> {
        for _ in 0..MOST_TRIES {
            let request = self.http.request(method.clone(), format!("{}{path}", self.url)).bearer_auth(&self.token);
            let request = body.iter().fold(request.header("Accept", "application/json"), |it, body| it.json(body));
            let reply = request.send().await?;
            match reply.status() {
                StatusCode::CONFLICT => tokio::time::sleep(PAUSE).await,
                StatusCode::NOT_FOUND => return Ok(Value::Null),
                status if status.is_success() => return Ok(reply.json().await?),
                status => bail!("{method} {path}: {status} {}", reply.text().await?),
            }
        }
        bail!("{method} {path} stays locked")
    }

    async fn get(&self, path: &str) -> Result<Value> {
        self.send(Method::GET, path, None).await
    }

    async fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.send(Method::POST, path, Some(body)).await
    }

    async fn until(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Result<()> {
        for _ in 0..MOST_TRIES {
            if holds(&self.get(path).await?) {
                return Ok(());
            }
            tokio::time::sleep(PAUSE).await;
        }
        bail!("{path} does not get there")
    }

    async fn until_status(&self, path: &str, status: &str) -> Result<()> {
        self.until(path, |object| object["status"] == status).await
    }

    /// The paths of the VMs whose names begin so.
    async fn vms(&self, prefix: &str) -> Result<Vec<String>> {
        let found = self.get(&format!("/vms?search=name%3D{prefix}*")).await?;
        members(&found).map(|vm| Ok(format!("/vms/{}", id(vm)?))).collect()
    }

    async fn disks(&self, vm: &str) -> Result<Vec<Value>> {
        let attachments = self.get(&format!("{vm}/diskattachments?follow=disk")).await?;
        Ok(members(&attachments).map(|attachment| attachment["disk"].clone()).collect())
    }

    async fn make_disk(&self, alias: &str, gibibytes: u64, domain: &str) -> Result<String> {
        let domains = json!({ "storage_domain": [{ "id": self.ids[domain] }] });
        let disk =
            json!({ "alias": alias, "provisioned_size": gibibytes * GIB, "format": "cow", "storage_domains": domains });
        let id = id(&self.post("/disks", disk).await?)?;
        self.until_status(&format!("/disks/{id}"), "ok").await.map(|()| id)
    }

    async fn grow(&self, vm: &str, disk: &Value, gibibytes: u64) -> Result<()> {
        let (id, bytes) = (id(disk)?, (gibibytes * GIB).to_string());
        let body = json!({ "disk": { "provisioned_size": bytes } });
        self.send(Method::PUT, &format!("{vm}/diskattachments/{id}"), Some(body)).await?;
        self.until(&format!("/disks/{id}"), |disk| disk["status"] == "ok" && disk["provisioned_size"] == bytes).await
    }

    pub async fn grow_all(&self, prefix: &str, gibibytes: u64) -> Result<()> {
        for vm in self.vms(prefix).await? {
            try_join_all(self.disks(&vm).await?.iter().map(|disk| self.grow(&vm, disk, gibibytes))).await?;
        }
        Ok(())
    }

    /// What `glebe.tf` describes, for as many VMs at a time as the clients take.
    pub async fn make_all(&self, prefix: &str, vms: usize) -> Result<()> {
        let make = async |number| {
            let (cluster, template) = (json!({ "id": self.ids["cluster"] }), json!({ "id": self.ids["template"] }));
            let body = json!({ "name": format!("{prefix}{number}"), "cluster": cluster, "template": template });
            let (vm, disk) = try_join(self.copy(body, false), self.make_disk("bench-extra", 1, "data1")).await?;
            let nic = json!({ "name": "nic2", "vnic_profile": { "id": self.ids["profile"] } });
            try_join(self.attach(&vm, &disk), self.post(&format!("{vm}/nics"), nic)).await?;
            self.start(&vm).await
        };
        stream::iter(0..vms).map(make).buffer_unordered(PARALLELISM).try_collect().await
    }

    /// Returns the new VM's path.
    async fn copy(&self, body: Value, clone: bool) -> Result<String> {
        let vm = format!("/vms/{}", id(&self.post(&format!("/vms?clone={clone}"), body).await?)?);
        self.until_status(&vm, "down").await.map(|()| vm)
    }

    async fn attach(&self, vm: &str, disk_id: &str) -> Result<Value> {
        let attachment = json!({ "disk": { "id": disk_id }, "interface": "virtio_scsi", "active": true });
        self.post(&format!("{vm}/diskattachments"), attachment).await
    }

    async fn start(&self, vm: &str) -> Result<()> {
        self.post(&format!("{vm}/start"), json!({})).await?;
        self.until_status(vm, "up").await
    }

    /// What examples/database describes.
    pub async fn make_database(&self, name: &str) -> Result<()> {
        let network = json!({
            "name": "eth0", "on_boot": true, "boot_protocol": "static",
            "ip": { "address": "10.9.0.10", "netmask": "255.255.0.0", "gateway": "10.9.0.1" },
        });
        let body = json!({
            "name": name, "cluster": { "id": self.ids["cluster"] }, "template": { "id": self.ids["template"] },
            "memory": 8 * GIB, "cpu": { "topology": { "sockets": 4, "cores": 1, "threads": 1 } },
            "initialization": { "host_name": name, "nic_configurations": { "nic_configuration": [network] } },
        });
        let copy = self.copy(body, true);
        let (vm, logs, tables) =
            try_join3(copy, self.make_disk("logs", 20, "data1"), self.make_disk("tables", 100, "data2")).await?;
        let boot = self.disks(&vm).await?.into_iter().find(|disk| disk["alias"] == "boot").context("no boot disk")?;
        let equip = async {
            for id in [logs, tables] {
                self.attach(&vm, &id).await?;
            }
            let nic = id(members(&self.get(&format!("{vm}/nics")).await?).next().context("no NIC")?)?;
            let body = json!({ "vnic_profile": { "id": self.ids["profile"] } });
            self.send(Method::PUT, &format!("{vm}/nics/{nic}"), Some(body)).await
        };
        try_join(self.grow(&vm, &boot, 40), equip).await?;
        self.start(&vm).await?;
        self.until(&format!("{vm}/reporteddevices"), |devices| members(devices).any(|it| it["ips"].is_object())).await
    }

    /// Shuts the VMs down and waits until the engine has removed them with their disks.
    pub async fn remove_all(&self, prefix: &str) -> Result<()> {
        let remove = async |vm: String| {
            let disks = self.disks(&vm).await?;
            if self.get(&vm).await?["status"] != "down" {
                self.post(&format!("{vm}/shutdown"), json!({})).await?;
                self.until_status(&vm, "down").await?;
            }
            self.send(Method::DELETE, &vm, None).await?;
            for disk in disks {
                self.until(&format!("/disks/{}", id(&disk)?), Value::is_null).await?;
            }
            Ok(())
        };
        stream::iter(self.vms(prefix).await?).map(remove).buffer_unordered(PARALLELISM).try_collect().await
    }
}
