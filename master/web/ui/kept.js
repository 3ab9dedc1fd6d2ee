// What a tab remembers over a reload, for the user who put it there.

/**
 * @template T
 * @param {import("./types.js").User} user
 * @param {string} name
 * @param {T} usual
 */
export function kept(user, name, usual) {
  const key = `tbhub ${user.id} ${name}`;
  let value = usual;
  try {
    value = JSON.parse(sessionStorage.getItem(key) ?? "null") ?? usual;
  } catch {
    // Storage is blocked, so it lasts only as long as the view.
  }
  return {
    value,
    /** @param {T | null} fresh */
    save(fresh) {
      try {
        sessionStorage.setItem(key, JSON.stringify(fresh));
      } catch {
        // The same, or it is full.
      }
    },
  };
}
