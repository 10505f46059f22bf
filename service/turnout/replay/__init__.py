"""Recorded decisions, made again by another version of the rules. No model or tool is called."""

from turnout.replay.report import Change, Difference, Fork, Progress, Report, Transition, Unknown

__all__ = ["Change", "Difference", "Fork", "Progress", "Report", "Transition", "Unknown"]
