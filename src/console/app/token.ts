// Session storage belongs to one tab and one port. A cookie would go to every port of the host.
const KEY = "parley.token";

export function currentToken(): string {
  return sessionStorage.getItem(KEY) ?? "";
}

/** Takes the token, or the whole address that holds it. */
export function keepToken(written: string): void {
  sessionStorage.setItem(KEY, /[\w-]*$/.exec(written.trim())?.[0] ?? "");
}

/** Moves a token out of the address bar, and says whether there was one. */
export function takeTokenFromAddress(): boolean {
  if (!location.hash.startsWith("#token=")) return false;
  keepToken(location.hash);
  history.replaceState(null, "", location.pathname);
  return true;
}
