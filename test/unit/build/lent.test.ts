import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Mask } from '../../../src/progress/mask.ts';
import { lentByHost } from '../../../src/salt/lent.ts';
import { folderWith } from '../../support/bake.ts';

test("only a proxy on the host's loopback opens it, and only a private network needs another address", () => {
  const host = { HTTP_PROXY: 'http://me:word@localhost:3128', no_proxy: 'localhost' };
  expect(lentByHost('private', host)).toMatchObject({
    env: { http_proxy: 'http://me:word@10.0.2.2:3128', NO_PROXY: 'localhost' },
    hostLoopback: true,
    passwords: expect.arrayContaining(['word']),
  });
  expect(lentByHost('host', host)).toMatchObject({ env: { http_proxy: host.HTTP_PROXY }, hostLoopback: false });
  expect(
    lentByHost('private', { http_proxy: 'http://localhost.example.test', no_proxy: 'localhost' }).hostLoopback,
  ).toBe(false);
});

test("pip's index comes from its file, unless the environment names one", () => {
  const folder = folderWith({
    'pip.conf':
      '[global]\r\nindex-url = https://a.test\r\nextra-index-url =\r\n  https://b.test\r\n  https://c.test\r\n',
  });
  const host = { PIP_CONFIG_FILE: join(folder, 'pip.conf') };
  expect(lentByHost('private', host).env).toMatchObject({
    PIP_INDEX_URL: 'https://a.test',
    PIP_EXTRA_INDEX_URL: 'https://b.test https://c.test',
  });
  expect(lentByHost('private', { ...host, PIP_INDEX_URL: 'https://d.test' }).env.PIP_INDEX_URL).toBe('https://d.test');
});

test('a secret is masked however it is quoted', () => {
  const secret = `it's "ü"\nsecond line`;
  const mask = new Mask();
  mask.add([secret]);
  const spellings = [
    secret,
    JSON.stringify(secret).slice(1, -1),
    secret.replace("'", "''"),
    encodeURIComponent(secret),
    'second line',
  ];
  expect(spellings.map((text) => mask.text(`<${text}>`))).toEqual(spellings.map(() => '<***>'));
});
