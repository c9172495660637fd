"""Keeps one apply on a SONiC switch, and undoes it unless it is committed in time.

Each request arrives over SSH as a new process that calls `main`. The first forks the keeper, which holds the lock, runs
every command and outlives the connection; later ones pass their request to it. The keeper knows nothing of the intent:
each step brings the commands that undo it. It must run on Python 3.7.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from typing import Any

HOME = "/run/glebe"
RECORD = HOME + "/last-run.json"
SOCKET = HOME + "/keeper"
REDIS = "/var/run/redis/redis.sock"
LONGEST_OUTPUT = 4000
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
SECRET = re.compile(r"^neighbor \S+ password |key-string |authentication-key |message-digest-key ")
VRF_BLOCK = re.compile(r"^vrf \S+\n(?: .*\n)*? ?exit-vrf\n", re.MULTILINE)

Json = Any


class ActionError(Exception):
    """An action did not do its job."""


def uptime() -> float:
    """The lease goes by this clock, which a shell can read and a new NTP server cannot move."""
    with open("/proc/uptime", encoding="ascii") as clock:
        return float(clock.read().split()[0])


def replace(source: str, path: str) -> None:
    """Puts a file in place whole, with the owner and mode of the one that it replaces."""
    with contextlib.suppress(FileNotFoundError):
        os.chmod(source, os.stat(path).st_mode)
    owner = os.stat(path if os.path.exists(path) else os.path.dirname(path))
    with contextlib.suppress(OSError):
        os.chown(source, owner.st_uid, owner.st_gid)
    with open(source, "rb") as written:
        os.fsync(written.fileno())
    os.replace(source, path)


def write(path: str, text: str | None, mode: int = 0o600) -> None:
    if text is None:
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)
        return
    descriptor, draft = tempfile.mkstemp(prefix=".glebe-", dir=os.path.dirname(path))
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
        os.chmod(draft, mode)
        replace(draft, path)
    finally:
        write(draft, None)


def pointer(*parts: str) -> str:
    return "".join("/" + part.replace("~", "~0").replace("/", "~1") for part in parts)


def patch_towards(db: Json, rows: Json) -> list[Json]:
    """The patch that gives `db` these rows. A row that is None must not exist."""
    operations = []
    for table, wanted in rows.items():
        old = db.get(table, {})
        new = {key: row for key, row in {**old, **wanted}.items() if row is not None}
        if old and new:
            for key in wanted:
                operations += difference([table, key], old.get(key), new.get(key))
        else:
            operations += difference([table], old or None, new or None)
    return operations


def difference(path: list[str], old: Json, new: Json) -> list[Json]:
    if old == new:
        return []
    if new is None:
        return [{"op": "remove", "path": pointer(*path)}]
    if isinstance(old, dict):
        return [op for name in sorted({*old, *new}) for op in difference([*path, name], old.get(name), new.get(name))]
    return [{"op": "add" if old is None else "replace", "path": pointer(*path), "value": new}]


def commands_towards(db: Json, rows: Json) -> list[list[str]]:
    """The same as Redis commands. Members and addresses, whose keys are longer, go first and come back last."""

    def stored(row: Json) -> dict[str, str]:
        lists = {name + "@": ",".join(value) for name, value in row.items() if isinstance(value, list)}
        return {**{name: value for name, value in row.items() if isinstance(value, str)}, **lists} or {"NULL": "NULL"}

    removals, additions = [], []
    for table, wanted in rows.items():
        for key, new in wanted.items():
            name, old = table + "|" + key, db.get(table, {}).get(key)
            if new is None and old is not None:
                removals.append(["DEL", name])
            elif new != old:
                additions.append(["HMSET", name, *(part for field in stored(new).items() for part in field)])
                additions += [["HDEL", name, field] for field in stored(old or {}) if field not in stored(new)]
    removals.sort(key=lambda command: -command[1].count("|"))
    additions.sort(key=lambda command: command[1].count("|"))
    return removals + additions


def write_to_redis(commands: list[list[str]]) -> None:
    """Speaks to Redis itself, since the arguments of redis-cli would show a community to every user."""
    with socket.socket(socket.AF_UNIX) as redis:
        redis.settimeout(60)
        redis.connect(REDIS)
        replies = redis.makefile("rb")
        for command in [["SELECT", "4"], *commands]:
            words = [word.encode() for word in command]
            redis.sendall(b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words))
            reply = replies.readline()
            if not reply.startswith((b"+", b":")):
                raise ActionError("Redis refused to restore Config DB: " + reply.decode(errors="replace"))


def frr_lines(config: str) -> set[tuple[str, ...]]:
    """Each line that says something, after the lines that open the blocks around it."""
    lines = set()
    path: list[str] = []
    for line in config.splitlines():
        words = line.strip()
        if words and not words.startswith(("!", "exit")) and words != "end":
            path = [*path[: len(line) - len(line.lstrip())], words]
            if not words.startswith(("vrf ", "interface ", "address-family ")):
                lines.add(tuple(path))
    return lines


class Switch:
    """Carries out actions. Each is an object whose `do` names a method, and whose other members are its arguments."""

    def __init__(self, timeout: float, patch_flags: list[str]) -> None:
        self.timeout = timeout
        self.patch_flags = patch_flags

    def perform(self, action: Json) -> None:
        arguments = dict(action)
        try:
            getattr(self, arguments.pop("do"))(**arguments)
        except (OSError, ValueError) as error:
            raise ActionError(str(error)) from error

    def execute(self, command: list[str], stdin: str = "") -> tuple[bool, str]:
        # Files rather than pipes, which a restarted service could hold open for ever.
        with tempfile.TemporaryFile(dir=HOME) as output, tempfile.TemporaryFile(dir=HOME) as answers:
            answers.write(stdin.encode())
            answers.seek(0)
            process = subprocess.Popen(command, stdin=answers, stdout=output, stderr=output, start_new_session=True)
            verdict = ""
            try:
                process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                verdict = f"\nstopped after {self.timeout:g} s; --command-timeout allows more"
            output.seek(0)
            lines = COLOUR.sub("", output.read().decode(errors="replace")).strip().splitlines()
        # Whole lines only: half of a secret could not be masked.
        while sum(map(len, lines)) > LONGEST_OUTPUT:
            lines.remove(max(lines, key=len) if len(lines) < 20 else lines[0])
        return process.returncode == 0, "\n".join(lines) + verdict

    def read(self, *command: str) -> str:
        try:
            return subprocess.check_output(command, timeout=self.timeout).decode()
        except subprocess.SubprocessError as error:
            raise ActionError(str(error)) from error

    def dump(self) -> Json:
        return json.loads(self.read("sonic-cfggen", "-d", "--print-data"))

    def run(self, command: list[str], tries: int = 1, may_fail: bool = False) -> None:
        for attempt in range(tries):
            time.sleep(min(attempt / 10, 2))
            is_done, output = self.execute(command)
            if is_done or may_fail:
                return
        raise ActionError(f"`{' '.join(command)}` failed:\n{output}")

    def write(self, path: str, text: str | None, mode: int) -> None:
        write(path, text, mode)

    def patch(self, operations: list[Json], is_dry: bool = False) -> None:
        write(HOME + "/patch.json", json.dumps(operations))
        self.run(["config", "apply-patch", *(["-d"] if is_dry else []), *self.patch_flags, HOME + "/patch.json"])

    def restore(self, rows: Json) -> None:
        """Goes by what Config DB holds, since a patch that fails may have done any part of its work, or all of it."""
        db = self.dump()
        operations = patch_towards(db, rows)
        if not operations:
            return
        for name, port in rows.get("PORT", {}).items():
            # Such rows would claim a breakout that the hardware does not have.
            if (port or {}).get("lanes") != db.get("PORT", {}).get(name, {}).get("lanes"):
                raise ActionError(f"{name} does not have its old lanes, so what was on it cannot be restored")
        with contextlib.suppress(ActionError):
            self.patch(operations)
        db = self.dump()
        if patch_towards(db, rows):
            # SONiC refuses some ways back, such as the removal of a new Loopback0. That must not strand the switch.
            write_to_redis(commands_towards(db, rows))
            if patch_towards(self.dump(), rows):
                raise ActionError("Config DB does not show the restored rows")

    def breakout(self, parent: str, mode: str) -> None:
        """The command exits 0 when it has failed, and may ask a second question."""

        def is_in_mode() -> bool:
            return bool(self.dump().get("BREAKOUT_CFG", {}).get(parent, {}).get("brkout_mode") == mode)

        if not is_in_mode():
            _, output = self.execute(["config", "interface", "breakout", parent, mode, "-f", "-y"], stdin="y\n")
            if not is_in_mode():
                raise ActionError(f"`config interface breakout` left {parent} as it was:\n{output}")

    def running_frr(self) -> str:
        return self.read("vtysh", "-c", "show running-config").rpartition("Current configuration:")[2]

    def reload(self, path: str, text: str, command: list[str], draft: str, type_draft: list[str]) -> None:
        running = self.running_frr()
        # The script would pass each line that it removes as an argument, which every user can see.
        passwords = [line for line in frr_lines(running) - frr_lines(text) if SECRET.search(line[-1])]
        if passwords:
            removals = [[*blocks, "no " + line, *["exit"] * len(blocks), ""] for *blocks, line in passwords]
            write(draft, "".join("\n".join(removal) for removal in removals), 0o640)
            self.execute(type_draft)
            write(draft, None)
            running = self.running_frr()
        # VRF blocks get a run of their own: the script would type them inside a BGP block, as `vrf-policy`.
        if any(line[0].startswith("vrf ") for line in frr_lines(running) ^ frr_lines(text)):
            vrfs = "".join(block[0] for block in VRF_BLOCK.finditer(text))
            running = self.reload_until_settled(path, vrfs + VRF_BLOCK.sub("", running), command, running)
        self.reload_until_settled(path, text, command, running)

    def reload_until_settled(self, path: str, text: str, command: list[str], running: str) -> str:
        """One run can fail on a removal that it repeats, or succeed and leave lines of a BGP instance behind."""
        write(path, text, 0o640)
        for attempt in range(4):
            is_done, output = self.execute(command)
            before, running = running, self.running_frr()
            if is_done and (frr_lines(running) <= frr_lines(text) or running == before):
                return running
            if attempt and running == before:
                break
        raise ActionError(f"frr-reload.py failed:\n{output}")

    def save(self, path: str) -> None:
        """SONiC's own save can leave half a file."""
        draft = path + ".glebe"
        try:
            self.run(["config", "save", "-y", draft])
            with open(draft, encoding="utf-8") as saved:
                json.load(saved)
            replace(draft, path)
        finally:
            write(draft, None)


