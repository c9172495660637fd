"""Stands for the part of `generic_config_updater.gu_common` that validates a Config DB."""

import json
import subprocess
from typing import Any


def _ask(config: dict[str, Any]) -> Any:
    return json.loads(subprocess.check_output(["validate-config"], input=json.dumps(config).encode()))


class ConfigWrapper:
    def validate_config_db_config(self, config: dict[str, Any]) -> bool | tuple[bool, str | None]:
        """202111 gives no reason."""
        answer = _ask(config)
        is_valid = answer["fault"] is None
        return is_valid if answer["is_202111"] else (is_valid, answer["fault"])

    def crop_tables_without_yang(self, config: dict[str, Any]) -> dict[str, Any]:
        return {table: config[table] for table in _ask(config)["modelled"]}
