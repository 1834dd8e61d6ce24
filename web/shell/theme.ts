import { readStored, writeStored } from "../storage.js";
import { Store } from "../store.js";

export type Theme = "system" | "light" | "dark";

const stored = readStored("localStorage", "theme");
export const theme = new Store<Theme>(stored === "light" || stored === "dark" ? stored : "system");

export function applyTheme(): void {
  document.documentElement.dataset.theme = theme.value;
}

export function chooseTheme(chosen: Theme): void {
  theme.value = chosen;
  writeStored("localStorage", "theme", chosen);
  applyTheme();
}
