// Ties uploaded photos to entries of the tab's history, so that going back brings a photo back.
//
// Chromium forgets a File in a history state, and bytes in every state would pile up. So a state
// holds a key, and has the bytes too only where a fresh page may come upon the photo: in its first
// and last entries, which Forward and Back reach first, and in the one by which the page is left.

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
  const [before, after] = [currentKey(), url.searchParams.has("photo") ? key : undefined];
  // An entry that lacked its photo is completed, not followed.
  const isRepeat = url.href === location.href && (after === before || !photoOf(before));
  if (after !== before) storeBytes();
  history[isRepeat ? "replaceState" : "pushState"]({ key: after }, "", url);
  if (after !== before || isRepeat) storeBytes();
}

function storeBytes() {
  const [key, bytes] = [currentKey(), photos.get(currentKey())];
  if (bytes?.byteLength <= MOST_KEPT_BYTES) history.replaceState({ key, bytes }, "");
}

addEventListener("beforeunload", storeBytes);
