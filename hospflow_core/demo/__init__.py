"""The demo: a made-up hospital, imported and trained like any other, whose day can be played forward."""

from hospflow_core.demo.building import create, finishing, prepare

__all__ = ["create", "finishing", "prepare"]
