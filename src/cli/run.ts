import type { Command } from 'commander';
import type { RunOptions } from '../run/run.ts';
import { addBuildOptions, buildOptions, collect } from './common.ts';

type Flags = Pick<RunOptions, 'env' | 'interactive' | 'user' | 'workdir' | 'hostname'> & {
  readonly publish?: string[];
  readonly volume?: string[];
  readonly tty?: boolean;
  readonly entrypoint?: string;
};

const EXAMPLES = `
Examples:
  bake run postgres -p 5432
  bake run base -it -- bash
  bake run salt-master -v ./states:/srv/salt:ro`;

export function register(program: Command): void {
  const command = program
    .command('run')
    .description('build an image if need be, and run it; exits with its status')
    .argument('<name>', 'a recipe')
    .argument('[command...]', "after --, what to run in place of the image's cmd")
    .option('-e, --env <name[=value]>', "set a variable; with no value, the host's", collect)
    .option('-p, --publish <[address:][host-port:]port[/udp]>', 'publish a port, on loopback by default', collect)
    .option('-v, --volume <host-path:path[:ro]>', 'mount a file or folder of the host', collect)
    .option('-i, --interactive', 'pass the input on')
    .option('-t, --tty', 'give the container this terminal')
    .option('-u, --user <user[:group]>', "run as this user, not the image's")
    .option('-w, --workdir <path>', "start in this folder, not the image's")
    .option('--hostname <name>', "the container's host name")
    .option('--entrypoint <program>', "replace the image's entrypoint and cmd")
    .addHelpText('after', EXAMPLES);
  addBuildOptions(command);
  command.action(async (name: string, args: string[]) => {
    const { runImage } = await import('../run/run.ts');
    const { env, publish, volume, interactive, tty, user, workdir, hostname, entrypoint } = command.opts<Flags>();
    process.exitCode = await runImage(name, {
      ...buildOptions(command),
      ...{ env, interactive, user, workdir, hostname, command: args, ports: publish, volumes: volume, terminal: tty },
      entrypoint: entrypoint === undefined ? undefined : [entrypoint].filter(Boolean),
      forwardSignals: true,
    });
  });
}
