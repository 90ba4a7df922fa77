"""A seeded, made-up hospital that writes ordinary export files."""

from hospflow_core.simulate.hospital import simulate, simulate_stays
from hospflow_core.simulate.messages import Message, simulate_messages
from hospflow_core.simulate.nights import simulate_nights
from hospflow_core.simulate.plan import Pilot, Plan, Truth

__all__ = [
    "Message",
    "Pilot",
    "Plan",
    "Truth",
    "simulate",
    "simulate_messages",
    "simulate_nights",
    "simulate_stays",
]
