"""The console: pages that show rule sets, runs and replays. It changes nothing."""

from turnout.server.console.pages import routes
from turnout.server.console.rendering import report_page

__all__ = ["report_page", "routes"]
