"""Renders a Fuel scenario for one pod. The request on stdin and the answer on stdout are typed in fuel/render.ts."""

import json
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jinja2
import yaml

from .addresses import addresses_of, subnets
from .filters import FILTERS

# The descriptor node at which each section of a scenario starts.
SECTION_STARTS = {"control": 0, "compute": 3}
NEEDED = ["net_config", "net_config.admin", "net_config.mgmt", "fuel"]


class InputError(Exception):
    pass


@contextmanager
def reading(label: str) -> Iterator[None]:
    """A template can raise anything. Whatever it is, it is the input's fault, at the innermost template line."""
    try:
        yield
    except InputError:
        raise
    except yaml.MarkedYAMLError as error:
        place = f":{error.problem_mark.line + 1}:{error.problem_mark.column + 1}" if error.problem_mark else ""
        raise InputError(f"{label}{place}: {error.problem}") from error
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(".j2")]
        place = f"{frames[-1].filename}:{frames[-1].lineno}:1" if frames else label
        raise InputError(f"{place}: {type(error).__name__}: {error}") from error


def mapping(label: str, text: str) -> dict[str, Any]:
    with reading(label):
        data = yaml.safe_load(text)
    if not isinstance(data, dict):
        raise InputError(f"{label}:1:1: expected a mapping")
    return data


def installer_descriptor(label: str, text: str) -> Any:
    idf = mapping(label, text).get("idf")
    for path in NEEDED:
        value = idf
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if not value:
            what = f"{path.split('.')[1]} network (idf.{path})" if "." in path else f"idf.{path}"
            raise InputError(f"{label}:1:1: this pod cannot run Fuel: its installer descriptor has no {what}")
    return idf


class Renderer:
    def __init__(self, files: dict[str, dict[str, str]], conf: dict[str, Any]) -> None:
        self.files = files
        self.conf = conf
        self.jinja = jinja2.Environment(loader=jinja2.FunctionLoader(self._source), extensions=["jinja2.ext.do"])
        self.jinja.filters.update(FILTERS)

    def _source(self, name: str) -> tuple[str, str, None] | None:
        file = self.files.get(name)
        return (file["text"], file["label"], None) if file else None

    def text(self, name: str) -> str:
        if not name.endswith(".j2"):
            return self.files[name]["text"]
        with reading(self.files[name]["label"]):
            return str(self.jinja.get_template(name).render(conf=self.conf))

    def data(self, name: str) -> dict[str, Any]:
        return mapping(self.files[name]["label"], self.text(name))

    def net_map(self) -> Any:
        return self.jinja.get_template("net_map.j2").make_module({"conf": self.conf})


def describe(conf: dict[str, Any], net_map: Any) -> dict[str, Any]:
    defaults = conf[conf["MCP_JUMP_ARCH"]]["default"]
    nodes = [{"name": "cfg01", "settings": {}}]
    absent = []
    for section, start in SECTION_STARTS.items():
        for index, name in enumerate(conf["virtual"]["nodes"].get(section) or [], start):
            if index >= len(conf["nodes"]):
                absent.append(name)
                continue
            limits = {key: defaults[key] for key in ("vcpus", "ram") if key in defaults}
            nodes.append({"name": name, "settings": limits | (conf["virtual"].get(name) or {})})
    return {
        "domain": conf["cluster"]["domain"],
        "stages": defaults["cluster"]["states"] + (conf["cluster"].get("states") or []),
        "networks": subnets(net_map),
        "nodes": [node | {"addresses": addresses_of(str(node["name"]), net_map)} for node in nodes],
        "absent": absent,
    }


def answer(request: dict[str, Any]) -> dict[str, Any]:
    conf = mapping(**request["pod"]) | request["variables"] | {"idf": installer_descriptor(**request["installer"])}
    renderer = Renderer(request["files"], conf)
    # Both are rendered before either joins the context.
    scenario, defaults = renderer.data(request["scenario"]), renderer.data(request["defaults"])
    conf.update(scenario | defaults)
    with reading(request["files"][request["scenario"]]["label"]):
        plan = describe(conf, renderer.net_map())
    return plan | {"rendered": {name: renderer.text(name) for name in request["render"]}}


if __name__ == "__main__":
    try:
        json.dump(answer(json.load(sys.stdin)), sys.stdout, default=str)
    except InputError as problem:
        json.dump({"error": str(problem)}, sys.stdout)
