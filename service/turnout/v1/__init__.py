"""The stubs that `make proto` generates from proto/turnout/v1/."""
