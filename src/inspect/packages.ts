export interface Package {
  readonly kind: 'deb' | 'apk' | 'pypi';
  readonly name: string;
  readonly version: string;
  readonly architecture?: string | undefined;
}

const DPKG_STATUS = /^var\/lib\/dpkg\/(status|status\.d\/[^/]+)$/;
const APK_DATABASE = /^(usr\/)?lib\/apk\/db\/installed$/;
const PYTHON_METADATA = /-packages\/[^/]+\.(dist-info\/METADATA|egg-info(\/PKG-INFO)?)$/;

/** Whether a path of an image, with no leading slash, is a package manager's record of what is installed. */
export function listsPackages(path: string): boolean {
  return [DPKG_STATUS, APK_DATABASE, PYTHON_METADATA].some((pattern) => pattern.test(path));
}

/** The packages that such a file records. All three formats are paragraphs of `Field: value` lines. */
export function packagesIn(path: string, content: string): Package[] {
  const paragraphs = content.split(/\r?\n\r?\n/);
  if (APK_DATABASE.test(path)) return paragraphs.flatMap((text) => read('apk', text, ['P', 'V', 'A']));
  if (!DPKG_STATUS.test(path)) return read('pypi', paragraphs[0] ?? '', ['Name', 'Version']);
  return paragraphs
    .filter((text) => !/^Status: .* (config-files|not-installed)$/m.test(text))
    .flatMap((text) => read('deb', text, ['Package', 'Version', 'Architecture']));
}

function read(kind: Package['kind'], paragraph: string, fields: readonly string[]): Package[] {
  const [name, version, architecture] = fields.map((field) => new RegExp(`^${field}: *(\\S+)`, 'm').exec(paragraph)?.[1]);
  return name && version ? [{ kind, name, version, architecture }] : [];
}
