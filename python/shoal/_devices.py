"""The list of devices."""

import os
from typing import NamedTuple

from shoal import _core


class Device(NamedTuple):
    """Something that can run a model."""

    id: str  # What a command's `device` takes.
    name: str
    type: str  # CPU, GPU or accelerator.
    platform: str
    compute_units: int
    memory: int  # In bytes.
    has_double: bool
    obstacle: str  # Why it cannot be used; empty if it can.


def devices() -> list[Device]:
    """The OpenCL devices, and then shoal's own CPU backend, which needs no OpenCL."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    cpu = Device("cpu", "shoal's own CPU backend", "CPU", "shoal", len(os.sched_getaffinity(0)), memory, True, "")
    return [*(Device(*each) for each in _core.devices()), cpu]
