"""Every stated limit. Each sits well above real use, and a refusal names the one it met."""

MIB = 1024 * 1024

REQUEST_BYTES = 16 * MIB
STATE_DEPTH = 100
BATCH_SIZE = 1_000
TEXT_CHARACTERS = 100_000
IDENTIFIER_CHARACTERS = 256
CONCURRENT_CALLS = 1_024

RULE_FILE_BYTES = 16 * MIB
RULE_FILE_DEPTH = 64
EXPRESSION_CHARACTERS = 20_000
EXPRESSION_DEPTH = 40

# One unit is a turn of a nested loop, or 256 bytes copied or scanned inside any loop.
EXPRESSION_WORK = 250_000
JOINED_LENGTH = MIB
DURABLE_CLAUSES = 1_000
