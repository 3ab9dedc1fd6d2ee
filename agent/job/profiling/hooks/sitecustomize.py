"""Every Python of a job imports this module as it starts. The module only waits for a framework's import."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class FrameworkFinder:
    """Finds no module by itself, but runs tbhub's hooks before and after a framework's module is run."""

    def __init__(self) -> None:
        self._awaited = {"torch", "mindspore.profiler.dynamic_profiler"}

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self._awaited:
            return None
        import importlib.util

        self._awaited.discard(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._awaited.add(name)
        if spec is None or not isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            return spec
        run = spec.loader.exec_module

        def run_hooked(module: ModuleType) -> None:
            with tbhub_hooks.around_import(module):
                run(module)

        try:
            import tbhub_hooks
        except ImportError:  # The script has changed sys.path.
            return spec
        spec.loader.exec_module = run_hooked  # type: ignore[method-assign]
        return spec


def run_shadowed_module() -> None:
    """Runs the image's or the job's own sitecustomize, which this module hides."""
    from importlib.machinery import PathFinder

    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec(__name__, [folder for folder in sys.path if folder != here])
    if spec and spec.loader:
        import importlib.util

        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


sys.meta_path.insert(0, FrameworkFinder())
run_shadowed_module()
