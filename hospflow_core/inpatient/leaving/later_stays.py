from hospflow_core.inpatient.leaving.length import MEAN_RULE

__all__ = ["MEAN_RULE"]
