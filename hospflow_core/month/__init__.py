"""The month: what the hospital's flow was, against what was expected, and whether a pilot changed it."""
