"""All that a policy sees and does, as data."""

from srb.contract.mapping import CommandMapping
from srb.contract.terms import ActionFilter, ActionTerm, Contract, Leaf

__all__ = ["ActionFilter", "ActionTerm", "CommandMapping", "Contract", "Leaf"]
