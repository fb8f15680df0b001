/**
 * Runs `work` for one input at a time. Of the inputs that arrive meanwhile only the newest is
 * kept, so a moving pointer or view never builds up a queue. `work` must not reject.
 */
export function latest<T>(work: (input: T) => Promise<void>): (input: T) => void {
  let waiting: { input: T } | null = null;
  let busy = false;
  async function drain() {
    busy = true;
    while (waiting) {
      const { input } = waiting;
      waiting = null;
      await work(input);
    }
    busy = false;
  }
  return (input) => {
    waiting = { input };
    if (!busy) void drain();
  };
}
