"""The case-mix model, for the analyst on the Evidence page."""
