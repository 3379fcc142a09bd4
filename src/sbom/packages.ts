// Package managers' databases, as they are found in an image.

export interface Package {
  /** Its package URL's type. */
  readonly type: 'deb' | 'apk' | 'pypi';
  readonly name: string;
  readonly version: string;
  readonly architecture?: string | undefined;
  /** The source package, which Debian's security data is filed under, with its version if that differs. */
  readonly source?: string | undefined;
  /** The file that lists it. */
  readonly path: string;
}

export interface Distribution {
  readonly id: string;
  readonly version: string | undefined;
}

/** What one file tells. */
export interface Finding {
  readonly packages?: readonly Package[];
  readonly distribution?: Distribution;
}

function field(paragraph: string, name: string, separator = ':'): string | undefined {
  return new RegExp(`^${name}${separator}(.+)$`, 'm').exec(paragraph)?.[1]?.trim() || undefined;
}

function paragraphs(text: string): string[] {
  return text.split(/\r?\n\r?\n/);
}

function packageOf(rest: Omit<Package, 'name' | 'version'>, name?: string, version?: string): Package[] {
  return name && version ? [{ ...rest, name, version }] : [];
}

function readDpkg(text: string, path: string): Finding {
  const present = paragraphs(text).filter((it) => !/ (not-installed|config-files)$/.test(field(it, 'Status') ?? ''));
  return {
    packages: present.flatMap((it) => {
      const rest = { type: 'deb', path, architecture: field(it, 'Architecture'), source: field(it, 'Source') } as const;
      return packageOf(rest, field(it, 'Package'), field(it, 'Version'));
    }),
  };
}

function readApk(text: string, path: string): Finding {
  return {
    packages: paragraphs(text).flatMap((it) =>
      packageOf({ type: 'apk', path, architecture: field(it, 'A') }, field(it, 'P'), field(it, 'V')),
    ),
  };
}

function readPython(text: string, path: string): Finding {
  const [head = ''] = paragraphs(text);
  const name = field(head, 'Name')
    ?.toLowerCase()
    .replace(/[-_.]+/g, '-');
  return { packages: packageOf({ type: 'pypi', path }, name, field(head, 'Version')) };
}

function readOsRelease(text: string): Finding {
  const [id, version] = ['ID', 'VERSION_ID'].map((name) => field(text, name, '=')?.replace(/["']/g, ''));
  return id ? { distribution: { id, version } } : {};
}

type Reader = (text: string, path: string) => Finding;

const READERS: readonly (readonly [RegExp, Reader])[] = [
  [/^var\/lib\/dpkg\/status(\.d\/[^/]+(?<!\.md5sums))?$/, readDpkg],
  [/^(usr\/)?lib\/apk\/db\/installed$/, readApk],
  [/\.(dist-info\/METADATA|egg-info(\/PKG-INFO)?)$/, readPython],
  [/^(etc|usr\/lib)\/os-release$/, readOsRelease],
];

export function readerFor(path: string): Reader | undefined {
  return READERS.find(([pattern]) => pattern.test(path))?.[1];
}
