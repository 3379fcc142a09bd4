import { resolve } from 'node:path';
import { buildRecipes } from '../build/build.ts';
import type { BuiltImage } from '../build/options.ts';
import { pulledBase } from '../build/pulled-base.ts';
import type { Session } from '../build/session.ts';
import { UsageError } from '../errors.ts';
import { writeImage } from '../oci/manifest.ts';
import { hostPlatform } from '../oci/model.ts';
import { imageBaseOf, isRecipeName } from '../recipe/convert.ts';
import { Source } from '../recipe/source.ts';

/** A recipe, built if need be, or any image that `from` can name. Paths are relative to the current folder. */
export async function imageNamed(session: Session, name: string): Promise<Omit<BuiltImage, 'recipe'>> {
  const [platform = hostPlatform(), second] = session.options.platforms ?? [];
  if (second) throw new UsageError('this command looks at one platform', { hint: 'Give --platform one value.' });
  if (isRecipeName(name)) return (await buildRecipes(session, [name]))[0] as BuiltImage;
  if (/^[./]/.test(name)) {
    throw new UsageError(`${name} is a path, not an image`, { hint: `Write oci:${name} or oci-archive:${name}.` });
  }
  const written = { kind: 'scalar', place: name, value: name, text: name, plain: true } as const;
  const argument = new Source(resolve('argument'), written);
  const image = await pulledBase(session, imageBaseOf(argument, name), platform);
  return { image, manifest: await writeImage(session.store.blobs, image), steps: [] };
}
