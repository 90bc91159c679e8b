"""A stand-in for torch.profiler that records nothing."""

import contextlib
import enum
import pathlib
import types
from collections.abc import Iterator

ProfilerActivity = enum.Enum("ProfilerActivity", ["CPU", "CUDA"])


@contextlib.contextmanager
def profile(activities: list[ProfilerActivity]) -> Iterator[types.SimpleNamespace]:
    yield types.SimpleNamespace(export_chrome_trace=lambda path: pathlib.Path(path).write_text("{}"))
