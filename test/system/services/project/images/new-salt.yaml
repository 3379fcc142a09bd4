from: base
pillar: {zone: Europe/Oslo, locale: C.UTF-8}
steps:
  - sls_build: [services, localization, kernel]
