// Keeps a value for one user in the tab's session storage, so that it survives a reload.

/**
 * @template T
 * @param {import("./types.js").User} user
 * @param {string} name
 * @param {T} fallback
 */
export function tabStorage(user, name, fallback) {
  const key = `tbhub ${user.id} ${name}`;
  let value = fallback;
  try {
    value = JSON.parse(sessionStorage.getItem(key) ?? "null") ?? fallback;
  } catch {
    // Storage is blocked, so the value lasts only as long as the view.
  }
  return {
    value,
    /** @param {T | null} fresh */
    save(fresh) {
      try {
        sessionStorage.setItem(key, JSON.stringify(fresh));
      } catch {
        // Storage is blocked or full.
      }
    },
  };
}
