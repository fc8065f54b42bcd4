"""What a member finds out about its own node. Each function blocks, and runs in a thread."""

from __future__ import annotations

import hashlib
import json
import os
import socket
from dataclasses import dataclass, replace
from typing import Callable

from ..analysis import gpu_state, peers
from ..analysis.cluster import usable_rdma
from ..facts import Binary, Facts, Gpu, Run, Step
from ..facts.cluster import Launch, Node
from ..probes.collect import collect
from ..probes.files import Files
from ..probes.options import Options
from ..probes.running import all_reduce
from ..probes.running.processes import Children
from ..probes.running.runner import Runner
from ..reports.diff_fields import traits
from ..reports.redact import redact
from ..result import Result
from . import addresses, rdma
from .wire import Reply, Request

Check = Callable[[Callable[[str], None]], Result]  # it tells its argument each step that it begins
NCCL_SECONDS = 30


class WithoutGpuCode(Files):
    """Finding the job's NCCL takes only the links between libraries, which are far quicker to read."""

    def read_binary(self, path: str, thorough: bool = False) -> Binary:
        return Binary(path, "unsupported")


@dataclass
class ThisNode:
    launch: Launch
    python: str | None
    deep: bool
    timeout: float
    check: Check | None  # its result is fit to be shared. None with --network-only, or if another rank runs it
    host: str = socket.gethostname()
    step: str = ""

    def describe(self) -> Node:
        # Only --deep needs the GPUs here, and a sick driver must not hold the links up.
        options = Options(self.python, False, timeout=NCCL_SECONDS, image=not self.deep)
        self.facts = facts = collect(options, files=WithoutGpuCode())
        library = peers.nccl(facts)
        with Children() as children:
            request = {"library": library.path if library else ""}
            quiet = dict.fromkeys(["NCCL_COMM_ID", "NCCL_DEBUG_FILE"])
            said = Runner(children, os.environ, NCCL_SECONDS).run("ask_nccl", "nccl", (), request, quiet).data
        version = said.get("version", {}).get("version") or (library.version if library else "")
        unique_id = bytes.fromhex(said.get("id", {}).get("bytes", ""))
        own, (variables, files) = addresses.own_addresses(), addresses.network_variables(os.environ)
        with_launcher = [one for one in facts.frameworks if one.name in peers.LAUNCHERS]
        with_launcher.sort(key=lambda one: (peers.LAUNCHERS[one.name] != self.launch.launcher, not one.gpu_build))
        node = Node(
            host=self.host,
            addresses=tuple(own),
            variables=variables,
            files=files,
            nccl=version,
            asked_nccl=bool(unique_id),
            serves=addresses.launcher_serves(self.launch),
            frameworks=tuple(one.name for one in with_launcher),
            cpu_build=bool(with_launcher) and with_launcher[0].gpu_build is False,
            gpus=len(self._idle_gpus()),
            rdma=tuple(rdma.rdma_ports(variables, "verbs" in said)),
            memlock=rdma.memlock(),
        )
        offers = addresses.nccl_offers(own, variables, version, unique_id, bool(usable_rdma(node)))
        offers += [*addresses.gloo_offers(own, variables), *addresses.launcher_offers(self.launch, own)]
        self.node = replace(node, offers=tuple(offers))
        return self.node

    def _idle_gpus(self) -> list[Gpu]:
        return [gpu for gpu in self.facts.visible_gpus if not gpu.mig and not gpu_state.in_use(self.facts, gpu)]

    def own_check(self) -> Reply:
        if self.check is None:
            return Reply()
        result = self.check(lambda step: setattr(self, "step", step))
        findings = [(finding.code, finding.severity, finding.subject) for finding in result.findings]
        kind = hashlib.sha256(json.dumps([traits(result.facts), findings]).encode()).hexdigest()
        return Reply(verdict=result.verdict, kind=kind, report=json.dumps(result.to_json(compact=True)))

    def all_reduce(self, children: Children, request: Request) -> Run:
        """With the user's own network settings, and the store at the request's target."""
        framework = self.facts.framework("".join(self.node.frameworks[:1]))
        store, user = request.targets[0], "NCCL" if request.on_gpus else "Gloo"
        if not framework or (framework.name == "paddle" and ":" in store.address):
            return not_run("Paddle's launcher takes no IPv6 address" if framework else "no framework with a launcher")
        own = next(offer.address for offer in self.node.offers if offer.user == user) if request.rank else store.address
        job = {
            "nodes": request.nodes,
            "node_rank": request.rank,
            "master": store.address,
            "port": store.port,
            "own": own,
        }
        gpus = self._idle_gpus() if request.on_gpus else []
        runner = Runner(children, os.environ, self.timeout, lambda step: setattr(self, "step", step))
        cure = {"NCCL_IB_DISABLE": "1"} if request.without_rdma else {}
        run = all_reduce.launch(runner, self.facts, framework, gpus, len(gpus) or 1, cure, job)
        return redact(Facts("live", host=self.facts.host, runs=(run,))).runs[0]


def not_run(why: str) -> Run:
    return Run("all-reduce", steps=(Step("start", "skipped", detail=why),))
