"""Validates Config DB with the switch's own models, and writes it layer by layer."""

from __future__ import annotations

import contextlib
import json
import time

from redis_client import Redis
from system import HOME, ActionError, Json, Shell, write

APPL_DB, CONFIG_DB = 0, 4
DB_NAMES = {APPL_DB: "APPL_DB", 2: "COUNTERS_DB", 6: "STATE_DB"}
# The daemons keep the last value of these fields when they go. Each table has its name in APPL_DB, and its defaults.
STICKY = {
    "PORT": ("PORT_TABLE", {"admin_status": "down", "autoneg": "off", "fec": "none", "mtu": "9100"}),
    "VLAN_INTERFACE": ("INTF_TABLE", {"static_anycast_gateway": "false"}),
}
# How long the daemons may go without taking any row. An ASIC needs many seconds for a new port.
PATIENCE = 60.0
# caclmgrd reads the news of a rule at once, unless it is busy with iptables.
PAUSE = 1.0

# SONiC's validator is no public interface, so it runs in a process of its own. It would log the values that it refuses.
VALIDATOR = """
import json, logging, os, sys, syslog
asked, verdict = json.load(sys.stdin), os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
syslog.syslog = lambda *words: None
logging.disable(logging.CRITICAL)
try:
    from generic_config_updater.gu_common import ConfigWrapper
    models = ConfigWrapper()
    answer = models.validate_config_db_config(asked["wanted"])
    changed = asked["modelled"]
    unmodelled = changed and sorted(set(changed) - set(models.crop_tables_without_yang(changed)))
except Exception:
    answer = None
# Older images give no reason, which only their dry run then tells.
if answer is True or isinstance(answer, tuple):
    refusal = "" if answer is True or answer[0] else str(answer[1]) or "the models refuse it"
    if unmodelled and not refusal:
        refusal = "it has changes to tables without YANG models: " + ", ".join(unmodelled)
    try:
        if not refusal and hasattr(models, "validate_field_operation"):
            models.validate_field_operation(asked["current"], asked["wanted"])
    except Exception as error:
        refusal = str(error) or repr(error)
    json.dump(refusal, verdict)
else:
    json.dump(None, verdict)
verdict.close()
"""


def pointer(*parts: str) -> str:
    return "".join("/" + part.replace("~", "~0").replace("/", "~1") for part in parts)


def patch_towards(db: Json, rows: list[Json]) -> list[Json]:
    """The patch that changes these rows in `db`."""
    wanted = {table: dict(db.get(table, {})) for table in {row["table"] for row in rows}}
    for row in rows:
        table, key = wanted[row["table"]], row["key"]
        table[key] = changed(table.get(key), row["before"], row["after"])
    tables = {name: {key: row for key, row in table.items() if row is not None} for name, table in wanted.items()}
    return [op for name in sorted(tables) for op in difference([name], db.get(name), tables[name] or None)]


def difference(path: list[str], old: Json, new: Json) -> list[Json]:
    if old == new:
        return []
    if new is None:
        return [{"op": "remove", "path": pointer(*path)}]
    if isinstance(old, dict):
        return [op for name in sorted({*old, *new}) for op in difference([*path, name], old.get(name), new.get(name))]
    return [{"op": "add" if old is None else "replace", "path": pointer(*path), "value": new}]


def changed(now: Json, before: Json, after: Json) -> Json:
    """A row as it is `now`, with the change from `before` to `after`. The fields that this does not touch stay."""
    if after is None or before is None or now is None:
        return after
    kept = {name: value for name, value in now.items() if name in after or name not in before}
    return {**kept, **{name: value for name, value in after.items() if value != before.get(name)}}


def stored(row: Json) -> dict[str, str]:
    """A row as Redis holds it."""
    if row is None:
        return {}
    lists = {name + "@": ",".join(value) for name, value in row.items() if isinstance(value, list)}
    return {**{name: value for name, value in row.items() if isinstance(value, str)}, **lists} or {"NULL": "NULL"}


