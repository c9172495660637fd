"""The switch's files and commands."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from typing import Any

HOME = "/run/glebe"
LONGEST_OUTPUT = 4000
COLOUR = re.compile(r"\x1b\[[0-9;]*m")

Json = Any


class ActionError(Exception):
    """An action did not do its job."""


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
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write(path: str, text: str | None, mode: int = 0o600) -> None:
    if text is None:
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)
        return
    os.makedirs(os.path.dirname(path), mode=0o755, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(prefix=".glebe-", dir=os.path.dirname(path))
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
        os.chmod(draft, mode)
        replace(draft, path)
    finally:
        write(draft, None)


class Shell:
    """Runs commands, each within one time limit."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout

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

    def read(self, *command: str, stdin: str = "") -> str:
        try:
            return subprocess.check_output(command, input=stdin.encode(), timeout=self.timeout).decode()
        except subprocess.SubprocessError as error:
            raise ActionError(f"`{command[0]}` failed, or took too long") from error

    def run(self, command: list[str], tries: int = 1, may_fail: bool = False) -> None:
        for attempt in range(tries):
            time.sleep(min(attempt / 10, 2))
            is_done, output = self.execute(command)
            if is_done or may_fail:
                return
        raise ActionError(f"`{' '.join(command)}` failed:\n{output}")
