"""Rules decide an AI agent's next step."""
