const SHOWN = 30;

/** The paths that hold the query: those whose name starts with it, then has it, then the rest. */
export function matchFiles(paths: readonly string[], query: string): string[] {
  const wanted = query.toLowerCase();
  const rank = (path: string) => {
    const name = path.slice(path.lastIndexOf("/") + 1).toLowerCase();
    return name.startsWith(wanted) ? 0 : name.includes(wanted) ? 1 : 2;
  };
  return paths
    .filter((path) => path.toLowerCase().includes(wanted))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, SHOWN);
}
