- id: bin2sql-check
  name: bin2sql output is up to date
  description: Fails when an output that bins.yml records is stale or was edited. Name other specs with `--spec` in args.
  entry: bin2sql generate --check
  language: python
  pass_filenames: false
  always_run: true
- id: bin2sql-audit
  name: hand-written CASEs are sound
  description: Fails when a CASE has a gap, an overlap, or a NULL in a bin. Give `--dialect` as args.
  entry: bin2sql audit --quiet
  language: python
  files: (?i)\.(sql|hql)$
  require_serial: true
