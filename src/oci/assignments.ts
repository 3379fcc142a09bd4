/** `NAME=VALUE`, where the value may hold more `=`. */
export function splitAssignment(text: string): [name: string, value: string] {
  const at = text.indexOf('=');
  return [text.slice(0, at), text.slice(at + 1)];
}

/** Lines such as an image's `Env`, by name. The last of a name wins, and a line with no `=` sets nothing. */
export function assignedValues(lines: readonly string[] = []): Record<string, string> {
  return Object.fromEntries(lines.filter((line) => line.includes('=')).map(splitAssignment));
}
