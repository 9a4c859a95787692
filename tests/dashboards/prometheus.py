"""The real Prometheus and promtool."""

import json
import math
import subprocess
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlencode

import yaml

from inner_speech.sandbox.processes import LOOPBACK, Child, free_port
from tests.dashboards.files import GRAFANA, load


def promtool(*arguments):
    done = subprocess.run(["promtool", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


class Prometheus(Child):
    """With the shipped configuration, but scraping these ports of loopback, every second."""

    def __init__(self, folder, **ports):
        config = load("prometheus/prometheus.yml")
        config["global"] = dict.fromkeys(config["global"], "1s")
        config["rule_files"] = [str(GRAFANA / "prometheus" / name) for name in config["rule_files"]]
        for job in config["scrape_configs"]:
            [service] = job.pop("dns_sd_configs")[0]["names"]
            job["static_configs"] = [{"targets": [f"{LOOPBACK}:{p}" for p in ports[service]]}]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        self.port = free_port()
        command = ["prometheus", f"--config.file={folder / 'prometheus.yml'}"]
        command += [f"--storage.tsdb.path={folder / 'data'}"]
        command += [f"--web.listen-address={LOOPBACK}:{self.port}"]
        super().__init__(command, folder / "prometheus.log")

    def ask(self, path, **parameters):
        with closing(HTTPConnection(LOOPBACK, self.port, timeout=30)) as http:
            http.request("GET", f"/api/v1/{path}?{urlencode(parameters)}")
            answer = json.load(http.getresponse())
        assert answer["status"] == "success" and not answer.get("warnings"), answer
        return answer["data"]

    def value(self, expr):
        """The sum of what it gives now, or 0 while Prometheus is starting."""
        assert self.status is None, self.output()
        try:
            return sum(values[0] for _, values in self.series(expr))
        except (OSError, HTTPException, json.JSONDecodeError):
            return 0

    def series(self, expr, **times):
        """The labels and values of each result that has a number: NaN alone draws nothing."""
        results = self.ask("query_range" if "step" in times else "query", query=expr, **times)
        found = []
        for result in results["result"]:
            values = [float(value) for _, value in result.get("values") or [result["value"]]]
            if numbers := list(filter(math.isfinite, values)):
                found.append((result["metric"], numbers))
        return found
