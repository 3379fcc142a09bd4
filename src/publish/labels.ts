import type { Image } from '../oci/model.ts';
import type { Recipe } from '../recipe/recipe.ts';

const PREFIX = 'org.opencontainers.image.';

/** The repository and commit being built, where GitHub Actions or GitLab CI says so. */
export function ciSource(env = process.env): { source: string; revision: string } | undefined {
  const github = env.GITHUB_SERVER_URL && env.GITHUB_REPOSITORY && `${env.GITHUB_SERVER_URL}/${env.GITHUB_REPOSITORY}`;
  const [source, revision] = github ? [github, env.GITHUB_SHA] : [env.CI_PROJECT_URL, env.CI_COMMIT_SHA];
  return source && revision ? { source, revision } : undefined;
}

/** Sets the standard labels that bake can know. The recipe's own win, and a parent's values of them never show. */
export function withStandardLabels(image: Image, recipe: Recipe): Image {
  const { source, revision } = ciSource() ?? {};
  const baseName = recipe.from.kind === 'registry' ? recipe.from.reference : undefined;
  const { created } = image;
  const standard = { title: recipe.name, created, source, revision, 'base.name': baseName, 'base.digest': undefined };
  const labels: Record<string, string> = { ...image.config.Labels };
  for (const [name, value] of Object.entries(standard)) {
    if (value !== undefined) labels[PREFIX + name] = value;
    else if (name !== 'source') delete labels[PREFIX + name];
  }
  return { ...image, config: { ...image.config, Labels: { ...labels, ...recipe.config.Labels } } };
}
