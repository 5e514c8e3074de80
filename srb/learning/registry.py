"""The learner of an algo: in `learners/`, in a file named as its family's, or in the user's own family."""

from importlib import import_module
from importlib.util import find_spec

from srb.checkpoints.registry import OwnFamily, all_families, family_of
from srb.learning import learners
from srb.learning.learner import Learner
from srb.settings.errors import UserError


def learner_of(algo: str) -> type[Learner]:
    family = family_of(algo)
    family.require(f"Training {algo}")
    known: dict[str, type[Learner]]
    if isinstance(family, OwnFamily):
        known = {algo: kind} if (kind := family.part(Learner)) else {}
    else:
        (module,) = (f"{learners.__name__}.{name}" for name, one in all_families().items() if one is family)
        known = import_module(module).LEARNERS if find_spec(module) else {}
    if algo not in known:
        others = f" Of {family.TITLE}, these can: {', '.join(known)}." if known else ""
        raise UserError(f"{algo} can be run here, but not trained.{others}")
    return known[algo]
