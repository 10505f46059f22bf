# Which version new runs get. Without this file, it is the highest.
live: 1.0.0

# To try 1.1.0 on a tenth of the runs first:
# canary: {version: 1.1.0, percent: 10}
