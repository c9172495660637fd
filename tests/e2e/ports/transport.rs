//! The SDN provider's replies have no length and no orderly end, so only their content tells a whole one from a cut one.

use glebe_lab::{Effect, Fault};
use glebe_vm::Site;

use super::add_group;
use super::faults::spec;
use crate::support::{Lab, connect};

#[test]
fn a_reply_that_is_cut_is_asked_for_again_and_never_reads_as_no_port() {
    let lab = Lab::with_vms(0);
    let wanted = spec("db", &add_group(&lab, "db"), 11);
    lab.block_on(async {
        let (site, run) = connect(&lab).await;
        let id = site.create(&run, &wanted, &()).await.unwrap().vm.id;
        // Nothing, `{"ports":[`, a part of a port, and all but the last brace.
        for kept in [0, 10, 60, usize::MAX] {
            let cut = |path| Fault::new(Effect::CutReply(kept)).path(path);
            let once = ["/v2.0/tokens", "/v2.0/ports"].map(|path| lab.faults().add(cut(path)));
            let (site, run) = connect(&lab).await;
            assert!(site.get(&run, &id).await.unwrap().unwrap().nics[0].port.is_some(), "{kept}");
            assert!(once.iter().all(|fault| fault.fired()), "{kept}");

            lab.faults().add(cut("/v2.0/ports").always());
            let error = site.get(&run, &id).await.unwrap_err();
            assert!(error.to_string().contains("the SDN provider"), "{kept}: {error}");
            lab.faults().clear();
        }
    });
}

#[test]
fn a_login_that_the_engine_could_not_check_is_tried_again() {
    let lab = Lab::with_vms(0);
    let hiccup = Fault::error(401, "Error during SSO authentication server_error : no connection");
    let hiccup = lab.faults().add(hiccup.path("/v2.0/tokens"));
    lab.glebe("profile check").succeeds();
    assert!(hiccup.fired());
}

#[test]
fn a_profiles_check_tries_the_providers_login_and_its_api() {
    let lab = Lab::with_vms(0);
    let check = || lab.glebe("profile check");
    check().succeeds().says("ok: the SDN provider's login at").says("ok: the SDN provider's API at");

    lab.faults().add(Fault::new(Effect::CutReply(5)).path("/v2.0/networks").always());
    check().fails().says("ok: ovirt at").says("ok: the SDN provider's login").says("failed: the SDN provider's API");
    let refusal = lab.faults().add(Fault::error(403, "No").path("/v2.0/tokens").always());
    check().fails().says("failed: the SDN provider's login").says("own administrator").says("1 service");
    assert_eq!(refusal.count(), 1);

    let access = lab.access();
    lab.log_in_as(&access.user_name, &access.user_password);
    check().succeeds().says("not tried: the SDN provider");
}
