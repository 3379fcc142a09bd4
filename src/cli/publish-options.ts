import type { Command } from 'commander';
import type { PublishOptions } from '../publish/options.ts';

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function addPublishOptions(command: Command): Command {
  return command
    .option('-o, --output <where>', 'also write to oci:DIR[:TAG], oci-archive:FILE or docker-archive:FILE', collect)
    .option('-t, --tag <reference>', "name the image; {name} stands for the recipe's name", collect)
    .option('--push', 'send the image to the registry of each tag')
    .option('--load', 'load the image into Docker or Podman')
    .option('--attest', 'attach an SBOM and provenance in OCI output too, as --push does')
    .option('--no-attest', 'push no SBOM or provenance')
    .option('--metadata-file <file>', 'write digests and tags as JSON');
}

export function publishOptions(command: Command): PublishOptions {
  type Flags = Omit<PublishOptions, 'outputs' | 'tags'> & { output?: string[]; tag?: string[] };
  const { output, tag, push, load, metadataFile, attest } = command.opts<Flags>();
  return { outputs: output, tags: tag, push, load, metadataFile, attest };
}
