/** The URL of a path below an agent's base, whether or not the base ends in a slash. */
export function below(base: URL, path: string): string {
  return base.origin + withoutTrailingSlash(base.pathname) + path;
}

export function withoutTrailingSlash(path: string): string {
  return path.endsWith("/") ? path.slice(0, -1) : path;
}
