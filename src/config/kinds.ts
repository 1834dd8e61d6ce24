/** How the values of a setting are written and checked. */
export interface Kind<T> {
  /** Completes "It must be …". */
  expects: string;
  /** The value, from JSON or from the text of a flag or a variable. Undefined if it is not of this kind. */
  read(given: unknown): T | undefined;
}

export const text: Kind<string> = {
  expects: "text that is not empty",
  read: (given) => (typeof given === "string" && given.trim() !== "" ? given.trim() : undefined),
};

/** An accented letter can be typed in two ways that look the same. */
export const label: Kind<string> = { ...text, read: (given) => text.read(given)?.normalize() };

export const webAddress: Kind<string> = {
  expects: "a URL that starts with http:// or https://",
  read(given) {
    const url = text.read(given) ?? "";
    return /^https?:\/\//i.test(url) && URL.canParse(url) ? url : undefined;
  },
};

export const toggle: Kind<boolean> = {
  expects: "true or false",
  read(given) {
    if (typeof given === "object") return undefined;
    if (/^\s*(true|yes|on|1)\s*$/i.test(String(given))) return true;
    return /^\s*(false|no|off|0)\s*$/i.test(String(given)) ? false : undefined;
  },
};

/** From `NAME=VALUE` texts, one a line, or from a JSON object. A value may hold commas, as a search path does. */
export const assignments: Kind<Record<string, string>> = {
  expects: "NAME=VALUE, such as app.account_id=7",
  read(given) {
    if (typeof given === "object" && given !== null && !Array.isArray(given)) {
      const entries = Object.entries(given);
      const plain = entries.every(([, value]) => typeof value !== "object");
      return plain
        ? Object.fromEntries(entries.map(([name, value]) => [name.toLowerCase(), String(value)]))
        : undefined;
    }
    const items = typeof given === "string" ? given.trim().split(/\s*\n\s*/) : [given].flat();
    const pairs = items.map((item) => /^\s*([^=\s]+)\s*=(.*)$/s.exec(String(item)));
    if (!pairs.every((pair) => pair !== null)) return undefined;
    return Object.fromEntries(pairs.map(([, name = "", value = ""]) => [name.toLowerCase(), value.trim()]));
  },
};

/** Commas part the names, except within double quotes, where they belong to a name. */
export const columns: Kind<string[]> = {
  expects: "a list of columns, each [SCHEMA.]TABLE.COLUMN",
  read(given) {
    const items = [given].flat();
    if (!items.every((item) => typeof item === "string")) return undefined;
    const names = items.flatMap((item) => item.match(/(?:"[^"]*"|[^,])+/g) ?? []).map((name) => name.trim());
    return items.every((item) => item.trim()) ? names.filter(Boolean) : undefined;
  },
};

export const tables: Kind<string[]> = { ...columns, expects: "a list of tables, each TABLE, SCHEMA.TABLE or SCHEMA.*" };

export function oneOf<const T extends string>(...values: T[]): Kind<T> {
  return {
    expects: `one of ${values.join(", ")}`,
    read: (given) => values.find((value) => value === text.read(given)?.toLowerCase()),
  };
}

export function numberFrom(least: number, most: number): Kind<number> {
  return {
    expects: `a number from ${least} to ${most}`,
    read(given) {
      const value = typeof given === "number" ? given : Number(text.read(given));
      return value >= least && value <= most ? value : undefined;
    },
  };
}

export function countFrom(least: number, most: number): Kind<number> {
  return {
    expects: `a whole number from ${least} to ${most}`,
    read(given) {
      const value = numberFrom(least, most).read(given);
      return Number.isInteger(value) ? value : undefined;
    },
  };
}
