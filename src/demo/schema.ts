/** Short and conventional on purpose: a small model reads all of it before each first answer. */
export const SCHEMA = `
CREATE TYPE order_status AS ENUM ('pending', 'paid', 'shipped', 'delivered', 'cancelled', 'refunded');

CREATE TABLE categories (
  id   serial PRIMARY KEY,
  name text NOT NULL UNIQUE
);

CREATE TABLE suppliers (
  id      serial PRIMARY KEY,
  name    text NOT NULL UNIQUE,
  country text NOT NULL
);

CREATE TABLE products (
  id          serial PRIMARY KEY,
  name        text NOT NULL UNIQUE,
  category_id integer NOT NULL REFERENCES categories,
  supplier_id integer REFERENCES suppliers ON DELETE SET NULL,
  price       numeric(10, 2) NOT NULL CHECK (price >= 0),
  stock       integer NOT NULL DEFAULT 0 CHECK (stock >= 0),
  attributes  jsonb NOT NULL DEFAULT '{}'
);

CREATE TABLE customers (
  id          serial PRIMARY KEY,
  name        text NOT NULL,
  email       text UNIQUE,
  city        text,
  country     text,
  signup_date date NOT NULL DEFAULT current_date
);

CREATE TABLE orders (
  id          serial PRIMARY KEY,
  customer_id integer NOT NULL REFERENCES customers ON DELETE CASCADE,
  order_date  date NOT NULL DEFAULT current_date,
  status      order_status NOT NULL DEFAULT 'pending',
  total       numeric(10, 2) NOT NULL DEFAULT 0
);

CREATE TABLE order_items (
  order_id   integer REFERENCES orders ON DELETE CASCADE,
  product_id integer REFERENCES products,
  quantity   integer NOT NULL CHECK (quantity > 0),
  unit_price numeric(10, 2) NOT NULL,
  PRIMARY KEY (order_id, product_id)
);

CREATE TABLE payments (
  id           serial PRIMARY KEY,
  order_id     integer NOT NULL REFERENCES orders ON DELETE CASCADE,
  amount       numeric(10, 2) NOT NULL,
  method       text NOT NULL,
  payment_date date NOT NULL DEFAULT current_date
);

CREATE TABLE reviews (
  id          serial PRIMARY KEY,
  product_id  integer NOT NULL REFERENCES products ON DELETE CASCADE,
  customer_id integer NOT NULL REFERENCES customers ON DELETE CASCADE,
  rating      integer NOT NULL CHECK (rating BETWEEN 1 AND 5),
  comment     text,
  review_date date NOT NULL DEFAULT current_date
);

COMMENT ON COLUMN orders.total IS 'in euros';
COMMENT ON COLUMN order_items.quantity IS 'units sold';
COMMENT ON COLUMN reviews.rating IS '1 to 5';
`;
