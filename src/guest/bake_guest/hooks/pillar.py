"""Gives Salt the recipe's pillar wherever it compiles one."""

import copy
import inspect
import os
from typing import Any

import salt.pillar
import salt.utils.dictupdate
import salt.utils.yaml

from bake_guest import paths
from bake_guest.hooks import reads
from bake_guest.hooks.pillar_reads import TrackedPillar
from bake_guest.hooks.wrap import Function, around
from bake_guest.job import Job

COMPILED_BEFORE = f"{paths.WORK}/pillar-compiled"


class RecipePillar:
    """Stands in for Salt's Pillar, which it uses for whatever needs rendering."""

    def __init__(self, job: Job, make_renderer: Function, arguments: dict[str, Any]) -> None:
        self._job = job
        self._make_renderer = make_renderer
        self._arguments = arguments

    def compile_pillar(self, *_args: Any, **_kwargs: Any) -> TrackedPillar:
        pillar: dict[Any, Any] = {"bake_image": True, "postgres": {"bake_image": True}}
        sources = [*self._rendered(), *map(salt.utils.yaml.safe_load, self._job["pillar"])]
        sources += [_nested(path.split(":"), value) for path, value in self._job["secrets"].items()]
        for source in (*sources, copy.deepcopy(self._arguments.get("pillar_override"))):
            pillar = salt.utils.dictupdate.update(pillar, source or {})
        return TrackedPillar(pillar)

    def destroy(self) -> None:
        pass

    def _rendered(self) -> list[Any]:
        if not any(self._arguments["opts"]["pillar_roots"].values()):
            return []
        # The host compared only the first rendering: a later one sees files that states have changed since.
        if os.path.exists(COMPILED_BEFORE):
            reads.record("pillar-sources")
        open(COMPILED_BEFORE, "w").close()
        with reads.rendering_pillar():
            renderer = self._make_renderer(**self._arguments)
            rendered = [renderer.compile_pillar()]
            errors = list(rendered[0].get("_errors", []))
            for name in self._job["pillarFiles"]:
                data, _, problems = renderer.render_pstate(name, self._job["pillarenv"] or "base", {})
                rendered.append(data)
                errors += problems
        return [{"_errors": errors}] if errors else rendered


def _nested(keys: list[str], value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def install(job: Job) -> None:
    @around(salt.pillar, "get_pillar")
    def get_pillar(original: Function, *args: Any, **kwargs: Any) -> RecipePillar:
        return RecipePillar(job, original, inspect.signature(original).bind(*args, **kwargs).arguments)
