/** Whether work with this engine should move into a user namespace. Inside one, the user is root. */
export function needsNamespace(engine: unknown): boolean {
  return process.platform === 'linux' && process.getuid?.() !== 0 && engine !== 'docker';
}
