"""Coordinate descent over factors for the model's parameters."""

from collections.abc import Callable, Sequence
from math import log
from statistics import fmean

from samples import Model, Sample

STEPS = (1.3, 1.1, 1.03)
LEAST_GAIN = 0.0005  # a parameter that the data hardly sees keeps its value


def misfit(sets: Sequence[Sequence[Sample]]) -> float:
    """Each set counts alike, however many samples it has."""
    return fmean(fmean(abs(log(x.ratio)) for x in samples if not x.held_out) for samples in sets)


def descend(model: Model, names: Sequence[str], compare: Callable[[Model], list[list[Sample]]]) -> Model:
    least = misfit(compare(model))
    print(f"  mean |log ratio| {least:.4f} to begin with", flush=True)
    for step in STEPS:
        for name in names:
            for factor in (step, 1 / step):
                start = model
                while (found := misfit(compare(model.scaled(**{name: factor})))) < least - LEAST_GAIN:
                    model, least = model.scaled(**{name: factor}), found
                    print(f"  mean |log ratio| {least:.4f} with {name}={model.factors[name]:.3g}", flush=True)
                if model is not start:
                    break
    return model
