-- A claim counts against its host in the statement that writes it. Only an amount that grows can be refused.
-- Rivals queue on the host's row and then see each other's sums. Hosts are always locked before pools.

CREATE FUNCTION count_claim() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    host_fits boolean;
    pool_fits boolean := true;
BEGIN
    IF OLD.host IS NOT NULL THEN
        UPDATE hosts SET used_cpus = used_cpus - OLD.cpus, used_memory = used_memory - OLD.memory WHERE id = OLD.host;
    END IF;
    IF NEW.host IS NOT NULL THEN
        UPDATE hosts SET used_cpus = used_cpus + NEW.cpus, used_memory = used_memory + NEW.memory WHERE id = NEW.host
        RETURNING (used_cpus <= cpus OR (NEW.host = OLD.host AND NEW.cpus <= OLD.cpus))
            AND (used_memory <= memory OR (NEW.host = OLD.host AND NEW.memory <= OLD.memory))
        INTO host_fits;
    END IF;
    IF OLD.pool IS NOT NULL AND OLD.disk > 0 THEN
        UPDATE pools SET used_disk = used_disk - OLD.disk WHERE id = OLD.pool;
    END IF;
    IF NEW.pool IS NOT NULL AND NEW.disk > 0 THEN
        UPDATE pools SET used_disk = used_disk + NEW.disk WHERE id = NEW.pool
        RETURNING used_disk <= disk OR (NEW.pool = OLD.pool AND NEW.disk <= OLD.disk) INTO pool_fits;
    END IF;
    IF NEW.host IS NOT NULL AND NEW.is_fact = 0 AND (host_fits AND pool_fits) IS NOT TRUE THEN
        RAISE EXCEPTION 'no room';
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER count_claim AFTER INSERT OR UPDATE OR DELETE ON claims FOR EACH ROW EXECUTE FUNCTION count_claim();
