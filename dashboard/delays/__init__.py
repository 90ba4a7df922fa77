"""The parts of the Delays page."""
