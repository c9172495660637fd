-- Times are milliseconds since 1970. `{bytewise}` makes text sort alike in every zone's database.

-- `cpus` and `memory` are what claims may have in all. Triggers on `claims` keep the `used_` columns.
CREATE TABLE hosts (
    id          TEXT {bytewise} PRIMARY KEY,
    pool        TEXT NOT NULL,
    traits      TEXT NOT NULL,
    expires_at  BIGINT NOT NULL,
    cpus        BIGINT NOT NULL,
    memory      BIGINT NOT NULL,
    used_cpus   BIGINT NOT NULL DEFAULT 0,
    used_memory BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE pools (
    id        TEXT PRIMARY KEY,
    disk      BIGINT NOT NULL,
    used_disk BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE reports (
    host         TEXT NOT NULL,
    service      TEXT NOT NULL,
    capabilities TEXT NOT NULL,
    expires_at   BIGINT NOT NULL,
    PRIMARY KEY (host, service)
);

-- A claim has a host and a pool, or else the id of the child that was asked for it.
-- One that a VM has does not expire. A write with `is_fact` records what is so, and is never refused for room.
CREATE TABLE claims (
    id            TEXT {bytewise} PRIMARY KEY,
    project       TEXT NOT NULL,
    host          TEXT,
    pool          TEXT,
    child         TEXT,
    cpus          BIGINT NOT NULL,
    memory        BIGINT NOT NULL,
    disk          BIGINT NOT NULL,
    anti_affinity TEXT,
    expires_at    BIGINT,
    is_fact       BIGINT NOT NULL,
    revision      BIGINT NOT NULL
);
CREATE UNIQUE INDEX claims_apart ON claims (project, anti_affinity, host) WHERE anti_affinity IS NOT NULL;
CREATE INDEX claims_expiry ON claims (expires_at) WHERE expires_at IS NOT NULL;

-- A VM that is gone keeps its row and loses its names. `local_name` and `child` repeat parts of `detail`.
CREATE TABLE vms (
    id              TEXT {bytewise} PRIMARY KEY,
    project         TEXT NOT NULL,
    name            TEXT,
    local_name      TEXT UNIQUE,
    child           TEXT,
    unsettled_since BIGINT,
    detail          TEXT NOT NULL,
    revision        BIGINT NOT NULL
);
CREATE INDEX vms_child ON vms (child) WHERE child IS NOT NULL;
CREATE INDEX vms_unsettled ON vms (unsettled_since) WHERE unsettled_since IS NOT NULL;

-- The names that live VMs hold. During a rename, a VM holds two.
CREATE TABLE names (
    name    TEXT NOT NULL,
    project TEXT NOT NULL,
    vm      TEXT NOT NULL,
    PRIMARY KEY (name, project)
);
CREATE INDEX names_vm ON names (vm);

-- `task` may hold a guest's secrets, and is cleared when the job ends. `digest` stays, to tell a repeat from another request.
CREATE TABLE jobs (
    vm           TEXT NOT NULL,
    id           TEXT NOT NULL,
    task         TEXT,
    holder       TEXT NOT NULL,
    lease_until  BIGINT NOT NULL,
    attempts     BIGINT NOT NULL DEFAULT 0,
    is_cancelled BIGINT NOT NULL DEFAULT 0,
    activity     TEXT NOT NULL DEFAULT '',
    outcome      TEXT,
    ended_at     BIGINT,
    digest       TEXT NOT NULL,
    PRIMARY KEY (vm, id)
);
CREATE UNIQUE INDEX jobs_running ON jobs (vm) WHERE ended_at IS NULL;

CREATE TABLE children (
    name     TEXT PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    settings TEXT NOT NULL
);

-- A revoked token keeps its hash and loses its name, so that no file can bring it back.
CREATE TABLE tokens (
    hash    TEXT PRIMARY KEY,
    name    TEXT UNIQUE,
    role    TEXT NOT NULL,
    project TEXT
);
