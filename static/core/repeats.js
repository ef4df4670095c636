// A double click is one action, whatever the first click has put under the pointer.

const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PIXELS = 8;
const SAVING = "form[method=post] :is(button, [type=checkbox]), [hx-post], [hx-post] button, [data-once]";

export function stop(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

// The first click may load another page, so it is kept where that page can read it.
function isSecondClick({ screenX, screenY, detail }) {
  if (detail > 1) return true; // The system's own double click may be slower than ours.
  const first = JSON.parse(sessionStorage.getItem("saving-click"));
  if (!first || Date.now() - first.at > DOUBLE_CLICK_MS) return false;
  return Math.hypot(screenX - first.x, screenY - first.y) < DOUBLE_CLICK_PIXELS;
}

window.addEventListener(
  "click",
  (event) => {
    const control = event.target.closest(SAVING);
    // A key or a script clicks with a `detail` of zero.
    if (!event.detail || !control || control.matches("form")) return;
    if (isSecondClick(event)) stop(event);
    else sessionStorage.setItem("saving-click", JSON.stringify({ at: Date.now(), x: event.screenX, y: event.screenY }));
  },
  { capture: true },
);

// Typing between two clicks parts them. A checkbox's `input` is no typing, and has no `inputType`.
window.addEventListener("input", ({ inputType }) => {
  if (inputType) sessionStorage.removeItem("saving-click");
});

// A key that is held down would press the button again and again.
window.addEventListener(
  "keydown",
  (event) => {
    if (event.repeat && event.key === "Enter" && event.target.closest(SAVING)) stop(event);
  },
  { capture: true },
);

// A second submit makes the browser drop the answer to the first, which may hold a secret.
const RESEND_AFTER_MS = 10_000; // The person may have stopped the page from loading.
const sentAt = new Map();
window.addEventListener("pageshow", () => sentAt.clear());
window.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (Date.now() - (sentAt.get(form) ?? 0) < RESEND_AFTER_MS) event.preventDefault();
  else sentAt.set(form, Date.now());
});

// htmx would queue it, and send it with the form as it was before the first answer.
document.addEventListener("htmx:confirm", (event) => {
  const { elt, triggeringEvent } = event.detail;
  if (triggeringEvent?.type === "submit" && elt.matches(".htmx-request")) event.preventDefault();
});
