"""What `turnout demo` shows."""
