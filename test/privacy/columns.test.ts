import { expect, test } from "vitest";
import { PrivateColumns } from "../../src/privacy/columns.js";

function isPrivate(column: string) {
  const [name, type = "text"] = column.split(" ");
  return new PrivateColumns(undefined, {}).has({ tables: ["public.users"], name, type, ids: [] });
}

test("columns that look like passwords, tokens or keys are private by default", () => {
  const names = `password encrypted_password passwordHash PWD rolpassword client_secret api_key apiKey APIKEY
    refresh_token resetToken private_key totp_seed salt recovery_codes encrypted_value ssn_enc`;
  expect(names.split(/\s+/).filter((name) => !isPrivate(name))).toEqual([]);
});

test("columns that only sound like them are not", () => {
  const names = "passenger passport secretary key sort_key total_tokens token_count api_key_id compass shipping".split(
    " ",
  );
  expect(
    [...names, "password_changed timestamp", "has_password boolean", "is_encrypted boolean", "encoding"].filter(
      isPrivate,
    ),
  ).toEqual([]);
});
