"""Text in, a checked rule set out."""
