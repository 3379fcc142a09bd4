import { expect, test } from 'vitest';
import { UsageError } from '../../../src/errors.ts';
import { checkPublishOptions } from '../../../src/publish/publish.ts';
import { folderWith } from '../../support/bake.ts';

const folder = folderWith({ file: '' });
const platforms = ['amd64', 'arm64'].map((architecture) => ({ os: 'linux', architecture }));

test.each([
  [{ outputs: ['tar:a'] }, 'is not an output'],
  [{ outputs: ['oci:'] }, 'is not an output'],
  [{ outputs: ['oci:a:b c'] }, 'is not an output'],
  [{ outputs: [`oci:${folder}`] }, 'holds other files'],
  [{ outputs: [`oci:${folder}/file`] }, 'is not a folder'],
  [{ outputs: [`oci-archive:${folder}`] }, 'cannot be written as a file'],
  [{ metadataFile: `${folder}/file/below` }, 'cannot be written as a file'],
  [{ outputs: [`oci:${folder}/x`, `oci-archive:${folder}/x`] }, 'is named for two'],
  [{ push: true }, 'needs a name'],
  [{ tags: ['r.example/a'] }, 'would name 2 images'],
  [{ outputs: ['oci:a:v1'] }, 'would name 2 images'],
  [{ tags: [`{name}@sha256:${'0'.repeat(64)}`] }, 'has a digest'],
  [{ load: true, platforms }, 'take one platform'],
])('%j is refused before any build', (options, message) => {
  expect(() => checkPublishOptions(options, ['a', 'b'])).toThrow(UsageError);
  expect(() => checkPublishOptions(options, ['a', 'b'])).toThrow(message);
});
