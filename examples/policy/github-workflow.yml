# Copy to .github/workflows/rules.yml in the repository that holds loans.rules and treec.toml.
name: rules
on: pull_request
permissions:
  contents: read
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the pull request's merge commit, and its base
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt # which pins treec
      - run: treec fmt --check loans.rules
      - run: treec check loans.rules
      - name: Show who is affected
        # Exit status 1 means that decisions change, which is for the reviewer to judge.
        run: |
          git show HEAD^:./loans.rules > "$RUNNER_TEMP/base.rules"
          treec diff "$RUNNER_TEMP/base.rules" loans.rules --format markdown >> "$GITHUB_STEP_SUMMARY" || [ $? = 1 ]
      - run: treec build --check
