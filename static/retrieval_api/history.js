// Ties uploaded photos to entries of the tab's history, so that going back brings a photo back.
//
// Chromium forgets a File in a history state, and bytes in every state would pile up. So a state
// holds a key, and only the entry by which the page is left holds the bytes too.

const MOST_KEPT_BYTES = 12 * 2 ** 20; // Firefox refuses a state of 16 MB.
const photos = new Map();

/** Returns the photo's key. */
export async function keep(file) {
  const key = performance.timeOrigin + performance.now();
  photos.set(key, await file.arrayBuffer());
  return key;
}

export const currentKey = () => history.state?.key;

export function photoOf(key) {
  if (history.state?.bytes) photos.set(history.state.key, history.state.bytes);
  return photos.has(key) ? new Blob([photos.get(key)]) : null;
}

export function visit(url, key) {
  const state = { key: url.searchParams.has("photo") ? key : undefined };
  const isRepeat = url.href === location.href && state.key === currentKey();
  history[isRepeat ? "replaceState" : "pushState"](state, "", url);
}

addEventListener("beforeunload", () => {
  const [key, bytes] = [currentKey(), photos.get(currentKey())];
  if (bytes?.byteLength <= MOST_KEPT_BYTES) history.replaceState({ key, bytes }, "");
});
