"""The Prometheus config, the alert rules and the dashboard, against a real Prometheus and a real daemon."""

import json
import re
import subprocess

import pytest

CONFIG = """
[daemon]
publish = "ipc://stream"
metrics = "{metrics}"

[cameras]
top = {{ source = "{clip}", loop = true }}
unplugged = {{ source = "/dev/v4l/by-path/unplugged" }}

[outputs]
laser = {{ serial = "/dev/serial/by-id/unplugged" }}
"""
AFTER_DAYS = "cagewatch_welfare_low"  # tests/service/test_metrics.py has it.


@pytest.fixture
def prometheus(start_prometheus, deploy, start, clip, free_port, until, tmp_path):
    metrics = f"127.0.0.1:{free_port()}"
    (tmp_path / "lab.toml").write_text(CONFIG.format(metrics=metrics, clip=clip))
    start("run", "lab.toml")
    targets = (deploy / "prometheus/cagewatch.targets.yml").read_text()
    prometheus = start_prometheus(targets.replace("127.0.0.1:9556", metrics))
    until(
        lambda: prometheus.numbers(
            'count_over_time(cagewatch_animal_unseen_seconds{job="cagewatch"}[1m]) > 4'
        )
    )
    return prometheus


@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules cagewatch.rules.test.yml"])
def test_promtool_passes(deploy, program, command):
    subprocess.run([program("promtool"), *command.split()], cwd=deploy / "prometheus", check=True)


def test_every_rule_has_a_promtool_test(deploy):
    rules, tests = ((deploy / f"prometheus/cagewatch.rules{part}.yml").read_text() for part in ("", ".test"))
    assert set(re.findall(r"alert: (\w+)", rules)) == set(re.findall(r"Cagewatch\w+", tests))


def test_every_query_of_the_dashboard_and_the_rules_finds_the_daemons_data(prometheus, deploy):
    dashboard = json.loads((deploy / "grafana/cagewatch.json").read_text())
    variables = {"__rate_interval": "1m", "__range": "1d"}

    def filled(query):
        return re.sub(r"\$(\w+)", lambda match: variables[match[1]], query)

    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            [first, *_] = prometheus.get(f"label/{label}/values", **{"match[]": filled(selector)})
            variables[variable["name"]] = variable.get("allValue", first)
    targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(targets) >= len(dashboard["panels"]) > 0
    for target in targets:
        series = prometheus.numbers(filled(target["expr"]))
        assert series, target["expr"]
        assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(series[0]), target["expr"]

    [group] = prometheus.get("rules")["groups"]
    for rule in group["rules"]:
        assert rule["health"] == "ok"
        for metric in set(re.findall(r"cagewatch_\w+", rule["query"])) - {AFTER_DAYS}:
            series = prometheus.numbers(metric)
            assert set(re.findall(r"\$labels\.(\w+)", str(rule["annotations"]))) <= set(series[0]), metric
    alerts = [alert["labels"] for alert in prometheus.get("alerts")["alerts"]]
    assert ("CagewatchCameraDown", "unplugged") in [
        (each["alertname"], each.get("camera")) for each in alerts
    ]
