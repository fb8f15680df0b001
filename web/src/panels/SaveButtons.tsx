import { type PictureKind, save } from "../save";
import { useSession } from "../state/session";

interface Props {
  name: string;
  picture: (
    kind: PictureKind,
    button: HTMLElement,
  ) => Parameters<typeof save>[0] | null | undefined;
}

export function SaveButtons({ name, picture }: Props) {
  const { catalog, report } = useSession();
  const saveAs = (kind: PictureKind, button: HTMLElement) => {
    const [made, stem] = [picture(kind, button), catalog.overview.name.replace(/\.[^.]*$/, "")];
    if (made) save(made, `${stem}-${name}`, kind, button.ownerDocument).catch(report);
  };
  return (["png", "svg"] as const).map((kind) => (
    <button
      key={kind}
      class="quiet"
      title={`Save as ${kind.toUpperCase()}`}
      onClick={(event) => saveAs(kind, event.currentTarget)}
    >
      {kind.toUpperCase()}
    </button>
  ));
}
