"""Typed settings, and their loading from presets, files and `--set`."""

from dream.config.loading import load_settings, with_overrides
from dream.config.settings import Settings

__all__ = ["Settings", "load_settings", "with_overrides"]
