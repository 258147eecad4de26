import { useEffect, useState } from "preact/hooks";

const root = document.documentElement;

function setTheme(dark: boolean) {
  root.dataset.theme = dark ? "dark" : "light";
  dispatchEvent(new Event("themechange"));
}

const storageKey = "tokwatt-theme";

/** A browser may forbid storage, and then the choice lasts until the page is left. */
function withStorage<Result>(use: (storage: Storage) => Result): Result | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

/** The theme that was last switched to, or else the system's. */
export function startTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const follow = () => {
    const chosen = withStorage((storage) => storage.getItem(storageKey));
    setTheme(chosen ? chosen === "dark" : system.matches);
  };
  system.addEventListener("change", follow);
  follow();
}

export function toggleTheme() {
  const dark = root.dataset.theme !== "dark";
  withStorage((storage) => storage.setItem(storageKey, dark ? "dark" : "light"));
  setTheme(dark);
}

/** Renders the caller again when the theme changes: a canvas cannot follow CSS by itself. */
export function useTheme() {
  const [theme, store] = useState(root.dataset.theme);
  useEffect(() => {
    const listener = () => store(root.dataset.theme);
    addEventListener("themechange", listener);
    return () => removeEventListener("themechange", listener);
  }, []);
  return theme;
}

export type Palette = (name: string) => string;

/** The present theme's colours, by their names in theme.css. */
export function currentPalette(): Palette {
  const known = new Map<string, string>();
  return (name) => {
    const colour = known.get(name) ?? getComputedStyle(root).getPropertyValue(`--${name}`).trim();
    known.set(name, colour);
    return colour;
  };
}
