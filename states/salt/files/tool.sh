#!/bin/sh
# Runs salt_tools.{{ tool }} on the Python that Salt is installed in.
{%- if tool == 'entrypoint' %}
case "${1:?name salt-master, salt-minion or another command}" in
  salt-master | salt-minion) ;;
  *) exec "$@" ;;
esac
{%- endif %}
if [ -h /usr/local/bin/salt-call ]; then
  python=/opt/salt/bin/python
elif [ -x /opt/saltstack/salt/bin/python3 ]; then
  python=/opt/saltstack/salt/bin/python3
else
  python=python3
fi
exec "$python" /usr/local/lib/salt-tools/salt_tools {{ tool }} "$@"
