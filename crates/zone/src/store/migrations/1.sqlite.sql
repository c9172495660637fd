-- A claim counts against its host in the statement that writes it. Only an amount that grows can be refused.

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
