import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../support/bake.ts';
import { resultsOf } from './python.ts';

const root = folderWith({
  'lib/web.service':
    '[Unit]\nAfter=db-alias.service\nWants=absent.service network.target\n[Service]\nExecStart=/a\nUser=x',
  'lib/web.service.d/10.conf': '[Service]\nUser=hidden\nGroup=hidden',
  'etc/web.service.d/10.conf': '[Service]\nExecStart=\nExecStart=-/b "c ; d" ; @/e f \\;\n[X-Other]\nUser=y',
  'etc/web.service.wants/db.service': '',
  'lib/db.service': '[Unit]\nRequires=pg@15-main.service\nConditionPathExists=|/absent\nConditionPathExists=|/',
  'lib/pg@.service': '[Unit]\nConditionVirtualization=!container\n[Service]\nExecStart=/pg %i %I %p %t/x 5%% %z',
  'lib/off.service': '[Service]\nExecStart=/a',
  'lib/a.service': '[Unit]\nRequires=b.service',
  'lib/b.service': '[Unit]\nRequires=a.service',
});
symlinkSync('../lib/db.service', join(root, 'etc/db-alias.service'));
symlinkSync('/dev/null', join(root, 'etc/off.service'));
symlinkSync('loop.service', join(root, 'etc/loop.service'));

const tables: Record<string, [unknown, unknown][]> = {
  'lambda name: unit.existing(name).name': [
    ['db-alias', 'db.service'],
    ['pg@1', 'pg@1.service'],
    ['off', { refused: 'Unit off.service is masked.' }],
    ['loop', { refused: 'Unit loop.service not found.' }],
    ['../lib/web', { refused: "Invalid unit name '../lib/web'." }],
  ],
  'lambda key: unit.Unit("web").values(key)': [
    ['User', ['x']],
    ['Group', []],
  ],
  'lambda name: [[c.flags, c.program, *c.arguments] for c in command.commands(unit.Unit(name), "ExecStart")]': [
    [
      'web',
      [
        ['-', '/b', '/b', 'c ; d'],
        ['@', '/e', 'f', ';'],
      ],
    ],
    ['pg@a-b\\x2dc', [['', '/pg', '/pg', 'a-b\\x2dc', 'a/b-c', 'pg', '/run/x', '5%', '%z']]],
  ],
  'lambda name: conditions.unmet(unit.Unit(name), "Condition")': [
    ['db', ''],
    ['pg@1', 'ConditionVirtualization=!container'],
  ],
  'lambda name: {key: sorted(value) for key, value in ordering.predecessors(ordering.pulled_in([name])).items()}': [
    ['web', { 'web.service': ['db.service'], 'db.service': ['pg@15-main.service'], 'pg@15-main.service': [] }],
    ['a', { 'a.service': ['b.service'], 'b.service': [] }],
    ['pg@', { refused: 'Unit pg@.service is a template: name an instance of it.' }],
  ],
};

test.concurrent.each(Object.entries(tables))('%s', async (fn, table) => {
  expect(await resultsOf(fn, table, [join(root, 'etc'), join(root, 'lib')])).toEqual(table);
});
