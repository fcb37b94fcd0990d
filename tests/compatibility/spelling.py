"""Spells a call in the ways that its released signature allowed."""

import inspect

import released


def spellings(signature, arguments):
    """The arguments as (args, kwargs): with as many keywords as can be, and with as few."""
    bound = inspect.BoundArguments(signature, dict(arguments))
    parameters = signature.parameters
    unnamed = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.VAR_POSITIONAL)
    keywords = {k: v for k, v in arguments.items() if parameters[k].kind not in unnamed}
    rest = {k: v for k, v in arguments.items() if k not in keywords}
    yield inspect.BoundArguments(signature, rest).args, keywords
    # A parameter that is skipped on the way to a later one gets its released default.
    names = [k for k, p in parameters.items() if p.kind is not p.KEYWORD_ONLY]
    last = max((names.index(k) for k in arguments if k in names), default=0)
    bound.arguments |= {k: parameters[k].default for k in names[:last] if k not in arguments}
    yield bound.args, bound.kwargs


def call_both_ways(path, function, /, **arguments):
    """The results of each spelling. The arguments must be all that the release had."""
    signature = without_first(released.signature(path), only=("self", "cls"))
    assert set(arguments) == set(signature.parameters)
    return [function(*args, **kwargs) for args, kwargs in spellings(signature, arguments)]


def without_first(signature, only=()):
    first, *rest = signature.parameters.values()
    return signature.replace(parameters=rest) if not only or first.name in only else signature
