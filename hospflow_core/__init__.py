"""HospFlow's modelling package: from a hospital's exports to stored predictions."""

import os

# By default an idle OpenMP thread spins for milliseconds, on a core that another process's work is waiting for.
# The runtimes read these once, as scikit-learn and LightGBM load them.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("GOMP_SPINCOUNT", "1000")
