-- The most that a project may have. Null is no limit.
CREATE TABLE quotas (
    project TEXT {bytewise} PRIMARY KEY,
    vms     BIGINT,
    cpus    BIGINT,
    memory  BIGINT
);

-- What a VM or a claim counts against its project's quota. A row counts while its VM lives, and at least until `held_until`.
CREATE TABLE charges (
    project    TEXT NOT NULL,
    id         TEXT NOT NULL,
    cpus       BIGINT NOT NULL,
    memory     BIGINT NOT NULL,
    held_until BIGINT NOT NULL,
    PRIMARY KEY (project, id)
);

-- The volumes that a VM has or had. None of them is a template. One with a project may be attached again by that project.
-- `kind` is `disk` or `image` for one that was made apart from any VM, and `deleted` for one that the zone has deleted.
-- Until one has an id, its id is `?` and its site's alias.
CREATE TABLE volumes (
    id      TEXT {bytewise} NOT NULL,
    site    TEXT NOT NULL,
    project TEXT,
    alias   TEXT NOT NULL,
    kind    TEXT NOT NULL DEFAULT 'vm',
    PRIMARY KEY (id, site)
);
CREATE INDEX volumes_project ON volumes (project, alias);

-- From here on `jobs.task` is sealed with the zone's key, and a child's token is no part of its `settings`.
ALTER TABLE children ADD COLUMN sealed_token TEXT;

-- The public half of the key that a token signs reports with. A token from before this version has none.
ALTER TABLE tokens ADD COLUMN public_key TEXT;

-- One row. `key_fingerprint` names the zone's key, `needs_scrub` says that freed space may hold secrets in clear,
-- and `checked_at` is what a check of health writes.
CREATE TABLE housekeeping (
    key_fingerprint TEXT NOT NULL,
    needs_scrub     BIGINT NOT NULL,
    checked_at      BIGINT NOT NULL
);
INSERT INTO housekeeping SELECT '', COUNT(*), 0 FROM zone;

-- A process asks whether a replica runs, and perhaps for the zone's key, which only `public_key`'s owner can then read.
CREATE TABLE calls (
    id         TEXT PRIMARY KEY,
    public_key TEXT,
    answer     TEXT,
    made_at    BIGINT NOT NULL
);

-- When the newest signed report was sent. None that is as old counts again.
CREATE TABLE report_stamps (
    host    TEXT NOT NULL,
    service TEXT NOT NULL,
    sent_at BIGINT NOT NULL,
    PRIMARY KEY (host, service)
);
