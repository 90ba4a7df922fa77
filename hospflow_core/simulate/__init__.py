"""A seeded, made-up hospital that writes ordinary export files."""

from hospflow_core.simulate.hospital import simulate
from hospflow_core.simulate.nights import simulate_nights
from hospflow_core.simulate.plan import Plan, Truth

__all__ = ["Plan", "Truth", "simulate", "simulate_nights"]
