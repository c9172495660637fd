"""Brings the running FRR to a configuration, by typing the difference into vtysh."""

from __future__ import annotations

import re
import time
from typing import Tuple

from system import ActionError, Shell, write

# A line, after the lines that open the blocks around it.
Path = Tuple[str, ...]

# These blocks only group lines, and are never removed themselves.
GROUPS = ("vrf ", "interface ", "address-family ")
# FRR prints these, and decides them itself.
FACTS = ("frr ", "service integrated", "no service integrated")
# What a `no` needs of these lines. FRR would refuse the rest, or it is a secret.
WITHOUT_VALUE = re.compile(r"^((neighbor \S+ )?description|neighbor \S+ password) .*")
# Before version 9 these have no `no`, and go by getting their default.
BFD_DEFAULTS = {"detect-multiplier": "3", "receive-interval": "300", "transmit-interval": "300"}
COMPLAINT = re.compile(r"^(line \d+:|%)", re.MULTILINE)
PASSES = 6


def paths(config: str) -> list[Path]:
    """Each line that says something, in order."""
    found = []
    path: Path = ()
    for line in config.splitlines():
        words = " ".join(line.split())
        if words and not words.startswith(("!", "exit")) and words != "end":
            path = (*path[: len(line) - len(line.lstrip())], words)
            if not words.startswith(GROUPS):
                found.append(path)
    return found


def script(lines: list[Path]) -> str:
    """Enters the blocks of each line, and leaves them again. A line that is left open could catch the next."""
    text: list[str] = []
    inside: Path = ()
    for index, path in enumerate([*lines, ("",)]):
        while inside != path[: len(inside)] or len(inside) == len(path):
            text.append("exit")
            inside = inside[:-1]
        text += path[len(inside) :]
        opens_next = any(following[: len(path)] == path for following in lines[index + 1 : index + 2])
        inside = path if opens_next or path[-1].startswith(("router ", "route-map ")) else path[:-1]
    return "\n".join(text)


def negation(line: str) -> str:
    setting = line.partition(" ")[0]
    if setting in BFD_DEFAULTS:
        return f"{setting} {BFD_DEFAULTS[setting]}"
    return line[3:] if line.startswith("no ") else "no " + WITHOUT_VALUE.sub(r"\1", line)


def shortened(line: str) -> str:
    """Some commands take no value after `no`. A neighbour's setting must not become the neighbour."""
    words = line.split(" ")
    return " ".join(words[: max(len(words) - 1, 4 if words[1:2] == ["neighbor"] else 2)])


class Frr:
    """Types through a file, since arguments would show a password to every user."""

    def __init__(
        self, shell: Shell, sonics_own: list[str], unwanted: list[list[str]], draft: str, type_draft: list[str]
    ) -> None:
        self.unwanted = {tuple(path) for path in unwanted}
        self.shell, self.sonics_own, self.draft, self.type_draft = shell, tuple(sonics_own), draft, type_draft
        self.running = self.read()

    def read(self) -> list[Path]:
        return paths(self.shell.read("vtysh", "-c", "show running-config").rpartition("Current configuration:")[2])

    def type(self, lines: list[Path]) -> str:
        """Returns what FRR complains of, if anything."""
        write(self.draft, script(lines), 0o640)
        try:
            is_done, output = self.shell.execute(self.type_draft)
        finally:
            write(self.draft, None)
        self.running = self.read()
        return "" if is_done and not COMPLAINT.search(output) else output or "vtysh failed"

    def is_sonics_own(self, path: Path) -> bool:
        line = path[-1] if path[0].startswith("vrf ") else path[0]
        return path not in self.unwanted and (line[3:] if line.startswith("no ") else line).startswith(self.sonics_own)

    def remove_beyond(self, wanted: list[Path]) -> None:
        """One removal can take other lines along, or be possible only once another has been passed on."""
        kept = set(wanted)
        negations: dict[Path, str] = {}
        complaint = ""
        for attempt in range(PASSES + 1):
            # FRR prints what a line needs before it. But a VRF's BGP cannot go before its VNI.
            extra = [path for path in reversed(self.running) if path not in kept and not self.is_sonics_own(path)]
            extra.sort(key=lambda path: not path[0].startswith("vrf "))
            if not extra:
                return
            if attempt == PASSES:
                raise ActionError(f"FRR keeps `{' > '.join(extra[0])}`:\n{complaint}")
            time.sleep(attempt / 10)
            if attempt < 2:
                blocks = set(extra)
                extra = [path for path in extra if not any(path[:end] in blocks for end in range(1, len(path)))]
            unknown = [line for line in complaint.splitlines() if "Unknown command" in line]
            for path in extra:
                last = negations.get(path, negation(path[-1]))
                negations[path] = shortened(last) if any(line.endswith(last) for line in unknown) else last
            complaint = self.type([(*path[:-1], negations[path]) for path in extra])

    def missing(self, wanted: list[Path]) -> list[Path]:
        running = set(self.running)
        return [path for path in wanted if path not in running and not path[0].startswith(FACTS)]

    def add(self, wanted: list[Path]) -> None:
        """A line that is still missing without a complaint is one that FRR prints otherwise, or not at all."""
        complaint = ""
        for attempt in range(PASSES // 2):
            if not self.missing(wanted):
                return
            time.sleep(attempt / 2)
            complaint = self.type(self.missing(wanted))
            if not complaint:
                return
        if self.missing(wanted):
            raise ActionError(f"FRR refuses a line:\n{complaint}")

    def converge(self, text: str, may_remove: bool) -> None:
        wanted = paths(text)
        if may_remove:
            self.remove_beyond(wanted)
        self.add(wanted)
        # A new default makes FRR print what used to go without saying.
        if may_remove and not self.missing(wanted):
            self.remove_beyond(wanted)
