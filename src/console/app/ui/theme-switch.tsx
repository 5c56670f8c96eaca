import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Icon } from "./icon.tsx";

const KEY = "parley.theme";
const NEXT: Readonly<Record<string, string>> = { system: "light", light: "dark" };

export function ThemeSwitch(): VNode {
  const [theme, setTheme] = useState(() => localStorage.getItem(KEY) ?? "system");
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem(KEY, theme);
  }, [theme]);
  return (
    <button type="button" class="quiet small" onClick={() => setTheme(NEXT[theme] ?? "system")}>
      <Icon name="theme" />
      Theme: {theme}
    </button>
  );
}
