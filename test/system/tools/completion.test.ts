import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { command, folderWith } from '../../support/bake.ts';

const project = folderWith({ 'images/edited.yaml': 'from: base', 'report.html': '' });
const home = folderWith({ bake: '#!/bin/sh\nexec "$NODE" "$BAKE" "$@"' });
chmodSync(join(home, 'bake'), 0o755);
const env = { NODE: process.execPath, BAKE: command, HOME: home, PATH: `${home}:${process.env.PATH}`, TERM: 'dumb' };

const COMPLETIONS = {
  'bake insp': 'inspect',
  'bake test --rea': '--reapply',
  'bake build --engine na': 'native',
  'bake build edi': 'edited',
  'bake test salt-ma': 'salt-master',
  'bake deploy -s mini': 'minimal',
  'bake build --report rep': 'report.html',
};

// bash and zsh complete only in their line editors, so Tab is typed at a terminal, and then the line is echoed.
const TYPIST = `
zmodload zsh/zpty
zpty shell "$1"
zpty -w shell "$2; PS1='rea''dy> '"
for line in "\${@:3}"; do
  zpty -r shell seen '*ready> *'
  zpty -w shell "$line"$'\\t\\x01echo comple""ted: '
  zpty -r shell seen $'*completed: *\\n*'
  print -r -- \${\${=\${\${seen##*completed: }%%$'\\r'*}}[-1]}
done
zpty -d shell`;

const typed = (shell: string, setUp: string) => ['zsh', '-fc', TYPIST, 'zsh', shell, setUp];

const SHELLS = {
  bash: typed('bash --norc -i', 'source /usr/share/bash-completion/bash_completion; source <(bake completion bash)'),
  zsh: typed('zsh -fi', 'bindkey -e; autoload -U compinit; compinit -uD; source <(bake completion zsh)'),
  fish: ['fish', '-Nc', 'bake completion fish | source; for line in $argv; complete -C $line | cut -f1; end'],
};

test.concurrent.each(Object.entries(SHELLS))(
  '%s completes commands, options, names and files',
  async (_, [program, ...args]) => {
    const options = { cwd: project, env, timeout: 120_000 };
    const { stdout } = await execa(program!, [...args, ...Object.keys(COMPLETIONS)], options);
    expect(stdout.split('\n')).toEqual(Object.values(COMPLETIONS));
  },
);
