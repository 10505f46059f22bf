from tests.support.service import folder, serve

__all__ = ["folder", "serve"]
