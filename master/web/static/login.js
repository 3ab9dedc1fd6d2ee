// The way through the identity provider loses this page's address, so the link takes its target along.
(() => {
  "use strict";

  const target = (new URLSearchParams(location.search).get("redirect") ?? "/") + location.hash;
  /** @type {HTMLAnchorElement} */ (document.getElementById("sign-on")).search = `redirect=${encodeURIComponent(target)}`;
})();
