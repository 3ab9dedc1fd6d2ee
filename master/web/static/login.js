// The trip through the identity provider loses this page's address, so the sign-on link carries the target.
(() => {
  "use strict";

  const target = (new URLSearchParams(location.search).get("redirect") ?? "/") + location.hash;
  /** @type {HTMLAnchorElement} */ (document.getElementById("sign-on")).search = `redirect=${encodeURIComponent(target)}`;
})();
