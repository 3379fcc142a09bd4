"""Puts the line into a YAML error. Salt knows it, but prints it only beside an excerpt, which libyaml does not give."""

from typing import Any

from salt.exceptions import SaltRenderError

from bake_guest.hooks.wrap import Function, around


def install() -> None:
    @around(SaltRenderError, "__init__")
    def with_line(
        original: Function, error: Any, message: Any, line_num: Any = None, buf: Any = "", *args: Any, **kwargs: Any
    ) -> None:
        if line_num and buf is None:
            message = f"{message}, at line {line_num} of the rendered file"
        original(error, message, line_num, buf, *args, **kwargs)
