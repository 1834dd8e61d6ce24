import { allValues, getValue, setValue, unsetValue } from "../../config/change.js";
import { type Config, configPath, readConfig, writeConfig } from "../../config/file.js";
import { PgtalkError } from "../../errors.js";
import { safeLine } from "../../render/terminal.js";
import type { Invocation } from "../context.js";
import { print, printJson, tell } from "../screen.js";

export async function get({ json }: Invocation, key: string | undefined): Promise<void> {
  const config = await readConfig();
  if (key === undefined) {
    const values = allValues(config);
    if (json) printJson(Object.fromEntries(values));
    else if (values.length === 0) tell(`Nothing is set in ${configPath()}.`);
    else for (const [name, value] of values) print(safeLine(`${name} = ${shown(value)}`));
    return;
  }
  const value = getValue(config, key);
  if (value === undefined) throw new PgtalkError("not_set", `${key} is not set in ${configPath()}.`);
  if (json) printJson({ [key]: value });
  else print(safeLine(shown(value)));
}

function shown(value: unknown): string {
  const isSettings = typeof value === "object" && value !== null && !Array.isArray(value);
  return isSettings
    ? Object.entries(value)
        .map((pair) => pair.join("="))
        .join(" ")
    : String(value);
}

export function set(invocation: Invocation, key: string, words: string[]): Promise<void> {
  return change(invocation, (config) => setValue(config, key, words));
}

export function unset(invocation: Invocation, key: string): Promise<void> {
  return change(invocation, (config) => unsetValue(config, key));
}

export async function path({ json }: Invocation): Promise<void> {
  if (json) printJson({ path: configPath() });
  else print(safeLine(configPath()));
}

async function change({ json }: Invocation, apply: (config: Config) => void): Promise<void> {
  const config = await readConfig();
  apply(config);
  await writeConfig(config);
  if (json) printJson(Object.fromEntries(allValues(config)));
}
