//! PostgreSQL as it is really run, and stores that fail without saying so.

use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, prlimit};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{claim, new_vm};
use crate::support::{Lab, Sandbox, Zone, eventually};

const SOCKET: &str = ".s.PGSQL.5432";

/// Leads to PostgreSQL. After a failover its old connections stay open and carry nothing, and new ones work.
struct Switch {
    folder: TempDir,
    failovers: Arc<AtomicUsize>,
}

impl Switch {
    fn to(postgres: &Sandbox) -> Self {
        let switch = Self { folder: TempDir::new().unwrap(), failovers: Arc::default() };
        let listener = UnixListener::bind(switch.folder.path().join(SOCKET)).unwrap();
        let (server, failovers) = (format!("{}/{SOCKET}", postgres.place()), Arc::clone(&switch.failovers));
        std::thread::spawn(move || {
            for (client, server) in listener.incoming().flatten().zip(std::iter::repeat(server)) {
                let Ok(server) = UnixStream::connect(server) else { continue };
                let born = failovers.load(SeqCst);
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let (ends, failovers) = ([from, to].map(|end| end.try_clone().unwrap()), Arc::clone(&failovers));
                    std::thread::spawn(move || carry(ends, || failovers.load(SeqCst) == born));
                }
            }
        });
        switch
    }

    fn url(&self) -> String {
        format!("postgres://postgres@localhost/postgres?host={}", self.folder.path().display())
    }
}

fn carry([mut from, mut to]: [UnixStream; 2], is_current: impl Fn() -> bool) {
    use std::io::{Read, Write};
    let mut bytes = [0; 8192];
    while let Ok(count @ 1..) = from.read(&mut bytes) {
        if is_current() && to.write_all(&bytes[..count]).is_err() {
            break;
        }
    }
    to.shutdown(Shutdown::Both).ok();
}

/// Makes 60 claims on one host from six clients, which also fills the pool of connections.
#[track_caller]
fn claim_in_parallel(zone: &Zone, prefix: &str) {
    zone.add_host("h1", 1000, 1000);
    std::thread::scope(|scope| {
        for client in 0..6 {
            let api = zone.direct();
            scope.spawn(move || {
                for n in 0..10 {
                    api.expect(201, &format!("PUT /claims/{prefix}{client}-{n}"), claim(1, 1));
                }
            });
        }
    });
}

