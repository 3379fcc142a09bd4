import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { UsageError } from '../../../src/errors.ts';
import { parsePort, parseVariables, parseVolume } from '../../../src/run/arguments.ts';

test('a variable has a value, or takes the host’s', () => {
  const texts = ['A=b=c', 'EMPTY=', 'LENT', 'UNSET', 'toString'];
  expect(parseVariables(texts, { LENT: 'x' })).toEqual({ A: 'b=c', EMPTY: '', LENT: 'x' });
  expect(() => parseVariables(['=x'], {})).toThrow(UsageError);
});

test('a port is published on loopback unless an address is given', () => {
  expect(parsePort('80')).toEqual({ hostAddress: '127.0.0.1', hostPort: 80, port: 80, protocol: 'tcp' });
  expect(parsePort('8080:80')).toMatchObject({ hostAddress: '127.0.0.1', hostPort: 8080, port: 80 });
  expect(parsePort('0.0.0.0:5353:53/udp')).toEqual({
    hostAddress: '0.0.0.0',
    hostPort: 5353,
    port: 53,
    protocol: 'udp',
  });
});

test.each(['', 'web', '0', '70000:80', '1.2.3:80:80', '80/sctp', '1:2:3:4'])('-p %j is refused', (text) => {
  expect(() => parsePort(text)).toThrow(UsageError);
});

test('a volume is a host path that exists', () => {
  expect(parseVolume('.:/srv/:ro')).toEqual({ kind: 'volume', source: resolve('.'), target: '/srv', readOnly: true });
  for (const text of ['named:/srv', '.:srv', '.:/', '.:/srv:z', './nowhere:/srv', '/srv']) {
    expect(() => parseVolume(text), text).toThrow(UsageError);
  }
});
