import { type ComponentChildren, createPortal } from "preact";
import { useState } from "preact/hooks";
import { ConfirmDialog } from "../ui/dialog.js";
import { Icon } from "../ui/icon.js";

/**
 * A link that a model wrote. Its address could hold rows, so it is shown in full before it is opened.
 * It is no `<a>`, which a browser may prefetch or look up unasked.
 */
export function OutsideLink({ href, children }: { href: string; children: ComponentChildren }): ComponentChildren {
  const [asking, setAsking] = useState(false);
  if (!URL.canParse(href)) return children;
  const url = new URL(href);
  const dialog = asking && (
    <ConfirmDialog
      title="Open this link?"
      confirm="Open link"
      onConfirm={() => open(url, "_blank", "noopener,noreferrer")}
      onClose={() => setAsking(false)}
    >
      <p>
        It leads to <strong>{url.host}</strong>, which will receive all of this address. Open it only if you trust that
        site and the address holds none of your data.
      </p>
      <pre class="markdown-code">{url.href}</pre>
    </ConfirmDialog>
  );
  return (
    <>
      <button
        type="button"
        class="outside-link"
        aria-haspopup="dialog"
        title={url.href}
        onClick={() => setAsking(true)}
      >
        {children}
        <Icon name="external" size={13} />
      </button>
      {dialog && createPortal(dialog, document.body)}
    </>
  );
}
