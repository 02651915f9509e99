"""Changes other packages' functions."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def wrap(owner: object, name: str) -> Callable[[Function], None]:
    """The decorated function replaces `owner.name`, and gets the original before its arguments."""
    original = getattr(owner, name)

    def install(wrapper: Function) -> None:
        @functools.wraps(original)
        def replacement(*arguments: Any, **named: Any) -> Any:
            return wrapper(original, *arguments, **named)

        is_static = isinstance(inspect.getattr_static(owner, name), staticmethod)
        setattr(owner, name, staticmethod(replacement) if is_static else replacement)

    return install


def convert_argument(owner: object, name: str, parameter: str, convert: Function) -> None:
    """Passes one argument of `owner.name` through `convert`, wherever a call gives it."""
    signature = inspect.signature(getattr(owner, name))

    @wrap(owner, name)
    def _(original: Function, *arguments: Any, **named: Any) -> Any:
        call = signature.bind(*arguments, **named)
        if parameter in call.arguments:
            call.arguments[parameter] = convert(call.arguments[parameter])
        return original(*call.args, **call.kwargs)


def replace_everywhere(name: str, original: object, replacement: object) -> None:
    """Also reaches the modules that have already run `from ... import name`."""
    for module in list(sys.modules.values()):
        # A lazy module would import itself if it were asked in the usual way.
        names = object.__getattribute__(module, "__dict__") if inspect.ismodule(module) else {}
        if names.get(name) is original:
            names[name] = replacement
