"""Prints what cloud-init makes of a guest's files, after checking them against its schema. Nothing is applied.

The argument is the JSON of the files by name. Only cloud-init's parsing and merging code is called.
"""

import json
import sys
import tempfile
from pathlib import Path

from cloudinit import handlers, helpers, user_data, util
from cloudinit.config.schema import get_schema, validate_cloudconfig_schema
from cloudinit.handlers.cloud_config import CloudConfigPartHandler
from cloudinit.net import network_state

# An image that keeps passwords and root out of SSH.
IMAGE = {"ssh_pwauth": False, "disable_root": True}


def consume(text, scripts):
    """Returns the cloud-config of all parts, and adds their scripts to `scripts`."""
    with tempfile.TemporaryDirectory() as folder:
        paths = helpers.Paths({"cloud_dir": folder, "run_dir": folder})
        handler = CloudConfigPartHandler(paths)
        handler.cloud_fn = str(Path(folder) / "merged")

        def take(_, name, payload, headers):
            kind = headers["Content-Type"]
            if kind == "text/x-shellscript":
                scripts.append(payload)
            elif kind != "text/x-not-multipart":  # cloud-init only logs such a part
                assert kind == "text/cloud-config", kind
                validate_cloudconfig_schema(util.load_yaml(payload, default=None), get_schema(), strict=True)
                handler.handle_part(None, kind, name, payload, None, headers)

        handlers.walk(user_data.UserDataProcessor(paths).process(text), take, None)
        return handler.cloud_buf or {}


files = json.loads(sys.argv[1])
scripts = []
names = ["user-data", "openstack/latest/user_data", "vendor-data"]
configs = [consume(files[name], scripts) for name in names if name in files]
interfaces = {}
if "network-config" in files:
    state = network_state.parse_net_config_data(util.load_yaml(files["network-config"]), skip_broken=False)
    interfaces = {interface["name"]: interface for interface in state.iter_interfaces()}
guest = {
    "config": util.mergemanydict([*configs, IMAGE]),
    "scripts": scripts,
    "interfaces": interfaces,
    "meta": util.load_yaml(files.get("meta-data", "{}")),
}
print(json.dumps(guest))
