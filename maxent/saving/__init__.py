"""Saves fitted models as arrays and JSON. docs/saving.md describes the format."""

from maxent.saving.archive import load, save

__all__ = ["load", "save"]