def loaded(fields: dict[str, str]) -> Json:
    row = {name.rstrip("@"): text.split(",") if name.endswith("@") else text for name, text in fields.items()}
    return {name: value for name, value in row.items() if name != "NULL"} if fields else None


def without(value: Json, pointers: list[list[str]]) -> Json:
    """`value` without the parts that these paths name, in which `*` is any name."""
    if not pointers or not isinstance(value, dict):
        return value
    kept = {}
    for name, member in value.items():
        below = [path[1:] for path in pointers if not path or path[0] in ("*", name)]
        if [] not in below:
            kept[name] = without(member, below)
    return kept


def name_of(row: Json) -> str:
    return f"{row['table']}|{row['key']}"


class ConfigDb:
    """A row has its `table` and `key`, its fields `before` and `after`, and the `evidence` that it has taken effect."""

    def __init__(self, shell: Shell, ignored_paths: list[str], allows_unmodelled: bool) -> None:
        self.shell, self.ignored_paths, self.allows_unmodelled = shell, ignored_paths, allows_unmodelled
        self.has_validator = True

    def dump(self) -> Json:
        return json.loads(self.shell.read("sonic-cfggen", "-d", "--print-data"))

    def apply_patch(self, operations: list[Json], *flags: str) -> None:
        write(HOME + "/patch.json", json.dumps(operations))
        ignoring = [word for path in self.ignored_paths for word in ("-i", path)]
        unmodelled = ["-n"] if self.allows_unmodelled else []
        self.shell.run(["config", "apply-patch", *flags, *unmodelled, *ignoring, HOME + "/patch.json"])

    def validate(self, current: Json, wanted: Json, rows: list[Json]) -> None:
        paths = [
            [name.replace("~1", "/").replace("~0", "~") for name in path.split("/")[1:]] for path in self.ignored_paths
        ]
        old, new = ({name: it for name, it in without(db, paths).items() if it} for db in (current, wanted))
        differing = {name: it for name, it in {**old, **new}.items() if old.get(name) != new.get(name)}
        asked = {"current": old, "wanted": new, "modelled": {} if self.allows_unmodelled else differing}
        refusal = None
        with contextlib.suppress(ActionError, ValueError):
            refusal = json.loads(self.shell.read("python3", "-c", VALIDATOR, stdin=json.dumps(asked)))
        self.has_validator = refusal is not None
        if refusal is None:
            self.apply_patch(patch_towards(current, [row for row in rows if not row["is_secret"]]), "-d")
        elif refusal:
            raise ActionError(refusal)

    def write(self, layers: list[Json]) -> str:
        """Returns a remark, if there is one."""
        redis, remark = Redis(), ""
        if not self.has_validator:
            layers = [{"rows": [row for it in layers for row in it["rows"]], "is_foreign": True, "needs_pause": False}]
        for layer in layers:
            rows = layer["rows"]
            time.sleep(PAUSE if layer["needs_pause"] else 0)
            if layer["is_foreign"]:
                remark = self.patch(redis, [row for row in rows if not row["is_secret"]]) or remark
            self.put(redis, rows)
            self.await_daemons(redis, rows)
        return remark

    def patch(self, redis: Redis, rows: list[Json]) -> str:
        """The command logs every value, and also fails when a daemon writes to a table of its own meanwhile."""
        try:
            operations = patch_towards(self.dump(), rows) if rows else []
            if operations:
                self.apply_patch(operations)
        except ActionError as error:
            left = len(self.pending(redis, rows))
            if left:
                raise ActionError(f"with {len(rows) - left} of {len(rows)} rows written, {error}") from error
            return "`config apply-patch` reported a failure, but Config DB shows all of its changes"
        return ""

    def restore(self, layers: list[Json], cage: Json) -> None:
        """Goes by what Config DB holds, since a step that fails may have done any part of its work."""
        redis = Redis()
        failures: list[ActionError] = []
        for name, port in zip(cage, redis.hashes([(CONFIG_DB, "PORT|" + name) for name in cage])):
            # The old rows would claim a breakout that the hardware does not have.
            if port and port.get("lanes") != (cage[name] or {}).get("lanes"):
                raise ActionError(f"{name} does not have its old lanes, so what was on it cannot be restored")
        for layer in layers:
            # A breakout changes rows in ways that no plan foresees, so those come back whole.
            rows = [{**row, "before": None} if cage else row for row in layer["rows"]]
            rows = [row for row, _, _ in self.pending(redis, rows)]
            time.sleep(PAUSE if rows and layer["needs_pause"] else 0)
            if layer["is_foreign"]:
                with contextlib.suppress(ActionError):
                    self.patch(redis, [row for row in rows if not row["is_secret"]])
            self.put(redis, rows)
            try:
                # Daemons that have stalled must not hold up each further layer.
                self.await_daemons(redis, [] if failures else rows)
            except ActionError as error:
                failures.append(error)
        if failures:
            raise failures[0]

    def pending(self, redis: Redis, rows: list[Json]) -> list[tuple[Json, dict[str, str], dict[str, str]]]:
        """The rows that are yet to change, each with its hash now and afterwards."""
        present = redis.hashes([(CONFIG_DB, name_of(row)) for row in rows])
        wanted = [stored(changed(loaded(now), row["before"], row["after"])) for row, now in zip(rows, present)]
        return [(row, now, new) for row, now, new in zip(rows, present, wanted) if now != new]

    def put(self, redis: Redis, rows: list[Json]) -> None:
        """In one transaction, so that no daemon sees half a row."""
        commands, pending = [], self.pending(redis, rows)
        self.reset_sticky_fields(redis, pending)
        for row, now, new in pending:
            name, stale = name_of(row), [field for field in now if field not in new]
            commands.append(["HMSET", name, *(word for it in new.items() for word in it)] if new else ["DEL", name])
            commands += [["HDEL", name, *stale]] if new and stale else []
        redis.ask([["SELECT", str(CONFIG_DB)], ["MULTI"], *commands, ["EXEC"]])

    def reset_sticky_fields(self, redis: Redis, pending: list[tuple[Json, dict[str, str], dict[str, str]]]) -> None:
        resets = []
        for row, now, new in pending:
            applied, defaults = STICKY.get(row["table"], ("", {}))
            fields = {name: it for name, it in defaults.items() if name not in new and now.get(name, it) != it}
            if fields:
                words = [word for field in fields.items() for word in field]
                redis.ask([["SELECT", str(CONFIG_DB)], ["HMSET", name_of(row), *words]])
                resets.append(
                    {**row, "evidence": [{"db": APPL_DB, "key": f"{applied}:{row['key']}", "fields": fields}]}
                )
        # The rows must be written even so, in a rollback above all.
        with contextlib.suppress(ActionError):
            self.await_daemons(redis, resets)

    def await_daemons(self, redis: Redis, rows: list[Json]) -> None:
        awaited = [(row, evidence) for row in rows for evidence in row["evidence"]]
        patience = min(PATIENCE, self.shell.timeout)
        progressed = time.monotonic()
        while awaited:
            found = redis.hashes([(it["db"], redis.first_key(it["db"], it["key"])) for _, it in awaited])
            left = [it for it, fields in zip(awaited, found) if not shows(fields, it[1]["fields"])]
            if len(left) < len(awaited):
                progressed = time.monotonic()
            elif time.monotonic() - progressed > patience:
                row, evidence = left[0]
                raise ActionError(
                    f"SONiC's daemons have not taken {name_of(row)} after {patience:g} s: see {evidence['key']} in "
                    f"{DB_NAMES[evidence['db']]}, and /var/log/syslog"
                )
            awaited = left
            time.sleep(0.005 + (time.monotonic() - progressed) / 10 if awaited else 0)


def shows(fields: dict[str, str], wanted: Json) -> bool:
    if not wanted:
        return bool(fields) == (wanted is not None)
    return all(fields.get(name) == value for name, value in wanted.items())
