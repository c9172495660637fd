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
CREATE TABLE volumes (
    id      TEXT {bytewise} NOT NULL,
    site    TEXT NOT NULL,
    project TEXT,
    alias   TEXT NOT NULL,
    PRIMARY KEY (id, site)
);
