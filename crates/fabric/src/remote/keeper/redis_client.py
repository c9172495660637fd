"""Speaks to Redis itself, since the arguments of redis-cli would show a secret to every user."""

from __future__ import annotations

import socket

from system import ActionError, Json

SOCKET = "/var/run/redis/redis.sock"


class Redis:
    """One connection, in which commands are sent together."""

    def __init__(self) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        self.socket.connect(SOCKET)
        self.replies = self.socket.makefile("rb")

    def ask(self, commands: list[list[str]]) -> list[Json]:
        encoded = ([word.encode() for word in command] for command in commands)
        self.socket.sendall(
            b"".join(
                b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)
                for words in encoded
            )
        )
        return [self.reply() for _ in commands]

    def reply(self) -> Json:
        line = self.replies.readline()
        kind, rest = line[:1], line[1:].strip()
        if kind == b"*":
            return [self.reply() for _ in range(int(rest))]
        if kind == b"$" and int(rest) >= 0:
            return self.replies.read(int(rest) + 2)[:-2].decode(errors="replace")
        if kind not in (b"+", b":", b"$"):
            raise ActionError("Redis refuses: " + rest.decode(errors="replace"))
        return None

    def first_key(self, db: int, pattern: str) -> str:
        """A key that a pattern with `*` matches, and otherwise the pattern."""
        keys = self.ask([["SELECT", str(db)], ["KEYS", pattern]])[1] if "*" in pattern else []
        return str(keys[0]) if keys else pattern

    def hashes(self, places: list[tuple[int, str]]) -> list[dict[str, str]]:
        """The fields of each key in its database. A key that does not exist has none."""
        replies = self.ask([command for db, key in places for command in (["SELECT", str(db)], ["HGETALL", key])])
        return [dict(zip(fields[::2], fields[1::2])) for fields in replies[1::2]]