class Keeper:
    """Serves the requests of one apply, one at a time, until that apply has ended."""

    def __init__(self, arm: Json) -> None:
        self.switch = Switch(arm["command_timeout"], arm["patch_flags"])
        self.record = {"token": arm["token"], "holder": arm["holder"], "state": "armed", "output": ""}
        self.lease_file = HOME + "/lease-" + arm["token"]
        self.lease = float(arm["lease"])
        self.renewed = uptime()
        self.replies: dict[int, Json] = {}
        self.undo: list[Json] = []
        self.afterwards: list[Json] = []
        write(self.lease_file, "")
        write(RECORD, json.dumps(self.record))

    def time_left(self) -> float:
        with contextlib.suppress(OSError, ValueError, IndexError), open(self.lease_file, encoding="ascii") as file:
            self.renewed = max(self.renewed, float(file.read().split()[0]))
        return self.renewed + self.lease - uptime()

    def serve(self, listener: socket.socket) -> None:
        try:
            while self.record["state"] == "armed" and self.time_left() > 0:
                listener.settimeout(max(self.time_left(), 0.01))
                # A caller that has gone asks again, or lets the lease run out.
                with contextlib.suppress(OSError, ValueError), listener.accept()[0] as caller:
                    caller.settimeout(10)
                    reply = self.answer(json.loads(caller.makefile("rb").readline()))
                    caller.sendall(json.dumps(reply).encode() + b"\n")
        finally:
            if self.record["state"] == "armed":
                self.roll_back("the lease ran out")

    def answer(self, request: Json) -> Json:
        if request["token"] != self.record["token"]:
            return {"state": "lost"}
        if request["ask"] == "step":
            # A step is asked for again when its reply was lost.
            if request["number"] not in self.replies:
                self.undo = request["undo"] + self.undo
                self.afterwards = request["afterwards"] + self.afterwards
                self.replies[request["number"]] = self.attempt(request["actions"])
            return self.replies[request["number"]]
        if request["ask"] == "commit":
            reply = self.attempt(request["actions"])
            if reply["state"] == "done":
                self.end("committed", "")
            else:
                self.roll_back(reply["output"])
        else:
            self.roll_back("")
        return self.record

    def attempt(self, actions: list[Json]) -> Json:
        try:
            for action in actions:
                self.switch.perform(action)
        except ActionError as error:
            return {"state": "failed", "output": str(error)}
        return {"state": "done"}

    def roll_back(self, reason: str) -> None:
        """Goes on after a failure: a later action may be the one that lets the operator back in."""
        replies = [self.attempt([action]) for action in self.undo + self.afterwards]
        failures = [reply["output"] for reply in replies if reply["state"] == "failed"]
        self.end("stranded" if failures else "rolled_back", "\n".join(failures) or reason)

    def end(self, state: str, output: str) -> None:
        self.record.update(state=state, output=output)
        write(RECORD, json.dumps(self.record))
        clear()


