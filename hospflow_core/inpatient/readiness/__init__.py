"""What the chart says of being medically ready, and of where the patient is going."""
