"""A script that places a graph: the graph and its options in, the placement out, as JSON.

A tangled graph can take the layout library many seconds, all with the interpreter's lock held. In
the server's own process that would stop every decision.
"""

import json
import resource
import sys

import graphlay

CPU_SECONDS = 5


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    graph, options = json.load(sys.stdin)
    print(graphlay.layout(graph, options=options).to_json())


if __name__ == "__main__":
    main()
