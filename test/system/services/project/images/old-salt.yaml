from: base
salt: {version: "3006"}
pillar: {zone: Europe/Oslo, locale: C.UTF-8}
steps:
  - sls_build: [services, localization, kernel]
