// What the shop sells, and the words from which the names of its customers, all small firms, are put together.

export const SUPPLIERS = [
  ["Birchline Paper Mill", "Sweden"],
  ["Inkwell Works", "Germany"],
  ["Oak & Steel Furniture", "Poland"],
  ["Brightwire Electronics", "Netherlands"],
  ["Harbour Pantry", "Italy"],
  ["Tidy Box Company", "France"],
] as const;

/** Popularity is a product's share of order lines, relative to the others. */
type Product = readonly [name: string, cents: number, popularity: number, color: string, material: string];

/** Each category comes from the supplier at the same place in `SUPPLIERS`. */
export const CATEGORIES: Record<string, readonly Product[]> = {
  Paper: [
    ["A4 Copy Paper", 590, 62, "white", "paper"],
    ["Sticky Notes", 320, 36, "yellow", "paper"],
    ["Spiral Notebook", 450, 21, "blue", "paper"],
    ["Envelope Pack", 680, 8, "white", "paper"],
    ["Flip Chart Pad", 1490, 5, "white", "paper"],
    ["Weekly Planner", 1650, 6, "green", "paper"],
  ],
  Writing: [
    ["Ballpoint Pen", 120, 47, "blue", "plastic"],
    ["Whiteboard Marker", 210, 10, "black", "plastic"],
    ["Highlighter Set", 540, 9, "yellow", "plastic"],
    ["Pencil Box", 390, 7, "green", "wood"],
    ["Fountain Pen", 4200, 3, "black", "metal"],
    ["Correction Tape", 260, 4, "white", "plastic"],
  ],
  Furniture: [
    ["Standing Desk", 54900, 4, "brown", "wood"],
    ["Office Chair", 28900, 7, "black", "fabric"],
    ["Bookshelf", 13900, 3, "brown", "wood"],
    ["Desk Lamp", 4490, 8, "white", "metal"],
    ["Footrest", 3400, 3, "grey", "plastic"],
    ["Coat Stand", 7900, 0, "black", "metal"],
  ],
  Electronics: [
    ["Wireless Mouse", 2490, 11, "black", "plastic"],
    ["Mechanical Keyboard", 8900, 6, "grey", "metal"],
    ["27-inch Monitor", 25900, 5, "black", "plastic"],
    ["USB-C Cable", 990, 10, "white", "plastic"],
    ["Headset", 6900, 6, "black", "plastic"],
    ["Label Printer", 11900, 2, "grey", "plastic"],
  ],
  Kitchen: [
    ["Coffee Beans", 1390, 29, "brown", "food"],
    ["Green Tea", 490, 8, "green", "food"],
    ["Ceramic Mug", 750, 7, "blue", "ceramic"],
    ["Water Carafe", 1890, 4, "clear", "glass"],
    ["Electric Kettle", 3990, 3, "grey", "metal"],
    ["Espresso Machine", 42900, 2, "grey", "metal"],
  ],
  Storage: [
    ["Ring Binder", 340, 10, "blue", "paper"],
    ["Archive Box", 420, 8, "brown", "paper"],
    ["Letter Tray", 890, 5, "black", "plastic"],
    ["Desk Organizer", 2190, 5, "brown", "wood"],
    ["Filing Cabinet", 17900, 3, "grey", "metal"],
    ["Key Safe", 5900, 0, "grey", "metal"],
  ],
};

export const PLACES = [
  ["Berlin", "Germany"],
  ["Hamburg", "Germany"],
  ["Munich", "Germany"],
  ["Paris", "France"],
  ["Lyon", "France"],
  ["Amsterdam", "Netherlands"],
  ["Utrecht", "Netherlands"],
  ["Madrid", "Spain"],
  ["Milan", "Italy"],
  ["Dublin", "Ireland"],
  ["Vienna", "Austria"],
  ["Lisbon", "Portugal"],
] as const;

export const FIRM_NAMES =
  "Anchor Beacon Canal Compass Copper Granite Harvest Lantern Meadow Orchard Pebble Summit Thistle Tidal Windmill".split(
    " ",
  );
export const TRADES = "Architects Bakery Books Clinic Design Labs Legal Logistics Studio Travel".split(" ");

/** By rating, from one star to five. */
export const REMARKS = [
  ["Arrived damaged.", "Not as described."],
  ["Poor quality for the price.", "Delivery took too long."],
  ["Does the job.", "Fine, but a little expensive."],
  ["Good value.", "Solid, and arrived on time."],
  ["Excellent, will order again.", "The whole office loves it."],
] as const;
