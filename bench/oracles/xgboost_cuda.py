"""XGBoost is a CUDA build, and trains on the CPU."""

import numpy
import xgboost

assert xgboost.build_info()["USE_CUDA"]
xgboost.train({}, xgboost.DMatrix(numpy.eye(2), label=[0, 1]), 1)
