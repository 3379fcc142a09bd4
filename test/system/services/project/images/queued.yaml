from: base
steps:
  - sls_build: [queued]
