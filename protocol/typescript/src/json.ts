/** Imported and truncated events can lack any field, so each is read with a default. */
export type Fields = Record<string, unknown>;

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function fields(value: unknown): Fields {
  return isFields(value) ? value : {};
}

export function text(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function blocks(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isFields) : [];
}
