"""What every task shares: the task contract, estimators, model selection and stored versions."""
