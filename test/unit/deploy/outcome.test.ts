import { describe, expect, it } from 'vitest';
import { formulasAppliedBy } from '../../../src/deploy/fuel/formulas.ts';
import { outcomeOf } from '../../../src/deploy/stages/outcome.ts';

describe("a minion's return", () => {
  it('names the state that failed, and not those that only required it', () => {
    const value = {
      'file_|-later_|-/x_|-managed': {
        result: false,
        comment: 'One or more requisite failed: a.first',
        __run_num__: 1,
      },
      'cmd_|-first_|-false_|-run': {
        result: false,
        comment: 'ran',
        changes: { stderr: 'oh' },
        __sls__: 'a',
        __run_num__: 0,
      },
    };
    const { failure, states } = outcomeOf('state.sls', { value, code: 0 });
    expect(failure).toBe('state first (cmd.run, in a) failed: ran\noh');
    expect(states?.map(({ id }) => id)).toEqual(['first', 'later']);
  });

  it.each([
    ['state.sls', ["No matching sls found for 'x'"], "No matching sls found for 'x'"],
    ['state.sls', 'The minion function caused an exception', 'The minion function caused an exception'],
    ['cmd.run_all', { retcode: 3, stdout: '', stderr: '' }, 'exited with status 3'],
    ['saltutil.refresh_pillar', false, 'false'],
    ['test.ping', true, undefined],
    ['state.sls', {}, undefined],
  ])('is judged by its value, whatever the return code: %s %j', (name, value, failure) => {
    expect(outcomeOf(name, { value, code: 0 }).failure).toBe(failure);
  });
});

it('finds the formulas that a stage script applies', () => {
  const script = `# salt x state.sls commented
salt -I 'a:b' state.sls keystone.server,apache
wait_for 3 "salt '*' state.apply \\
  nova"
salt x state.apply queue=True
salt x state.sls "$CHOSEN"`;
  expect(formulasAppliedBy(script)).toEqual(['apache', 'keystone', 'nova']);
});
