import { termsOf } from "./words.js";

/** What businesses most often call by different names. Anything more particular is for the notes, or for a model's search. */
const GROUPS = `
  customer client buyer patron
  user member account
  employee staff worker personnel
  supplier vendor seller merchant
  company organization organisation business firm
  product item article goods
  order purchase sale
  revenue income earnings turnover sale payment invoice fee charge
  invoice bill
  shipment delivery parcel
  inventory stock
  store shop branch
  ticket issue
  booking reservation
  country nation`
  .trim()
  .split("\n")
  .map(termsOf);

/** Takes and gives the roots of words. */
export function synonymsOf(term: string): string[] {
  return GROUPS.filter((group) => group.includes(term)).flatMap((group) => group.filter((other) => other !== term));
}
