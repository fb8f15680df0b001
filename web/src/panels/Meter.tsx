import { percent } from "../format";

/** A share as a bar and a figure. The bar is full at `full`. */
export function Meter({ share, full = 1, fill }: { share: number; full?: number; fill?: string }) {
  return (
    <span class="meter">
      <span class="groove">
        <i style={{ width: `${share > 0 ? (100 * share) / full : 0}%`, background: fill }} />
      </span>
      <span class="figure">{percent(share)}</span>
    </span>
  );
}
