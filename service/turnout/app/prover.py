"""Checks invariants in a short-lived process, so that no worker carries Z3's memory or its risk."""

import pickle
import subprocess
import sys
import threading
from importlib.util import find_spec

from turnout.analysis import check_invariants
from turnout.errors import SetupError, Unavailable
from turnout.language import Diagnostic, RuleSet

PATIENCE_SECONDS = 120

# Digests with nothing against them. A program that embeds many services proves each once.
_proved: set[str] = set()
# One deployment may change many rule sets, and each proof is a process.
_provers = threading.Semaphore(2)


def prove(ruleset: RuleSet) -> list[Diagnostic]:
    """An error for each invariant that is broken or undecided. Raises SetupError without Z3."""
    if find_spec("z3") is None:
        return check_invariants(ruleset)  # for its error, which names the extra
    if ruleset.digest in _proved:
        return []
    try:
        with _provers:
            child = subprocess.run(
                [sys.executable, "-P", "-m", __name__],
                input=pickle.dumps(ruleset),
                stdout=subprocess.PIPE,
                timeout=PATIENCE_SECONDS,
                check=True,
            )
    except subprocess.TimeoutExpired:
        raise SetupError(f"the invariants were not proved within {PATIENCE_SECONDS} s") from None
    except (OSError, subprocess.CalledProcessError) as error:
        raise Unavailable("the process that checks invariants did not finish") from error
    errors: list[Diagnostic] = pickle.loads(child.stdout)
    if not errors:
        _proved.add(ruleset.digest)
    return errors


if __name__ == "__main__":
    pickle.dump(check_invariants(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
