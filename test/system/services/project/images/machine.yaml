from: new-salt
pillar: {zone: Asia/Tokyo, locale: POSIX}
steps:
  - sls_build: [updated_base, systemd_and_python, localization]
init: true
