"""HL7 v2 messages, from a feed or from files, translated to changes of the canonical tables."""
