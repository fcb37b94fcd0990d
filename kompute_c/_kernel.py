"""Kernel: what it shows of itself. Calls are the extension's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from . import _core
from ._errors import ArgumentTypeError, ArgumentValueError
from ._publish import publish

if TYPE_CHECKING:
    import inspect

    from ._shader.reflection import Reflection

_CALL_OPTIONS = ("over", "groups", "push")


class Kernel(_core.KernelBase):
    """A shader that is called like a function, made by `Manager.kernel()`.

    Bindings go in order of set and number or by name, push constants by name, and then one of
    `over=` (invocations) and `groups=`. A call returns at once.
    """

    __slots__ = ()

    @property
    def reflection(self) -> Reflection:
        """The shader's interface, as specialized."""
        return self._shader.reflection._replace(local_size=self.local_size)

    def __getattr__(self, name: str) -> inspect.Signature:
        # Not a property, which inspect.signature(Kernel) would take for the class's signature.
        if name != "__signature__":
            raise AttributeError(f"'Kernel' object has no attribute {name!r}")
        return _signature(self.reflection)

    def __reduce__(self) -> tuple[Any, ...]:
        shader = self._shader
        reflection = shader.reflection
        options = reflection.entry_point, reflection.name, self._spec, self._subgroup_size or None
        return Kernel.from_spirv, (shader.spirv, *options)

    @classmethod
    def from_spirv(
        cls,
        spirv: bytes,
        entry_point: str | None = None,
        name: str | None = None,
        spec: Mapping[Any, object] | None = None,
        subgroup_size: int | None = None,
    ) -> Kernel:
        """A Kernel of the default Manager, which is how a pickled one is loaded."""
        return _core.default_manager().kernel(
            spirv, entry_point=entry_point, name=name, spec=spec, subgroup_size=subgroup_size
        )

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


# The name in pickles of release 0.1.0.
_unpickle = Kernel.from_spirv


def _signature(reflection: Reflection) -> inspect.Signature:
    import keyword
    from inspect import Parameter, Signature

    taken = set(_CALL_OPTIONS)

    def is_usable(name: str) -> bool:
        return name.isidentifier() and not keyword.iskeyword(name) and name not in taken

    # A buffer whose name cannot be a keyword goes by position, and so must those before it.
    bindings = reflection.bindings
    positional = max((i + 1 for i, b in enumerate(bindings) if not is_usable(b.name)), default=0)
    required = max((i + 1 for i, b in enumerate(bindings) if b.used), default=0)
    parameters = []
    for i, binding in enumerate(bindings):
        where = f"set_{binding.set}_" if binding.set else ""
        name = binding.name if is_usable(binding.name) else f"{where}binding_{binding.index}_"
        kind = Parameter.POSITIONAL_ONLY if i < positional else Parameter.POSITIONAL_OR_KEYWORD
        default = Parameter.empty if i < required else None
        parameters.append(Parameter(name, kind, default=default, annotation=binding.glsl_type))
        taken.add(name)
    parameters += [
        Parameter(constant.name, Parameter.KEYWORD_ONLY, annotation=constant.glsl_type)
        for constant in reflection.push_constants
        if is_usable(constant.name)
    ]
    parameters += [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in _CALL_OPTIONS]
    return Signature(parameters)


def usage(kernel: Kernel) -> str:
    """How to call a kernel, in one line, for errors."""
    reflection = kernel.reflection
    buffers = [binding.name for binding in reflection.bindings]
    constants = [f"{constant.name}=" for constant in reflection.push_constants]
    arguments = ", ".join([*buffers, *constants, "over= or groups="])
    return f"{reflection.name}({arguments}), with {len(buffers)} buffers"


def spec_by_id(reflection: Reflection, spec: Mapping[Any, object] | None) -> dict[int, object]:
    if spec is None:
        return {}
    if not isinstance(spec, Mapping):
        raise ArgumentTypeError(f"spec must be a dict by name or id, not {type(spec).__name__}")
    declared = reflection.spec_constants
    ids = {key: constant.id for constant in declared for key in (constant.id, constant.name)}
    values: dict[int, object] = {}
    for key, value in spec.items():
        if key not in ids:
            known = ", ".join(f"{constant.name} (id {constant.id})" for constant in declared)
            raise ArgumentValueError(
                f"unknown specialization constant {key!r}; the shader has {known or 'none'}"
            )
        if ids[key] in values:
            raise ArgumentTypeError(f"specialization constant {key!r} is given by name and by id")
        values[ids[key]] = value
    return values


def required_subgroup_size(size: int | None) -> int:
    """The extension takes 0 to leave the size to the driver."""
    if size is not None and size == 0:
        raise ArgumentValueError("subgroup_size must be a power of two or None, not 0")
    return 0 if size is None else size


publish("kompute_c", Kernel)
