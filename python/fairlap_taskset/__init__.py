"""verifiers finds a task set only by the name of a package at the top level."""

from fairlap.verifiers import FairlapTaskset

__all__ = ["FairlapTaskset"]
