"""What a step can have the switch do."""

from __future__ import annotations

import json

from config_db import ConfigDb
from frr import Frr
from system import ActionError, Json, Shell, write


class Switch:
    """Carries out actions. Each is an object whose `do` names a method, and whose other members are its arguments."""

    def __init__(self, timeout: float, validation: Json) -> None:
        self.shell = Shell(timeout)
        self.db = ConfigDb(self.shell, **validation)

    def perform(self, action: Json) -> str:
        """Returns a remark, if there is one."""
        arguments = dict(action)
        try:
            return getattr(self, arguments.pop("do"))(**arguments) or ""
        except (OSError, ValueError) as error:
            raise ActionError(str(error)) from error

    def run(self, command: list[str], tries: int = 1, may_fail: bool = False) -> None:
        self.shell.run(command, tries, may_fail)

    def write(self, path: str, text: str | None, mode: int) -> None:
        write(path, text, mode)

    def validate(self, current: Json, wanted: Json, rows: list[Json]) -> None:
        self.db.validate(current, wanted, rows)

    def write_rows(self, layers: list[Json]) -> str:
        return self.db.write(layers)

    def restore_rows(self, layers: list[Json], cage: Json = None) -> None:
        self.db.restore(layers, cage or {})

    def converge_frr(self, text: str, may_remove: bool, **settings: Json) -> None:
        Frr(self.shell, **settings).converge(text, may_remove)

    def breakout(self, parent: str, mode: str) -> None:
        """The command exits 0 when it has failed, and may ask a second question."""

        def is_in_mode(db: Json) -> bool:
            return bool(db.get("BREAKOUT_CFG", {}).get(parent, {}).get("brkout_mode") == mode)

        before = self.db.dump()
        if is_in_mode(before):
            return
        _, output = self.shell.execute(["config", "interface", "breakout", parent, mode, "-f", "-y"], stdin="y\n")
        after = self.db.dump()
        if not is_in_mode(after):
            lost = ", ".join(sorted(set(before.get("PORT", {})) - set(after.get("PORT", {}))))
            outcome = f"stopped half way, after it had deleted {lost}" if lost else f"did not change {parent}'s mode"
            raise ActionError(f"`config interface breakout` {outcome}:\n{output}")

    def save(self, path: str) -> None:
        """`config save` writes the same dump, but starts slowly and can leave half a file."""
        write(path, json.dumps(self.db.dump(), indent=4) + "\n", 0o644)
