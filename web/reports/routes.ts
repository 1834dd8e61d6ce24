export function reportPage(name: string): string {
  return `/reports/${encodeURIComponent(name)}`;
}

export function reportRoute(name: string): string {
  return `/api${reportPage(name)}`;
}
