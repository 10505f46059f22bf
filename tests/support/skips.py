import os
import shutil

import pytest


def lacking(what):
    """Skip for want of a program or a model. CI installs them all, so there it is a failure."""
    (pytest.fail if os.environ.get("TURNOUT_NO_SKIPS") else pytest.skip)(f"needs {what}")


def program(name):
    """The path of a program on PATH."""
    return shutil.which(name) or lacking(f"`{name}` on PATH")
