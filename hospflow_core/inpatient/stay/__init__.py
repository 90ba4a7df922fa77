"""The length of a stay, as expected at admission."""
