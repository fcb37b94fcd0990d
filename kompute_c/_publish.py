"""Makes pickles name a thing by its public path, so that the package's files are free to move."""

from types import FunctionType


def publish(module: str, *things: object) -> None:
    """`module` must give each of `things` by its name. A class takes its methods along."""
    for thing in things:
        thing.__module__ = module
        for member in vars(thing).values() if isinstance(thing, type) else ():
            if isinstance(member, FunctionType):
                member.__module__ = module
