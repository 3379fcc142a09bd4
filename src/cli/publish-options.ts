import type { Command } from 'commander';
import type { PipelineOptions } from '../build/build-and-publish.ts';
import { collect } from './common.ts';

export function addPublishOptions(command: Command): Command {
  command.option('-t, --tag <reference>', "name the image; {name} stands for the recipe's name", collect);
  return addDestinationOptions(command);
}

export function addDestinationOptions(command: Command): Command {
  return command
    .option('-o, --output <where>', 'also write to oci:DIR[:TAG], oci-archive:FILE or docker-archive:FILE', collect)
    .option('--push', 'send the image to the registry of each tag')
    .option('--load', 'load the image into Docker or Podman')
    .option('--attest', 'attach an SBOM and provenance in OCI output too, as --push does')
    .option('--no-attest', 'push no SBOM or provenance')
    .option('--metadata-file <file>', 'write digests and tags as JSON')
    .option('--cache-from <where>', 'reuse steps from REGISTRY/REPOSITORY[:TAG] or ./FOLDER', collect)
    .option('--cache-to <where>', "keep this build's steps there", collect)
    .option('--locked', 'fail if a base, formula or package differs from bake.lock');
}

export function publishOptions(command: Command): PipelineOptions {
  type Flags = Omit<PipelineOptions, 'outputs' | 'tags'> & { output?: string[]; tag?: string[] };
  const { output, tag, push, load, metadataFile, attest, cacheFrom, cacheTo, locked } = command.opts<Flags>();
  return { outputs: output, tags: tag, push, load, metadataFile, attest, cacheFrom, cacheTo, locked };
}
