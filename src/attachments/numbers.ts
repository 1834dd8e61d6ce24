export type DecimalMark = "." | ",";

const CURRENCY = /^(-?)(\p{Sc})\s?|\s?(\p{Sc})$/u;
const PLAIN = /^-?(0|[1-9]\d*)$/;
/** With no point and no sign, 12E3 is likelier a code. */
const SCIENTIFIC = /^(-?)(\d)(?:[.,](\d+)e\+?|e(?=[+-])\+?)(-?\d{1,3})$/i;
/** A leading zero or plus makes a code or a telephone number, and so do plain spaces or an IP address's four parts. */
const SPELLINGS: Record<DecimalMark, RegExp> = {
  ".": /^(-?)(0?|[1-9]\d*|[1-9]\d{0,2}(?:[,'’\u00a0\u202f]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|[1-9]\d{0,2}(?: \d{3})+(?=\.))(?:\.(\d+))?$/,
  ",": /^(?!(?:\d+\.){3}\d+$)(-?)(0|[1-9]\d*|[1-9]\d{0,2}(?:[.'’\u00a0\u202f]\d{3})+|[1-9]\d{0,2}(?: \d{3})+(?=,))(?:,(\d+))?$/,
};

/** The number as PostgreSQL reads it, digit for digit, if the text is one with this decimal mark. */
export function readNumber(written: string, mark: DecimalMark): string | undefined {
  if (PLAIN.test(written)) return written;
  const text = written
    .replace(CURRENCY, "$1")
    .replace("−", "-")
    .replace(/[０-９．，]/g, (wide) => wide.normalize("NFKC"));
  const scientific = SCIENTIFIC.exec(text);
  if (scientific) return text.includes(mark === "." ? "," : ".") ? undefined : expanded(scientific);
  const [, sign, whole, fraction] = SPELLINGS[mark].exec(text) ?? [];
  if (!whole && !fraction) return undefined;
  return `${sign}${whole?.replace(/\D/g, "") || "0"}${fraction ? `.${fraction}` : ""}`;
}

export function currencyOf(written: string): string | undefined {
  const [, , before, after] = CURRENCY.exec(written) ?? [];
  return before ?? after;
}

/** Excel saves a long number to CSV as it displays it, 1.23457E+12, and in a workbook keeps only 15 digits. */
export function hasLostDigits(written: string, inWorkbook: boolean): boolean {
  if (inWorkbook) return /^-?\d{15}0+$|e\+/.test(written);
  const [, , , fraction = "", exponent] = SCIENTIFIC.exec(written) ?? [];
  return Number(exponent) >= 11 && fraction.length < Number(exponent);
}

function expanded([, sign, first, fraction = "", exponent]: RegExpExecArray): string {
  const point = 1 + Number(exponent);
  const digits = "0".repeat(Math.max(0, 1 - point)) + `${first}${fraction}`.padEnd(point, "0");
  const at = Math.max(1, point);
  const rest = digits.slice(at).replace(/0+$/, "");
  return `${sign}${BigInt(digits.slice(0, at))}${rest && `.${rest}`}`;
}
