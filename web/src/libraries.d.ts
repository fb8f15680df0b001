declare module "prismjs/components/prism-core" {
  import Prism from "prismjs";
  export type { TokenStream } from "prismjs";
  const core: Omit<typeof Prism, "manual"> & { manual: boolean };
  export default core;
}
