/etc/greeting:
  file.managed:
    - contents_pillar: greeting
