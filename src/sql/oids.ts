/** Objects from this oid up were made in the database, and did not come with PostgreSQL. */
export const FIRST_USER_OID = 16384;
