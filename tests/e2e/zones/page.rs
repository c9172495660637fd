//! The page in a real Chromium, by keyboard, mouse and finger.

use serde_json::{Value, json};

use super::{Estate, claim, new_vm};
use crate::support::{Browser, GIB, Lab, Zone};

const MARKUP: &str = "<img src=x onerror=\"document.title='owned'\"><b>bold</b> & more";
const NAMES: &str = "#vms td a";
const MIB: u64 = 1 << 20;

/// A browser that is signed in to `zone`, at the part of an address after the `#`.
fn visit(zone: &Zone, place: &str) -> Browser {
    let browser = Browser::start();
    browser.open(&format!("{}/#token={}&{place}", zone.url, zone.token));
    browser
}

fn stage(engine: &Lab, name: &str, change: Value) {
    engine.act("PUT", &format!("{}?next_run=true", engine.path(name)), change);
}

fn search(browser: &Browser, keys: &str) {
    browser.value("document.activeElement.blur()");
    browser.press(&format!("/{keys}"));
}

#[track_caller]
fn assert_nothing_overflows(browser: &Browser) {
    let overflowing = "[...document.querySelectorAll('header *, main *:not(svg *)')]
        .filter(it => it.getBoundingClientRect().right > document.documentElement.clientWidth).map(it => it.outerHTML)";
    assert_eq!(browser.value(overflowing), json!([]));
    assert_eq!(browser.value("document.querySelector('header').scrollHeight <= 52"), true);
}

