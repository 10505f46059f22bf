# Copy to .github/workflows/. On a pull request that touches rules/, it checks, tests and proves
# every version, and reports what each changed rule set would now do differently.
name: rules

on:
  pull_request:
    paths: ["rules/**"]

permissions:
  contents: read

env:
  # What `turnout traces export` wrote. Without this file, nothing is replayed.
  TRACES: traces.jsonl
  # How many recorded decisions of one rule set may change.
  MAX_CHANGED: "0"

defaults:
  run:
    shell: bash

jobs:
  rules:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Install Turnout
        env:
          # A repository variable: the URL of Turnout's repository, then @ and a tag or commit.
          TURNOUT_SOURCE: ${{ vars.TURNOUT_SOURCE }}
        run: pip install "turnout[verify] @ git+$TURNOUT_SOURCE"

      - name: Check
        run: turnout check rules

      - name: Test
        run: turnout test rules

      - name: Verify
        run: turnout verify --quiet rules

      - name: Find the changed versions
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        # One line each: the rule set, its live file before the change, and the file to judge.
        # That is each version that was added or edited, and one that release.yaml makes live.
        run: |
          mkdir -p "$RUNNER_TEMP/base"
          git archive "$BASE" | tar -x -C "$RUNNER_TEMP/base"
          git diff --name-only -z --no-renames "$BASE" HEAD -- rules | python -c '
          import sys
          from pathlib import Path
          from turnout.catalog import resolve
          from turnout.language import is_rule_file

          base, lines = Path(sys.argv[1]), set()
          for path in map(Path, sys.stdin.read().split("\0")[:-1]):
              name = path.parent.name
              if len(path.parts) == 3 and path.parent.is_dir() and (base / name).is_dir():
                  is_version = path.is_file() and is_rule_file(path)
                  new = path if is_version else resolve(name, Path("rules")).file
                  lines.add(f"{name}\t{resolve(name, base).file}\t{new}\n")
          sys.stdout.writelines(sorted(lines))
          ' "$RUNNER_TEMP/base/rules" > "$RUNNER_TEMP/changed.tsv"

      - name: Diff
        # A change is what the pull request is for, so exit 1 is reported and does not fail the job.
        run: |
          while IFS=$'\t' read -r _ old new; do
            rm -f "$RUNNER_TEMP/report.md"
            turnout diff "$old" "$new" --report "$RUNNER_TEMP/report.md" || [ $? -eq 1 ]
            cat "$RUNNER_TEMP/report.md" >> "$GITHUB_STEP_SUMMARY"
          done < "$RUNNER_TEMP/changed.tsv"

      - name: Replay
        if: hashFiles(env.TRACES) != ''
        run: |
          status=0
          while IFS=$'\t' read -r name _ new; do
            rm -f "$RUNNER_TEMP/report.md"
            turnout replay "$name" --against "$new" --traces "$TRACES" \
              --max-changed "$MAX_CHANGED" --report "$RUNNER_TEMP/report.md" || status=1
            cat "$RUNNER_TEMP/report.md" >> "$GITHUB_STEP_SUMMARY"
          done < "$RUNNER_TEMP/changed.tsv"
          exit "$status"
