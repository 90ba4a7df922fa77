"""Who will need a facility or home care after the stay."""
