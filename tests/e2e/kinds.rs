//! One test holds every kind of object to the promises, in this process: a fault and a kill at each request, a
//! stranger's change between plan and apply, an object that vanishes, and two runs that race for one name.

use std::fmt::Debug;
use std::time::Duration;

use glebe_core::profile::{Password, Profile};
use glebe_core::{CancellationToken, Owner, Run, Size};
use glebe_lab::{Effect, Fault, Faults};
use glebe_ovirt::{Ovirt, resources};
use glebe_reconcile::{Lifecycle, Outcome, Relation, Stage};
use glebe_ucloud::profile::Settings;
use glebe_ucloud::{Ucloud, network};
use glebe_vm::library::{image, snapshot, template};
use glebe_vm::{LocalSite, Reference, Site, disk};

use crate::support::{Account, Lab, connect};

/// The engine, or else an account of UCloud beside it.
struct World(Lab, Option<Account>);

type Open<Spec, Observed> = for<'a> fn(&'a World, &'a LocalSite, &'a Run) -> Box<dyn Lifecycle<Spec, Observed> + 'a>;

struct Specs<Spec> {
    made: Spec,
    changed: Spec,
    /// What a stranger makes of it. This differs from `made` in something that `changed` keeps.
    theirs: Option<Spec>,
}

impl World {
    fn engine() -> Self {
        Self(Lab::with_vms(1), None)
    }

    fn cloud() -> Self {
        let lab = Lab::with_vms(0);
        let account = Account::of(&lab);
        Self(lab, Some(account))
    }

    fn faults(&self) -> &Faults {
        self.1.as_ref().map_or_else(|| self.0.faults(), |account| account.faults())
    }

    async fn connect(&self) -> (LocalSite, Run) {
        let Some(access) = self.1.as_ref().map(|account| account.access()) else { return connect(&self.0).await };
        let (public_key, private_key) = (Some(access.public_key), Some(Password::Literal(access.private_key.into())));
        let own =
            Settings { region: Some(access.region.into()), public_key, private_key, ..Settings::default() }.into();
        let profile = Profile { url: Some(access.url), own, ..Profile::default() };
        let run = Run::new(CancellationToken::new(), Duration::from_secs(120));
        (LocalSite::new(Ucloud::connect(&profile, &run).await.unwrap()), run)
    }

    /// Does `work` with a session of its own, as a new process would. A held reply stands for `kill -9`.
    fn attempt<S, O, T>(
        &self,
        open: Open<S, O>,
        fault: Option<&Fault>,
        work: impl AsyncFnOnce(&dyn Lifecycle<S, O>) -> Outcome<T>,
    ) -> (Option<Outcome<T>>, bool) {
        self.0.block_on(async {
            let (site, run) = self.connect().await;
            let run = run.owned_by(Owner::new("ours", true));
            let (objects, armed) = (open(self, &site, &run), fault.map(|fault| self.faults().add(fault.clone())));
            let killed = async {
                match armed.as_ref().filter(|_| fault.is_some_and(|fault| fault.effect == Effect::Hold)) {
                    Some(hold) => hold.held().await,
                    None => std::future::pending().await,
                }
            };
            let outcome = tokio::select! {
                outcome = work(objects.as_ref()) => Some(outcome),
                () = killed => None,
            };
            let was_struck = armed.is_some_and(|armed| armed.fired());
            self.faults().clear();
            self.0.settle().await;
            // UCloud's listings lag by a step.
            tokio::time::sleep(Duration::from_millis(if self.1.is_some() { 10 } else { 0 })).await;
            (outcome, was_struck)
        })
    }

    #[track_caller]
    fn perform<S, O, T>(&self, open: Open<S, O>, work: impl AsyncFnOnce(&dyn Lifecycle<S, O>) -> Outcome<T>) -> T {
        self.attempt(open, None, work).0.unwrap().unwrap()
    }
}

/// The ids of the objects that a new one of this spec would repeat.
async fn finished<S: Clone, O>(objects: &dyn Lifecycle<S, O>, spec: &S) -> Outcome<Vec<String>> {
    let namesakes = objects.preview_namesakes(&mut spec.clone(), Stage::Plan).await?.into_iter();
    Ok(namesakes.filter(|it| it.relation == Relation::Conflicting).map(|it| it.id).collect())
}

