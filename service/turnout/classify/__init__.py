"""Free text to one label of a fixed set. SDKs and models load only when a text needs them."""

from turnout.classify.cache import Cache
from turnout.classify.classification import Classification, Status
from turnout.classify.classifiers import Classifiers
from turnout.classify.settings import ClassifierSettings

__all__ = ["Cache", "Classification", "ClassifierSettings", "Classifiers", "Status"]
