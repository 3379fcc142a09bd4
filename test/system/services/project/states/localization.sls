{{ pillar.zone }}:
  timezone.system

{{ pillar.locale }}:
  locale.system

record-localization:
  cmd.run:
    - name: (readlink /etc/localtime; cat /etc/timezone /etc/default/locale) >>/srv/localization
