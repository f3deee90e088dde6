"""Trainables written in Python: a function, a generator or a class."""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from seedwise.orchestrator.execution.forms.base import Form
from seedwise.orchestrator.execution.job import MisuseError
from seedwise.search_spaces.space import Params

NEEDS_STEPS = "missing, and a class trains for as long as it is asked to. Add it: 'steps: 20'."
# A first argument with one of these names gets all parameters, also if one of them has its name.
WHOLE_CONFIG = ("params", "config", "cfg", "hparams", "args")


class FunctionForm(Form):
    """A function that returns its one result, or yields one for each step."""

    def __init__(self, call: Callable[[], object]) -> None:
        self._call = call
        self._steps: Iterator[object] | None = None

    def step(self) -> object:
        if self._steps is None:
            try:
                result = self._call()
            except StopIteration as error:  # a bug in the function, not its end
                raise RuntimeError("the trainable raised StopIteration") from error
            self.has_ended = not isinstance(result, Iterator)
            self._steps = result if isinstance(result, Iterator) else iter([result])
        return next(self._steps)

    def close(self) -> None:
        if inspect.isgenerator(self._steps):
            self._steps.close()


class ClassForm(Form):
    def __init__(self, instance: Any) -> None:
        self._instance = instance
        self.pausable = hasattr(instance, "state_dict") and hasattr(instance, "load_state_dict")
        self.has_test = hasattr(instance, "test")

    def step(self) -> object:
        return self._instance.step()

    def state(self) -> Any:
        return self._instance.state_dict()

    def load(self, state: Any) -> None:
        self._instance.load_state_dict(state)

    def test(self) -> object:
        return self._instance.test()


def start(target: Callable[..., Any], params: Params, seed: int, horizon: int | None) -> Form:
    name = getattr(target, "__name__", repr(target))
    call = _bound(target, name, params, seed)
    if not inspect.isclass(target):
        return FunctionForm(call)
    if not hasattr(target, "step"):
        raise MisuseError("trainable", f"{name} has no step(). Add one that returns the metrics.")
    if horizon is None:
        raise MisuseError("steps", NEEDS_STEPS)
    return ClassForm(call())


def _bound(target: Callable[..., Any], name: str, params: Params, seed: int) -> Callable[[], Any]:
    """As `train(params, seed)`, or by keyword for one written as `train(lr=0.1, seed=0)`."""
    signature = inspect.signature(target)
    first = next(iter(signature.parameters.values()), None)
    if first and first.name not in WHOLE_CONFIG:
        has_default = first.default is not None and first.default is not first.empty
        if first.name in (*params, "seed") or has_default or first.kind is first.KEYWORD_ONLY:
            keywords = {"seed": seed} if "seed" in signature.parameters else {}
            try:
                signature.bind(**keywords | params)
            except TypeError as error:
                message = f"{name} cannot be called with the spec's parameters: {error}."
                raise MisuseError("trainable", f"{message} Make the two agree.") from None
            return partial(target, **keywords | params)
    try:
        signature.bind(params, seed)
    except TypeError as error:
        message = f"{name} cannot be called as {name}(params, seed): {error}. Give it those two."
        raise MisuseError("trainable", message) from None
    return partial(target, params, seed)
