from: new-salt
pillar: {zone: Asia/Tokyo, locale: POSIX}
steps:
  - sls_build: [systemd_and_python, localization]
init: true
