"""Runs on the master for the length of a deploy, so that Salt's client starts once and not once per job.

It takes a request a line on stdin and writes a message a line on stdout; both are typed in agent.ts. It only
publishes and reports: who must answer, and by when, is decided outside.
"""

import json
import os
import queue
import shutil
import sys
import threading
import time
from pathlib import Path
from typing import Any

from salt_tools import startup

from bake_guest import pillar_summary

# The event bus's transport imports the whole master, and uses none of it.
with startup.importing_salt("salt.master"):
    import salt.client
    import salt.config
    import salt.utils.event
    import salt.utils.minions

POLL_SECONDS = 0.05
# How long the master may take to accept a job, which includes starting its workers.
PUBLISH_SECONDS = 120


class Agent:
    def __init__(self) -> None:
        self.opts = salt.config.client_config("/etc/salt/master")
        self.jobs: set[str] = set()
        self.requests: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self.client: Any = None
        self.writing = threading.Lock()

    def send(self, message: dict[str, Any]) -> None:
        with self.writing:
            print(json.dumps(message, default=str, skipkeys=True), flush=True)

    def subscribe(self) -> Any:
        """A starting master has no event socket yet, and a restarted one may still have the dead one's."""
        while True:
            if Path(self.opts["sock_dir"], "master_event_pub.ipc").exists():
                bus = salt.utils.event.get_master_event(self.opts, self.opts["sock_dir"], listen=False)
                if bus.connect_pub(timeout=1):
                    return bus
                bus.destroy()
            time.sleep(POLL_SECONDS)

    def forward_events(self, bus: Any) -> None:
        while True:
            event = bus.get_event(wait=60, full=True) or {"tag": "", "data": {}}
            tag, data = event["tag"], event["data"]
            if tag == f"salt/minion/{data.get('id')}/start":
                self.send({"started": data["id"]})
            elif tag == f"salt/job/{data.get('jid')}/ret/{data.get('id')}" and data["jid"] in self.jobs:
                returned = {"value": data.get("return"), "code": data.get("retcode")}
                self.send({"jid": data["jid"], "minion": data["id"], **returned})

    def read_requests(self) -> None:
        """Apart from serving them, so that the end of the input is seen even while a request hangs."""
        for line in sys.stdin:
            self.requests.put(json.loads(line))
        os._exit(0)

    def serve_requests(self) -> None:
        while request := self.requests.get():
            try:
                self.send({"request": request["id"], "result": getattr(self, request["do"])(**request["with"])})
            except Exception as error:  # Reported to the caller, whatever Salt or reclass raised.
                self.send({"request": request["id"], "error": str(error) or type(error).__name__})

    def publish(self, jid: str, minions: list[str], function: str, kwargs: dict[str, Any]) -> None:
        """Arguments are all named: a minion would read a positional one such as `a=b c` as a named one."""
        self.jobs.add(jid)
        deadline = time.monotonic() + PUBLISH_SECONDS
        while not Path(self.opts["sock_dir"], "publish_pull.ipc").exists() and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        self.client = self.client or salt.client.LocalClient(mopts=self.opts)
        if not self.client.run_job(minions, function, tgt_type="list", kwarg=kwargs, jid=jid, timeout=PUBLISH_SECONDS):
            raise RuntimeError(f"the master did not accept {function}")

    def resolve(self, target: str) -> list[str]:
        """A minion whose grains and pillar the master has never seen may match, so it is expected too."""
        return sorted(salt.utils.minions.CkMinions(self.opts).check_minions(target, "compound", greedy=True)["minions"])

    def passwords(self, minion: str) -> list[str]:
        """The values to hide, from the pillar that the minion last fetched."""
        _, _, pillar = salt.utils.minions.get_minion_data(minion, self.opts)
        return pillar_summary.passwords(pillar or {})

    def prepare(self, model: dict[str, Any] | None) -> dict[str, list[str]]:
        """Makes the master see the files that were just copied in, without a restart."""
        for cache in ("file_lists", "roots/hash"):
            shutil.rmtree(Path(self.opts["cachedir"], cache), ignore_errors=True)
        if model is None:
            return {}
        from . import inventory  # reclass is slow to import, and most scenarios have no model.

        settings = next(source["reclass"] for source in self.opts["ext_pillar"] if "reclass" in source)
        return inventory.prepare(settings, model["master"], model["minions"], model["standIns"])


if __name__ == "__main__":
    agent = Agent()
    threading.Thread(target=agent.read_requests, daemon=True).start()
    events = agent.subscribe()
    threading.Thread(target=agent.serve_requests, daemon=True).start()
    agent.forward_events(events)