/// Makes, changes and deletes one object, each under `fault` and then again. Returns whether the fault struck.
fn lives_through<S: Clone, O>(world: &World, open: Open<S, O>, specs: &Specs<S>, fault: &Fault) -> bool {
    let Specs { made, changed, .. } = specs;
    let (_, in_creation) = world.attempt(open, Some(fault), async |it| it.create(made.clone(), &|_| ()).await);
    let id = world.perform(open, async |it| {
        // What was finished is imported, and anything less is resumed.
        if finished(it, made).await?.is_empty() {
            it.create(made.clone(), &|_| ()).await?;
        }
        let namesakes = it.preview_namesakes(&mut made.clone(), Stage::Plan).await?;
        assert_eq!(namesakes.len(), 1, "{fault:?}: {namesakes:?}");
        Ok(namesakes[0].id.clone())
    });
    let seen = || world.perform(open, async |it| Ok(it.get(&id, None).await?.unwrap()));
    let is_settled = |spec: &S| {
        let have = seen();
        world.perform(open, async |it| it.preview(&have, spec.clone(), Stage::Plan).await).is_empty()
    };
    assert!(is_settled(made), "{fault:?}");

    let before = seen();
    let (_, in_update) = world.attempt(open, Some(fault), async |it| it.update(&before, changed.clone()).await);
    let now = world.perform(open, async |it| Ok(it.get(&id, Some(&before)).await?.unwrap()));
    let after = world.perform(open, async |it| it.update(&now, changed.clone()).await);
    assert!(is_settled(changed), "{fault:?}");

    let (_, in_deletion) = world.attempt(open, Some(fault), async |it| it.delete(&id, Some(&after)).await);
    world.perform(open, async |it| {
        it.delete(&id, Some(&after)).await?;
        assert!(it.get(&id, None).await?.is_none() && finished(it, changed).await?.is_empty(), "{fault:?}");
        Ok(())
    });
    in_creation || in_update || in_deletion
}

/// Has a second state make the object while the first waits for the reply at `position`. Returns whether it got there.
fn is_never_recorded_twice<S: Clone, O>(world: &World, open: Open<S, O>, spec: &S, position: usize) -> bool {
    let (mut ids, was_held) = world.0.block_on(async {
        let sessions = [world.connect().await, world.connect().await];
        let create = async |index: usize| {
            let (site, run) = &sessions[index];
            let run = run.clone().owned_by(Owner::new(["ours", "theirs"][index], true));
            let objects = open(world, site, &run);
            objects.create(spec.clone(), &|_| ()).await.ok().map(|made| objects.id_of(&made).to_owned())
        };
        let (hold, mut first) = (world.faults().add(Fault::new(Effect::Hold).skip(position)), Box::pin(create(0)));
        let ids = tokio::select! {
            id = &mut first => vec![id],
            () = hold.held() => {
                let second = create(1).await;
                hold.release();
                vec![second, first.await]
            }
        };
        world.faults().clear();
        (ids.into_iter().flatten().collect::<Vec<_>>(), hold.fired())
    });
    assert!(ids.len() == 1 || (ids.len() == 2 && ids[0] != ids[1]), "at request {position}: {ids:?}");
    ids.drain(..).for_each(|id| world.perform(open, async |it| it.delete(&id, None).await));
    was_held
}

#[track_caller]
fn keeps_the_promises<S: Clone, O: Debug>(world: &World, open: Open<S, O>, specs: &Specs<S>) {
    let failure = Effect::Error { status: if world.1.is_some() { 8049 } else { 500 }, detail: "Out of order".into() };
    for effect in [failure, Effect::Hold] {
        let at = |position| Fault::new(effect.clone()).skip(position);
        let struck = (0..).take_while(|&position| lives_through(world, open, specs, &at(position))).count();
        assert!(struck >= 3, "only {struck} requests were disturbed");
    }

    let races = (0..).take_while(|&position| is_never_recorded_twice(world, open, &specs.made, position)).count();
    assert!(races >= 2, "only {races} races were run");

    let seen = world.perform(open, async |it| it.create(specs.made.clone(), &|_| ()).await);
    let second = world.attempt(open, None, async |it| it.create(specs.made.clone(), &|_| ()).await).0.unwrap();
    assert!(second.unwrap_err().reason().contains("already exists"));
    if let Some(theirs) = &specs.theirs {
        let made_by_them = world.perform(open, async |it| it.preview(&seen, theirs.clone(), Stage::Plan).await);
        world.perform(open, async |it| it.update(&seen, theirs.clone()).await);
        // It may stop or go on, as long as their change stays.
        world.attempt(open, None, async |it| it.update(&seen, specs.changed.clone()).await);
        let missing = world.perform(open, async |it| {
            it.preview(&it.get(it.id_of(&seen), None).await?.unwrap(), theirs.clone(), Stage::Plan).await
        });
        assert!(!made_by_them.is_empty());
        assert!(!missing.iter().any(|it| made_by_them.iter().any(|own| own.subject == it.subject)), "{missing:?}");
    }
    world.perform(open, async |it| it.delete(it.id_of(&seen), Some(&seen)).await);
    let update = world.attempt(open, None, async |it| it.update(&seen, specs.changed.clone()).await).0.unwrap();
    assert!(update.unwrap_err().reason().contains("no longer exists"));
}

