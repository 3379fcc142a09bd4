"""Compiles each Jinja template once. A formula imports its map.jinja from every file, and Salt compiles it anew."""

import re
from typing import Any

import jinja2

from bake_guest.hooks.wrap import Function, around

SYNTAX = (
    "block_start_string", "block_end_string", "variable_start_string", "variable_end_string", "comment_start_string",
    "comment_end_string", "line_statement_prefix", "line_comment_prefix", "trim_blocks", "lstrip_blocks",
    "newline_sequence", "keep_trailing_newline", "autoescape", "finalize", "undefined",
)  # fmt: skip
# Jinja runs a filter on a literal while it compiles, and these give another answer each time.
IMPURE_FILTER = re.compile(
    r"\|\s*(rand|shuffle|gen_mac|strftime|date_format|which|file_hash|list_files|is_\w+_file|is_empty|get_uid|http|dns)"
)


def install() -> None:
    compiled: dict[Any, Any] = {}

    @around(jinja2.Environment, "compile")
    def compile_once(original: Function, environment: Any, source: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(source, str) or kwargs or IMPURE_FILTER.search(source):
            return original(environment, source, *args, **kwargs)
        key = (source, args, type(environment), *environment.extensions, *(getattr(environment, n) for n in SYNTAX))
        if key not in compiled:
            compiled[key] = original(environment, source, *args)
        return compiled[key]
