/** The path under which a proxy serves tbhub, such as `/tb`, or an empty text. The modules lie in `static/EDITION` there. */
export const PREFIX = new URL("../..", import.meta.url).pathname.slice(0, -1);

/** @param {string} address A path of tbhub's gets the prefix, and any other address stays as it is. */
export const withPrefix = (address) => (address.startsWith("/") ? PREFIX + address : address);

/** @param {string} path Returns null for a path that is not tbhub's. */
export const withoutPrefix = (path) => (`${path}/`.startsWith(`${PREFIX}/`) ? path.slice(PREFIX.length) || "/" : null);

/** What the master has told the page. `guestsBoard` is a board's name if the visitor has only its share link. */
export const SETTINGS = /** @type {HTMLScriptElement} */ (document.querySelector("script[type=module]")).dataset;
