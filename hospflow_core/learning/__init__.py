"""What every task shares: the task contract, estimators, model selection and stored versions."""

import os

# By default an idle OpenMP thread spins for milliseconds, on a core that another process's work is waiting for.
# The runtimes read these once, as scikit-learn and LightGBM load them.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("GOMP_SPINCOUNT", "1000")
