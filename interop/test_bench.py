"""The benchmark runs, at a tiny size, and can tell a wrong result or a missed target."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet as pq

ROOT = Path(__file__).parent.parent


def script(name, *args):
    command = [sys.executable, ROOT / "bench" / name, *args]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "interop")}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def race(folder, *suites):
    options = ["--scale=0.001", "--skip=spark,delta,lance", f"--inputs={folder}", f"--save={folder}/figures.json"]
    return script("race.py", *options, *suites), json.loads((folder / "figures.json").read_text())


def test_the_contenders_agree_and_the_figures_make_a_chart(tmp_path):
    done, figures = race(tmp_path, "orders", "variant", "sink")
    assert done.returncode == 0, done.stdout + done.stderr
    orders = figures["orders"]["results"]
    assert figures["variant"]["results"]["parka"]["answer"] == figures["variant"]["results"]["duckdb"]["answer"]
    assert orders["parka"]["answer"][0] == 5_000 + 7 * 2 + 3 * 10 + 100
    verdicts = {verdict["target"]: verdict["holds"] for verdict in figures["orders"]["targets"]}
    assert verdicts["load: parka 10x as fast as spark"] is None
    load = {name: result["seconds"]["load"] for name, result in orders.items()}
    assert verdicts["load: parka within 2.5x of parquet"] == (load["parka"] <= 2.5 * load["parquet"])

    saved = tmp_path / "figures.json"
    assert "not of the full size" in script("chart.py", saved).stderr
    saved.write_text(json.dumps({name: suite | {"scale": 1} for name, suite in figures.items()}))
    bars = ElementTree.fromstring(script("chart.py", saved).stdout).findall("{*}rect")
    assert len(bars) == 6

    expected = tmp_path / "scale-0.001" / "sink" / "expected.parquet"
    pq.write_table(pq.read_table(expected).slice(1), expected)
    done, figures = race(tmp_path, "sink")
    assert (done.returncode, figures["sink"]["faults"]) == (1, ["parka failed"])
    assert "orders" in figures