fn platform<P: 'static>(site: &LocalSite) -> &P {
    site.platform().unwrap().downcast_ref().unwrap()
}

fn on_engine<'a, T: resources::Object>(
    _: &World,
    site: &'a LocalSite,
    run: &'a Run,
) -> Box<dyn Lifecycle<T::Spec, T> + 'a> {
    Box::new(platform::<Ovirt>(site).objects::<T>(run))
}

fn in_cloud<'a, T: network::Object>(
    _: &World,
    site: &'a LocalSite,
    run: &'a Run,
) -> Box<dyn Lifecycle<T::Spec, T> + 'a> {
    Box::new(platform::<Ucloud>(site).objects::<T>(run))
}

/// `spec` takes a number that the update raises, and a text that only the stranger changes.
fn specs<Spec>(spec: impl Fn(u64, &str) -> Spec) -> Specs<Spec> {
    Specs { made: spec(1, "ours"), changed: spec(2, "ours"), theirs: Some(spec(1, "theirs")) }
}

fn labels(name: &str, description: &str) -> resources::Labels {
    resources::Labels { name: Some(name.into()), description: Some(description.into()) }
}

fn cloud_labels(name: &str, tag: &str) -> network::Labels {
    network::Labels { name: Some(name.into()), tag: Some(tag.into()), remark: None }
}

#[test]
fn tags() {
    let specs = specs(|number, text| labels(&format!("prod{number}"), text));
    keeps_the_promises(&World::engine(), on_engine::<resources::tag::Tag>, &specs);
}

#[test]
fn networks() {
    use resources::network::{Network, NetworkSpec};
    let specs =
        specs(|number, text| NetworkSpec { labels: labels("san", text), vlan: Some(number), ..Default::default() });
    keeps_the_promises(&World::engine(), on_engine::<Network>, &specs);
}

#[test]
fn vnic_profiles() {
    use resources::profile::{Profile, ProfileSpec};
    let network = Some(Reference::by_name("vlan100"));
    let specs = specs(|number, text| ProfileSpec {
        labels: labels("tap", text),
        network: network.clone(),
        port_mirroring: Some(number > 1),
    });
    keeps_the_promises(&World::engine(), on_engine::<Profile>, &specs);
}

#[test]
fn sdn_subnets() {
    use resources::network::{Network, NetworkSpec};
    use resources::subnet::{Subnet, SubnetSpec};
    let (world, network) =
        (World::engine(), NetworkSpec { labels: labels("app", ""), is_sdn: true, ..Default::default() });
    world.perform(on_engine::<Network>, async |it| it.create(network, &|_| ()).await);
    let specs = specs(|number, text| SubnetSpec {
        labels: resources::Labels { name: Some("app".into()), description: None },
        network: Some(Reference::by_name("app")),
        cidr: "10.1.0.0/24".parse().ok(),
        gateway: format!("10.1.0.{number}").parse().ok(),
        dns_server: format!("10.2.0.{}", text.len()).parse().ok(),
    });
    keeps_the_promises(&world, on_engine::<Subnet>, &specs);
}

#[test]
fn security_groups() {
    use resources::security::{GroupSpec, SecurityGroup};
    let specs =
        specs(|number, text| GroupSpec { labels: labels("web", text), rules: None, default_egress: Some(number > 1) });
    keeps_the_promises(&World::engine(), on_engine::<SecurityGroup>, &specs);
}

#[test]
fn affinity_groups() {
    use resources::affinity::{AffinityGroup, AffinitySpec};
    let specs = specs(|number, text| AffinitySpec {
        labels: labels("spread", ""),
        cluster: Some(Reference::by_name("Default")),
        hosts: Some((1..=number).chain((text == "theirs").then_some(3)).map(|host| format!("host{host}")).collect()),
        ..Default::default()
    });
    keeps_the_promises(&World::engine(), on_engine::<AffinityGroup>, &specs);
}

