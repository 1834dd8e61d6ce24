import { quoteText } from "../sql/quote.js";
import { CATEGORIES, FIRM_NAMES, PLACES, REMARKS, SUPPLIERS, TRADES } from "./catalogue.js";
import { Dice } from "./dice.js";
import { SCHEMA } from "./schema.js";

const SEED = 7;
const DAYS = 540;
const ORDERS = 1200;
/** The manual's example of an edit refunds this order. */
const REFUNDABLE_ORDER = 7;

type Row = Record<string, string | number | null>;

const PRODUCTS = Object.values(CATEGORIES)
  .flatMap((products, category) => products.map((product) => [category + 1, ...product] as const))
  .map(([category, name, cents, popularity, color, material], at) => {
    return { id: at + 1, category, name, cents, popularity, attributes: JSON.stringify({ color, material }) };
  });

/** The script that makes the shop. Only its dates depend on `today` (YYYY-MM-DD): the figures are always the same. */
export function shopSql(today: string): string {
  const dice = new Dice(SEED);
  const date = (age: number): string =>
    new Date(Date.parse(today) - Math.max(age, 0) * 86_400_000).toISOString().slice(0, 10);
  const customers = makeCustomers(dice);
  const orders = Array.from({ length: ORDERS }, (_, at) => makeOrder(at + 1, customers, dice));

  const tables: Record<string, Row[]> = {
    categories: Object.keys(CATEGORIES).map((name) => ({ name })),
    suppliers: SUPPLIERS.map(([name, country]) => ({ name, country })),
    products: PRODUCTS.map(({ name, category, cents, attributes }) => ({
      name,
      category_id: category,
      supplier_id: category,
      price: euros(cents),
      stock: dice.chance(0.1) ? 0 : dice.between(3, cents < 2000 ? 400 : 40),
      attributes,
    })),
    customers: customers.map(({ name, city, country, age }) => ({
      name,
      email: `office@${name.toLowerCase().replace(" ", "-")}.example`,
      city,
      country,
      signup_date: date(age),
    })),
    orders: orders.map(({ customer, age, status, cents }) => ({
      customer_id: customer.id,
      order_date: date(age),
      status,
      total: euros(cents),
    })),
    order_items: orders.flatMap(({ id, items }) =>
      items.map(({ product, quantity }) => ({
        order_id: id,
        product_id: product.id,
        quantity,
        unit_price: euros(product.cents),
      })),
    ),
    payments: orders
      .filter(({ status }) => status !== "pending" && status !== "cancelled")
      .map(({ id, age, cents }) => {
        const method = dice.pick(["card", "card", "card", "transfer", "transfer", "direct debit"]);
        return { order_id: id, amount: euros(cents), method, payment_date: date(method === "card" ? age : age - 2) };
      }),
    reviews: orders
      .filter(({ status }) => status === "delivered" && dice.chance(0.3))
      .map(({ customer, items, age }) => {
        const rating = dice.pick([1, 2, 3, 3, 4, 4, 4, 4, 5, 5, 5, 5, 5]);
        return {
          product_id: dice.pick(items).product.id,
          customer_id: customer.id,
          rating,
          comment: dice.chance(0.7) ? dice.pick(REMARKS[rating - 1] ?? []) : null,
          review_date: date(age - dice.between(6, 14)),
        };
      }),
  };
  return [SCHEMA, ...Object.entries(tables).map(([table, rows]) => insert(table, rows)), "ANALYZE;"].join("\n");
}

/** Oldest first. An age is a number of days before today. */
function makeCustomers(dice: Dice) {
  const names = dice.shuffle(FIRM_NAMES.flatMap((name) => TRADES.map((trade) => `${name} ${trade}`)));
  return names.map((name, at) => {
    const [city, country] = dice.pick(PLACES);
    const age = Math.floor((DAYS + 90) * (1 - (at + 1) / names.length));
    return { id: at + 1, name, city, country, age, appetite: dice.pick([0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 6, 9]) };
  });
}

function makeOrder(id: number, customers: ReturnType<typeof makeCustomers>, dice: Dice) {
  // Orders come closer together as time goes on: the shop is growing.
  const age = Math.floor(DAYS * (1 - (id / ORDERS) ** 0.75));
  const customer = dice.weighted(customers, (candidate) => (candidate.age >= age ? candidate.appetite : 0));
  const chosen = Array.from({ length: dice.between(1, 4) }, () => dice.weighted(PRODUCTS, (p) => p.popularity));
  const items = [...new Set(chosen)].map((product) => ({
    product,
    quantity: dice.between(1, product.cents < 1500 ? 12 : product.cents < 10000 ? 4 : 2),
  }));
  const cents = items.reduce((sum, { product, quantity }) => sum + product.cents * quantity, 0);
  return { id, age, customer, items, cents, status: id === REFUNDABLE_ORDER ? "delivered" : statusAt(age, dice) };
}

function statusAt(age: number, dice: Dice): string {
  if (dice.chance(0.04)) return "cancelled";
  if (age < 4) return dice.pick(["pending", "paid"]);
  if (age < 9) return "shipped";
  return dice.chance(0.03) ? "refunded" : "delivered";
}

function euros(cents: number): string {
  return (cents / 100).toFixed(2);
}

/** Rows take their ids from the table's sequence, so the first is 1. */
function insert(table: string, rows: Row[]): string {
  const literal = (value: Row[string]): string => (typeof value === "string" ? quoteText(value) : String(value));
  const values = rows.map((row) => `(${Object.values(row).map(literal).join(", ")})`);
  return `INSERT INTO ${table} (${Object.keys(rows[0] ?? {}).join(", ")}) VALUES\n${values.join(",\n")};`;
}
