"""Recorded decisions, made again by another version of the rules. No model or tool is called."""

from turnout.replay.background import Replays
from turnout.replay.partition import Job
from turnout.replay.report import Change, Difference, Fork, Progress, Report, Transition, Unknown
from turnout.replay.runner import replay

__all__ = [
    "Change",
    "Difference",
    "Fork",
    "Job",
    "Progress",
    "Replays",
    "Report",
    "Transition",
    "Unknown",
    "replay",
]
