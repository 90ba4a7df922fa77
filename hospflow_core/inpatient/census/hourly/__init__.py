"""Beds through the day: the present position, who is waiting, and the beds needed at each coming hour."""