#[test]
#[ignore = "needs Chromium"]
fn an_operator_signs_in_searches_and_reads_a_chart_by_keyboard_until_revoked() {
    let browser = Browser::start();
    let estate = Estate::start();
    estate.root.work("PUT /vms/a", new_vm("db10", json!({ "description": MARKUP })));
    estate.root.work("PUT /vms/b", new_vm("db2", json!({ "hardware": { "memory": 4 * GIB } })));
    estate.root.work("PUT /vms/c", new_vm("web", json!({ "placement": { "requires": ["region=us"] } })));
    stage(&estate.engines[0], "db2", json!({ "memory": 6 * GIB }));

    browser.open(&estate.root.url);
    browser.await_text("#sign-in", "Sign in");
    browser.press(&format!("   {}", Browser::ENTER));
    browser.await_texts("#refusal", &["Enter a token."]);
    browser.press(&format!("wrong{}", Browser::ENTER));
    browser.await_texts("#refusal", &["Zone “root” does not know the token."]);
    browser.press(&format!("{}{}", estate.root.new_token("wall", "reader", None), Browser::ENTER));
    browser.await_texts("#vms td.state", &["running waits for a reboot", "running", "running"]);
    browser.await_texts("#zones .title", &["root 8 hosts", "eu 4 hosts", "us 4 hosts"]);
    assert_eq!(browser.texts("#zones [role=meter]").len(), 6);
    assert_eq!(browser.texts("#vms td:is(.name, .zone)"), ["db2", "eu", "db10", "eu", "web", "us"]);
    assert_eq!(browser.value("document.title"), "VMs · root · Glebe");

    browser.tab_to("#only-waiting");
    browser.press(" ");
    assert_eq!(browser.texts(NAMES), ["db2"]);
    browser.press(" /EU db1");
    assert_eq!(browser.texts("#tally, #vms td a"), ["1 of 3 VMs", "db10"]);
    browser.press(Browser::ENTER);
    browser.await_text("#description", MARKUP);
    assert_eq!(
        browser.value("[document.querySelectorAll('main img, main b').length, document.title]"),
        json!([0, "db10 · root · Glebe"])
    );
    browser.await_that("a line", || {
        browser.click("#refresh");
        browser.value("document.querySelector('.line')?.getTotalLength() > 0") == true
    });
    let series = estate.root.get("/vms/a/metrics")["series"].as_object().unwrap().len();
    assert_eq!(browser.texts(".key").len(), series, "every measure has its chart");
    assert_eq!(browser.texts(".when")[0], "latest sample");
    browser.tab_to(".plot");
    browser.press(Browser::LEFT);
    assert!(browser.texts(".when")[0].contains(':'), "{:?}", browser.texts(".when"));
    browser.press(&Browser::LEFT.repeat(20));
    assert_eq!(browser.texts(".legend")[0], "busy no data");
    browser.press(Browser::ESCAPE);
    assert_eq!(browser.texts("#tally, :focus"), ["1 of 3 VMs", "db10"]);
    browser.press(&format!("/web{}", Browser::ENTER));
    browser.await_text("h1", "web");
    browser.press("/db");
    assert_eq!(browser.texts(NAMES), ["db2", "db10"]);

    browser.tab_to("#tab-hosts");
    browser.press(Browser::ENTER);
    browser.await_texts("#hosts .tools", &["8 hosts"]);
    assert_eq!(browser.value("document.title"), "Hosts · root · Glebe");
    let grounds = ["light", "dark"].map(|scheme| {
        browser.prefer(scheme);
        browser.value("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(grounds[0], grounds[1]);

    let stranger = estate.root.new_token("shop", "reader", Some("shop"));
    browser.open(&format!("{}/#token={stranger}&zone=us", estate.root.url));
    browser.await_text(".explanation", "The project shop has no VMs in us.");
    assert_eq!(browser.value("location.hash"), "#zone=us");
    let loaded = browser.value("performance.getEntriesByType('resource').map(it => it.name)");
    assert!(
        loaded.as_array().unwrap().iter().all(|url| url.as_str().unwrap().starts_with(&estate.root.url)),
        "{loaded}"
    );

    browser.open(&format!("{}/#token={}", estate.root.url, estate.root.new_token("link", "reader", None)));
    browser.await_text(NAMES, "web");
    estate.root.expect(204, "DELETE /tokens/link", json!(null));
    browser.await_that("the news", || {
        browser.value("document.querySelector('#refresh').click()");
        browser.texts("#refusal") == ["The token “link” has been revoked, so you are signed out."]
    });
    assert_eq!(browser.value("[sessionStorage.length, document.body.textContent.includes('web')]"), json!([0, false]));
    assert_eq!(browser.complaints(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_search_opens_the_vm_that_was_meant_and_shows_the_planners_words() {
    let lab = Lab::with_vms(2);
    let zone = Zone::on(&lab, "z", "");
    let names = [("x", "adb"), ("db2-70", "alpha"), ("b", "db"), ("c", "web12"), ("d", "web1-2"), ("e", "web-02")];
    for (id, name) in names {
        zone.work(&format!("PUT /vms/{id}"), new_vm(name, json!({ "hardware": { "memory": 4000 * MIB } })));
    }
    stage(&lab, "db", json!({ "memory": 4001 * MIB, "bios": { "type": "q35_ovmf" } }));
    let browser = visit(&zone, "");
    browser.await_texts("#tally", &["8 VMs"]);
    browser.await_text("#vms td.state", "waits for a reboot");

    let stranger =
        zone.get("/vms")["items"].as_array().unwrap().iter().find(|vm| vm["name"] == "vm0002").unwrap().clone();
    let view = zone.get(&format!("/vms/{}", stranger["id"].as_str().unwrap()));
    let address = view["vm"]["ip_addresses"][0].as_str().unwrap();
    for (words, found) in [
        ("db", &["db", "adb"][..]),
        ("web 2", &["web-02", "web1-2", "web12"]),
        ("70", &[]),
        ("db2-70", &["alpha"]),
        ("reboot", &["db"]),
        ("unmanaged", &["vm0001", "vm0002"]),
        (address, &["vm0002"]),
    ] {
        search(&browser, words);
        browser.await_texts(NAMES, found);
    }
    browser.press(Browser::ENTER);
    browser.await_texts("#vm .title > *", &["vm0002", "running", "unmanaged"]);

    search(&browser, "nothing");
    assert_eq!(browser.texts(".explanation"), ["No VM matches. Show all"]);
    browser.click("#show-all");
    browser.tab_to("#managed");
    browser.press("U");
    assert_eq!(browser.texts("#vms td:is(.name, .project)"), ["vm0001", "unmanaged", "vm0002", "unmanaged"]);
    browser.press(Browser::UP);
    search(&browser, "db");
    browser.click("#sort-name");
    assert_eq!(browser.value("location.hash"), "#search=db&managed=yes&sort=name");
    browser.reload();
    browser.await_texts("#tally, #vms td:is(.name, .memory)", &["2 of 8 VMs", "adb", "4,000 MiB", "db", "4,000 MiB"]);
    assert_eq!(
        browser.value("['#search', '#managed'].map(it => document.querySelector(it).value)"),
        json!(["db", "yes"])
    );

    search(&browser, Browser::ENTER);
    let pending: Vec<String> = serde_json::from_value(zone.get("/vms/b")["pending_changes"].clone()).unwrap();
    for change in ["memory from 4000MiB to 4001MiB", "firmware from bios to uefi"] {
        assert!(pending.iter().any(|it| it == change), "{pending:?}");
    }
    browser.await_that("the planner's words", || browser.texts("#pending li") == pending);
    browser.reload();
    browser.await_texts("h1", &["db"]);
    browser.press(Browser::ESCAPE);
    browser.await_texts("#tally, a:focus", &["2 of 8 VMs", "db"]);

    browser.open(&format!("{}/#view=x&sort=y&page=-1&managed=z&at=w&row=v", zone.url));
    browser.await_that("all", || browser.texts(NAMES).len() == 8);
    browser.open(&format!("{}/#vm=nobody", zone.url));
    browser.await_texts("#vm .title > *", &["VM nobody", "unknown"]);
    assert_eq!(browser.texts(".notice").len(), 1);
    assert_eq!(browser.complaints(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn an_outage_gets_one_notice_and_takes_no_data_away() {
    let mut estate = Estate::start();
    let template = json!({ "name": "old", "template": { "name": "debian12" }, "cluster": { "name": "Default" } });
    estate.engines[1].act("POST", "/vms", template);
    estate.root.work("PUT /vms/w", new_vm("web", json!({ "placement": { "requires": ["region=us"] } })));
    let browser = visit(&estate.root, "");
    browser.await_texts("#vms td:is(.name, .state)", &["old", "stopped", "web", "running"]);
    assert!(browser.texts("#age")[0].ends_with(" s ago"));
    browser.click("#tab-hosts");
    browser.await_texts("#hosts .tools", &["8 hosts"]);
    browser.open(&format!("{}/#vm=w", estate.root.url));
    browser.await_text("h2", "Network");
    browser.await_text("dl", "debian12");
    let lasting = "h1, dl, h2";
    let before = browser.texts(lasting);

    estate.root.proxy.set_down(true);
    let silent = ["The zone does not answer, so what is shown may be out of date."];
    browser.click("#refresh");
    browser.await_texts(".notice", &silent);
    assert_eq!(browser.texts(lasting), before);
    for (tab, selector, text) in [("#tab-hosts", "#hosts .tools", "8 hosts"), ("#tab-vms", "#tally", "2 VMs")] {
        browser.click(tab);
        assert_eq!(browser.texts(&format!(".notice, {selector}")), [silent[0], text]);
    }
    estate.root.proxy.set_down(false);
    estate.root.work("PUT /vms/n", new_vm("new", json!({})));
    // With no help from the reader.
    browser.await_texts(".notice, #vms td a", &["new", "old", "web"]);

    // A frozen zone holds the listing up, so only the tree can tell.
    browser.click("[id='vm:w']");
    browser.await_texts("#vm .status", &["running"]);
    estate.us.freeze();
    estate.await_status("us", false);
    browser.click("#refresh");
    browser.await_texts("#vm .status, .notice", &["unreachable", "Zone us is offline, so this VM cannot be asked."]);
    assert_eq!(browser.texts(lasting), before);
    browser.press(Browser::ESCAPE);
    let cut_off = ["Zone us is offline, so its VMs cannot be asked.", "running", "unreachable", "unreachable"];
    assert_eq!(browser.texts(".notice, #vms td.state"), cut_off);
    estate.us.kill();
    estate.root.work("PUT /vms/z", new_vm("zed", json!({})));
    browser.click("#refresh");
    browser.await_texts(NAMES, &["new", "old", "web", "zed"]);
    browser.click("#tab-hosts");
    assert_eq!(browser.texts("#hosts td.state"), [["up"; 4], ["unreachable"; 4]].concat());

    browser.open(&format!("{}/#vm=w", estate.root.url));
    browser.reload();
    browser.await_texts("#vm .title > *", &["web", "unreachable"]);
    estate.us.revive();
    estate.await_status("us", true);
    browser.click("#refresh");
    browser.await_texts("#vm .status", &["running"]);
    assert_eq!(browser.complaints(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn hosts_sort_by_figures_that_differ_and_fit_any_screen() {
    let zone = Zone::start("z", "");
    let browser = Browser::start();
    let token = zone.new_token(&"long".repeat(16), "reader", Some(&"project".repeat(9)));
    browser.open(&format!("{}/#token={token}&view=hosts", zone.url));
    browser.await_text(".explanation", "There are no hosts in z.");
    let long = "rack".repeat(25);
    for (name, gib) in [("a", 1913), ("b", 1943), (&long, 512)] {
        zone.add_host(name, 64, gib);
    }
    (0..20).for_each(|number| zone.add_host(&format!("small{number}"), 4, 8));
    browser.click("#refresh");
    browser.await_texts("#hosts .tools", &["23 hosts"]);
    browser.click("#sort-memory");
    let most = ["1,943 of 1,943 GiB free", "1,913 of 1,913 GiB free", "512 of 512 GiB free"];
    assert_eq!(browser.texts("#hosts td.memory")[..3], most);
    for width in [1280, 820, 390] {
        browser.resize(width);
        assert_nothing_overflows(&browser);
    }
    let [name, memory] = ["name", "memory"]
        .map(|column| browser.value(&format!("document.querySelector('td.{column}').getBoundingClientRect()")));
    assert!(memory["top"].as_f64() < name["bottom"].as_f64(), "{name} {memory}");

    browser.click("#sort-memory");
    assert_eq!(browser.texts("[aria-sort=ascending], tbody tr:last-child strong"), ["Memory", "b"]);
    browser.value("scrollTo(0, 500)");
    zone.expect(201, "PUT /claims/c", claim(1, 40));
    browser.value("document.querySelector('#refresh').click()");
    browser.await_texts("tbody tr:last-child strong", &["a"]);
    assert_eq!(browser.value("[scrollY, document.activeElement.id]"), json!([500, "sort-memory"]));
    assert_eq!(browser.complaints(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_finger_leaves_a_lasting_reading_and_a_day_has_its_own_date() {
    let lab = Lab::with_vms(0);
    let zone = Zone::on(&lab, "z", "--sample-interval 1s");
    zone.work("PUT /vms/a", new_vm("web", json!({})));
    let browser = visit(&zone, "vm=a");
    browser.resize(390);
    browser.set_time_zone("America/Los_Angeles");
    browser.await_text(".when", "latest sample");
    assert_nothing_overflows(&browser);

    let mut earlier = browser.texts(".when");
    for shares in [&[0.25][..], &[0.3, 0.4, 0.6, 0.75]] {
        browser.touch(".plot", shares);
        browser.await_that("another reading", || browser.texts(".when") != earlier);
        earlier = browser.texts(".when");
        assert!(earlier.iter().all(|when| when.contains(':') && *when == earlier[0]), "{earlier:?}");
        browser.reload();
        browser.await_that("the same reading", || browser.texts(".when") == earlier);
    }
    browser.click("#latest");
    browser.await_text(".when", "latest sample");

    browser.click("#span-2y");
    browser.await_that("years", || browser.texts(".times").first().is_some_and(|marks| !marks.contains(':')));
    let chart = zone.get("/vms/a/metrics?span=2y");
    let day = chart["start"].as_u64().unwrap() + 700 * 86_400;
    browser.open(&format!("{}/#vm=a&span=2y&at={day}", zone.url));
    let noon = format!("new Date({}).toLocaleDateString([], {{dateStyle: 'medium'}})", (day + 43_200) * 1000);
    browser.await_text(".when", &format!("{} UTC", browser.value(&noon).as_str().unwrap()));
    assert_eq!(browser.complaints(), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn of_ten_thousand_vms_all_are_searched_few_are_drawn_and_the_place_is_kept() {
    let lab = Lab::with_vms(10_000);
    let zone = Zone::on(&lab, "z", "--report-interval 1h --history off");
    let browser = visit(&zone, "");
    browser.resize(390);
    browser.await_texts("#tally", &["10,000 VMs"]);
    assert_eq!(browser.texts(NAMES).len(), 100);
    assert_nothing_overflows(&browser);
    browser.click("#next");
    assert_eq!((browser.texts(NAMES).len(), browser.texts(":focus")), (100, vec!["vm0101".into()]));

    let row = "tbody tr:nth-child(60) a";
    browser.value(&format!("(document.querySelector({row:?}).scrollIntoView({{block: 'center'}}), scrollBy(0, 123))"));
    let top = format!("Math.round(document.querySelector({row:?}).getBoundingClientRect().top)");
    let position = browser.value(&top);
    browser.click(row);
    browser.await_texts("h1", &["vm0160"]);
    browser.reload();
    browser.await_texts("h1", &["vm0160"]);
    browser.back();
    browser.await_texts("a:focus", &["vm0160"]);
    assert_eq!(browser.value(&top), position);

    browser.click("#sort-name");
    browser.click("#sort-name");
    assert_eq!(browser.texts(NAMES)[..2], ["vm10000", "vm9999"]);
    search(&browser, "vm9876");
    assert_eq!(browser.texts("#vms td a, .pager"), ["vm9876"]);

    // So many are not asked for their addresses unbidden.
    search(&browser, "192.0.2.1");
    browser
        .await_texts("#asked", &["Addresses are asked of each VM: 200 of 10,000 have answered. Ask the other 9,800"]);
    browser.click("#ask-all");
    browser.await_that("more answers", || !browser.texts("#asked")[0].contains(" 200 of"));
    assert_eq!(browser.complaints(), [] as [Value; 0]);
}
