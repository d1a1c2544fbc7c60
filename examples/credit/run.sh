#!/bin/sh
# Learns credit.rules from the table, and compiles the rule file to SQL and Python, and draws it.
set -e
cd "$(dirname "$0")"
treec train credit_g.csv --target class --name credit --max-leaves 6 -o credit.rules
treec compile credit.rules --to sql --dialect duckdb --table applications -o credit.sql
treec compile credit.rules --to python -o credit.py
treec show credit.rules -o credit.svg
