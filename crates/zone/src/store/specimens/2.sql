-- A dump of the specimen of version 1 after its migration, with a row added to each new table.
BEGIN TRANSACTION;
CREATE TABLE calls (
    id         TEXT PRIMARY KEY,
    public_key TEXT,
    answer     TEXT,
    made_at    BIGINT NOT NULL
);
INSERT INTO "calls" VALUES('0b1f6d1c-5f0e-4c56-9d0b-6a3c1f5e7a21',NULL,'',1798232708000);
CREATE TABLE charges (
    project    TEXT NOT NULL,
    id         TEXT NOT NULL,
    cpus       BIGINT NOT NULL,
    memory     BIGINT NOT NULL,
    held_until BIGINT NOT NULL,
    PRIMARY KEY (project, id)
);
INSERT INTO "charges" VALUES('default','here',1,2147483648,0);
CREATE TABLE children (
    name     TEXT PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    settings TEXT NOT NULL
, sealed_token TEXT);
INSERT INTO "children" VALUES('us','14d97e83-c73c-48a3-ab3f-95854cba1f26','{"name":"us","url":"http://127.0.0.1:42887","insecure":false,"weight_offset":5.0}','YhByI2YTYmiB+qr3/GcpgnxqDk3CbsExXziyNA/YpCu0PPG3nyPa');
CREATE TABLE claims (
    id            TEXT  PRIMARY KEY,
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
INSERT INTO "claims" VALUES('unused','default','eu-engine/host3','eu-engine/1798287a-950e-4f4e-b49a-b5aae5f08779',NULL,1,1073741824,0,NULL,1798233007866,0,0);
INSERT INTO "claims" VALUES('routed','default',NULL,NULL,'14d97e83-c73c-48a3-ab3f-95854cba1f26',1,1073741824,0,NULL,1798233127874,0,0);
INSERT INTO "claims" VALUES('here','default','eu-engine/host1','eu-engine/1798287a-950e-4f4e-b49a-b5aae5f08779',NULL,1,2147483648,33285996544,'pair',NULL,1,3);
INSERT INTO "claims" VALUES('old','default','eu-engine/edge1','eu-engine/1798287a-950e-4f4e-b49a-b5aae5f08779',NULL,1,1073741824,32212254720,NULL,NULL,0,0);
INSERT INTO "claims" VALUES('new','default','eu-engine/host2','eu-engine/1798287a-950e-4f4e-b49a-b5aae5f08779',NULL,1,1073741824,32212254720,NULL,NULL,0,0);
CREATE TABLE hosts (
    id          TEXT  PRIMARY KEY,
    pool        TEXT NOT NULL,
    traits      TEXT NOT NULL,
    expires_at  BIGINT NOT NULL,
    cpus        BIGINT NOT NULL,
    memory      BIGINT NOT NULL,
    used_cpus   BIGINT NOT NULL DEFAULT 0,
    used_memory BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "hosts" VALUES('eu-engine/edge1','eu-engine/1798287a-950e-4f4e-b49a-b5aae5f08779','{"name":"edge1","site":"eu-engine","cluster":{"id":"d062006b-5034-44e3-a0fa-81241418c9c4","name":"Edge"},"cpus":64,"memory":549755813888,"capabilities":{"cluster":["Edge"],"compute_cpu":64.0,"compute_disk":17592186044416.0,"compute_memory":549755813888.0,"compute_network":10000.0,"host":["edge1"],"hypervisor":["kvm"],"network":["ovirtmgmt"],"platform":["ovirt"],"template":["Blank","debian12"]}}',9000000000000,256,549755813888,1,1073741824);
INSERT INTO "hosts" VALUES('eu-engine/host1','eu-engine/1798287a-950e-4f4e-b49a-b5aae5f08779','{"name":"host1","site":"eu-engine","cluster":{"id":"38db7787-7f06-4754-9c4d-f58486683871","name":"Default"},"cpus":64,"memory":549755813888,"capabilities":{"cluster":["Default"],"compute_cpu":64.0,"compute_disk":17592186044416.0,"compute_memory":549755813888.0,"compute_network":10000.0,"host":["host1"],"hypervisor":["kvm"],"network":["ovirtmgmt","sdn1","vlan100"],"platform":["ovirt"],"template":["Blank","debian12"]}}',9000000000000,256,549755813888,1,2147483648);
INSERT INTO "hosts" VALUES('eu-engine/host2','eu-engine/1798287a-950e-4f4e-b49a-b5aae5f08779','{"name":"host2","site":"eu-engine","cluster":{"id":"38db7787-7f06-4754-9c4d-f58486683871","name":"Default"},"cpus":64,"memory":549755813888,"capabilities":{"cluster":["Default"],"compute_cpu":64.0,"compute_disk":17592186044416.0,"compute_memory":549755813888.0,"compute_network":10000.0,"host":["host2"],"hypervisor":["kvm"],"network":["ovirtmgmt","sdn1","vlan100"],"platform":["ovirt"],"template":["Blank","debian12"]}}',9000000000000,256,549755813888,1,1073741824);
INSERT INTO "hosts" VALUES('eu-engine/host3','eu-engine/1798287a-950e-4f4e-b49a-b5aae5f08779','{"name":"host3","site":"eu-engine","cluster":{"id":"38db7787-7f06-4754-9c4d-f58486683871","name":"Default"},"cpus":64,"memory":549755813888,"capabilities":{"cluster":["Default"],"compute_cpu":64.0,"compute_disk":17592186044416.0,"compute_memory":549755813888.0,"compute_network":10000.0,"host":["host3"],"hypervisor":["kvm"],"network":["ovirtmgmt","sdn1","vlan100"],"platform":["ovirt"],"template":["Blank","debian12"]}}',9000000000000,256,549755813888,1,1073741824);
CREATE TABLE housekeeping (
    key_fingerprint TEXT NOT NULL,
    needs_scrub     BIGINT NOT NULL,
    checked_at      BIGINT NOT NULL
);
INSERT INTO "housekeeping" VALUES('32b84e702ec387a8c28f343f08106b82',0,0);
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
INSERT INTO "jobs" VALUES('here','make',NULL,'4e8e68fb-3f56-41b2-b4ea-235fd07c3969',1798232717911,1,0,'','{"vm":{"id":"here","name":"db","description":"","comment":"","mark":null,"status":"running","may_have_run":true,"cluster":{"id":"38db7787-7f06-4754-9c4d-f58486683871","name":"Default"},"host":{"id":"db4d1c5d-5619-4e3a-b78f-9f84bcc6f41b","name":"host1"},"template":{"id":"135b6d58-522a-4c0b-895a-d540bbff210c","name":"debian12"},"cloned":true,"os_type":"other_linux","high_availability":false,"delete_protected":false,"tags":[],"tags_hidden":false,"pinned_hosts":[],"cdrom":null,"hardware":{"sockets":1,"cores":1,"threads":1,"memory":2147483648,"maximum_memory":8589934592,"guaranteed_memory":2147483648,"firmware":"bios","boot_order":["hd"]},"staged":null,"live_limits":null,"other_staged":[],"missing_buses":["ide"],"disks":[{"disk":{"id":"d4136c67-4a2d-47b1-ba90-c1823a1055d2","alias":"boot","description":"","mark":null,"standalone":false,"size":10737418240,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":true,"plugged":true},{"disk":{"id":"9b3e06ca-555f-4368-92f7-c78566572d50","alias":"data","description":"","mark":null,"standalone":false,"size":21474836480,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":false,"plugged":true},{"disk":{"id":"61f8308e-9d44-4cbe-9513-0b1925bc53c9","alias":"logs","description":"","mark":{"MadeFor":"here"},"standalone":false,"size":1073741824,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":false,"plugged":true}],"nics":[{"id":"567a24c6-d590-4492-992a-9761fe65a789","name":"nic1","profile":{"id":"86787031-aead-457c-b32d-4970926077bc","name":"vlan100"},"on_sdn":false,"model":"virtio","mac":"56:6f:1a:00:00:00","linked":true,"plugged":true,"port":null}],"ports_unread":null,"ip_addresses":["10.1.0.10"],"location":{"zone":"","platform":"ovirt"}},"born":{"id":"here","name":"db","description":"","comment":"","mark":{"Unfinished":{"template_id":"135b6d58-522a-4c0b-895a-d540bbff210c","inherited":["boot","data"],"started":false}},"status":"stopped","may_have_run":false,"cluster":{"id":"38db7787-7f06-4754-9c4d-f58486683871","name":"Default"},"host":null,"template":{"id":"135b6d58-522a-4c0b-895a-d540bbff210c","name":"debian12"},"cloned":true,"os_type":"other_linux","high_availability":false,"delete_protected":false,"tags":[],"tags_hidden":false,"pinned_hosts":[],"cdrom":null,"hardware":{"sockets":1,"cores":1,"threads":1,"memory":2147483648,"maximum_memory":8589934592,"guaranteed_memory":2147483648,"firmware":"bios","boot_order":["hd"]},"staged":null,"live_limits":null,"other_staged":[],"missing_buses":["ide"],"disks":[{"disk":{"id":"d4136c67-4a2d-47b1-ba90-c1823a1055d2","alias":"boot","description":"","mark":null,"standalone":false,"size":10737418240,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":true,"plugged":true},{"disk":{"id":"9b3e06ca-555f-4368-92f7-c78566572d50","alias":"data","description":"","mark":null,"standalone":false,"size":21474836480,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":false,"plugged":true}],"nics":[],"ports_unread":null,"ip_addresses":[],"location":{"zone":"","platform":"ovirt"}},"acted":false,"address_missing":false,"warnings":[],"problems":[],"failed_step":null}',1798232708168,'9531ea531fd7fa99539c8960f8372051a0abdd2b97cb0e2c15e2f022fe5409fb');
INSERT INTO "jobs" VALUES('here','refused',NULL,'4e8e68fb-3f56-41b2-b4ea-235fd07c3969',1798232718187,1,0,'','{"vm":{"id":"here","name":"db","description":"","comment":"","mark":null,"status":"running","may_have_run":true,"cluster":{"id":"38db7787-7f06-4754-9c4d-f58486683871","name":"Default"},"host":{"id":"db4d1c5d-5619-4e3a-b78f-9f84bcc6f41b","name":"host1"},"template":{"id":"135b6d58-522a-4c0b-895a-d540bbff210c","name":"debian12"},"cloned":true,"os_type":"other_linux","high_availability":false,"delete_protected":false,"tags":[],"tags_hidden":false,"pinned_hosts":[],"cdrom":null,"hardware":{"sockets":1,"cores":1,"threads":1,"memory":2147483648,"maximum_memory":8589934592,"guaranteed_memory":2147483648,"firmware":"bios","boot_order":["hd"]},"staged":null,"live_limits":null,"other_staged":[],"missing_buses":["ide"],"disks":[{"disk":{"id":"d4136c67-4a2d-47b1-ba90-c1823a1055d2","alias":"boot","description":"","mark":null,"standalone":false,"size":10737418240,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":true,"plugged":true},{"disk":{"id":"9b3e06ca-555f-4368-92f7-c78566572d50","alias":"data","description":"","mark":null,"standalone":false,"size":21474836480,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":false,"plugged":true},{"disk":{"id":"61f8308e-9d44-4cbe-9513-0b1925bc53c9","alias":"logs","description":"","mark":{"MadeFor":"here"},"standalone":false,"size":1073741824,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":false,"plugged":true}],"nics":[{"id":"567a24c6-d590-4492-992a-9761fe65a789","name":"nic1","profile":{"id":"86787031-aead-457c-b32d-4970926077bc","name":"vlan100"},"on_sdn":false,"model":"virtio","mac":"56:6f:1a:00:00:00","linked":true,"plugged":true,"port":null}],"ports_unread":null,"ip_addresses":["10.1.0.10"],"location":{"zone":"","platform":"ovirt"}},"born":{"id":"here","name":"db","description":"","comment":"","mark":{"Unfinished":{"template_id":"135b6d58-522a-4c0b-895a-d540bbff210c","inherited":["boot","data"],"started":false}},"status":"stopped","may_have_run":false,"cluster":{"id":"38db7787-7f06-4754-9c4d-f58486683871","name":"Default"},"host":null,"template":{"id":"135b6d58-522a-4c0b-895a-d540bbff210c","name":"debian12"},"cloned":true,"os_type":"other_linux","high_availability":false,"delete_protected":false,"tags":[],"tags_hidden":false,"pinned_hosts":[],"cdrom":null,"hardware":{"sockets":1,"cores":1,"threads":1,"memory":2147483648,"maximum_memory":8589934592,"guaranteed_memory":2147483648,"firmware":"bios","boot_order":["hd"]},"staged":null,"live_limits":null,"other_staged":[],"missing_buses":["ide"],"disks":[{"disk":{"id":"d4136c67-4a2d-47b1-ba90-c1823a1055d2","alias":"boot","description":"","mark":null,"standalone":false,"size":10737418240,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":true,"plugged":true},{"disk":{"id":"9b3e06ca-555f-4368-92f7-c78566572d50","alias":"data","description":"","mark":null,"standalone":false,"size":21474836480,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":false,"plugged":true}],"nics":[],"ports_unread":null,"ip_addresses":[],"location":{"zone":"","platform":"ovirt"}},"acted":false,"address_missing":false,"warnings":[],"problems":[{"subject":{"argument":"cpu_cores","device":null},"message":"it changed after the plan was made, and this would now be staged: cpu_cores from 1 to 2","hint":"Plan again, with refresh, to see what it takes now."}],"failed_step":null}',1798232708215,'99b7c4705071fe6308ce02811a79e894be2782f1f5ad090824de7c46fbb3a60f');
INSERT INTO "jobs" VALUES('gone','make',NULL,'4e8e68fb-3f56-41b2-b4ea-235fd07c3969',1798232718460,1,0,'','{"vm":{"id":"gone","name":"gone","description":"","comment":"","mark":null,"status":"running","may_have_run":true,"cluster":{"id":"38db7787-7f06-4754-9c4d-f58486683871","name":"Default"},"host":{"id":"5151412c-5f69-437c-9929-a3c96a25ffd8","name":"host2"},"template":{"id":"135b6d58-522a-4c0b-895a-d540bbff210c","name":"debian12"},"cloned":true,"os_type":"other_linux","high_availability":false,"delete_protected":false,"tags":[],"tags_hidden":false,"pinned_hosts":[],"cdrom":null,"hardware":{"sockets":1,"cores":1,"threads":1,"memory":1073741824,"maximum_memory":4294967296,"guaranteed_memory":1073741824,"firmware":"bios","boot_order":["hd"]},"staged":null,"live_limits":null,"other_staged":[],"missing_buses":["ide"],"disks":[{"disk":{"id":"60c73870-0c25-48f4-8f7b-7aed2d15411f","alias":"boot","description":"","mark":null,"standalone":false,"size":10737418240,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":true,"plugged":true},{"disk":{"id":"12e81c68-2f7f-4d6b-948f-3a5e53c54b4f","alias":"data","description":"","mark":null,"standalone":false,"size":21474836480,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":false,"plugged":true}],"nics":[],"ports_unread":null,"ip_addresses":[],"location":{"zone":"","platform":"ovirt"}},"born":{"id":"gone","name":"gone","description":"","comment":"","mark":{"Unfinished":{"template_id":"135b6d58-522a-4c0b-895a-d540bbff210c","inherited":["boot","data"],"started":false}},"status":"stopped","may_have_run":false,"cluster":{"id":"38db7787-7f06-4754-9c4d-f58486683871","name":"Default"},"host":null,"template":{"id":"135b6d58-522a-4c0b-895a-d540bbff210c","name":"debian12"},"cloned":true,"os_type":"other_linux","high_availability":false,"delete_protected":false,"tags":[],"tags_hidden":false,"pinned_hosts":[],"cdrom":null,"hardware":{"sockets":1,"cores":1,"threads":1,"memory":1073741824,"maximum_memory":4294967296,"guaranteed_memory":1073741824,"firmware":"bios","boot_order":["hd"]},"staged":null,"live_limits":null,"other_staged":[],"missing_buses":["ide"],"disks":[{"disk":{"id":"60c73870-0c25-48f4-8f7b-7aed2d15411f","alias":"boot","description":"","mark":null,"standalone":false,"size":10737418240,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":true,"plugged":true},{"disk":{"id":"12e81c68-2f7f-4d6b-948f-3a5e53c54b4f","alias":"data","description":"","mark":null,"standalone":false,"size":21474836480,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":false,"plugged":true}],"nics":[],"ports_unread":null,"ip_addresses":[],"location":{"zone":"","platform":"ovirt"}},"acted":false,"address_missing":false,"warnings":[],"problems":[],"failed_step":null}',1798232708610,'f948641066e31700a6e0c0a6cabe4f6b955ab8a1b96d41cb760afffb3e42bfaa');
INSERT INTO "jobs" VALUES('old','make',NULL,'4e8e68fb-3f56-41b2-b4ea-235fd07c3969',1798232718626,1,0,'','{"vm":{"id":"old","name":"old","description":"","comment":"","mark":null,"status":"running","may_have_run":true,"cluster":{"id":"d062006b-5034-44e3-a0fa-81241418c9c4","name":"Edge"},"host":{"id":"9f115f7c-ca0c-4f51-a7a5-13b0734118aa","name":"edge1"},"template":{"id":"135b6d58-522a-4c0b-895a-d540bbff210c","name":"debian12"},"cloned":true,"os_type":"other_linux","high_availability":false,"delete_protected":false,"tags":[],"tags_hidden":false,"pinned_hosts":[],"cdrom":null,"hardware":{"sockets":1,"cores":1,"threads":1,"memory":1073741824,"maximum_memory":4294967296,"guaranteed_memory":1073741824,"firmware":"bios","boot_order":["hd"]},"staged":null,"live_limits":null,"other_staged":[],"missing_buses":["ide"],"disks":[{"disk":{"id":"044a9653-3480-4c66-ab2d-aee156724b50","alias":"boot","description":"","mark":null,"standalone":false,"size":10737418240,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":true,"plugged":true},{"disk":{"id":"c00851a1-01bd-4fa2-8d4b-4324b8236373","alias":"data","description":"","mark":null,"standalone":false,"size":21474836480,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":false,"plugged":true}],"nics":[],"ports_unread":null,"ip_addresses":[],"location":{"zone":"","platform":"ovirt"}},"born":{"id":"old","name":"old","description":"","comment":"","mark":{"Unfinished":{"template_id":"135b6d58-522a-4c0b-895a-d540bbff210c","inherited":["boot","data"],"started":false}},"status":"stopped","may_have_run":false,"cluster":{"id":"d062006b-5034-44e3-a0fa-81241418c9c4","name":"Edge"},"host":null,"template":{"id":"135b6d58-522a-4c0b-895a-d540bbff210c","name":"debian12"},"cloned":true,"os_type":"other_linux","high_availability":false,"delete_protected":false,"tags":[],"tags_hidden":false,"pinned_hosts":[],"cdrom":null,"hardware":{"sockets":1,"cores":1,"threads":1,"memory":1073741824,"maximum_memory":4294967296,"guaranteed_memory":1073741824,"firmware":"bios","boot_order":["hd"]},"staged":null,"live_limits":null,"other_staged":[],"missing_buses":["ide"],"disks":[{"disk":{"id":"044a9653-3480-4c66-ab2d-aee156724b50","alias":"boot","description":"","mark":null,"standalone":false,"size":10737418240,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":true,"plugged":true},{"disk":{"id":"c00851a1-01bd-4fa2-8d4b-4324b8236373","alias":"data","description":"","mark":null,"standalone":false,"size":21474836480,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":false,"plugged":true}],"nics":[],"ports_unread":null,"ip_addresses":[],"location":{"zone":"","platform":"ovirt"}},"acted":false,"address_missing":false,"warnings":[],"problems":[],"failed_step":null}',1798232708776,'950c0bf55fea356c97edb9b623fa87295d498e1dece9bb9a402f343028baa7e0');
INSERT INTO "jobs" VALUES('gone','end',NULL,'4e8e68fb-3f56-41b2-b4ea-235fd07c3969',1798232718783,1,0,'','{"vm":null,"born":null,"acted":true,"address_missing":false,"warnings":[],"problems":[],"failed_step":null}',1798232708917,'650399d2c7bee58dd7bee64b9c29ac29efff61ecfa6cda790ff1bb6e82d0e4c7');
INSERT INTO "jobs" VALUES('new','make','YPUTsO91UhXQBiDIBzntU2DP0731Ek/OXa7X2hJz9tV//FuCCnlfob2ujqk3ZBGxG6XNIE5J2b8b0PoS1QxLW7WiF9e7bYvPSzgE+2SO7Wtt3RB3Fg1xYSewrAnbpEezpunYKUr0Vle5yyxRQn8eqlE2KQW2T/eAY1L6/g9i9ePPFSKrmo6TMv12AQ+oKvnmvh8YHtTkNrFJkHQrHQq1yskk2Cjk+7mVVt+3nyZrxO2a9kM7zKv9MP44ZEc7hjh8MEQt66a0TkelzIhOxr1WLGiYNHcXklw+2hkYaZJj+2ruY8kTurFoOShavBvud6Vk1u68v91mkx2/FMZQk6hyG+JDcW2i1R/rkGt/wLVARF3I80ld2i7uO67NJgUf5Hl16TkFsqfuNfaEzAQYdsj/LZ9SJ+KzMDARIchNKpWlYsYXB3IlRkOylvDm/nuEU7caQgdylJmM5dKJUR4Qb+i4lDWSMYTNUfX3fT+ZCe05w6eeRBofrDsrJ1qB8iFTyZw8fKrVs5QYo2HdctJXQ1xKIdHl7ORtWO/yXTRiR8FWHzS8kHl0khnFel5kWcSS9iVsWROK2O51nmJvvLsTdi0UgMNsEsQb5OkBDrXA2nTxOo7xj8k8ki+zKGZamSbymCfdsoWMpWq5O6aCuuiaUCuAYapBVVjDP1TSe7yFRxBtBRQp5s8aj5vrRHwlIzME8o7l4CWSwts16P5cB+Gy3X5pQGvYIu+QTXjnc5PuiTsLhG0J6d3KHj8r8W4VlBYqXjqaKpo219U86wnKnb8NLzUGsXP+HfqvOQeoVGaIxqlpffAxE08hQWCUIVGD2azKsXL5xT7F7+gG4OWCcg68MCH6Wc+SCmaRBet9gyA/+NdcoynhRhOBIfgvYXe4M2bw+Y4lkBizqV08POC1Jvu7FMz/mZPRNrJ+y7Fvb3xsMs35YMeAvlrbU7UDNotFK4Cm/W8Az0i64vTMuexNESYk9PpKi6P/tdJHd3n3+4RWWIHXGRq7gTOAkPLe3h+BiFJw4cwSC5JddbKiSWUAaSRpz1UdaldF+g68pvGEgWOkOj++A2gEcVvU/D3KjjpQqqbRP41MVx5r96ch6NgabbQBqU7GKgluZcPaflNA6h/EQVsAM0hCHIsZXXTHygwEYOWn4p8aKZZO3HhSzTtTwkoHmo71Wrtod4JcsViiUDLJEqI1BFQoE9iJa9i3h7vZfxWbVSdi2dh2FBKsXYD2V+e+Q29wQSfhwbThOKUwyKfgBQwA','4e8e68fb-3f56-41b2-b4ea-235fd07c3969',1798232718956,1,0,'',NULL,NULL,'462a40bf3fc9782b875179a5625eda38863ab0850f7df5db0c2db1ec559ebce7');
INSERT INTO "jobs" VALUES('here','change','iUw9EF7pNOMhzcNRJpqJKKVPB8TQJfR+efb4ZPvWNPL+lDoKMzzw9JXUJ52201g5Fh8cJFpF08NtTnEZC9cQylzNZRjjLUQJ05NlL6/M2YaEbwvQRTz8bvdazLxzr+hF2nduSIBrN79AvtZAzFoQIYhhqSd412FGvsucGkKkBvZXmRmIHYEXGmhSUfeTercGisBk1NLw8DqXAQ8URCMbJAMRU/8YFuEgukMQNQnIPhMf/Ksn0XDSKoWqwxkQtn0gSbtFLlBoKf9wWJDkrIewayrk5HZCSvpsebJscZ42o+0gWJPkI2HXURP0d//5J3nibsW0SUMP9FeDRu8Lzyd3uTcgdIdiqJRWO45LI0KIoGo2mcSK2pmtRN/u3RZIN0ckIcOtzdNznTN+1qTdhXw4k3sf6mn9t2e0Vk/0ge8Ptcx5uRuF/74YcBZflAU8ESwY5iuyUKe/cT/As77gDUgT0Zm+q8IWFxtUFlYWLdsuUJF5s4nEPIV5aqS4Mj45Fb0EDSy1xvwy74F6iIzluywbXRfRWXU/fH9iccBQV0DFdnKZbnmhpeUiiy0Dcg/R7XGUo/5kwOrgc/zYXt19CN+eyV6w2uxH6fYVo5SEfMZC2q1Lt8zP1D3db4orAoN4mjJS4+cRXuVZg+8e6LPRBlBlcJkU41S3vddFlbaTDsBWNO3LJKpbPlzPaaFBvLEQFjA9DEowhe0gz3iVHmKjJGq5jp1BZOkI0hRs+YNxlG78cW0xO+g+nClpvLGMZh/81r/sUuvEHQzKQ4eP7o6Qg9RADys3qci6Qhhl81f9yCOItdKsXvSo/SrQjP6mFTDSitXsMaX/sbMteE/xc+bunt4Ne2aSbqgnS6yEIjUGgyT8VvPNb0GyBIZvHxBOMyjCAe7ddsVLAQ18ac0GbnTMtnu2hZLtThezAMbj5yhes1Sn+fSBdW2Awx+x5j6613lXVJNtGX25VA1oJ89Waqu46vH9d4aqiJEUFsykvodQjuPQddKjb9j6kQW785DjRetO6DXr7IVF98N3Yw==','4e8e68fb-3f56-41b2-b4ea-235fd07c3969',1798232719981,1,0,'',NULL,NULL,'06667d3662987db456f4de37e94d64a722f8709051197c98f1ef1a83c4604151');
INSERT INTO "jobs" VALUES('old','end','pRh3taqRGTn4yU8nXPmksJ966h1MQ6umXiC5yCMjo6Uha7uDOS4drcRBuIXcpJVYNm/fDw4fSEzpSeDp3j3qbc3azuO72ICAHgovYAidMEO5km7ll0yG2lGCxQ170BHT2SQLUfyK0O4DeGPV2fkALfTKRF+jsEUQMd1ECJ/Yp6Kx8yM8tpLw8RRn4ONtBP5X1gy94NSbUtx01WaytoG8b01Owx5bFhpSDICcdfV+MxnB1Li3+gXzS9GCDNBR/S9StwSqLnzMMJU0QXtrND+Kcz/SPelSYSr8sl5V6A==','4e8e68fb-3f56-41b2-b4ea-235fd07c3969',1798232719982,0,0,'',NULL,NULL,'ede6272eff5a4fc0eea0cd5a6b5f9dfcd5203380d04b044f40a5833fe1ad1ae2');
CREATE TABLE names (
    name    TEXT NOT NULL,
    project TEXT NOT NULL,
    vm      TEXT NOT NULL,
    PRIMARY KEY (name, project)
);
INSERT INTO "names" VALUES('db','default','here');
INSERT INTO "names" VALUES('web','default','below');
INSERT INTO "names" VALUES('old','default','old');
INSERT INTO "names" VALUES('new','default','new');
CREATE TABLE pools (
    id        TEXT PRIMARY KEY,
    disk      BIGINT NOT NULL,
    used_disk BIGINT NOT NULL DEFAULT 0
);
INSERT INTO "pools" VALUES('eu-engine/1798287a-950e-4f4e-b49a-b5aae5f08779',17592186044416,97710505984);
CREATE TABLE quotas (
    project TEXT  PRIMARY KEY,
    vms     BIGINT,
    cpus    BIGINT,
    memory  BIGINT
);
INSERT INTO "quotas" VALUES('shop',10,NULL,68719476736);
CREATE TABLE report_stamps (
    host    TEXT NOT NULL,
    service TEXT NOT NULL,
    sent_at BIGINT NOT NULL,
    PRIMARY KEY (host, service)
);
INSERT INTO "report_stamps" VALUES('host1','compute',1798232708000);
CREATE TABLE reports (
    host         TEXT NOT NULL,
    service      TEXT NOT NULL,
    capabilities TEXT NOT NULL,
    expires_at   BIGINT NOT NULL,
    PRIMARY KEY (host, service)
);
INSERT INTO "reports" VALUES('host1','compute','{"compute_load":0.5,"gpu":["a100"]}',9000000000000);
CREATE TABLE tokens (
    hash    TEXT PRIMARY KEY,
    name    TEXT UNIQUE,
    role    TEXT NOT NULL,
    project TEXT
, public_key TEXT);
INSERT INTO "tokens" VALUES('bd47a19f554c7690e4d47347a0a4e97cf72f474743ba2c02a1c0c2934cf657bb','admin-bd47a19f','admin',NULL,NULL);
INSERT INTO "tokens" VALUES('0b67c3bb09188d17c3d4cc027ff506380aeefe245be89e91494b961a6f87a802','viewer','reader','shop',NULL);
INSERT INTO "tokens" VALUES('5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e','hosts','operator',NULL,'a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7a7');
CREATE TABLE vms (
    id              TEXT  PRIMARY KEY,
    project         TEXT NOT NULL,
    name            TEXT,
    local_name      TEXT UNIQUE,
    child           TEXT,
    unsettled_since BIGINT,
    detail          TEXT NOT NULL,
    revision        BIGINT NOT NULL
);
INSERT INTO "vms" VALUES('here','default','db','db',NULL,NULL,'{"place":{"here":{"site":"eu-engine","identity":"127.0.0.1:35287","cluster_id":"38db7787-7f06-4754-9c4d-f58486683871","local_name":"db","local_id":"09cc90ca-f72e-4842-b895-5b3db7afd388","template":{"name":"debian12","id":null},"anti_affinity":"pair","is_provisional":true,"is_guarded":false,"in_doubt_until":0,"born":{"id":"here","name":"db","description":"","comment":"","mark":{"Unfinished":{"template_id":"135b6d58-522a-4c0b-895a-d540bbff210c","inherited":["boot","data"],"started":false}},"status":"stopped","may_have_run":false,"cluster":{"id":"38db7787-7f06-4754-9c4d-f58486683871","name":"Default"},"host":null,"template":{"id":"135b6d58-522a-4c0b-895a-d540bbff210c","name":"debian12"},"cloned":true,"os_type":"other_linux","high_availability":false,"delete_protected":false,"tags":[],"tags_hidden":false,"pinned_hosts":[],"cdrom":null,"hardware":{"sockets":1,"cores":1,"threads":1,"memory":2147483648,"maximum_memory":8589934592,"guaranteed_memory":2147483648,"firmware":"bios","boot_order":["hd"]},"staged":null,"live_limits":null,"other_staged":[],"missing_buses":["ide"],"disks":[{"disk":{"id":"d4136c67-4a2d-47b1-ba90-c1823a1055d2","alias":"boot","description":"","mark":null,"standalone":false,"size":10737418240,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":true,"plugged":true},{"disk":{"id":"9b3e06ca-555f-4368-92f7-c78566572d50","alias":"data","description":"","mark":null,"standalone":false,"size":21474836480,"storage":[{"id":"91556c42-0134-4788-8546-fbd0ba9dbd92","name":"data1"}],"format":"cow","sparse":true,"shareable":false,"backup":"none"},"bus":"virtio_scsi","bootable":false,"plugged":true}],"nics":[],"ports_unread":null,"ip_addresses":[],"location":{"zone":"","platform":"ovirt"}},"owned_disks":["d4136c67-4a2d-47b1-ba90-c1823a1055d2","9b3e06ca-555f-4368-92f7-c78566572d50","61f8308e-9d44-4cbe-9513-0b1925bc53c9"]}},"next_name":null,"ticket":null,"spent":[]}',5);
INSERT INTO "vms" VALUES('below','default','web',NULL,'14d97e83-c73c-48a3-ab3f-95854cba1f26',NULL,'{"place":{"below":{"child":"14d97e83-c73c-48a3-ab3f-95854cba1f26","link":"us","ticket":"3f789096-e39f-4b58-b012-effbe3518493","job":"make","digest":"2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881","stage":"settled"}},"next_name":null,"ticket":null,"spent":[]}',3);
INSERT INTO "vms" VALUES('gone','default',NULL,NULL,NULL,NULL,'{"place":{"gone":null},"next_name":null,"ticket":null,"spent":[]}',6);
INSERT INTO "vms" VALUES('old','default','old','old',NULL,NULL,'{"place":{"here":{"site":"eu-engine","identity":"127.0.0.1:35287","cluster_id":"d062006b-5034-44e3-a0fa-81241418c9c4","local_name":"old","local_id":"e038bd40-509a-4899-af59-89d523790e4f","template":{"name":"debian12","id":null},"anti_affinity":null,"is_provisional":false,"is_guarded":false,"in_doubt_until":0,"born":null,"owned_disks":["044a9653-3480-4c66-ab2d-aee156724b50","c00851a1-01bd-4fa2-8d4b-4324b8236373"]}},"next_name":null,"ticket":null,"spent":[]}',4);
INSERT INTO "vms" VALUES('new','default','new','new',NULL,1798232708958,'{"place":{"here":{"site":"eu-engine","identity":"127.0.0.1:35287","cluster_id":"38db7787-7f06-4754-9c4d-f58486683871","local_name":"new","local_id":null,"template":{"name":"debian12","id":null},"anti_affinity":null,"is_provisional":false,"is_guarded":false,"in_doubt_until":0,"born":null,"owned_disks":[]}},"next_name":null,"ticket":null,"spent":[]}',2);
CREATE TABLE volumes (
    id      TEXT  NOT NULL,
    site    TEXT NOT NULL,
    project TEXT,
    alias   TEXT NOT NULL,
    kind    TEXT NOT NULL DEFAULT 'vm',
    PRIMARY KEY (id, site)
);
INSERT INTO "volumes" VALUES('d4136c67-4a2d-47b1-ba90-c1823a1055d2','eu-engine','default','boot','vm');
CREATE TABLE zone (id TEXT NOT NULL, version BIGINT NOT NULL);
INSERT INTO "zone" VALUES('1ec35597-f303-4642-91bf-6d6da95635ea',2);
CREATE UNIQUE INDEX claims_apart ON claims (project, anti_affinity, host) WHERE anti_affinity IS NOT NULL;
CREATE INDEX claims_expiry ON claims (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX vms_child ON vms (child) WHERE child IS NOT NULL;
CREATE INDEX vms_unsettled ON vms (unsettled_since) WHERE unsettled_since IS NOT NULL;
CREATE INDEX names_vm ON names (vm);
CREATE INDEX volumes_project ON volumes (project, alias);
CREATE UNIQUE INDEX jobs_running ON jobs (vm) WHERE ended_at IS NULL;
CREATE TRIGGER claim_made AFTER INSERT ON claims WHEN NEW.host IS NOT NULL BEGIN
    UPDATE hosts SET used_cpus = used_cpus + NEW.cpus, used_memory = used_memory + NEW.memory WHERE id = NEW.host;
    UPDATE pools SET used_disk = used_disk + NEW.disk WHERE id = NEW.pool;
    SELECT RAISE(ABORT, 'no room') WHERE NEW.is_fact = 0 AND (
        NOT EXISTS (SELECT 1 FROM hosts WHERE id = NEW.host AND used_cpus <= cpus AND used_memory <= memory)
        OR (NEW.disk > 0 AND NOT EXISTS (SELECT 1 FROM pools WHERE id = NEW.pool AND used_disk <= disk)));
END;
CREATE TRIGGER claim_changed AFTER UPDATE ON claims BEGIN
    UPDATE hosts SET used_cpus = used_cpus - OLD.cpus, used_memory = used_memory - OLD.memory WHERE id = OLD.host;
    UPDATE hosts SET used_cpus = used_cpus + NEW.cpus, used_memory = used_memory + NEW.memory WHERE id = NEW.host;
    UPDATE pools SET used_disk = used_disk - OLD.disk WHERE id = OLD.pool;
    UPDATE pools SET used_disk = used_disk + NEW.disk WHERE id = NEW.pool;
    SELECT RAISE(ABORT, 'no room') WHERE NEW.is_fact = 0 AND NEW.host IS NOT NULL AND (
        NOT EXISTS (SELECT 1 FROM hosts WHERE id = NEW.host
            AND (used_cpus <= cpus OR (NEW.host IS OLD.host AND NEW.cpus <= OLD.cpus))
            AND (used_memory <= memory OR (NEW.host IS OLD.host AND NEW.memory <= OLD.memory)))
        OR (NEW.disk > 0 AND NOT EXISTS (SELECT 1 FROM pools WHERE id = NEW.pool
            AND (used_disk <= disk OR (NEW.pool IS OLD.pool AND NEW.disk <= OLD.disk)))));
END;
CREATE TRIGGER claim_ended AFTER DELETE ON claims BEGIN
    UPDATE hosts SET used_cpus = used_cpus - OLD.cpus, used_memory = used_memory - OLD.memory WHERE id = OLD.host;
    UPDATE pools SET used_disk = used_disk - OLD.disk WHERE id = OLD.pool;
END;
COMMIT;
