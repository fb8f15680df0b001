/** A copy of a set, with some items in it or not. */
export function changed<T>(set: ReadonlySet<T>, items: Iterable<T>, isIn: boolean): Set<T> {
  const copy = new Set(set);
  for (const item of items) {
    if (isIn) copy.add(item);
    else copy.delete(item);
  }
  return copy;
}

export function toggled<T>(set: ReadonlySet<T>, item: T): Set<T> {
  return changed(set, [item], !set.has(item));
}
