//! A real headless Chromium, driven through WebDriver. It can look up no name, so it reaches only loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::require;

pub struct Browser {
    session: String,
    http: reqwest::blocking::Client,
    driver: Child,
    _home: TempDir,
}

impl Browser {
    pub const TAB: &str = "\u{e004}";
    pub const ENTER: &str = "\u{e007}";
    pub const ESCAPE: &str = "\u{e00c}";
    pub const LEFT: &str = "\u{e012}";
    pub const UP: &str = "\u{e013}";

    pub fn start() -> Self {
        require("/usr/bin/chromedriver");
        let home = TempDir::new().unwrap();
        let mut command = Command::new("/usr/bin/chromedriver");
        command
            .arg("--port=0")
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", home.path())
            .env("TMPDIR", home.path());
        let mut driver = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', ""))).unwrap();
        let http = reqwest::blocking::Client::builder().no_proxy().timeout(Duration::from_secs(120)).build().unwrap();
        let mut browser = Self { session: format!("http://127.0.0.1:{port}/session"), http, driver, _home: home };
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1360,900",
        ];
        // Its sandbox refuses to run as root.
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "WARNING" } });
        let made = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", made["sessionId"].as_str().unwrap());
        browser
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let mut reply: Value =
            self.http.post(format!("{}{path}", self.session)).json(&body).send().unwrap().json().unwrap();
        assert!(reply["value"]["error"].is_null(), "{path} {body}: {}", reply["value"]["message"]);
        reply["value"].take()
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    pub fn reload(&self) {
        self.post("/refresh", json!({}));
    }

    pub fn back(&self) {
        self.post("/back", json!({}));
    }

    /// The value of a JavaScript expression.
    #[track_caller]
    pub fn value(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// The visible text of all that matches a selector, with single spaces.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({selector:?})].filter(it => it.checkVisibility())");
        serde_json::from_value(self.value(&format!(r"{all}.map(it => it.innerText.replace(/\s+/g, ' ').trim())")))
            .unwrap()
    }

    #[track_caller]
    pub fn await_that(&self, what: &str, holds: impl Fn() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(90);
        while !holds() {
            assert!(
                Instant::now() < deadline,
                "the page never had {what}: {:?} {:?}",
                self.texts("body"),
                self.complaints()
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    pub fn await_text(&self, selector: &str, words: &str) {
        self.await_that(words, || self.texts(selector).iter().any(|text| text.contains(words)));
    }

    /// Waits until what matches the selector has exactly these texts.
    #[track_caller]
    pub fn await_texts(&self, selector: &str, texts: &[&str]) {
        self.await_that(&format!("{texts:?} in {selector}"), || self.texts(selector) == texts);
    }

    /// Scrolls to the first that matches the selector, and clicks it.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        let found = self.post("/element", json!({ "using": "css selector", "value": selector }));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/click"), json!({}));
    }

    /// Puts a finger on the first that matches the selector, moves it through these shares of its width, and lifts it.
    #[track_caller]
    pub fn touch(&self, selector: &str, shares: &[f64]) {
        let element = format!("document.querySelector({selector:?})");
        let area =
            self.value(&format!("({element}.scrollIntoView({{block: 'center'}}), {element}.getBoundingClientRect())"));
        let [x, y, width, height] = ["x", "y", "width", "height"].map(|key| area[key].as_f64().unwrap());
        for (index, share) in shares.iter().enumerate() {
            let (kind, finger) = (
                if index == 0 { "touchStart" } else { "touchMove" },
                json!({ "x": x + share * width, "y": y + height / 2.0 }),
            );
            self.devtools("Input.dispatchTouchEvent", json!({ "type": kind, "touchPoints": [finger] }));
        }
        self.devtools("Input.dispatchTouchEvent", json!({ "type": "touchEnd", "touchPoints": [] }));
    }

    /// Presses a key for each character, on whatever has the focus.
    pub fn press(&self, keys: &str) {
        let strokes =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })));
        self.post(
            "/actions",
            json!({ "actions": [{ "type": "key", "id": "keys", "actions": strokes.collect::<Vec<_>>() }] }),
        );
    }

    /// Presses Tab until what matches the selector has the focus.
    #[track_caller]
    pub fn tab_to(&self, selector: &str) {
        let is_reached = (0..250).any(|_| {
            self.press(Self::TAB);
            self.value(&format!("document.activeElement.matches({selector:?})")) == true
        });
        assert!(is_reached, "the keyboard does not reach {selector}");
    }

    /// `light` or `dark`.
    pub fn prefer(&self, scheme: &str) {
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        self.devtools("Emulation.setEmulatedMedia", features);
    }

    /// Gives it a touch screen of that many pixels across.
    pub fn resize(&self, width: u32) {
        let screen = json!({ "width": width, "height": 844, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
        self.devtools("Emulation.setTouchEmulationEnabled", json!({ "enabled": true }));
    }

    /// Such as `America/Los_Angeles`.
    pub fn set_time_zone(&self, name: &str) {
        self.devtools("Emulation.setTimezoneOverride", json!({ "timezoneId": name }));
    }

    #[track_caller]
    fn devtools(&self, command: &str, parameters: Value) {
        self.post("/goog/cdp/execute", json!({ "cmd": command, "params": parameters }));
    }

    /// What its console has said since the last call, apart from requests that failed.
    pub fn complaints(&self) -> Vec<Value> {
        let log: Vec<Value> = serde_json::from_value(self.post("/se/log", json!({ "type": "browser" }))).unwrap();
        log.into_iter().filter(|entry| entry["source"] != "network").collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.http.delete(&self.session).send().ok();
        self.driver.kill().ok();
        self.driver.wait().ok();
    }
}
