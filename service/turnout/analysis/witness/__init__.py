"""From a model of the formulas to a plain request that the real engine has confirmed."""
