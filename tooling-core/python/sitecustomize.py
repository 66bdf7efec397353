"""Run by each Python under `gpu-tidy capture`, so that a build goes on without the libraries that were not made."""

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def build_all_and_copy_nothing(module: ModuleType) -> None:
    build = module.build_ext.build_extension

    def build_extension(self: object, extension: object) -> None:
        vars(self)["force"] = True
        build(self, extension)

    module.build_ext.build_extension = build_extension
    module.build_ext.copy_extensions_to_source = lambda self: None


def load_nothing(module: ModuleType) -> None:
    def import_module(name: str, *_: object, **__: object) -> object:
        from unittest.mock import MagicMock

        return MagicMock(name=name)

    vars(module)["_import_module_from_library"] = import_module


def tell_cuda_version(module: ModuleType) -> None:
    """PyTorch refuses an nvcc of another major version than its own, so the stand-in for nvcc must know that."""
    if getattr(module, "cuda", None):
        os.environ["GPU_TIDY_TORCH_CUDA"] = module.cuda


CHANGES: "dict[str, Callable[[ModuleType], None]]" = {
    "setuptools.command.build_ext": build_all_and_copy_nothing,
    "torch.utils.cpp_extension": load_nothing,
    "torch.version": tell_cuda_version,
}


class Finder:
    """Changes a module once it has been imported as usual."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name in CHANGES else None
        if spec is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_change(module: ModuleType) -> None:
                execute(module)
                CHANGES[name](module)

            loader.exec_module = execute_and_change
        return spec


def run_the_hidden_one() -> None:
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, Finder())
run_the_hidden_one()
