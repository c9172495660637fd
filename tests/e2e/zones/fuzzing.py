"""Hooks for schemathesis: keep a generated link on loopback, and let some requests meet a real VM."""

import itertools
import os

import schemathesis

turns = itertools.count()


@schemathesis.hook
def before_call(context, case, **kwargs):
    if isinstance(case.body, dict) and isinstance(case.body.get("url"), str):
        case.body["url"] = os.environ["SPARE_ZONE_URL"]
    is_about_a_vm = case.path.startswith("/v1/vms/{id}") and not case.path.endswith("forget")
    if is_about_a_vm and next(turns) % 2:
        case.path_parameters = {**(case.path_parameters or {}), "id": "known"}
        case.query = {key: value for key, value in (case.query or {}).items() if key != "project"}