def clear() -> None:
    for name in os.listdir(HOME):
        if HOME + "/" + name != RECORD:
            write(HOME + "/" + name, None)


def last_run() -> Json:
    try:
        with open(RECORD, encoding="utf-8") as record:
            return json.load(record)
    except (OSError, ValueError):
        return {}


def lock(token: str) -> bool:
    """Holds the folder until this process and its fork have ended. Readers take it for a moment too."""
    os.makedirs(HOME, mode=0o700, exist_ok=True)
    folder = os.open(HOME, os.O_RDONLY)
    for _ in range(50):
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        if last_run().get("token") == token:
            break
        time.sleep(0.02)
    return False


def arm(request: Json) -> Json:
    if not lock(request["token"]):
        holder = last_run()
        return (
            holder if holder.get("token") == request["token"] else {"state": "busy", "output": holder.get("holder", "")}
        )
    clear()
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(SOCKET)
    listener.listen(16)
    keeper = Keeper(request)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    if os.fork():
        return keeper.record
    os.setsid()
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    # The breakout command leaves a file where it runs.
    os.chdir(HOME)
    null = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(null, stream)
    keeper.serve(listener)
    os._exit(0)


def pass_on(request: Json) -> Json:
    with contextlib.suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as keeper:
        keeper.connect(SOCKET)
        keeper.sendall(json.dumps(request).encode() + b"\n")
        return json.loads(keeper.makefile("rb").readline())
    record = last_run()
    return record if record.get("token") == request["token"] and record["state"] != "armed" else {"state": "lost"}


def main(request: Json) -> None:
    json.dump(arm(request) if request["ask"] == "arm" else pass_on(request), sys.stdout)
