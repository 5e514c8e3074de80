"""The names that Tab offers. Where none fits, bash and zsh offer files."""

from pathlib import Path


def envs() -> list[str]:
    from srb.runtime.modules import module_paths

    return sorted(module_paths())


def adapters() -> list[str]:
    from srb.hardware.registry import adapter_names

    return list(adapter_names())


def specs() -> list[str]:
    from srb.settings.shipped import named_yaml

    return sorted(named_yaml("spec"))


def profiles() -> list[str]:
    from srb.settings.shipped import named_yaml

    return sorted(named_yaml("profile"))


def models() -> list[str]:
    from srb.settings.shipped import SHIPPED

    own = [str(path) for path in Path("models").glob("*/")]
    return sorted([*own, *(path.name for path in (SHIPPED / "models").iterdir())])
