"""The errors that users see. Each interface maps a class to its own status or exit code."""


class TurnoutError(Exception):
    """A failure whose message is written for the user, and holds no state or secret."""


class InvalidRequest(TurnoutError, ValueError):
    """The request is malformed, or names a node, classifier or label that does not exist."""


class NotFound(TurnoutError, LookupError):
    """No such rule set, version or run."""


class LimitExceeded(TurnoutError):
    """The input is past a stated limit. Sending it again will not help."""


class Overloaded(TurnoutError):
    """Too much work is in flight. A later retry may succeed."""


class Unavailable(TurnoutError):
    """The service or its store cannot answer now. A retry is safe."""


class DeadlineExceeded(TurnoutError, TimeoutError):
    """No answer came in time."""


class Unauthenticated(TurnoutError):
    """The call has no valid credentials."""


class PermissionDenied(TurnoutError):
    """The credentials do not allow this call."""


class SetupError(TurnoutError):
    """Turnout is not installed or configured for what was asked. The message has the remedy."""