fn end_connections(postgres: &Sandbox) {
    postgres.sql(&["SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE application_name = 'glebe'"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn after_a_silent_failover_a_replica_takes_no_revoked_token_and_recovers() {
    let postgres = Sandbox::postgres();
    let switch = Switch::to(&postgres);
    let [cut_off, other] =
        [switch.url(), postgres.url.clone()].map(|url| Zone::start("z", &format!("--database {url}")));
    let doomed = cut_off.with_token(&other.new_token("doomed", "reader", None));
    claim_in_parallel(&cut_off, "before");
    doomed.get("/whoami");

    switch.failovers.fetch_add(1, SeqCst);
    let began = Instant::now();
    other.expect(204, "DELETE /tokens/doomed", Value::Null);
    std::thread::sleep(Duration::from_millis(3100));
    assert!(matches!(doomed.call("GET /whoami", &Value::Null).0, 401 | 503));
    eventually("it to recover", || cut_off.call("GET /hosts", &Value::Null).0 == 200 && cut_off.health().0 == 200);
    doomed.expect(401, "GET /whoami", Value::Null);
    assert!(began.elapsed() < Duration::from_secs(40), "one deadline must drop every old connection");
    eventually("a claim", || matches!(cut_off.call("PUT /claims/after", &claim(1, 1)).0, 200 | 201));
}

#[test]
#[ignore = "needs PgBouncer"]
fn a_zone_works_behind_pgbouncer_in_both_modes() {
    for mode in ["session", "transaction"] {
        let (postgres, lab) = (Sandbox::postgres(), Lab::with_vms(0));
        postgres.sql(&["ALTER DATABASE postgres SET default_transaction_isolation = 'serializable'"]);
        let pooler = postgres.behind_pgbouncer(mode);
        let store = format!("--database {}", pooler.url);
        let zone = Zone::on(&lab, "eu", &format!("{store} --report-interval 1h"));
        zone.work("PUT /vms/v", new_vm("db", json!({})));
        claim_in_parallel(&zone, "c");
        zone.beside(&format!("backup {}/backup {store}", zone.folder().display())).succeeds();
        assert_eq!((zone.column("/claims", "id").len(), zone.health().0), (61, 200));
        assert!(!zone.log().contains("store failed"), "{}", zone.log());
        // Whoever gets one of its sessions next finds it as it was.
        assert_eq!(pooler.sql(&["SHOW statement_timeout"]), "0");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn neither_another_isolation_level_nor_ended_connections_fail_a_claim() {
    let postgres = Sandbox::postgres();
    postgres.sql(&["ALTER DATABASE postgres SET default_transaction_isolation = 'repeatable read'"]);
    let zone = Zone::start("z", &format!("--database {}", postgres.url));
    claim_in_parallel(&zone, "first");
    // A direct connection is not taken for a pooler's, whose statements each cost a transaction.
    let last = "SELECT query FROM pg_stat_activity WHERE application_name = 'glebe' AND state = 'idle'";
    eventually("a statement on its own", || postgres.sql(&[last]).lines().any(|it| it.contains("FROM")));
    end_connections(&postgres);
    for n in 0..30 {
        zone.expect(201, &format!("PUT /claims/next{n}"), claim(1, 1));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_read_only_server_shows_in_health_and_is_passed_over_for_the_next_host() {
    let postgres = Sandbox::postgres();
    let (standby, switch, nobody) = (Sandbox::postgres(), Switch::to(&postgres), TempDir::new().unwrap());
    let set_read_only = |server: &Sandbox, value: &str| {
        server.sql(&[&format!("ALTER SYSTEM SET default_transaction_read_only = {value}"), "SELECT pg_reload_conf()"]);
        eventually("the setting", || server.sql(&["SHOW default_transaction_read_only"]) == value);
    };
    set_read_only(&standby, "on");
    let hosts =
        [nobody.path().to_str().unwrap(), standby.place(), switch.folder.path().to_str().unwrap(), postgres.place()];
    let hosts = hosts.map(|folder| folder.replace('/', "%2F")).join(",");
    let zone = Zone::start("z", &format!("--database postgres://postgres@{hosts}/postgres"));
    zone.add_host("h1", 4, 16);

    std::fs::remove_file(switch.folder.path().join(SOCKET)).unwrap();
    end_connections(&postgres);
    zone.expect(201, "PUT /claims/a", claim(1, 1));

    set_read_only(&postgres, "on");
    eventually("health to say so", || matches!(zone.health(), (503, words) if words.contains("is read-only")));
    set_read_only(&postgres, "off");
    eventually("health to return", || zone.health().0 == 200);
    eventually("a claim", || zone.call("PUT /claims/b", &claim(1, 1)).0 == 201);
}

#[test]
fn a_store_that_cannot_grow_shows_in_health() {
    let zone = Zone::after_shell("trap '' XFSZ", "z", "");
    let limit_files = |current| prlimit(Some(zone.pid()), Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    zone.add_host("h1", 4, 16);
    limit_files(Some(zone.folder().join("zone.db-wal").metadata().unwrap().len()));
    assert!(matches!(zone.health(), (503, words) if words.contains("disk is full")), "{:?}", zone.health());
    zone.expect(503, "PUT /claims/a", claim(1, 1));
    limit_files(None);
    zone.expect(201, "PUT /claims/a", claim(1, 1));
    assert_eq!(zone.health().0, 200);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn so_does_a_table_of_postgresql_that_cannot_grow() {
    let postgres = Sandbox::postgres();
    let zone = Zone::start("z", &format!("--database {}", postgres.url));
    zone.add_host("h1", 4, 16);
    postgres.sql(&[
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'",
        "CREATE TRIGGER refuse BEFORE INSERT ON claims EXECUTE FUNCTION refuse()",
    ]);
    zone.expect(503, "PUT /claims/a", claim(1, 1));
    assert!(matches!(zone.health(), (503, words) if words.contains("disk is full")), "{:?}", zone.health());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn replicas_that_start_together_on_an_empty_database_agree_on_a_key() {
    let postgres = Sandbox::postgres();
    let start = || Zone::start("z", &format!("--database {}", postgres.url));
    let replicas = std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(start)).map(|it| it.join().unwrap()));
    let keys = replicas.each_ref().map(|zone| std::fs::read(zone.folder().join("zone.key")).unwrap());
    assert!(keys.iter().all(|key| *key == keys[0]) && replicas.iter().all(|zone| zone.health().0 == 200));
}
