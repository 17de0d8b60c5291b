"""Ray nodes that share no disk: each mounts its own directory at the same path."""

import json
import secrets

import psutil

from tests.fault_injection.machines import UNSHARE, Machine
from tests.infra.files import ROOT

HEAD = "127.0.0.2"

# These prevent a route look-up, and fixed ports that two nodes on one machine would both take.
_VARIABLES = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token"}
_VARIABLES |= {"GLOO_SOCKET_IFNAME": "lo"}
_OPTIONS = ["--dashboard-agent-listen-port=0", "--min-worker-port=0", "--max-worker-port=0"]
_OPTIONS += ["--num-cpus=1", "--num-gpus=0", "--object-store-memory=200000000", "--block"]
# The `ray` command, patched to add a node despite RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0.
_RAY = "import ray.scripts.scripts as s; s.ray_constants.ENABLE_RAY_CLUSTER = True; s.main()"
_BOOT = """
mount --bind "$PWD" "$HOME"
mount --bind nsswitch.conf /etc/nsswitch.conf
cd; "$@"; exit
"""


class Cluster:
    """A cluster started with `ray start`, with one core on each node."""

    def __init__(self, directory, mount_point, **variables):
        up = [name for name, card in psutil.net_if_stats().items() if card.isup]
        assert up == ["lo"], "such a cluster listens on the network; `make drill` runs without one"
        self.directory = directory
        self.mount_point = mount_point
        self.machines = []
        self.variables = variables | _VARIABLES | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
        self.user = self._add_machine("user", RAY_API_SERVER_ADDRESS=f"http://{HEAD}:8265")

    def __enter__(self):
        self.head = self._start_node("head", HEAD, "--head", f"--dashboard-host={HEAD}")
        return self

    def __exit__(self, *error):
        for machine in self.machines:
            machine.__exit__()

    def add_node(self, **variables):
        """Start a worker node, with `variables` added to its environment."""
        number = len(self.machines) + 1
        option = f"--address={HEAD}:6379"
        return self._start_node(f"node{number}", f"127.0.0.{number}", option, **variables)

    def submit(self, script, *keys, directory=ROOT, **variables):
        """Start `ray job submit`, which follows the job. The result's `job` is the job's id."""
        name = secrets.token_hex(4)
        options = ["--submission-id", name, "--working-dir", "."]
        options += ["--runtime-env-json", json.dumps({"env_vars": variables})]
        command = ["ray", "job", "submit", *options, "--", "python", script, *keys]
        program = self.user.start(*command, cwd=directory)
        program.job = name
        return program

    def _add_machine(self, name, **variables):
        self.machines.append(Machine(self.directory / name, **self.variables, **variables))
        return self.machines[-1]

    def _start_node(self, name, address, *options, **variables):
        machine = self._add_machine(name)
        # Without this file, a head probes the clouds' metadata addresses.
        (machine.directory / "ray_bootstrap_config.yaml").write_text("{}\n")
        # And without this one, PyTorch's rendezvous asks a name server about its peers.
        (machine.directory / "nsswitch.conf").write_text("hosts: files\n")
        node = machine.start(
            *[*UNSHARE, "--pid", "--fork", "--kill-child", "--mount-proc"],
            *["sh", "-ec", _BOOT, "sh"],
            *["python", "-c", _RAY, "start", f"--node-ip-address={address}", *options, *_OPTIONS],
            **machine.get_path_variables(self.mount_point),
            **variables,
        )
        node.wait_until(lambda: "Ray runtime started" in node.output)
        node.directory = machine.directory
        return node