#[test]
fn disks() {
    let specs = specs(|number, text| disk::Spec {
        alias: Some("tables".into()),
        size: (text == "ours").then_some(Size::gib(number)),
        description: Some(text.into()),
        ..Default::default()
    });
    keeps_the_promises(&World::engine(), |_, site, run| Box::new(disk::Store::open(site, run).unwrap()), &specs);
}

#[test]
fn images() {
    let world = World::engine();
    let source = Some(world.0.write("os.raw", &"x".repeat(1 << 20)));
    let specs = specs(|number, text| image::Spec {
        disk: disk::Spec {
            alias: Some(text.into()),
            storage: Some(Reference::by_name(format!("data{number}"))),
            ..Default::default()
        },
        source: source.clone(),
        sha256: None,
    });
    keeps_the_promises(&world, |_, site, run| Box::new(image::Store::open(site, run).unwrap()), &specs);
}

#[test]
fn templates() {
    let world = World::engine();
    world.0.power("vm0001", "stop");
    let specs = specs(|number, text| template::Spec {
        name: Some(format!("app{number}")),
        description: Some(text.into()),
        vm_id: Some(world.0.id("vms", "vm0001")),
        ..Default::default()
    });
    keeps_the_promises(&world, |_, site, run| Box::new(template::Store::open(site, run).unwrap()), &specs);
}

#[test]
fn snapshots() {
    let world = World::engine();
    let spec = snapshot::Spec {
        vm_id: Some(world.0.id("vms", "vm0001")),
        description: Some("s".into()),
        ..Default::default()
    };
    let open: Open<_, _> = |world, site, run| {
        let (_, listed) = world.0.operator().call("GET", "/vms", serde_json::Value::Null);
        Box::new(snapshot::Store::open(site, run, listed["vm"][0]["id"].as_str().unwrap()).unwrap())
    };
    keeps_the_promises(&world, open, &Specs { made: spec.clone(), changed: spec, theirs: None });
}

#[test]
fn vpcs() {
    use network::vpc::{Vpc, VpcSpec};
    let specs = specs(|number, text| {
        let ranges =
            (1..=number).chain((text == "theirs").then_some(9)).map(|it| format!("10.{it}.0.0/16").parse().ok());
        VpcSpec { labels: cloud_labels("prod", "ops"), ranges: ranges.collect() }
    });
    keeps_the_promises(&World::cloud(), in_cloud::<Vpc>, &specs);
}

#[test]
fn cloud_subnets() {
    use network::subnet::{Subnet, SubnetSpec};
    let world = World::cloud();
    let vpc = world.1.as_ref().unwrap().act("CreateVPC", "Name=prod&Network.0=10.1.0.0/16")["VPCId"].take();
    let specs = specs(|number, text| SubnetSpec {
        labels: cloud_labels(&format!("app{number}"), text),
        vpc_id: vpc.as_str().map(Into::into),
        range: "10.1.0.0/24".parse().ok(),
        vpc_ranges: None,
    });
    keeps_the_promises(&world, in_cloud::<Subnet>, &specs);
}

#[test]
fn firewalls() {
    use network::firewall::{Firewall, FirewallSpec, Rule};
    let rule = |port: u64| {
        let [protocol, source, policy, priority] = ["tcp", "0.0.0.0/0", "accept", "high"].map(String::from);
        Rule { protocol, ports: port.to_string(), source, policy, priority }
    };
    let specs = specs(|number, text| FirewallSpec {
        labels: cloud_labels("front", "ops"),
        rules: Some((1..=number).chain((text == "theirs").then_some(9)).map(rule).collect()),
    });
    keeps_the_promises(&World::cloud(), in_cloud::<Firewall>, &specs);
}

#[test]
fn eips() {
    use network::eip::{Eip, EipSpec};
    let specs = specs(|number, text| EipSpec {
        labels: cloud_labels("front", text),
        internet_type: Some("bgp".into()),
        bandwidth: Some(number),
        ..Default::default()
    });
    keeps_the_promises(&World::cloud(), in_cloud::<Eip>, &specs);
}

#[test]
fn links() {
    use network::udpn::{Udpn, UdpnSpec};
    let specs = specs(|number, _| UdpnSpec {
        peer_region: Some("hk".into()),
        bandwidth: Some(10 * number),
        ..Default::default()
    });
    keeps_the_promises(&World::cloud(), in_cloud::<Udpn>, &Specs { theirs: None, ..specs });
}
