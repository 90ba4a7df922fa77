"""Who is ready but waiting, and whose work would let them leave."""
