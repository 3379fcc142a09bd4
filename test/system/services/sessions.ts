// Shell sessions with systemctl in a running container: the files that each needs, and all that it prints.
const units = (texts: Record<string, string>) =>
  Object.fromEntries(Object.entries(texts).map(([name, text]) => [`etc/systemd/system/${name}`, text]));

export const sessions: { name: string; files: Record<string, string>; script: string; prints: string[] }[] = [
  {
    name: 'status exits 0, 3 or 4, and an alias is the same unit',
    files: {},
    script: `for unit in hello unwanted absent; do systemctl status $unit >/dev/null 2>&1 && echo 0 || echo $?; done
      systemctl is-enabled hello second unwanted; systemctl show -p Id hello`,
    prints: ['0', '3', '4', 'alias', 'enabled', 'disabled', 'Id=greeter.service'],
  },
  {
    name: 'reload keeps the process, which runs as its user, and needs no /bin/kill',
    files: {},
    script: `rm -f /bin/kill; before=$(systemctl show -P MainPID greeter)
      systemctl reload greeter; tail -n 1 /var/lib/greeter/history
      test $before = $(systemctl show -P MainPID greeter); stat -c %U /proc/$before`,
    prints: ['reload 7001', 'daemon'],
  },
  {
    name: 'a masked unit does not start',
    files: { 'lib/systemd/system/off.service': '[Service]\nExecStart=/bin/sleep 600' },
    script: 'systemctl mask off; systemctl start off 2>&1 || systemctl unmask off; systemctl is-enabled off',
    prints: ['Unit off.service is masked.', 'static'],
  },
  {
    name: 'notify waits for readiness, and forking works with and without a pid file',
    files: units({
      'slow.service': '[Service]\nType=notify\nExecStart=/usr/bin/greeter 7010 notify',
      'pid.service': '[Service]\nType=forking\nPIDFile=/run/g.pid\nExecStart=/usr/bin/greeter 7011 fork /run/g.pid',
      'guess.service': '[Service]\nType=forking\nExecStart=/usr/bin/greeter 7012 fork',
    }),
    script: `systemctl start slow pid guess | cat; greet 7010; test $(cat /run/g.pid) = $(systemctl show -P MainPID pid)
      systemctl is-active guess; systemctl stop slow pid guess; tail -n 3 /var/lib/greeter/history | sort`,
    prints: ['changed', 'active', 'stop 7010', 'stop 7011', 'stop 7012'],
  },
  {
    name: 'a generator ties instances of a template to the unit that fronts for them',
    files: {
      ...units({
        'front.service':
          '[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true\nExecStop=/bin/touch /srv/f',
        'part@.service':
          '[Unit]\nPartOf=front.service\n[Service]\nEnvironmentFile=/srv/port-%i\nExecStart=greeter $PORT',
      }),
      'srv/port-a': 'PORT="7013"',
      'etc/systemd/system-generators/parts':
        '#!/bin/sh\nmkdir $1/front.service.wants; touch $1/front.service.wants/part@a.service',
    },
    script: `chmod +x /etc/systemd/system-generators/parts; systemctl start front; greet 7013
      systemctl stop front; ls /srv/f
      systemctl is-active part@a || rm /srv/port-a; systemctl start front 2>&1 || systemctl is-failed front`,
    prints: [
      'changed',
      '/srv/f',
      'inactive',
      'Failed to start part@a.service: the environment file /srv/port-a does not exist.',
      'failed',
    ],
  },
  {
    name: 'a failed requirement holds a unit back, and an unmet condition skips one',
    files: units({
      'bad.service': '[Service]\nType=oneshot\nExecStart=/bin/false',
      'needy.service': '[Unit]\nRequires=bad.service\n[Service]\nExecStart=/bin/sleep 600',
      'picky.service': '[Unit]\nConditionPathExists=/absent\n[Service]\nExecStart=/bin/sleep 600',
    }),
    script: 'systemctl start picky; systemctl start needy 2>/dev/null || systemctl is-active needy picky bad',
    prints: ['inactive', 'inactive', 'failed'],
  },
  {
    name: 'a socket unit hands its socket to its service',
    files: units({
      'handed.socket': '[Socket]\nListenStream=127.0.0.1:7015',
      'handed.service': '[Service]\nExecStart=/usr/bin/greeter 7014 socket',
    }),
    script: 'systemctl start handed.socket; greet 7015; systemctl stop handed handed.socket',
    prints: ['changed'],
  },
  {
    name: 'a daemon that ignores its stop signal is killed, and one that keeps crashing is given up',
    files: units({
      'deaf.service': `[Service]\nTimeoutStopSec=300ms\nExecStart=/bin/sh -c 'trap "" TERM; sleep 600; true'`,
      'flaky.service': '[Service]\nRestart=always\nStartLimitBurst=2\nStartLimitInterval=1h\nExecStart=/bin/false',
    }),
    script: `systemctl start deaf; pid=$(systemctl show -P MainPID deaf); systemctl stop deaf; test ! -e /proc/$pid
      systemctl start flaky 2>/dev/null || until systemctl -q is-failed flaky; do sleep 0.1; done
      systemctl status deaf flaky | grep -o 'Active.*'`,
    prints: [
      'Active: failed (failed): it did not stop in time, and was killed',
      'Active: failed (failed): its main process exited with status 1, too often to start it again',
    ],
  },
  {
    name: 'stopping a unit spares the units that it started',
    files: units({
      'starter.service': `[Service]\nExecStartPre=systemctl start unwanted\nExecStart=/bin/sleep 600`,
    }),
    script: 'systemctl start starter; systemctl stop starter; greet 7003; systemctl stop unwanted',
    prints: ['changed'],
  },
  {
    name: "a tmpfiles line's argument may hold spaces, and a daemon's output any bytes",
    files: {
      'etc/tmpfiles.d/motto.conf': 'f /run/motto - - - - two words in %t',
      ...units({ 'latin.service': `[Service]\nType=oneshot\nExecStart=printf 'caf\\xe9'` }),
    },
    script: `systemctl start latin; cat /run/motto; echo; systemctl status latin | tail -n 1 | iconv -f UTF-8 -t UTF-8`,
    prints: ['two words in /run', 'caf\uFFFD'],
  },
  {
    name: 'an init script is a service, and a dead daemon of one is not called active',
    files: {
      'etc/init.d/old': `#!/bin/sh
### BEGIN INIT INFO
# Provides: old
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
. /lib/lsb/init-functions
case $1 in
  start) test -e /srv/old-fails || greeter 7016 fork /run/old.pid ;;
  stop) start-stop-daemon --stop --oknodo --quiet --pidfile /run/old.pid --remove-pidfile ;;
  status) status_of_proc -p /run/old.pid /usr/bin/greeter old ;;
esac`,
    },
    script: `chmod +x /etc/init.d/old; systemctl enable old; systemctl is-enabled old; service old start; greet 7016
      systemctl stop old; touch /srv/old-fails; systemctl start old; systemctl disable old; systemctl is-active old`,
    prints: ['enabled', 'changed', 'inactive'],
  },
];
