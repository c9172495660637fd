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
import signal
import socket
import sys
import time

from actions import Switch
from system import HOME, ActionError, Json, write

RECORD = HOME + "/last-run.json"
SOCKET = HOME + "/keeper"


def uptime() -> float:
    """The lease goes by this clock, which a shell can read and a new NTP server cannot move."""
    with open("/proc/uptime", encoding="ascii") as clock:
        return float(clock.read().split()[0])


class Keeper:
    """Serves the requests of one apply, one at a time, until that apply has ended."""

    def __init__(self, arm: Json) -> None:
        self.switch = Switch(arm["command_timeout"], arm["validation"])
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
            self.undo = request["undo"] + self.undo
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
            remarks = [self.switch.perform(action) for action in actions]
        except ActionError as error:
            return {"state": "failed", "output": str(error)}
        return {"state": "done", "output": "".join(remarks)}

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
