//! The page in a real Chromium, used by keyboard alone.

use serde_json::json;

use super::{Estate, new_vm};
use crate::support::{Browser, GIB, Lab, Zone};

const MARKUP: &str = "<img src=x onerror=\"document.title='owned'\"><b>bold</b> & more";

#[test]
#[ignore = "needs Chromium"]
fn an_operator_signs_in_searches_reads_a_chart_and_sees_an_outage() {
    let browser = Browser::start();
    let lab = Lab::with_vms(0);
    let mut estate = Estate::for_users_of(&lab);
    estate.root.work("PUT /vms/a", new_vm("db10", json!({ "description": MARKUP })));
    estate.root.work("PUT /vms/b", new_vm("db2", json!({ "hardware": { "memory": 4 * GIB } })));
    estate.root.work("PUT /vms/c", new_vm("web", json!({ "placement": { "requires": ["region=us"] } })));
    estate.engines[0].act(
        "PUT",
        &format!("{}?next_run=true", estate.engines[0].path("db2")),
        json!({ "memory": 6 * GIB }),
    );

    browser.open(&estate.root.url);
    browser.await_text("#sign-in", "Sign in");
    browser.press(&format!("wrong{}", Browser::ENTER));
    browser.await_text("#refusal", "token");
    browser.press(&format!("{}{}", estate.root.new_token("wall", "reader", None), Browser::ENTER));
    browser.await_text("#tally", "3 VMs");
    assert_eq!(browser.texts("#zones .title"), ["root 8 hosts", "eu 4 hosts", "us 4 hosts"]);
    assert_eq!(browser.texts("#zones [role=meter]").len(), 6);
    assert_eq!(
        browser.texts("#vms td:nth-child(-n+3)").join(" "),
        "db2 runningwaits for a reboot eu db10 running eu web running us"
    );

    browser.tab_to("#only-waiting");
    browser.press(" ");
    assert_eq!(browser.texts("#vms td a"), ["db2"]);
    browser.press(" /EU db1");
    assert_eq!((browser.texts("#vms td a"), browser.texts("#tally")), (vec!["db10".into()], vec!["1 of 3 VMs".into()]));
    browser.press(Browser::ENTER);
    browser.await_text("#description", MARKUP);
    assert_eq!(
        browser.value("[document.querySelectorAll('main img, main b').length, document.title]"),
        json!([0, "root · Glebe"])
    );
    browser.await_that("a line", || browser.value("document.querySelector('.line')?.getTotalLength() > 0") == true);
    browser.tab_to(".plot");
    browser.press(Browser::LEFT);
    assert!(browser.texts(".legend")[0].ends_with('%') && !browser.texts(".legend")[0].contains("now"));
    browser.press(&Browser::LEFT.repeat(20));
    assert!(browser.texts(".legend")[0].ends_with("no data"));
    browser.press(Browser::ESCAPE);
    browser.await_text("#tally", "1 of 3 VMs");
    browser.press(&format!("/web{}", Browser::ENTER));
    browser.await_text("h1", "web");
    browser.press("/db");
    assert_eq!(browser.texts("#vms td a"), ["db2", "db10"]);

    browser.tab_to("#views a:last-child");
    browser.press(Browser::ENTER);
    browser.await_text("#hosts", "8 hosts");
    let grounds = ["light", "dark"].map(|scheme| {
        browser.prefer(scheme);
        browser.value("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(grounds[0], grounds[1]);

    estate.us.kill();
    browser.await_text("#zones .title", "us offline");
    browser.await_text("#hosts", "Zone us is offline");
    let reader = estate.root.new_token("link", "reader", None);
    browser.open(&format!("{}/#token={reader}&zone=us", estate.root.url));
    browser.await_text("#vms tbody", "web unreachable us");
    assert_eq!(browser.value("location.hash"), "#zone=us");
    let loaded = browser.value("performance.getEntriesByType('resource').map(it => it.name)");
    assert!(
        loaded.as_array().unwrap().iter().all(|url| url.as_str().unwrap().starts_with(&estate.root.url)),
        "{loaded}"
    );

    estate.root.expect(204, "DELETE /tokens/link", json!(null));
    browser.await_text("#refusal", "token");
    assert_eq!(browser.value("[sessionStorage.length, document.body.textContent.includes('web')]"), json!([0, false]));
    assert_eq!(browser.complaints(), [] as [serde_json::Value; 0]);
}

/// The listing is made up in the browser, since placing so many takes minutes.
#[test]
#[ignore = "needs Chromium"]
fn of_ten_thousand_vms_all_are_searched_and_few_are_drawn() {
    let browser = Browser::start();
    let zone = Zone::start("z", "");
    browser.open(&zone.url);
    browser.await_text("#sign-in", "Sign in");
    browser.value(
        "void (window.fetch = (real => async (url, options) => {
            if (!url.startsWith('v1/vms?')) return real(url, options);
            const first = Number(url.split('after=')[1] ?? 0);
            const vm = (_, n) => ({ id: `${first + n}`, name: `vm${first + n}`, project: 'p', zone: 'z', summary: null });
            return Response.json({ items: Array.from({ length: 1000 }, vm), next: first < 9000 ? `${first + 1000}` : null });
        })(fetch))",
    );
    browser.press(&format!("{}{}", zone.token, Browser::ENTER));
    browser.await_that("all", || browser.texts("#tally") == ["10,000 VMs"]);
    assert_eq!(browser.texts("#vms td a").len(), 100);
    browser.tab_to("#more");
    browser.press(Browser::ENTER);
    assert_eq!((browser.texts("#vms td a").len(), browser.texts(":focus")), (200, vec!["vm100".into()]));
    browser.press("/vm9876");
    assert_eq!(browser.texts("#vms td a, #more"), ["vm9876"]);
}
