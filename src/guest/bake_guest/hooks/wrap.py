import functools
from typing import Any, Callable

Function = Callable[..., Any]


def around(owner: Any, name: str) -> Callable[[Function], None]:
    """Replaces `owner.name` with the decorated function, which gets the original as its first argument."""

    def install(wrapper: Function) -> None:
        original = getattr(owner, name)

        # Salt's loader ignores a function that does not seem to belong to its module.
        @functools.wraps(original)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, wrapped)

    return install
