from: base
steps:
  - sls_build: [broken]
